use super::super::{Load, LoadMeter};
use super::{Tree, cpus};

const STAT: &str =
    "cpu  9 9 9 900 9 9\ncpu0 1 1 1 10 1 1\ncpu1 2 2 2 200 20 2\ncpu3 3 3 3 3000 0 3\nintr 5\n";

#[test]
fn idle_time_is_that_of_the_processs_cpus() {
    let tree = Tree::new();
    let idle = |cpus: &[usize]| LoadMeter::new(tree.root(), cpus).read().idle;
    assert_eq!(LoadMeter::new(tree.root(), &[0]).read(), Load::default());
    tree.write("proc/stat", STAT);
    assert_eq!((idle(&[0, 3]), idle(&[1])), (Some(30_110_000_000), Some(2_200_000_000)));
    assert_eq!(idle(&[1, 2]), None);
    tree.write("proc/stat", "cpu0 0 0 0 0 0 0\n");
    assert_eq!(idle(&[0]), None);
}

#[test]
fn a_cgroups_use_counts_only_under_its_quota() {
    let tree = Tree::new();
    let used = |allowed| LoadMeter::new(tree.root(), &cpus(allowed)).read().quota_used;
    tree.write("sys/fs/cgroup/cpu/cpuacct.usage", "1234\n");
    tree.write("sys/fs/cgroup/cpu.stat", "usage_usec 77\nuser_usec 5\n");
    assert_eq!(used(8), None);
    tree.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "300000\n");
    tree.write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    assert_eq!(used(8), Some(1234));
    tree.write("sys/fs/cgroup/cpu.max", "200000 100000\n");
    assert_eq!((used(8), used(2)), (Some(77_000), None));
}
