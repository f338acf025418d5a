//! Waiting at a `Barrier` that a member may have left for good.
//!
//! The word holds `BROKEN`, `SLEEPERS`, and a count of wake-ups. A waiter sets `SLEEPERS`, fences, looks
//! at the barrier again, and sleeps only on the value that it left. Whoever opens the barrier fences and
//! then looks at the flag, so one of them sees the other. Breaking changes the word itself.
//!
//! A member that leaves has passed every barrier that can still open. Breaking releases that, so a
//! waiter that finds the word broken and then looks at the barrier takes no opening for a break.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use crossbeam_utils::CachePadded;

use super::barrier::Barrier;
use super::sync::{Futex, fence_after_update};
use crate::os::tsan;

const SLEEPERS: u32 = 1;
const BROKEN: u32 = 1 << 31;

#[derive(Debug, PartialEq, Eq)]
pub struct Broken;

pub struct Breakable {
    barrier: Barrier,
    bell: CachePadded<Futex>,
}

impl Breakable {
    pub fn new(members: u32) -> Self {
        Self { barrier: Barrier::new(members), bell: CachePadded::default() }
    }

    /// `spin` is called while waiting, and returns false when it is time to sleep.
    #[inline]
    pub fn wait(&self, member: u32, mut spin: impl FnMut() -> bool) -> Result<(), Broken> {
        // A member that arrived twice at a broken barrier would be taken for another.
        if self.bell.word.load(Acquire) & BROKEN != 0 {
            return Err(Broken);
        }
        let ticket = self.barrier.ticket();
        let key = tsan::generation_key(&self.barrier, ticket.0);
        tsan::release(key);
        if self.barrier.arrive(member) {
            fence_after_update();
            // Adding one both clears the flag and counts a wake-up.
            let rung = |word: u32| {
                (word & SLEEPERS != 0).then(|| word.wrapping_add(1) & !BROKEN | word & BROKEN)
            };
            if self.bell.word.fetch_update(Relaxed, Relaxed, rung).is_ok() {
                self.bell.wake_all();
            }
        }
        loop {
            let mut word = self.bell.word.load(Acquire);
            if self.barrier.has_opened(ticket) {
                tsan::acquire(key);
                return Ok(());
            }
            if word & BROKEN != 0 {
                return Err(Broken);
            }
            if !spin() {
                word = self.bell.word.fetch_or(SLEEPERS, SeqCst) | SLEEPERS;
                fence_after_update();
                if word & BROKEN == 0 && !self.barrier.has_opened(ticket) {
                    self.bell.wait(word, None);
                }
            }
        }
    }

    pub fn break_down(&self) {
        if self.bell.word.load(Relaxed) & BROKEN == 0
            && self.bell.word.fetch_or(BROKEN, Release) & SLEEPERS != 0
        {
            self.bell.wake_all();
        }
    }
}
