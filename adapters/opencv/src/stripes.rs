//! Deals a loop's stripes out in the runs that OpenCV's own pool does. A body's result may depend on
//! where its run starts, since each run gets the caller's random generator anew.

#![forbid(unsafe_code)]

use std::ops::Range;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;

pub struct Stripes {
    count: i32,
    /// A run is this part of what is left.
    parts: i32,
    next: AtomicI32,
}

impl Stripes {
    pub fn new(count: i32, threads: i32) -> Self {
        let parts = (4 * threads).min(100).max(2 * threads);
        Self { count, parts, next: AtomicI32::new(0) }
    }

    /// The next run, which no other call gets.
    pub fn take(&self) -> Option<Range<i32>> {
        let end = |start: i32| start + ((self.count - start) / self.parts).max(1);
        let advance = |start| (start < self.count).then(|| end(start));
        self.next.fetch_update(Relaxed, Relaxed, advance).ok().map(|start| start..end(start))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ends(count: i32, threads: i32) -> Vec<i32> {
        let stripes = Stripes::new(count, threads);
        std::iter::from_fn(|| stripes.take()).map(|run| run.end).collect()
    }

    #[test]
    fn runs_shrink_to_one_stripe_and_end_at_the_count() {
        assert_eq!(ends(3, 2), [1, 2, 3]);
        assert_eq!(ends(32, 2)[..7], [4, 7, 10, 12, 14, 16, 18]);
        assert_eq!(ends(i32::MAX, 1024).last(), Some(&i32::MAX));
    }
}
