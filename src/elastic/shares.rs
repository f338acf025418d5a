//! Dividing the free cores among the open scopes.
//!
//! Libraries build kernels for each count that they meet, so there are few: the free cores, halved
//! again and again. A caller gets the step at or below its equal part, or the step above while that
//! leaves the others theirs. So 3 callers on 64 cores get 32, 16 and 16, and each that comes back finds
//! the count that it left.

use crate::os::clock::{MILLISECOND, Nanos};

/// The time over which callers are averaged.
const MEMORY: Nanos = 150 * MILLISECOND;
/// How far the average must stray before the usual number of callers follows it.
const SLACK: f64 = 0.6;

#[derive(Default)]
pub(super) struct Shares {
    callers: u32,
    /// The sum of their counts.
    held: u32,
    /// Of the callers, where none counts as one.
    average: f64,
    /// Cores are kept for this many, since some will be between two requests.
    usual: u32,
    changed_at: Nanos,
}

impl Shares {
    pub(super) fn callers(&self) -> u32 {
        self.callers
    }

    pub(super) fn enter(&mut self, now: Nanos, free: u32) -> u32 {
        self.advance(now, free);
        self.callers += 1;
        let expected = self.callers.max(self.usual);
        let (mut low, mut high) = (free, free);
        while low > 1 && low > free / expected {
            (low, high) = (low.div_ceil(2), low);
        }
        let kept = self.held + low * (expected - self.callers);
        let share = if kept + high <= free { high } else { low };
        self.held += share;
        share
    }

    pub(super) fn leave(&mut self, now: Nanos, free: u32, share: u32) {
        self.advance(now, free);
        self.callers -= 1;
        self.held -= share;
    }

    fn advance(&mut self, now: Nanos, free: u32) {
        let weight = now.saturating_sub(self.changed_at).min(MEMORY) as f64 / MEMORY as f64;
        self.changed_at = now;
        // More callers than cores change no count, and would only take longer to forget.
        self.average += (f64::from(self.callers.clamp(1, free)) - self.average) * weight;
        if (self.average - f64::from(self.usual)).abs() > SLACK {
            self.usual = (self.average + 0.5) as u32;
        }
    }
}
