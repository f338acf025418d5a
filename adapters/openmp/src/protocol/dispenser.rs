//! Hands out a monotonic loop's work in order, from one counter.
//!
//! Each taking is one read-modify-write that moves the counter past what it returns, so nothing is
//! taken twice or left out, and a member's takings rise. They carry no data, so all is relaxed.

use std::sync::atomic::Ordering::Relaxed;

use super::sync::AtomicU64;

#[derive(Default)]
pub struct Dispenser(AtomicU64);

impl Dispenser {
    /// The next number, which may lie beyond the loop's end.
    #[inline(always)]
    pub fn take_one(&self) -> u64 {
        self.0.fetch_add(1, Relaxed)
    }
}
