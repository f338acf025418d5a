//! Who is at work on a graph's run, for threads that do not hold its lock.
//!
//! **The driver's flag** is written under that lock. The driver excuses itself, looks for ready nodes,
//! unlocks, and polls the flag or parks. Whoever needs it summons it under the lock, and so later in
//! the flag's order, and then unparks it. No summons is lost: the parker keeps a notification until it
//! is taken, and taking it acquires the summons. The driver reads the flag before each park, so it does
//! no harm if other code on its thread took the notification.
//!
//! A thread that makes a node ready without the lock then asks whether the driver is excused. Both
//! fence between their write and their look, so one of them sees the other.
//!
//! **The door** counts the helpers, and is closed between drivers. A helper counts itself in, and only
//! then learns whether it may stay, so that a crowd never has to retry. The driver shuts the door by a
//! compare-and-swap that needs a count of zero, and which acquires each helper's release as it left.
//! Otherwise the last helper to leave is told so, and looks at the run under the lock.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use crossbeam_utils::CachePadded;

use super::sync::{AtomicU32, fence};

const CLOSED: u32 = 1 << 31;

pub struct Signals {
    driver_is_excused: AtomicU32,
    door: CachePadded<AtomicU32>,
}

impl Default for Signals {
    fn default() -> Self {
        Self { driver_is_excused: AtomicU32::new(0), door: AtomicU32::new(CLOSED).into() }
    }
}

impl Signals {
    /// Under the lock. The driver must look for ready nodes afterwards.
    #[inline]
    pub fn excuse_driver(&self) {
        self.driver_is_excused.store(1, Relaxed);
        fence(SeqCst);
    }

    /// Under the lock. The caller must unpark the driver afterwards.
    #[inline]
    pub fn summon_driver(&self) {
        self.driver_is_excused.store(0, Relaxed);
    }

    #[inline]
    pub fn is_driver_summoned(&self) -> bool {
        self.driver_is_excused.load(Relaxed) == 0
    }

    /// For a thread that has made nodes ready.
    #[inline]
    pub fn may_driver_miss_them(&self) -> bool {
        fence(SeqCst);
        !self.is_driver_summoned()
    }

    /// Returns whether this thread is one of at most `most` helpers. It must `leave` in any case.
    #[inline]
    pub fn enter(&self, most: u32) -> bool {
        self.door.fetch_add(1, Acquire) < most.min(CLOSED)
    }

    /// Returns whether it was the last, and the driver may be waiting for that.
    #[inline]
    pub fn leave(&self) -> bool {
        self.door.fetch_sub(1, Release) == 1
    }

    #[inline]
    pub fn helpers(&self) -> u32 {
        self.door.load(Relaxed) & !CLOSED
    }

    #[inline]
    pub fn open(&self) {
        self.door.fetch_and(!CLOSED, Release);
    }

    /// Fails while there is a helper.
    #[inline]
    pub fn try_close(&self) -> bool {
        self.door.compare_exchange(0, CLOSED, Acquire, Relaxed).is_ok()
    }

    /// For a run that has nothing left for its helpers to do.
    #[inline]
    pub fn close(&self) {
        self.door.fetch_or(CLOSED, Relaxed);
    }
}
