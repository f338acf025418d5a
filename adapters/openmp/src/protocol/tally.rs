//! Picks one member for each `single`, however far apart the members are.
//!
//! The word counts the constructs that have been claimed. A member at construct `n` has seen all
//! earlier ones claimed, so the word is at least `n`, and the one swap from `n` to `n + 1` wins. The
//! word only rises, so a member that has seen a higher value need not look again until it gets
//! there. A claim orders no other memory.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;

use super::sync::AtomicU64;

#[derive(Default)]
pub struct Tally(AtomicU64);

/// One member's own counts.
#[derive(Default)]
pub struct Mark {
    met: Cell<u64>,
    seen_claimed: Cell<u64>,
}

impl Tally {
    #[inline]
    pub fn claim(&self, mark: &Mark) -> bool {
        let construct = mark.met.replace(mark.met.get() + 1);
        if construct >= mark.seen_claimed.get() {
            // A failed swap would take the line from everyone else, where loads can share it.
            mark.seen_claimed.set(self.0.load(Relaxed));
        }
        if construct < mark.seen_claimed.get() {
            return false;
        }
        let outcome = self.0.compare_exchange(construct, construct + 1, Relaxed, Relaxed);
        outcome.map_err(|claimed| mark.seen_claimed.set(claimed)).is_ok()
    }
}
