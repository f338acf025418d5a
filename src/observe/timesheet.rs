//! Dividing one thread's time into working, spinning, contended and asleep.
//!
//! Stretches nest: a task runs a loop, whose caller spins, and yields while it does. Each is booked
//! when it ends, less whatever was booked inside it, so no nanosecond counts twice. Reading the clock
//! costs a percent of a small loop, so the scheduler passes in readings that it has made anyway.

#![forbid(unsafe_code)]

use std::cell::Cell;

use super::counters::{Counter, Counters};
use super::recording::Kind;
use crate::os::clock::{self, MICROSECOND, Nanos};

/// Beside more work than this, two readings of the clock are lost in the noise.
const SHORT: Nanos = 10 * MICROSECOND;
/// After this many short stretches in a row, a stopwatch only samples...
const STREAK: u32 = 64;
/// ...one in this many, and takes the others to be as long.
const SAMPLE_EVERY: u32 = 16;

/// The beginning of a stretch.
#[derive(Clone, Copy, Default)]
pub struct Mark {
    at: Nanos,
    booked: Nanos,
}

/// Times work for which nobody else reads the clock.
#[must_use]
pub struct Stopwatch {
    kind: Kind,
    /// At 0 if the clock was not read.
    mark: Mark,
}

#[derive(Default)]
struct Sampler {
    streak: Cell<u32>,
    to_skip: Cell<u32>,
    last: Cell<Nanos>,
}

pub struct Timesheet {
    pub(super) counters: &'static Counters,
    /// All the time that has been booked, sleep included.
    booked: Cell<Nanos>,
    spin: Cell<Mark>,
    samplers: [Sampler; Kind::COUNT],
}

impl Timesheet {
    pub(super) fn new(counters: &'static Counters) -> Self {
        let (booked, spin, samplers) = Default::default();
        Self { counters, booked, spin, samplers }
    }

    #[inline]
    pub fn mark(&self, now: Nanos) -> Mark {
        Mark { at: now, booked: self.booked.get() }
    }

    #[inline]
    pub fn worked(&self, since: Mark, now: Nanos) {
        self.book_rest(Counter::Working, since, now);
    }

    #[inline]
    pub fn begin_spin(&self, now: Nanos) {
        self.spin.set(self.mark(now));
    }

    /// Books the spin so far. It may go on.
    #[inline]
    pub fn spun(&self, now: Nanos) {
        self.book_rest(Counter::Spinning, self.spin.get(), now);
        self.begin_spin(now);
    }

    /// As far as it has been booked.
    #[inline]
    pub fn end_of_spin(&self) -> Mark {
        self.spin.get()
    }

    pub fn contended(&self, time: Nanos) {
        self.book(Counter::Contended, time);
    }

    /// Keeps `sleep` out of the stretches around it.
    pub fn asleep(&self, sleep: impl FnOnce()) {
        let began = clock::now();
        sleep();
        self.booked.set(self.booked.get() + clock::now().saturating_sub(began));
    }

    #[inline]
    pub fn start(&self, kind: Kind) -> Stopwatch {
        let to_skip = &self.samplers[kind as usize].to_skip;
        let now = match to_skip.get().checked_sub(1) {
            Some(left) => {
                to_skip.set(left);
                0
            }
            None => clock::now(),
        };
        Stopwatch { kind, mark: self.mark(now) }
    }

    #[inline]
    pub fn stop(&self, Stopwatch { kind, mark }: Stopwatch) {
        let sampler = &self.samplers[kind as usize];
        let now = if mark.at == 0 { sampler.last.get() } else { sampler.sample(mark.at) };
        self.worked(mark, now);
    }

    #[inline]
    pub fn working<R>(&self, kind: Kind, work: impl FnOnce() -> R) -> R {
        let stopwatch = self.start(kind);
        let result = work();
        self.stop(stopwatch);
        result
    }

    #[inline]
    fn book_rest(&self, counter: Counter, since: Mark, now: Nanos) {
        let inside = self.booked.get() - since.booked;
        self.book(counter, now.saturating_sub(since.at + inside));
    }

    #[inline]
    fn book(&self, counter: Counter, time: Nanos) {
        self.counters.add(counter, time);
        self.booked.set(self.booked.get() + time);
    }
}

impl Sampler {
    /// Returns the time now.
    #[inline(never)]
    fn sample(&self, began: Nanos) -> Nanos {
        let now = clock::now();
        self.last.set(now.saturating_sub(began).min(SHORT));
        let streak = if self.last.get() < SHORT { STREAK.min(self.streak.get() + 1) } else { 0 };
        self.streak.set(streak);
        self.to_skip.set(if streak == STREAK { SAMPLE_EVERY - 1 } else { 0 });
        now
    }
}
