//! A reading in words.

use crate::Field::{
    ContendedNs, GraphRuns, Loops, Parks, RepeatedFaults, SpinningNs, SystemNs, TakenOver, Tasks,
    Teams, UserNs, Wakes, WorkingNs,
};
use crate::Reading;

/// Keeps glibc's allocator from handing freed blocks back to the kernel, up to these sizes.
pub const CURE_FOR_FAULTS: &str =
    "MALLOC_MMAP_THRESHOLD_=1073741824 MALLOC_TRIM_THRESHOLD_=4294967296";

/// Whole lines, for standard error.
pub fn text(who: &str, reading: &Reading) -> String {
    format!("treadle: summary of {}\n", lines(who, reading).join("\ntreadle: "))
}

/// A title, and indented details.
pub fn lines(who: &str, reading: &Reading) -> Vec<String> {
    let [loops, teams, tasks, runs] = [Loops, Teams, Tasks, GraphRuns].map(|kind| reading[kind]);
    let [taken_over, parks, wakes] = [TakenOver, Parks, Wakes].map(|event| reading[event]);
    let [working, spinning, contended] = [WorkingNs, SpinningNs, ContendedNs].map(|time| {
        let micros = reading[time] / 1000;
        format!("{}.{:03} ms", micros / 1000, micros % 1000)
    });
    let mut details = match reading.has_work() {
        true => vec![
            format!(
                "over all threads: {working} working, {spinning} spinning, {contended} contended"
            ),
            format!("{taken_over} parts taken over, {parks} parks, {wakes} wakes"),
        ],
        false => vec!["Treadle was loaded, but no parallel work ran on it".to_owned()],
    };
    if let Some(faults) = CostlyFaults::of(reading) {
        details.extend([faults.finding(), format!("to keep that memory, set {CURE_FOR_FAULTS}")]);
    }
    let work = format!("{loops} loops, {teams} teams, {tasks} tasks, {runs} graph runs");
    let details = details.iter().map(|line| format!("  {line}"));
    [format!("{who}: {work}")].into_iter().chain(details).collect()
}

/// Page faults on memory that was freed and allocated again, where they take a real share of the time.
pub struct CostlyFaults {
    pub count: u64,
    /// Of the CPU time. An estimate.
    pub percent: u64,
}

impl CostlyFaults {
    /// With zeroing the page and giving it back. It is less on bare metal, hence the cap by the time
    /// that was really spent in the kernel.
    const NANOS_EACH: u64 = 2_000;
    const LEAST_NANOS: u64 = 100_000_000;
    const LEAST_PERCENT: u64 = 5;

    pub fn of(reading: &Reading) -> Option<Self> {
        let count = reading[RepeatedFaults];
        let time = count.saturating_mul(Self::NANOS_EACH).min(reading[SystemNs]);
        let percent = time / (reading[UserNs].saturating_add(reading[SystemNs]) / 100).max(1);
        (time >= Self::LEAST_NANOS && percent >= Self::LEAST_PERCENT)
            .then_some(Self { count, percent })
    }

    pub fn finding(&self) -> String {
        let Self { count, percent } = self;
        format!(
            "{count} page faults on memory that was freed and allocated again took about \
             {percent}% of the CPU time"
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn percent(faults: u64, user_ms: u64, system_ms: u64) -> Option<u64> {
        let mut reading = Reading::default();
        reading[RepeatedFaults] = faults;
        (reading[UserNs], reading[SystemNs]) = (user_ms * 1_000_000, system_ms * 1_000_000);
        CostlyFaults::of(&reading).map(|faults| faults.percent)
    }

    #[test]
    fn faults_are_named_only_when_they_are_many_and_the_kernel_took_the_time() {
        assert_eq!(percent(1_000_000, 7_000, 3_000), Some(20));
        assert_eq!(percent(1_000_000, 9_000, 1_000), Some(10));
        assert_eq!(percent(1_000_000, 9_900, 100), None);
        assert_eq!(percent(1_000, 5_000, 5_000), None);
        assert_eq!(percent(5_000, 5, 10), None);
        assert_eq!(percent(0, 0, 0), None);
    }
}
