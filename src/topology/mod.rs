//! How many cores the process can use, and how they are arranged.
//!
//! Everything comes from files under a `root`, which is `/` outside tests. Any of them may be
//! missing or malformed, and then counts as saying nothing.

#![forbid(unsafe_code)]

mod cgroup;
mod fast_cores;
mod layout;
mod load;
mod mountinfo;
#[cfg(test)]
mod tests;

use std::fs;
use std::path::Path;

pub use fast_cores::fast_cores;
pub use layout::Layout;
pub use load::{Load, LoadMeter};

const MAX_CORES: usize = 1024;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UsableCores {
    pub count: u32,
    /// A phrase for the user, such as "the affinity mask allows 8 CPUs".
    pub reason: String,
}

impl UsableCores {
    /// The lower of the affinity mask and the cgroup quota, rounded to the nearest whole core.
    pub fn detect(root: &Path, allowed_cpus: &[usize]) -> UsableCores {
        let allowed = allowed_cpus.len();
        let quota = cgroup::lowest_quota(root).filter(|quota| quota.cpus < allowed as f64);
        let (count, mut reason) = match quota {
            Some(cgroup::Quota { cpus, file }) => (
                cpus.round() as usize,
                format!(
                    "the cgroup CPU quota is {} ({}); the affinity mask allows {allowed}",
                    cpus_text(cpus),
                    file.display()
                ),
            ),
            None if allowed == 0 => (1, "the affinity mask is unknown".to_owned()),
            None => (allowed, format!("the affinity mask allows {}", cpus_text(allowed as f64))),
        };
        if count > MAX_CORES {
            reason += &format!("; Treadle uses at most {MAX_CORES}");
        }
        let count = count.clamp(1, MAX_CORES) as u32;
        UsableCores { count, reason }
    }
}

fn cpus_text(cpus: f64) -> String {
    let thousandths = (cpus * 1000.0).round() as u64;
    let number = format!("{}.{:03}", thousandths / 1000, thousandths % 1000);
    let number = number.trim_end_matches('0').trim_end_matches('.');
    format!("{number} CPU{}", if number == "1" { "" } else { "s" })
}

fn read_number(file: &Path) -> Option<u64> {
    fs::read_to_string(file).ok()?.trim().parse().ok()
}
