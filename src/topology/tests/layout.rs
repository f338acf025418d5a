use super::super::Layout;
use super::{Tree, cpus};

const FREQUENCY: &str = "cpufreq/cpuinfo_max_freq";

impl Tree {
    /// `describe` gives a CPU's lists of SMT siblings and of sharers of its last-level cache.
    fn machine(count: usize, describe: impl Fn(usize) -> (String, String)) -> Tree {
        let tree = Tree::new();
        for cpu in 0..count {
            let (core, cache) = describe(cpu);
            tree.set(cpu, "topology/thread_siblings_list", &core);
            tree.set(cpu, "cache/uevent", "");
            for (index, level, sharers) in [(0, "1", &core), (1, "3", &cache)] {
                tree.set(cpu, &format!("cache/index{index}/level"), level);
                tree.set(cpu, &format!("cache/index{index}/shared_cpu_list"), sharers);
            }
        }
        tree
    }

    fn set(&self, cpu: usize, file: &str, text: &str) {
        self.write(&format!("sys/devices/system/cpu/cpu{cpu}/{file}"), format!("{text}\n"));
    }

    pub(super) fn set_each(&self, file: &str, values: &[u64]) {
        for (cpu, value) in values.iter().enumerate() {
            self.set(cpu, file, &value.to_string());
        }
    }

    fn layout(&self, allowed: &[usize]) -> (Vec<usize>, usize) {
        let Layout { order, group_size, .. } = Layout::detect(self.root(), allowed);
        (order, group_size)
    }
}

/// The run of `size` CPUs that holds `cpu`.
fn block(cpu: usize, size: usize) -> String {
    let first = cpu / size * size;
    format!("{first}-{}", first + size - 1)
}

/// Two sockets that take turns in the numbering.
fn interleaved() -> Tree {
    Tree::machine(8, |cpu| (cpu.to_string(), ["0,2,4,6", "1,3,5,7"][cpu % 2].to_owned()))
}

#[test]
fn without_sysfs_the_order_is_numeric() {
    assert_eq!(Tree::new().layout(&[7, 2, 900]), (vec![2, 7, 900], 8));
    assert_eq!(Tree::new().layout(&[]), (vec![], 8));
}

#[test]
fn smt_siblings_come_last() {
    let tree = Tree::machine(12, |cpu| (block(cpu, 2), "0-11".to_owned()));
    assert_eq!(tree.layout(&cpus(12)), (vec![0, 2, 4, 6, 8, 10, 1, 3, 5, 7, 9, 11], 6));
    // CPU 3 has its core to itself when CPU 2 is not allowed.
    assert_eq!(tree.layout(&[0, 1, 3, 4]), (vec![0, 3, 4, 1], 4));
}

#[test]
fn a_large_machine_is_grouped_by_cache() {
    let tree = Tree::machine(192, |cpu| {
        let (core, sibling) = (cpu % 96, cpu % 96 + 96);
        (format!("{core},{sibling}"), format!("{},{}", block(core, 12), block(sibling, 12)))
    });
    assert_eq!(tree.layout(&cpus(192)), (cpus(192), 12));
    assert_eq!(tree.layout(&[0, 12, 96, 97]).0, [0, 97, 12, 96]);
    let one_cache = Tree::machine(40, |cpu| (cpu.to_string(), "0-39".to_owned()));
    assert_eq!(one_cache.layout(&cpus(40)), (cpus(40), 16));
}

#[test]
fn caches_are_numbered_without_gaps() {
    let tree = Tree::machine(12, |cpu| (cpu.to_string(), block(cpu, 4)));
    let layout = Layout::detect(tree.root(), &[1, 2, 9, 11]);
    assert_eq!([1, 2, 9, 11, 4, 500].map(|cpu| layout.cache_of(cpu)), [0, 0, 1, 1, 0, 0]);
    let layout = Layout::detect(interleaved().root(), &cpus(8));
    assert_eq!([0, 1, 6, 7].map(|cpu| layout.cache_of(cpu)), [0, 1, 0, 1]);
}

#[test]
fn turbo_differences_do_not_split_a_cache() {
    let tree = interleaved();
    tree.set_each(FREQUENCY, &[4600, 4800, 4600, 4600, 4700, 4600, 4600, 4800]);
    assert_eq!(tree.layout(&cpus(8)), (vec![0, 2, 4, 6, 1, 3, 5, 7], 4));
}

#[test]
fn hybrid_x86_with_one_capacity_goes_by_frequency() {
    let core = |cpu| block(cpu, if cpu < 4 { 1 } else { 2 });
    let tree = Tree::machine(8, |cpu| (core(cpu), "0-7".to_owned()));
    tree.set_each("cpu_capacity", &[1024; 8]);
    tree.set_each(FREQUENCY, &[3900, 3900, 3900, 3900, 5100, 5100, 5200, 5200]);
    assert_eq!(tree.layout(&cpus(8)), (vec![4, 6, 0, 1, 2, 3, 5, 7], 6));
}

#[test]
fn big_little_goes_by_capacity() {
    let tree = Tree::new();
    tree.set_each("cpu_capacity", &[380, 380, 380, 380, 870, 870, 870, 1024]);
    tree.set_each(FREQUENCY, &[2400, 2400, 2400, 2400, 2000, 2000, 2000, 2000]);
    assert_eq!(tree.layout(&cpus(8)), (vec![7, 4, 5, 6, 0, 1, 2, 3], 8));
}

#[test]
fn bad_files_lose_no_cpu() {
    for text in ["", "x", "0", "3-1", "0-", "1,,2", "7", "0-18446744073709551615"] {
        let tree = interleaved();
        tree.set_each("cpu_capacity", &[512; 8]);
        for file in
            ["topology/thread_siblings_list", "cache/index1/shared_cpu_list", "cpu_capacity"]
        {
            tree.set(0, file, text);
        }
        let (mut order, group_size) = tree.layout(&cpus(10));
        order.sort();
        assert_eq!(order, cpus(10), "{text}");
        assert!((4..=16).contains(&group_size), "{text}");
    }
}
