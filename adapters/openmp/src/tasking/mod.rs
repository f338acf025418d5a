//! Explicit tasks, the barrier at which they are run, and cancellation.
//!
//! Unfinished tasks form a tree of `Node`s under each implicit task, and every wait is for some part
//! of the waiter's own tree. So nothing counts a whole team's tasks: a member arrives at a barrier,
//! or leaves its region, when its own tree is bare. A task that runs as it is spawned has no node
//! unless it defers a child. Every task is tied, and none is merged.

mod barrier;
mod cancel;
mod depend;
mod group;
mod node;
mod offer;
mod queues;
mod spawn;
mod spent;
mod taskloop;
mod wait;

use std::cell::Cell;
use std::ptr;
use std::sync::{Mutex, MutexGuard, PoisonError};

use once_cell::race::OnceBox;

pub use barrier::{barrier, cancellable_barrier, folding_barrier};
pub use cancel::{Construct, cancel, cancellation_point, is_region_cancelled, is_task_cancelled};
pub use depend::{Access, Dependence, Dependences, wait_for_dependences};
pub use group::{Group, begin_group, end_group};
pub use node::{Body, Draft, fulfill_event};
pub use offer::share_with_team;
pub use spawn::{
    Clauses, begin_included, end_included, prepare_to_include, run_included, spawn, spawn_closure,
};
pub use taskloop::{Division, shares};
pub use wait::{end_of_body, help_producers, taskwait, taskyield};

use crate::protocol::barrier::Barrier;
use crate::protocol::bell::Bell;
use crate::protocol::cancellation::Cancellation;
use crate::region::Task;
use node::Node;
use queues::Queues;

/// While members have no tasks, they write only the barrier.
#[derive(Default)]
pub struct TeamState {
    barrier: Barrier,
    /// Rung after anything that a member may be waiting for.
    bell: Bell,
    cancellation: Cancellation,
    queues: OnceBox<Queues>,
    offers: Mutex<Vec<offer::Offer>>,
}

impl TeamState {
    #[inline]
    pub fn reserve(&mut self, size: u32) {
        self.barrier.resize(size);
    }

    /// Writes nothing unless the region did.
    #[inline]
    pub fn clear(&mut self) {
        // Members of a cancelled region may have left the barrier half full.
        if self.queues.get().is_some() || self.cancellation.is_requested() {
            *self = Self::default();
        }
    }
}

impl Drop for TeamState {
    fn drop(&mut self) {
        if let Some(queues) = self.queues.get() {
            drop(lock(&queues.visitor));
        }
    }
}

#[derive(Default)]
pub struct MemberState {
    /// How many explicit tasks are on the member's stack.
    nesting: Cell<u32>,
    tasks_linked: Cell<u32>,
    offers_taken: Cell<u32>,
    knows_of_cancellation: Cell<bool>,
    /// It has arrived at a barrier with others.
    has_met: Cell<bool>,
}

pub struct TaskState {
    /// Made on demand, unless the task was deferred.
    node: Cell<*const Node>,
    /// The suspended parent of a task that started without a node. Null in an implicit task.
    includer: *const Task,
    /// The innermost taskgroup, whether this task's own or an ancestor's.
    group: Cell<*const Group>,
    /// Those of this task's children.
    dependences: Cell<Option<Box<depend::Table>>>,
    pub is_explicit: bool,
    pub is_final: bool,
}

impl TaskState {
    #[inline]
    pub fn implicit() -> Self {
        Self {
            node: Cell::new(ptr::null()),
            includer: ptr::null(),
            group: Cell::new(ptr::null()),
            dependences: Cell::new(None),
            is_explicit: false,
            is_final: false,
        }
    }

    #[inline]
    fn explicit(group: *const Group, is_final: bool) -> Self {
        Self { group: Cell::new(group), is_explicit: true, is_final, ..Self::implicit() }
    }

    #[inline]
    fn node(&self) -> Option<&Node> {
        // SAFETY: a node lasts at least until its task's body is over.
        unsafe { self.node.get().as_ref() }
    }
}

#[inline]
fn team_state(task: &Task) -> &TeamState {
    &task.member().team().tasking
}

/// A panic aborts, so no lock is ever poisoned.
#[inline]
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
