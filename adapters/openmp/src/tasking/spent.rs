//! Tasks that have ended on another member than their spawner, and are left for it to free.
//!
//! Thieves that freed them would queue with the spawner for its lock in the allocator, and sleep there.
//! It frees them now and then as it spawns, and whenever it is idle. The rest go with the team's queues.

use std::ptr;
use std::sync::Mutex;

use super::node::{Draft, Node};

/// One member's. Nobody waits for its lock.
#[derive(Default)]
pub(super) struct Spent(Mutex<List>);

/// Owns its nodes, which are linked by `next_in_slot`.
struct List(*const Node);

impl Spent {
    /// # Safety
    /// Nothing refers to the node any more.
    #[inline]
    pub unsafe fn add(&self, node: *const Node) {
        // SAFETY: by this function's contract.
        unsafe {
            match self.0.try_lock() {
                Ok(mut list) => (*node).next_in_slot.set(std::mem::replace(&mut list.0, node)),
                Err(_) => Draft(node.cast_mut()).free(),
            }
        }
    }

    pub fn free(&self) {
        let list = self.0.try_lock().map(|mut list| std::mem::take(&mut *list));
        drop(list);
    }
}

impl Default for List {
    fn default() -> Self {
        Self(ptr::null())
    }
}

impl Drop for List {
    fn drop(&mut self) {
        while !self.0.is_null() {
            // SAFETY: the node is the list's, and is not used again.
            unsafe {
                let next = (*self.0).next_in_slot.get();
                Draft(std::mem::replace(&mut self.0, next).cast_mut()).free();
            }
        }
    }
}
