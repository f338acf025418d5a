//! Counts of work that has been launched and finished, by which a shutdown knows that none is left.
//!
//! Both only grow. A launch is counted before its work can start, and a finish after everything that
//! the work did, its own launches included, with a release.
//!
//! The observer acquires every tally's finishes, and only then reads any launches. So it sees the
//! launch of each piece of work that it saw finish, and every launch that such work made, in whichever
//! tally. If the sums are equal, each launch that it saw has finished. Then so has all work that
//! descends from a launch before the observation.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::sync::AtomicU64;
use crate::os::tsan;

#[derive(Default)]
pub struct Tally {
    launched: AtomicU64,
    finished: AtomicU64,
}

impl Tally {
    #[inline]
    pub fn launch(&self) {
        self.launched.fetch_add(1, Relaxed);
    }

    #[inline]
    pub fn finish(&self) {
        tsan::release(self);
        self.finished.fetch_add(1, Release);
    }

    /// Whether all the work has finished. A piece may be launched in one tally and finish in another.
    pub fn are_settled<'a>(tallies: impl Iterator<Item = &'a Self> + Clone) -> bool {
        let finished: u64 = tallies.clone().map(|tally| tally.finished.load(Acquire)).sum();
        tallies.clone().for_each(|tally| tsan::acquire(tally));
        finished == tallies.map(|tally| tally.launched.load(Relaxed)).sum::<u64>()
    }
}
