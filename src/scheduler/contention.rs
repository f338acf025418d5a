//! How a thread notices that its core is wanted by another.
//!
//! It yields when a wait has become long, and once in a while besides. On a core of its own that
//! returns at once; on a shared one the other thread runs, at a moment when that harms no job, and from
//! then on it yields at every wait. A teammate soon gives the core back, and yielding to it is cheaper
//! than sleeping. A stranger keeps it for a time slice, which a sleeper would have cut short by waking.
//! So after losing much time a thread *backs off*: it sleeps instead, and loops leave it alone.

#![forbid(unsafe_code)]

use std::cell::Cell;

use crate::observe::Timesheet;
use crate::os::clock::{self, MICROSECOND, MILLISECOND, Nanos};
use crate::os::thread::{involuntary_switches, yield_core};
use crate::rules::Rule;

/// A yield that is shorter than this ran nobody else.
const SHORTEST_SWITCH: Nanos = 2 * MICROSECOND;
/// Having the kernel confirm a switch costs half as much again, so a run of them asks only this often.
const CONFIRM_EVERY: u32 = 8;
/// Under a time slice, so that a worker that never waits for long meets a stranger between two jobs.
const PROBE_EVERY: Nanos = MILLISECOND;
/// Lost time is forgiven at this fraction of the time that the thread has had the core...
const TOLERATED_SHARE: Nanos = 4;
/// ...and an optional helper backs off when this much is left. Kernel housekeeping takes less.
const TOLERATED_LOSS: Nanos = 500 * MICROSECOND;
/// Whoever keeps the core this long is a stranger, or a teammate beside whose work a wake-up is cheap.
const LONGEST_HAND_OVER: Nanos = MILLISECOND;
/// Most strangers have left by the time that they are noticed.
const SHORTEST_BACK_OFF: Nanos = 125 * MICROSECOND;
/// Finding the core still contended can stall a team for a time slice: a few percent of this.
const LONGEST_BACK_OFF: Nanos = 128 * MILLISECOND;
/// A sleep between teammates costs a few microseconds more than a yield: under 1% of this.
const RESETTLE_EVERY: Nanos = MILLISECOND;

#[derive(Default)]
pub struct Contention {
    last_yield: Cell<Nanos>,
    /// How many yields in a row ran another thread.
    switches_in_a_row: Cell<u32>,
    switches: Cell<i64>,
    lost: Cell<Nanos>,
    back_off: Cell<Nanos>,
    back_off_end: Cell<Nanos>,
    next_resettling: Cell<Nanos>,
}

impl Contention {
    #[inline]
    pub fn seems_to_share_core(&self) -> bool {
        self.switches_in_a_row.get() > 0
    }

    #[inline]
    pub fn is_probe_due(&self, now: Nanos) -> bool {
        now.saturating_sub(self.last_yield.get()) > PROBE_EVERY
    }

    /// The kernel has just chosen a core for this thread.
    pub fn note_wake_up(&self, now: Nanos) {
        self.last_yield.set(now);
    }

    /// When the back-off ends, if one is under way.
    #[inline]
    pub fn backs_off_until(&self, now: Nanos) -> Option<Nanos> {
        Some(self.back_off_end.get()).filter(|&end| now < end)
    }

    /// Yields. Returns false if the thread should sleep, instead or from now on.
    pub fn give_way(
        &self,
        now: Nanos,
        is_optional: bool,
        is_crowded: bool,
        time: &Timesheet,
    ) -> bool {
        if self.backs_off_until(now).is_some() || (!is_crowded && self.should_resettle(now)) {
            return false;
        }
        yield_core();
        let end = clock::now();
        let had = now.saturating_sub(self.last_yield.replace(end));
        let took = end.saturating_sub(now);
        // A hypervisor or an interrupt can also take the time.
        let is_confirmed = || {
            let switches = involuntary_switches();
            self.switches.replace(switches) != switches
        };
        let in_a_row = self.switches_in_a_row.get();
        let has_switched =
            took >= SHORTEST_SWITCH && (!in_a_row.is_multiple_of(CONFIRM_EVERY) || is_confirmed());
        self.switches_in_a_row.set(if has_switched { in_a_row.wrapping_add(1) } else { 0 });
        let lost = if has_switched { took } else { 0 };
        time.contended(lost);
        self.weigh(had, lost, end, is_optional);
        self.backs_off_until(end).is_none()
    }

