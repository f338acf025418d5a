//! Which CPUs are fast, and which share a core or a cache, according to sysfs.

use super::read_number;
use std::fs;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

/// Favoured cores boost a few percent higher than others of their kind. That is not worth
/// splitting up a cache for.
const SAME_SPEED: f64 = 0.9;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The allowed CPUs, in the order that pinned threads take them: fast physical cores first,
    /// those that share a last-level cache adjacent, SMT siblings last.
    pub order: Vec<usize>,
    /// The most allowed physical cores on one last-level cache, within 4 to 16. 8 if unknown.
    pub group_size: usize,
    /// By CPU, the number of its last-level cache.
    caches: Vec<usize>,
}

impl Layout {
    pub fn detect(root: &Path, allowed_cpus: &[usize]) -> Layout {
        let mut cpus: Vec<Cpu> = allowed_cpus.iter().map(|&id| Cpu::new(root, id)).collect();
        cpus.sort_by_key(|cpu| cpu.id);
        let tiers = speed_tiers(&cpus);
        let cores = groups(&cpus, |cpu| read_list(&cpu.path.join("topology/thread_siblings_list")));
        let caches = groups(&cpus, Cpu::last_level_cache);

        let mut threads_on_core = vec![0; cpus.len()];
        let mut cores_on_cache = vec![0; cpus.len()];
        let mut ranked = Vec::new();
        for (i, cpu) in cpus.iter().enumerate() {
            let earlier_siblings = &mut threads_on_core[cores[i].unwrap_or(i)];
            if let (0, Some(cache)) = (*earlier_siblings, caches[i]) {
                cores_on_cache[cache] += 1;
            }
            ranked.push((*earlier_siblings, tiers[i], caches[i].unwrap_or(i), cpu.id));
            *earlier_siblings += 1;
        }
        ranked.sort();
        Layout {
            caches: number_caches(&cpus, &caches),
            order: ranked.into_iter().map(|(.., id)| id).collect(),
            group_size: match cores_on_cache.into_iter().max() {
                None | Some(0) => 8,
                Some(cores) => cores.clamp(4, 16),
            },
        }
    }

    /// The number of `cpu`'s last-level cache, counted from 0 without gaps. 0 if unknown.
    #[inline]
    pub fn cache_of(&self, cpu: usize) -> usize {
        self.caches.get(cpu).copied().unwrap_or(0)
    }
}

fn number_caches(cpus: &[Cpu], groups: &[Option<usize>]) -> Vec<usize> {
    let mut numbers = vec![0; cpus.last().map_or(0, |cpu| cpu.id + 1)];
    let mut count = 0;
    for (i, cpu) in cpus.iter().enumerate() {
        match groups[i] {
            Some(first) if first == i => (numbers[cpu.id], count) = (count, count + 1),
            Some(first) => numbers[cpu.id] = numbers[cpus[first].id],
            None => {}
        }
    }
    numbers
}

type CpuList = Vec<RangeInclusive<usize>>;

struct Cpu {
    id: usize,
    path: PathBuf,
}

impl Cpu {
    fn new(root: &Path, id: usize) -> Cpu {
        let path = root.join(format!("sys/devices/system/cpu/cpu{id}"));
        Cpu { id, path }
    }

    /// The CPUs that share this one's cache of the highest level.
    fn last_level_cache(&self) -> Option<CpuList> {
        let caches = fs::read_dir(self.path.join("cache")).ok()?.map_while(Result::ok);
        let (_, cache) = caches
            .filter_map(|cache| Some((read_number(&cache.path().join("level"))?, cache.path())))
            .max()?;
        read_list(&cache.join("shared_cpu_list"))
    }
}

/// Parses the kernel's list format, as in `0-3,8,10-11`.
pub(super) fn read_list(file: &Path) -> Option<CpuList> {
    let range = |item: &str| {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        Some(first.parse().ok()?..=last.parse().ok()?)
    };
    fs::read_to_string(file).ok()?.trim().split(',').map(range).collect()
}

/// For each CPU, the index of the first in its group. Asks only one CPU of each group, which
/// saves thousands of reads on a large machine.
fn groups(cpus: &[Cpu], members: impl Fn(&Cpu) -> Option<CpuList>) -> Vec<Option<usize>> {
    let mut groups = vec![None; cpus.len()];
    for (first, cpu) in cpus.iter().enumerate() {
        if groups[first].is_none()
            && let Some(list) = members(cpu)
        {
            for (group, other) in groups.iter_mut().zip(cpus) {
                if list.iter().any(|range| range.contains(&other.id)) {
                    group.get_or_insert(first);
                }
            }
        }
    }
    groups
}

/// For each CPU, how many kinds of core are faster. Some hybrid x86 machines report one capacity
/// for all cores, so a source that shows no difference gives way to the next.
fn speed_tiers(cpus: &[Cpu]) -> Vec<usize> {
    let tiers_by = |file| {
        let speeds = cpus.iter().map(|cpu| read_number(&cpu.path.join(file)));
        let speeds: Vec<u64> = speeds.collect::<Option<_>>()?;
        let mut tops = speeds.clone();
        tops.sort_by(|a, b| b.cmp(a));
        tops.dedup_by(|speed, top| *speed as f64 >= *top as f64 * SAME_SPEED);
        let tier = |speed| tops.iter().rposition(|&top| top >= speed).unwrap_or(0);
        (tops.len() > 1).then(|| speeds.into_iter().map(tier).collect())
    };
    tiers_by("cpu_capacity")
        .or_else(|| tiers_by("cpufreq/cpuinfo_max_freq"))
        .unwrap_or_else(|| vec![0; cpus.len()])
}
