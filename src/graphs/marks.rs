//! The orders of a run, for ThreadSanitizer. They follow the graph's edges and not the run's lock, so
//! that a race between two nodes is found however far apart in time they ran.

#![forbid(unsafe_code)]

use super::NodeId;
use super::plan::Plan;
use super::terms::{Mode, Terms};
use crate::error::Error;
use crate::memory;
use crate::os::tsan;

const START: usize = 0;
const END: usize = 1;
const FIRST_NODE: usize = 2;

/// Bytes whose addresses are the keys. There are none without TSan.
pub struct Marks(Vec<u8>);

impl Marks {
    pub fn new(plan: &Plan) -> Result<Self, Error> {
        let count = if tsan::is_present() { FIRST_NODE + plan.draft.len() as usize } else { 0 };
        memory::filled(0, count).map(Self)
    }

    #[inline]
    fn key(&self, index: usize) -> *const u8 {
        self.0.as_ptr().wrapping_add(index)
    }

    #[inline]
    pub fn begin_run(&self) {
        tsan::release(self.key(START));
        self.leave();
    }

    /// This thread is about to work for the run.
    #[inline]
    pub fn enter(&self) {
        tsan::acquire(self.key(START));
    }

    /// What this thread has done comes before the run's end.
    #[inline]
    pub fn leave(&self) {
        tsan::release(self.key(END));
    }

    /// This thread goes on after all that the run has done so far.
    #[inline]
    pub fn catch_up(&self) {
        tsan::acquire(self.key(END));
    }

    #[inline]
    pub fn begin_node(&self, terms: &Terms, node: NodeId) {
        if tsan::is_present() {
            self.enter();
            tsan::acquire(self.key(FIRST_NODE + node as usize));
            if terms.request.mode == Mode::Sequential || terms.request.cap == Some(1) {
                self.catch_up();
            }
        }
    }

    #[inline]
    pub fn end_node(&self, plan: &Plan, node: NodeId) {
        if tsan::is_present() {
            for &next in plan.edges.successors(node) {
                tsan::release(self.key(FIRST_NODE + next as usize));
            }
            self.leave();
        }
    }
}
