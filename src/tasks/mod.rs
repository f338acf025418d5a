//! Tasks: work that is started now and awaited later, or never.
//!
//! A `task` waits in the `queue` of its kind until a `runner` takes it, or a waiter, or it is
//! cancelled. Whoever takes it out of the queue, under the queue's lock, owns its one run.
//! Tasks of lanes and I/O threads, and futures of work that is no task, are `unqueued`. Whoever
//! needs a future's result is `waiting`.

mod queue;
mod runner;
mod task;
mod unqueued;
mod waiting;

use std::sync::Arc;
use std::time::Duration;

use queue::Queue;
use task::Home;
pub use task::{Body, Task, unobserved_failures};
pub use unqueued::{Producer, Promise, launch_at};

use crate::hooks::Captured;
use crate::protocol::Tally;
use crate::scheduler::Local;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    InterOp,
    IntraOp,
}

/// # Safety
/// The body's functions may be called with its context, on any thread.
#[inline]
pub unsafe fn launch(kind: Kind, body: Body, priority: i64) -> Arc<Task> {
    let local = Local::current();
    let queue = Queue::of(kind);
    // SAFETY: by this function's contract.
    let task = unsafe { Task::new(Home::Queue(queue), Some(body), Captured::take(), priority) };
    if kind == Kind::IntraOp && (local.in_region() || local.threads() == 1) {
        // SAFETY: the task is in no queue, so this is its only run.
        unsafe { task.run_inline(local) };
        return task;
    }
    enqueue(queue, local, &task);
    task
}

/// An inter-op task that carries none of this thread's hooked state.
///
/// # Safety
/// As for `launch`.
pub unsafe fn launch_unhooked(body: Body, priority: i64) -> Arc<Task> {
    let queue = Queue::of(Kind::InterOp);
    // SAFETY: by this function's contract.
    let task = unsafe { Task::new(Home::Queue(queue), Some(body), None, priority) };
    enqueue(queue, Local::current(), &task);
    task
}

#[inline]
fn enqueue(queue: &Queue, local: &Local, task: &Arc<Task>) {
    let locked = queue.push(Arc::clone(task));
    if locked.needs_searcher() {
        runner::summon_or_serve(queue, local, locked);
    }
}

pub fn limit_changed(kind: Kind) {
    runner::summon_as_needed(Queue::of(kind), Local::current());
}

/// Whether an inter-op task of a higher priority seems to be waiting for its turn.
#[inline]
pub fn is_waiting_above(priority: i64) -> bool {
    Queue::of(Kind::InterOp).has_task_above(priority)
}

/// Returns when every future is ready.
pub fn wait_for_all() {
    let tallies =
        [Queue::of(Kind::InterOp).tally(), Queue::of(Kind::IntraOp).tally(), unqueued::tally()];
    while !Tally::are_settled(tallies) {
        crate::os::cancellation::sleep(Duration::from_micros(100));
    }
}
