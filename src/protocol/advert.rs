//! A place where a job can be found by threads that have no seat in it.
//!
//! The advert outlives every job, and the job lives on its caller's stack. The word holds `OPEN`,
//! `WATCHED` (the caller is asleep) and the number of visitors.
//!
//! The caller writes the job, and opens the advert with a release. A visitor counts itself in by an
//! addition, so that a crowd never has to retry, and reads the job only if that found `OPEN`. What is
//! added to a closed advert means nothing, and the next opening overwrites it. A visitor has no
//! expectation of which job it will find, so there is no ABA problem. The caller closes the advert by a
//! compare-and-swap that needs a count of zero, and which acquires each visitor's release as it left.
//! So a job can be found for as long as anyone is working on it.
//!
//! No wake-up is lost: the caller's `watch` and a visitor's `leave` are read-modify-writes of one
//! word, so either the caller sees that visitor gone, or the visitor sees `WATCHED`.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::sync::{AtomicU32, UnsafeCell};

const OPEN: u32 = 1 << 30;
const WATCHED: u32 = 1 << 29;
const VISITORS: u32 = WATCHED - 1;

pub struct Advert<T> {
    word: AtomicU32,
    job: UnsafeCell<Option<T>>,
}

// SAFETY: the job is written by one thread while nobody reads it, and visitors only copy it.
unsafe impl<T: Send + Sync> Sync for Advert<T> {}

impl<T> Default for Advert<T> {
    fn default() -> Self {
        Self { word: AtomicU32::new(0), job: UnsafeCell::new(None) }
    }
}

impl<T: Copy> Advert<T> {
    /// # Safety
    /// The advert is closed, and one thread at a time opens it.
    #[inline]
    pub unsafe fn open(&self, job: T) {
        // SAFETY: the last visitor has left, and no other can come.
        self.job.with_mut(|slot| unsafe { *slot = Some(job) });
        self.word.store(OPEN, Release);
    }

    /// The job stays alive until the visitor leaves.
    pub fn visit(&self) -> Option<(T, Visit<'_, T>)> {
        // The look keeps a closed advert's count from growing without end.
        if self.word.load(Relaxed) & OPEN == 0 || self.word.fetch_add(1, Acquire) & OPEN == 0 {
            return None;
        }
        // SAFETY: the job cannot be written while there is a visitor.
        let job = self.job.with(|job| unsafe { *job }).expect("an open advert has a job");
        Some((job, Visit(self)))
    }

    /// For the caller. Fails while there is a visitor.
    #[inline]
    pub fn try_close(&self) -> bool {
        let close = |word| (word & VISITORS == 0 || word & OPEN == 0).then_some(0);
        self.word.fetch_update(Acquire, Relaxed, close).is_ok()
    }

    /// For the caller: asks to be unparked by the last visitor. False if there is none.
    pub fn watch(&self) -> bool {
        self.word.fetch_or(WATCHED, Relaxed) & VISITORS != 0
    }
}

#[must_use]
pub struct Visit<'a, T>(&'a Advert<T>);

impl<T> Visit<'_, T> {
    /// Returns whether the caller must be unparked.
    pub fn leave(self) -> bool {
        self.0.word.fetch_sub(1, Release) & (WATCHED | VISITORS) == WATCHED | 1
    }
}
