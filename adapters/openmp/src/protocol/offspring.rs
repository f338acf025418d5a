//! What a task has left outstanding: its unfinished children, and their unfinished subtrees.
//!
//! One word holds both counts, so that a child that ends with no descendant left settles both in one
//! step. The count of subtrees has one more for the task itself, which makes it a reference count:
//! whoever takes it to zero frees the task and settles the task's own subtree in its parent.
//!
//! Only the task's own body adds, so once that is over a count that is settled stays so. Every
//! subtraction releases and acquires, and every look acquires. So whoever finds a count settled has
//! seen the writes of all that it counted, through any depth. A child settles itself before it gives
//! up its subtree, which keeps the parent alive for that.

use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};

use super::sync::AtomicU64;
use crate::tsan;

const CHILD: u64 = 1;
const SUBTREE: u64 = 1 << 32;

pub struct Offspring(AtomicU64);

impl Default for Offspring {
    #[inline]
    fn default() -> Self {
        Self(AtomicU64::new(SUBTREE))
    }
}

impl Offspring {
    #[inline]
    pub fn add_child(&self) {
        self.0.fetch_add(CHILD + SUBTREE, Relaxed);
    }

    #[inline]
    pub fn children(&self) -> u32 {
        self.0.load(Acquire) as u32
    }

    #[inline]
    pub fn has_children(&self) -> bool {
        !tsan::acquire_if(self.children() == 0, self.childrens_key())
    }

    /// For a child that has ended, before it looks at its own descendants: ThreadSanitizer must not
    /// take a wait for children as one for those too.
    #[inline]
    pub fn mark_childs_end(&self) {
        tsan::release(self.childrens_key());
    }

    #[inline]
    fn childrens_key(&self) -> *const u8 {
        std::ptr::from_ref(self).cast::<u8>().wrapping_add(1)
    }

    #[inline]
    pub fn has_descendants(&self) -> bool {
        !tsan::acquire_if(self.0.load(Acquire) == SUBTREE, self)
    }

    /// A child has ended, but its descendants have not.
    #[inline]
    pub fn settle_child(&self) {
        self.0.fetch_sub(CHILD, SeqCst);
    }

    /// Gives up the task's own count or a child's subtree, and the child too if `with_child`.
    /// Returns whether nothing is left. Unless so, the counts may be gone.
    #[inline]
    pub fn settle_subtree(&self, with_child: bool) -> bool {
        let amount = SUBTREE + if with_child { CHILD } else { 0 };
        tsan::release(self);
        tsan::acquire_if(self.0.fetch_sub(amount, SeqCst) == amount, self)
    }
}
