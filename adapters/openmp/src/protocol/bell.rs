//! A place to sleep until any condition holds, at the cost of one load to those who bring it about.
//!
//! The word is a count of rings and `SLEEPERS`. A waiter makes sure that the flag is set, fences,
//! looks at its condition again, and sleeps only on the value that had the flag. A ringer changes
//! the condition, fences, and looks at the flag. One of the two fences comes first: so either the
//! waiter sees the change, or the ringer sees the waiter's value or a later one. Only a ring clears
//! the flag, and it raises the count and then wakes everyone.
//!
//! Work that any one waiter can do needs only a *call*. Waiters are counted from before their fence
//! until they are awake again, so likewise a waiter sees the work, or the caller sees the waiter. The
//! caller sets `CALLED`, changes the word and wakes one. Each waiter that it counted had read the word
//! before, so one of them at least does not sleep on. That one clears `CALLED`, and looks again after
//! another fence before it next sleeps: until then, further calls can be left out.
//!
//! The bell orders no other memory: conditions bring their own acquire and release.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use super::sync::{AtomicU32, Awaited, Futex, fence, fence_after_update, spin};

/// The lowest bit, so that adding one both clears it and counts a ring.
const SLEEPERS: u32 = 1;
/// The lowest bit of the count of waiters.
const CALLED: u32 = 1;
/// One in either count.
const ONE: u32 = 2;

#[derive(Default)]
pub struct Bell {
    futex: Futex,
    waiters: AtomicU32,
}

impl Bell {
    /// Whoever makes `is_ready` true must ring afterwards.
    #[inline]
    pub fn wait_until(&self, is_ready: impl FnMut() -> bool) {
        self.wait(Awaited::Members, is_ready);
    }

    /// As `wait_until`, for a thread that is known to be running.
    #[inline]
    pub fn wait_for_holder(&self, is_ready: impl FnMut() -> bool) {
        self.wait(Awaited::Holder, is_ready);
    }

    #[inline]
    fn wait(&self, awaited: Awaited, mut is_ready: impl FnMut() -> bool) {
        if !spin(awaited, &mut is_ready) {
            // Looking first keeps the flag clear, which spares the next ringer a system call.
            while !self.sleep_unless(&mut is_ready) && !is_ready() {}
        }
    }

    /// Returns true if `is_ready`, and else sleeps until a ring or a call, or less long.
    #[cold]
    pub fn sleep_unless(&self, is_ready: &mut dyn FnMut() -> bool) -> bool {
        let mut word = self.futex.word.load(Relaxed);
        if word & SLEEPERS == 0 {
            word = self.futex.word.fetch_or(SLEEPERS, Relaxed) | SLEEPERS;
        }
        self.waiters.fetch_add(ONE, Release);
        fence(SeqCst);
        let is_ready = is_ready();
        if !is_ready {
            self.futex.wait(word);
        }
        _ = self.waiters.fetch_update(Relaxed, Relaxed, |waiters| Some((waiters - ONE) & !CALLED));
        // For one who has found work, and is about to see whether there is more to call for.
        fence(SeqCst);
        is_ready
    }

    #[inline]
    pub fn ring(&self) {
        fence(SeqCst);
        self.wake_sleepers();
    }

    /// As `ring`, if the condition was changed by a sequentially consistent read-modify-write.
    #[inline]
    pub fn ring_after_update(&self) {
        fence_after_update();
        self.wake_sleepers();
    }

    /// As `ring`, after a fence of the caller's.
    #[inline]
    pub fn wake_sleepers(&self) {
        if self.futex.word.load(Relaxed) & SLEEPERS != 0 {
            let clear = |word: u32| (word & SLEEPERS != 0).then(|| word.wrapping_add(1));
            if self.futex.word.fetch_update(Relaxed, Relaxed, clear).is_ok() {
                self.futex.wake_all();
            }
        }
    }

    /// Has one waiter look again, after a fence of the caller's. One who then finds work, and sees
    /// more, must call too.
    #[inline]
    pub fn call_one(&self) {
        let call = |waiters| (waiters >= ONE && waiters & CALLED == 0).then_some(waiters | CALLED);
        if self.waiters.fetch_update(Acquire, Relaxed, call).is_ok() {
            self.futex.word.fetch_add(ONE, Relaxed);
            self.futex.wake_one();
        }
    }
}
