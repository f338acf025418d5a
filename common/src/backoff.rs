//! When a spinner next looks at a line that others are writing, since each look costs them a miss.
//!
//! It goes by the clock, as a count of pauses would vary tenfold among CPUs.

use std::time::{Duration, Instant};

const SHORTEST_GAP: Duration = Duration::from_nanos(60);

/// The gap doubles after each look in vain.
pub struct Backoff {
    gap: Duration,
    longest: Duration,
    next_look: Option<Instant>,
}

impl Backoff {
    #[inline]
    pub fn up_to(longest: Duration) -> Self {
        Self { gap: Duration::ZERO, longest, next_look: None }
    }

    /// Calls `look` if that is due.
    #[inline]
    pub fn poll<T>(&mut self, look: impl FnOnce() -> Option<T>) -> Option<T> {
        if self.next_look.is_some_and(|it| Instant::now() < it) {
            return None;
        }
        let found = look();
        if found.is_none() {
            self.gap = self.longest.min(2 * self.gap + SHORTEST_GAP);
            self.next_look = Some(Instant::now() + self.gap * self.eighths() / 8);
        }
        found
    }

    /// From 4 to 11, by this thread's stack. Threads that began together would else look together.
    fn eighths(&self) -> u32 {
        const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
        4 + ((std::ptr::from_ref(self).addr() as u64).wrapping_mul(GOLDEN_RATIO) >> 61) as u32
    }
}
