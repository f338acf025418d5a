//! Counts the threads that serve some queues, so that no item is forgotten and few threads are woken.
//!
//! One word holds the number of *runners*, and of the *searchers* among them: those that run no item,
//! and are on their way to the queues or watching them. The invariant: while an item is queued, there
//! is a searcher, or runners are at their limit, or some thread is yet to `enlist` a searcher.
//!
//! Whoever may have broken it, by queueing an item, lowering a count or raising the limit, calls
//! `enlist`. That fences, and then reads the word, the limit and the queues. Of two such fences one
//! comes first: so the later caller sees both changes, and adds a searcher if one is needed.
//!
//! While runners are at their limit and all have work, the word is only read.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::sync::{AtomicU64, fence};

const SEARCHER: u64 = 1;
const RUNNER: u64 = 1 << 32;

#[derive(Default)]
pub struct Runners(AtomicU64);

impl Runners {
    #[inline]
    pub fn count(&self) -> u32 {
        (self.0.load(Relaxed) / RUNNER) as u32
    }

    /// Adds a searcher if there are fewer than are `wanted`, which is at least one if any item is
    /// queued. The caller must then be that searcher, or find a thread for it, or `leave` for it.
    #[inline]
    pub fn enlist(&self, limit: impl FnOnce() -> u32, wanted: impl FnOnce() -> u32) -> bool {
        fence(SeqCst);
        let limit = u64::from(limit());
        if u64::from(self.count()) >= limit {
            return false;
        }
        let wanted = wanted();
        let is_short = |word| word / RUNNER < limit && (word as u32) < wanted;
        let add = |word| is_short(word).then_some(word + RUNNER + SEARCHER);
        self.0.fetch_update(Relaxed, Relaxed, add).is_ok()
    }

    #[inline]
    pub fn begin_search(&self) {
        self.0.fetch_add(SEARCHER, Relaxed);
    }

    #[inline]
    pub fn end_search(&self) {
        self.0.fetch_sub(SEARCHER, Relaxed);
    }

    /// Removes a searcher, unless that would leave fewer runners than `least`.
    pub fn leave(&self, least: u32) -> bool {
        let remove = |word| (word / RUNNER > least.into()).then(|| word - RUNNER - SEARCHER);
        self.0.fetch_update(Relaxed, Relaxed, remove).is_ok()
    }

    /// A runner's item is blocked, so it does not count.
    pub fn suspend(&self) {
        self.0.fetch_sub(RUNNER, Relaxed);
    }

    /// This may exceed the limit for a while: waiting for a permit could deadlock.
    pub fn resume(&self) {
        self.0.fetch_add(RUNNER, Relaxed);
    }
}
