//! How many of the usable cores other processes take while this one works.
//!
//! The evidence is the time that the CPUs and the cgroup have used, less this process's own. So it
//! also shows cores coming free while every caller is on one thread, with no need to try more.
//!
//! Readings are taken where the process turns from idle to busy and back. What others use while it is
//! idle may lower the estimate but not raise it: a server's workers that take turns are not in each
//! other's way. Those that do meet are given equal time by the kernel, and so settle on equal parts.

use crate::os::clock::{MILLISECOND, Nanos};
use crate::topology::Load;

/// The time over which readings are averaged.
const MEMORY: Nanos = 250 * MILLISECOND;
/// The kernel counts idle time in steps of 10 ms, so a reading over this long is only half believed.
const ROUGH: Nanos = 30 * MILLISECOND;
/// The least time between readings. One costs about 20 us, and more with each CPU of the machine.
const SHORTEST: Nanos = 20 * MILLISECOND;
const SHORTEST_PER_CPU: Nanos = 2 * MILLISECOND;
/// Between readings while the process stays busy.
const USUAL: Nanos = 100 * MILLISECOND;
/// The cores are taken and given back in at most this many steps.
const STEPS: u32 = 16;
/// The parts of a step at which it counts as taken, and as free again.
const TAKEN_ABOVE: f64 = 0.5;
const FREE_BELOW: f64 = 0.35;

pub(super) struct Reading {
    pub at: Nanos,
    pub load: Load,
    /// This process's CPU time.
    pub own: Nanos,
}

#[derive(Default)]
pub(super) struct Neighbours {
    last: Option<Reading>,
    /// The time since then with a scope open, up to `changed_at`.
    busy: Nanos,
    changed_at: Nanos,
    /// The length of the stretch before `last`, if the process was mostly idle in it.
    pause: Nanos,
    /// In cores.
    estimate: f64,
    taken: u32,
}

impl Neighbours {
    pub(super) fn free_of(&self, cores: u32) -> u32 {
        cores.saturating_sub(self.taken).max(1)
    }

    /// For each beginning and end of a scope.
    pub(super) fn wants_reading(&mut self, now: Nanos, was_busy: bool, is_busy: bool) -> bool {
        self.busy += if was_busy { now.saturating_sub(self.changed_at) } else { 0 };
        self.changed_at = now;
        let Some(last) = &self.last else { return true };
        let shortest = (last.load.machine_cpus * SHORTEST_PER_CPU).clamp(SHORTEST, MEMORY);
        let least = match (was_busy, is_busy) {
            (true, true) => shortest.max(USUAL),
            // Or short requests that come far apart would never be looked at.
            (true, false) if self.pause >= shortest => shortest / 10,
            _ => shortest,
        };
        now.saturating_sub(last.at) >= least
    }

    pub(super) fn take_in(&mut self, reading: Reading, cores: u32) {
        let busy = std::mem::take(&mut self.busy);
        if let Some(last) = self.last.take() {
            let span = reading.at.saturating_sub(last.at).max(1);
            let is_pause = busy < span / 3 * 2;
            let seen = used_by_others(&last, &reading, span, cores);
            let seen = if is_pause { seen.min(self.estimate) } else { seen };
            let age = span + if is_pause { 0 } else { self.pause };
            let weight = (age as f64 / MEMORY as f64).min(span as f64 / (span + ROUGH) as f64);
            self.estimate = (self.estimate + (seen - self.estimate) * weight).max(0.0);
            self.pause = if is_pause { span } else { 0 };
            self.settle(cores);
        }
        self.last = Some(reading);
    }

    fn settle(&mut self, cores: u32) {
        let step = cores.div_ceil(STEPS);
        let steps = self.estimate / f64::from(step);
        let whole_steps = |threshold: f64| (steps + 1.0 - threshold) as u32 * step;
        self.taken = self.taken.clamp(whole_steps(TAKEN_ABOVE), whole_steps(FREE_BELOW));
    }
}

/// In usable cores. It may be negative, as the errors of successive readings cancel.
fn used_by_others(from: &Reading, to: &Reading, span: Nanos, cores: u32) -> f64 {
    let rate = |from: Nanos, to: Nanos| (to as f64 - from as f64) / span as f64;
    let own = rate(from.own, to.own);
    let of_cpus = from.load.idle.zip(to.load.idle);
    let of_cpus = of_cpus.map(|(from, to)| f64::from(cores) - rate(from, to) - own);
    let of_quota = from.load.quota_used.zip(to.load.quota_used);
    let of_quota = of_quota.map(|(from, to)| rate(from, to) - own);
    let most = 2.0 * f64::from(cores);
    of_cpus.into_iter().chain(of_quota).reduce(f64::max).unwrap_or(0.0).clamp(-most, most)
}
