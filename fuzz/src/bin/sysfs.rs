//! The input is what sysfs says of three CPUs.

#![no_main]

#[allow(dead_code, unused_imports)]
#[path = "../../../src/topology/mod.rs"]
mod topology;

use topology::{Layout, fast_cores};

/// The files say nothing of the last.
const ALLOWED: [usize; 4] = [0, 1, 2, 5];
const PER_CPU: [&str; 5] = [
    "cpu_capacity",
    "topology/thread_siblings_list",
    "cache/index3/level",
    "cache/index3/shared_cpu_list",
    "cpufreq/cpuinfo_max_freq",
];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let per_cpu = PER_CPU.iter().flat_map(|file| (0..3).map(move |cpu| format!("cpu{cpu}/{file}")));
    let files = ["present".to_owned()].into_iter().chain(per_cpu);
    let files: Vec<_> = files.map(|file| format!("sys/devices/system/cpu/{file}")).collect();
    let root = treadle_fuzz::tree(&files, input);

    for allowed in [&ALLOWED[..3], &ALLOWED] {
        let Layout { mut order, group_size, .. } = Layout::detect(&root, allowed);
        order.sort_unstable();
        assert_eq!(order, allowed);
        assert!((4..=16).contains(&group_size));
    }
    let fast = fast_cores(&root, &ALLOWED);
    assert!(!fast.is_empty() && fast.is_sorted_by(|a, b| a < b));
    assert!(fast.iter().all(|cpu| ALLOWED.contains(cpu)));
});
