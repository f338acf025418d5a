//! Counts the predecessors of a graph's node that have ended.
//!
//! Each adds itself by a read-modify-write that acquires and releases, so the one that completes the
//! count comes after them all. Nobody else then uses the count in this run, so that one clears it for
//! the next, while it still has the cache line.

use std::sync::atomic::Ordering::{AcqRel, Relaxed};

use super::sync::AtomicU32;

#[derive(Default)]
pub struct Arrivals(AtomicU32);

impl Arrivals {
    /// Returns whether `count` more make it `all`.
    #[inline]
    pub fn add(&self, count: u32, all: u32) -> bool {
        if count == all {
            return true;
        }
        let is_complete = self.0.fetch_add(count, AcqRel) + count == all;
        if is_complete {
            self.clear();
        }
        is_complete
    }

    #[inline]
    pub fn clear(&self) {
        self.0.store(0, Relaxed);
    }
}