    fn weigh(&self, had: Nanos, lost: Nanos, now: Nanos, is_optional: bool) {
        let lately = self.lost.get().saturating_sub(had / TOLERATED_SHARE) + lost;
        let is_contended = match is_optional {
            true => lately > TOLERATED_LOSS,
            false => lost > LONGEST_HAND_OVER,
        };
        self.lost.set(if is_contended || !is_optional { 0 } else { lately });
        if is_contended && Rule::BackOff.applies() {
            // Beside a stranger that just drops in, a long back-off would waste far more of the core
            // than the stranger takes.
            let is_relapse = now.saturating_sub(self.back_off_end.get()) < 2 * lately;
            let back_off = if is_relapse { 4 * self.back_off.get() } else { 0 };
            self.back_off.set(back_off.clamp(SHORTEST_BACK_OFF, LONGEST_BACK_OFF));
            self.back_off_end.set(now + self.back_off.get());
        }
    }

    /// Whether to sleep this once, because there may be a core for each teammate. Linux looks for an
    /// idle core when it wakes a thread, but takes tens of milliseconds to part two that keep yielding.
    fn should_resettle(&self, now: Nanos) -> bool {
        let is_due = self.switches_in_a_row.get() > 1
            && now >= self.next_resettling.get()
            && Rule::Resettle.applies();
        if is_due {
            self.next_resettling.set(now + RESETTLE_EVERY);
            self.switches_in_a_row.set(1);
        }
        is_due
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SLICE: Nanos = 4 * MILLISECOND;
    const JOB: Nanos = 50 * MICROSECOND;

    /// The percentage of ten seconds that a worker loses if it yields after each job, except while it
    /// backs off; and whether it ever did.
    fn share_lost(per_yield: Nanos, is_optional: bool) -> (Nanos, bool) {
        let (contention, start) = (Contention::default(), 1_000 * MILLISECOND);
        let (mut now, mut lost) = (start, 0);
        while now < 11 * start {
            now += JOB;
            if contention.backs_off_until(now).is_none() {
                (now, lost) = (now + per_yield, lost + per_yield);
                contention.weigh(JOB, per_yield, now, is_optional);
            }
        }
        (100 * lost / (now - start), contention.back_off.get() > 0)
    }

    #[test]
    fn a_worker_that_never_rests_stops_yielding_to_a_stranger() {
        assert_eq!([true, false].map(|it| share_lost(SLICE, it)), [(3, true); 2]);
    }

    #[test]
    fn only_an_optional_helper_minds_many_short_losses() {
        assert_eq!(share_lost(JOB, true), (46, true));
        assert_eq!(share_lost(JOB, false), (50, false));
    }

    #[test]
    fn small_losses_are_forgiven() {
        assert_eq!(share_lost(JOB / 10, true), (9, false));
    }

    #[test]
    fn back_offs_stay_short_beside_a_stranger_that_drops_in() {
        let (contention, mut now) = (Contention::default(), 1_000 * MILLISECOND);
        for _ in 0..10 {
            let (had, lost) = (3 * MILLISECOND, 2 * MILLISECOND);
            now += had + lost;
            contention.weigh(had, lost, now, true);
            assert_eq!(contention.backs_off_until(now), Some(now + SHORTEST_BACK_OFF));
            now += SHORTEST_BACK_OFF;
        }
    }

    #[test]
    fn teammates_on_one_core_sleep_now_and_then() {
        let contention = Contention::default();
        let sleeps_at = |&now: &Nanos| {
            contention.switches_in_a_row.set(2);
            contention.should_resettle(now)
        };
        assert_eq!((0..10 * RESETTLE_EVERY).step_by(JOB as usize).filter(sleeps_at).count(), 10);
    }
}
