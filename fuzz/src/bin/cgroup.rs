//! The input is a process's cgroup and mountinfo files, and the quotas that they may lead to.

#![no_main]

#[allow(dead_code, unused_imports)]
#[path = "../../../src/topology/mod.rs"]
mod topology;

use topology::{LoadMeter, UsableCores};

const FILES: [&str; 8] = [
    "proc/self/cgroup",
    "proc/self/mountinfo",
    "sys/fs/cgroup/cpu.max",
    "sys/fs/cgroup/a b/cpu.max",
    "sys/fs/cgroup/cpu/cpu.cfs_quota_us",
    "sys/fs/cgroup/cpu/cpu.cfs_period_us",
    "proc/stat",
    "sys/fs/cgroup/cpu.stat",
];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let root = treadle_fuzz::tree(&FILES, input);
    let UsableCores { count, reason } = UsableCores::detect(&root, &[0, 1, 2, 3, 4, 5, 6, 7]);
    assert!((1..=8).contains(&count));
    treadle_fuzz::assert_one_line(&reason);
    let load = LoadMeter::new(&root, &[0, 1]).read();
    assert!(load.idle.is_none() || load.machine_cpus >= 2);
    if count < 8 {
        let file = reason.split_once("(/").and_then(|(_, rest)| rest.rsplit_once(");"));
        assert!(file.is_some_and(|(file, _)| root.join(file.trim_start_matches('/')).is_file()));
    }
});
