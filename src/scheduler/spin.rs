//! The one policy for waiting: how long a thread spins, and when it yields, before it sleeps.

#![forbid(unsafe_code)]

use std::hint::spin_loop;

use super::local::Local;
use super::pool::Pool;
use super::thread::Thread;
use crate::os::clock::{self, MICROSECOND, MILLISECOND, Nanos};
use crate::os::thread::yield_core;
use crate::rules::Rule;
use crate::settings::WaitPolicy;

/// Rounds between two readings of the clock. Most waits end before the first.
const QUICK_ROUNDS: u32 = 16;
/// A wait this long is a sign that someone lacks a core, and a system call is cheap beside it.
const FIRST_PROBE: Nanos = 12 * MICROSECOND;
/// For a thread that holds its core. Most waits are over by then, and a teammate that is queueing for
/// the core loses little of a time slice.
const LATE_PROBE: Nanos = 100 * MICROSECOND;
/// After this long, the time that waking takes is a few percent of the wait.
const PATIENCE_FOR_HELPERS: Nanos = MILLISECOND;
/// A task may well want this core for its loops, so its waiter spins only for about a wake-up's time.
const PATIENCE_FOR_TASKS: Nanos = 30 * MICROSECOND;
/// Enough to stay awake while a teammate is preempted.
pub const TIME_SLICES: Nanos = 10 * MILLISECOND;
const ACTIVE_PATIENCE: Nanos = 200 * MILLISECOND;
/// About one wake-up: enough for jobs that come back to back, and little for a battery.
const MOBILE_PATIENCE: Nanos = 50 * MICROSECOND;
/// An idle worker that is in the way sleeps when so many yields have brought no work. One of a wide
/// team tries as often as that has members, all of whom its caller might have to wake.
const YIELDS_FOR_WORK: u32 = 8;

pub struct Spin<'a> {
    local: &'a Local,
    pool: &'a Pool,
    /// The thread that is being waited for.
    peer: Option<&'a Thread>,
    takes_pulse: bool,
    last_pulse: Option<Nanos>,
    /// A yield may give the core to a stranger, so it is not always risked without a known reason.
    may_probe: bool,
    /// Jobs can do without this thread.
    is_optional: bool,
    yields_left: u32,
    /// It seldom yields, and never sleeps early, unless the pool is crowded: see `Region::members_spin`.
    holds_core: bool,
    patience: Nanos,
    rounds_left: u32,
    /// 0 until the clock has been read.
    began: Nanos,
    now: Nanos,
    next_probe: Nanos,
}

impl<'a> Spin<'a> {
    #[inline]
    pub fn for_team(local: &'a Local) -> Self {
        Self::new(local, None, true, PATIENCE_FOR_HELPERS)
    }

    #[inline]
    pub fn for_task(local: &'a Local) -> Self {
        Self::new(local, None, true, PATIENCE_FOR_TASKS)
    }

    /// A helper that has not started may be queueing for this very core. If one that has should stop,
    /// sleeping lets it move here.
    #[inline]
    pub(super) fn for_helper(
        local: &'a Local,
        helper: Option<&'a Thread>,
        has_started: bool,
        holds_core: bool,
    ) -> Self {
        let (patience, next_probe) = match holds_core {
            true => (TIME_SLICES, LATE_PROBE),
            false => (PATIENCE_FOR_HELPERS, 2 * FIRST_PROBE),
        };
        let spin = Self::new(local, helper, !has_started && !holds_core, patience);
        Self { takes_pulse: true, next_probe, holds_core, ..spin }
    }

    /// For an idle worker, whose next job is likely to be like its last.
    #[inline]
    pub(super) fn for_work(local: &'a Local, last: &LastJob, patience: Nanos, now: Nanos) -> Self {
        let mut spin = Self::new(local, last.caller, !last.members_spin, patience);
        (spin.takes_pulse, spin.is_optional) = (last.is_sentinel, last.members == 0);
        (spin.yields_left, spin.began, spin.now) = (YIELDS_FOR_WORK.max(last.members), now, now);
        if last.members_spin {
            (spin.holds_core, spin.next_probe) = (true, LATE_PROBE);
        } else if local.contention.is_probe_due(now) {
            (spin.rounds_left, spin.next_probe) = (0, 0);
        }
        spin
    }

