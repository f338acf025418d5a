//! The end of one piece of work: a result, its waiters, and at most one callback.
//!
//! The word gains flags and never loses one. `finish` is called once: it writes the result, then sets
//! `DONE` with a release, and the result is read only after acquiring `DONE`.
//!
//! A waiter sets `SLEEPERS` and sleeps only on the value that this gave it, which lacks `DONE`. So
//! `finish` either comes first and is seen, or sees the flag and wakes the futex.
//!
//! The callback's slot belongs to whoever first sets `CLAIMED`. It fills the slot, then sets `STORED`
//! with a release. Of that and `finish`, whichever comes second finds the other's flag, and it alone
//! empties the slot: so the callback is called exactly once.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::time::Duration;

use super::sync::{Futex, UnsafeCell};
use crate::os::tsan;

const DONE: u32 = 1;
const SLEEPERS: u32 = 2;
const CLAIMED: u32 = 4;
const STORED: u32 = 8;
const WATCHED: u32 = 16;

pub struct Completion<R, C> {
    state: Futex,
    result: UnsafeCell<Option<R>>,
    callback: UnsafeCell<Option<C>>,
}

// SAFETY: the result is copied out, and only after its one write; the callback moves to one thread.
unsafe impl<R: Send + Sync, C: Send> Sync for Completion<R, C> {}

/// What `finish` leaves to do.
#[must_use]
pub struct Finished<'a, C> {
    sleepers: Option<&'a Futex>,
    callback: Option<C>,
    pub is_watched: bool,
}

impl<C> Finished<'_, C> {
    pub fn has_callback(&self) -> bool {
        self.callback.is_some()
    }

    /// Wakes the waiters, and returns the callback to call.
    #[inline]
    pub fn announce(self) -> Option<C> {
        if let Some(sleepers) = self.sleepers {
            sleepers.wake_all();
        }
        self.callback
    }
}

/// The completion has a callback already.
#[derive(Debug)]
pub struct Occupied;

impl<R: Copy, C> Completion<R, C> {
    pub fn new() -> Self {
        let (result, callback) = (UnsafeCell::new(None), UnsafeCell::new(None));
        Self { state: Futex::default(), result, callback }
    }

    #[inline]
    pub fn result(&self) -> Option<R> {
        self.result_private().inspect(|_| tsan::acquire(&self.result))
    }

    /// For a call that users are not promised to come after the work: ThreadSanitizer is not told.
    #[inline]
    pub fn result_private(&self) -> Option<R> {
        if self.state.word.load(Acquire) & DONE == 0 {
            return None;
        }
        // SAFETY: the only write came before `DONE`.
        self.result.with(|result| unsafe { *result })
    }

    /// # Safety
    /// Called at most once.
    #[inline]
    pub unsafe fn finish(&self, result: R) -> Finished<'_, C> {
        // SAFETY: this is the only write, and nobody reads before `DONE`.
        self.result.with_mut(|slot| unsafe { *slot = Some(result) });
        tsan::release(&self.result);
        let old = self.state.word.fetch_add(DONE, AcqRel);
        Finished {
            sleepers: (old & SLEEPERS != 0).then_some(&self.state),
            callback: (old & STORED != 0).then(|| self.take_callback()).flatten(),
            is_watched: old & WATCHED != 0,
        }
    }

    /// Sleeps unless the work has ended. May return early.
    pub fn sleep(&self, timeout: Option<Duration>) {
        let word = self.state.word.fetch_or(SLEEPERS, Relaxed) | SLEEPERS;
        if word & DONE == 0 {
            self.state.wait(word, timeout);
        }
    }

    /// For `Watchers`. Returns false if the work has ended.
    pub(super) fn watch(&self) -> bool {
        self.state.word.fetch_or(WATCHED, Relaxed) & DONE == 0
    }

    /// Gives the callback back if the work has ended, for the caller to call.
    pub fn set_callback(&self, callback: C) -> Result<Option<C>, Occupied> {
        if self.state.word.fetch_or(CLAIMED, Relaxed) & CLAIMED != 0 {
            return Err(Occupied);
        }
        // SAFETY: the claim was this thread's, and `finish` keeps away until `STORED`.
        self.callback.with_mut(|slot| unsafe { *slot = Some(callback) });
        tsan::release(&self.callback);
        let ended = self.state.word.fetch_or(STORED, AcqRel) & DONE != 0;
        Ok(ended.then(|| self.take_callback()).flatten())
    }

    fn take_callback(&self) -> Option<C> {
        tsan::acquire(&self.callback);
        // SAFETY: only the second of `finish` and `set_callback` comes here.
        self.callback.with_mut(|slot| unsafe { (*slot).take() })
    }
}
