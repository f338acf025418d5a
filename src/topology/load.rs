//! How much of the process's CPUs and of its quota has been used, by anyone.

use std::fs;
use std::path::{Path, PathBuf};

use super::{cgroup, read_number};

/// `USER_HZ` is 100 on x86-64 and aarch64.
const NANOS_PER_TICK: u64 = 10_000_000;

/// Totals in nanoseconds, of which only differences mean anything.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Load {
    /// Over the process's CPUs.
    pub idle: Option<u64>,
    /// By the cgroup whose quota binds the process.
    pub quota_used: Option<u64>,
    pub machine_cpus: u64,
}

#[derive(PartialEq, Eq)]
pub struct LoadMeter {
    stat: PathBuf,
    /// In order.
    cpus: Vec<usize>,
    cgroup: Option<PathBuf>,
}

impl LoadMeter {
    pub fn new(root: &Path, allowed_cpus: &[usize]) -> Self {
        let quota = cgroup::lowest_quota(root).filter(|it| it.cpus < allowed_cpus.len() as f64);
        let folder = |file: &Path| Some(root.join(file.parent()?.strip_prefix("/").ok()?));
        let cgroup = quota.and_then(|quota| folder(&quota.file));
        Self { stat: root.join("proc/stat"), cpus: allowed_cpus.to_vec(), cgroup }
    }

    pub fn read(&self) -> Load {
        let stat = fs::read_to_string(&self.stat).unwrap_or_default();
        let rows: Vec<_> = stat.lines().filter_map(idle_ticks).collect();
        let own: Vec<_> =
            rows.iter().filter(|(cpu, _)| self.cpus.binary_search(cpu).is_ok()).collect();
        let ticks = own.iter().fold(0_u64, |sum, (_, ticks)| sum.saturating_add(*ticks));
        // Some sandboxes show zeros, and others number the CPUs their own way.
        let is_real = ticks > 0 && own.len() == self.cpus.len();
        Load {
            idle: is_real.then_some(ticks.saturating_mul(NANOS_PER_TICK)),
            quota_used: self.cgroup.as_deref().and_then(used_by),
            machine_cpus: rows.len() as u64,
        }
    }
}

/// A CPU's line is `cpuN user nice system idle iowait ...`.
fn idle_ticks(line: &str) -> Option<(usize, u64)> {
    let (cpu, times) = line.strip_prefix("cpu")?.split_once(' ')?;
    let mut times = times.split_whitespace().skip(3).map(|time| time.parse::<u64>().ok());
    Some((cpu.parse().ok()?, times.next()??.checked_add(times.next()??)?))
}

/// In v1 it is known only where `cpuacct` is mounted together with `cpu`, as is usual.
fn used_by(cgroup: &Path) -> Option<u64> {
    read_number(&cgroup.join("cpuacct.usage")).or_else(|| {
        let stat = fs::read_to_string(cgroup.join("cpu.stat")).ok()?;
        let micros = stat.lines().find_map(|line| line.strip_prefix("usage_usec "))?;
        micros.parse::<u64>().ok()?.checked_mul(1000)
    })
}