    #[inline]
    fn new(local: &'a Local, peer: Option<&'a Thread>, may_probe: bool, patience: Nanos) -> Self {
        let pool = Pool::get();
        let patience = match pool.settings.wait_policy {
            WaitPolicy::Auto if pool.is_mobile() => patience.min(MOBILE_PATIENCE),
            WaitPolicy::Auto => patience,
            WaitPolicy::Active => ACTIVE_PATIENCE,
            WaitPolicy::Passive => 0,
        };
        let mut spin = Self {
            local,
            pool,
            peer,
            takes_pulse: false,
            last_pulse: None,
            may_probe,
            is_optional: false,
            yields_left: u32::MAX,
            holds_core: false,
            patience,
            rounds_left: 0,
            began: 0,
            now: 0,
            next_probe: FIRST_PROBE,
        };
        if patience > 0 && !spin.is_in_the_way() {
            spin.rounds_left = QUICK_ROUNDS;
        }
        spin
    }

    /// Pauses once. Returns false when it is time to sleep, and from then on.
    #[inline]
    pub fn keep_on(&mut self) -> bool {
        if self.rounds_left == 0 {
            return self.look_up();
        }
        self.rounds_left -= 1;
        spin_loop();
        true
    }

    /// Whether the next `keep_on` would do more than pause.
    #[inline]
    pub(super) fn is_due(&self) -> bool {
        self.rounds_left == 0
    }

    /// The last reading of the clock, which is 0 if the wait has been too short for one.
    #[inline]
    pub(super) fn now(&self) -> Nanos {
        self.now
    }

    /// Whether there is evidence that another thread needs this core.
    #[inline]
    fn is_in_the_way(&self) -> bool {
        self.pool.is_crowded()
            || (self.may_probe && self.local.contention.seems_to_share_core())
            || self.peer.is_some_and(Thread::shares_my_cpu)
    }

    #[inline(never)]
    fn look_up(&mut self) -> bool {
        let Local { contention, observer, .. } = self.local;
        self.now = clock::now();
        if self.began == 0 {
            self.began = self.now;
            observer.time.begin_spin(self.now);
        }
        observer.time.spun(self.now);
        let waited = self.now.saturating_sub(self.began);
        if waited >= self.patience {
            return false;
        }
        let (is_in_the_way, is_probe) = (self.is_in_the_way(), waited >= self.next_probe);
        if is_probe {
            self.next_probe = waited + FIRST_PROBE.max(waited / 2);
        }
        if self.holds_core && !self.pool.is_crowded() {
            if is_in_the_way || is_probe {
                yield_core()
            } else {
                self.rounds_left = QUICK_ROUNDS
            }
            return true;
        }
        let mut goes_on = !is_probe || is_in_the_way || !self.peer_has_stopped();
        if goes_on && (is_in_the_way || is_probe && self.may_probe) {
            self.yields_left -= u32::from(is_in_the_way);
            goes_on = self.yields_left > 0
                && Rule::Yield.applies()
                && contention.give_way(
                    self.now,
                    self.is_optional,
                    self.pool.is_crowded(),
                    &observer.time,
                );
        }
        if !goes_on {
            self.patience = 0;
        } else if !is_in_the_way {
            self.rounds_left = QUICK_ROUNDS;
        }
        goes_on
    }

    fn peer_has_stopped(&mut self) -> bool {
        let is_wanted = self.pool.settings.wait_policy == WaitPolicy::Auto && Rule::Pulse.applies();
        let Some(peer) = self.peer.filter(|_| is_wanted) else { return false };
        if self.takes_pulse {
            peer.take_pulse(&mut self.last_pulse, self.now);
        }
        peer.has_stopped_since(self.began)
    }
}

/// What an idle worker remembers of its last job.
#[derive(Clone, Copy, Default)]
pub(super) struct LastJob {
    pub caller: Option<&'static Thread>,
    /// It is the one of its gang that takes the caller's pulse.
    pub is_sentinel: bool,
    /// The size of a team that could not do without it, or 0.
    pub members: u32,
    pub members_spin: bool,
}
