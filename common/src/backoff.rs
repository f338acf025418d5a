//! When a spinner next looks at a line that others are writing, since each look costs them a miss.
//!
//! It goes by a clock, as a count of pauses would vary tenfold among CPUs. Times are nanoseconds.

/// The core's. A spinner must not poll libc's: ThreadSanitizer records each such call, and drops any
/// race whose first access has been pushed out of that record.
pub type Clock = fn() -> u64;

const SHORTEST_GAP: u64 = 60;

/// The gap doubles after each look in vain.
pub struct Backoff {
    now: Clock,
    gap: u64,
    longest: u64,
    next_look: u64,
}

impl Backoff {
    #[inline]
    pub fn new(now: Clock, longest: u64) -> Self {
        Self { now, gap: 0, longest, next_look: 0 }
    }

    /// Calls `look` if that is due.
    #[inline]
    pub fn poll<T>(&mut self, look: impl FnOnce() -> Option<T>) -> Option<T> {
        if self.gap > 0 && (self.now)() < self.next_look {
            return None;
        }
        let found = look();
        if found.is_none() {
            self.gap = self.longest.min(2 * self.gap + SHORTEST_GAP);
            self.next_look = (self.now)() + self.gap * self.eighths() / 8;
        }
        found
    }

    /// From 4 to 11, by this thread's stack. Threads that began together would else look together.
    fn eighths(&self) -> u64 {
        const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
        4 + ((std::ptr::from_ref(self).addr() as u64).wrapping_mul(GOLDEN_RATIO) >> 61)
    }
}
