//! A mutex in one word, which a fork can free.
//!
//! The word is 0, or an era with `HELD` and perhaps `SLEEPERS`. All threads of a process use one era
//! for a given lock; a word from another era was left by a thread that a fork removed, and counts as 0.
//!
//! Taking the lock acquires and `unlock` releases, which orders the critical sections.
//!
//! No wake-up is lost. A thread sleeps only on a word with `SLEEPERS`, and only `unlock` clears that
//! flag, waking one thread. That thread sets the flag again, whether it takes the lock or goes back to
//! sleep, so any other sleeper is woken by a later `unlock`. Threads that only spin leave the flag
//! alone, which spares the holder a system call.

use treadle_common::backoff::Backoff;

use super::sync::Ordering::{Acquire, Relaxed, Release};
use super::sync::{Awaited, Futex, now, spin};
use crate::tsan;

const HELD: u32 = 1;
const SLEEPERS: u32 = 2;

/// Long enough for a holder that takes the lock again and again to keep its line for a good while.
const LONGEST_GAP_NS: u64 = 2_000;

#[derive(Clone, Copy)]
pub struct Era(u32);

impl Era {
    pub const FIRST: Self = Self::new(0);

    #[inline]
    pub const fn new(number: u32) -> Self {
        Self(number << 2)
    }

    #[inline]
    fn finds_free(self, word: u32) -> bool {
        word & !SLEEPERS != self.0 | HELD
    }
}

#[derive(Default)]
#[repr(transparent)]
pub struct Lock(Futex);

impl Lock {
    /// A lock that lives in a word of the program's, or a static one.
    #[inline]
    pub fn at(word: &std::sync::atomic::AtomicU32) -> &Self {
        assert_eq!(size_of::<Self>(), size_of_val(word), "models make their locks by `default`");
        // SAFETY: outside the models, a lock is nothing but its word.
        unsafe { &*std::ptr::from_ref(word).cast() }
    }

    #[inline]
    pub fn lock(&self, era: Era) {
        if self.0.word.compare_exchange(0, era.0 | HELD, Acquire, Relaxed).is_err() {
            self.lock_contended(era);
        }
        tsan::acquire(self);
    }

    #[inline]
    pub fn try_lock(&self, era: Era) -> bool {
        tsan::acquire_if(self.try_take(era, HELD), self)
    }

    #[inline]
    fn try_take(&self, era: Era, flags: u32) -> bool {
        let take = |word| era.finds_free(word).then_some(era.0 | flags);
        self.0.word.fetch_update(Acquire, Relaxed, take).is_ok()
    }

    #[cold]
    fn lock_contended(&self, era: Era) {
        let mut flags = HELD;
        loop {
            let mut backoff = Backoff::new(now, LONGEST_GAP_NS);
            let take = || self.try_take(era, flags).then_some(());
            if spin(Awaited::Holder, || backoff.poll(take).is_some()) {
                return;
            }
            flags = HELD | SLEEPERS;
            if era.finds_free(self.0.word.swap(era.0 | flags, Acquire)) {
                return;
            }
            self.0.wait(era.0 | flags);
        }
    }

    #[inline]
    pub fn unlock(&self) {
        tsan::release(self);
        if self.0.word.swap(0, Release) & SLEEPERS != 0 {
            self.0.wake_one();
        }
    }
}
