//! Spawning a task: whether to run it at once or to defer it, and how.

use std::alloc::Layout;
use std::sync::atomic::Ordering::Relaxed;

use super::node::{Body, Draft, Node};
use super::queues::Queues;
use super::wait::{Scope, help_until, run_one};
use super::{Dependence, TaskState, depend, is_task_cancelled, team_state, wait_for_dependences};
use crate::environment::environment;
use crate::region::Task;

/// Beyond this depth every task that may be deferred is, so that a chain in which each task spawns
/// the next does not overflow the stack.
const MOST_NESTED: u32 = 64;
/// A task with this many unfinished children, for each member, stops to run some.
const MOST_CHILDREN: u32 = 1024;

#[derive(Clone, Copy, Default)]
pub struct Clauses {
    /// The `if` clause is false.
    pub is_undeferred: bool,
    pub is_final: bool,
    pub priority: i32,
}

impl Clauses {
    #[inline]
    fn suspend(self, parent: &Task) -> bool {
        self.is_undeferred || parent.tasking.is_final
    }
}

/// Whether deferring a task that is ready would gain nothing.
#[inline]
fn is_better_run_now(parent: &Task) -> bool {
    let (member, queues) = (parent.member(), team_state(parent).queues.get());
    member.tasking.nesting.get() < MOST_NESTED
        && (member.team().size == 1 || queues.is_some_and(|queues| queues.is_full(member.number)))
}

/// Whether a child with no event is to be run at once. If so, its dependences have been met.
#[inline]
pub fn prepare_to_include(parent: &Task, clauses: Clauses, dependences: &[Dependence]) -> bool {
    if clauses.suspend(parent) {
        wait_for_dependences(parent, dependences);
        return true;
    }
    is_better_run_now(parent)
        && (dependences.is_empty()
            || parent.tasking.node().is_none_or(|node| !node.offspring.has_children()))
}

#[inline]
fn included(parent: &Task, is_final: bool) -> Task {
    let mut state =
        TaskState::explicit(parent.tasking.group.get(), is_final || parent.tasking.is_final);
    state.includer = parent;
    parent.member().tasking.nesting.update(|depth| depth + 1);
    Task::new(parent.member(), parent.icvs.get(), state)
}

#[inline]
fn leave_included(task: &Task, parent: &Task) {
    let member = parent.member();
    member.tasking.nesting.update(|depth| depth - 1);
    if !task.tasking.node.get().is_null() {
        // SAFETY: the node is that of the body that has just ended.
        unsafe { Node::end_body(task.tasking.node.get(), member) };
        catch_up(parent);
    }
}

/// A team of one may never reach a barrier, so it runs what it had to defer as soon as it can.
fn catch_up(task: &Task) {
    if task.member().team().size == 1 && task.member().tasking.nesting.get() == 0 {
        while run_one(task) {}
    }
}

/// Runs `body` as a child, on the stack. It is told whether it has been cancelled.
#[inline]
pub fn run_included(parent: &Task, is_final: bool, body: impl FnOnce(bool)) {
    let task = included(parent, is_final);
    task.enter(|| body(is_task_cancelled(&task)));
    leave_included(&task, parent);
}

/// Makes the caller's own code the body of `draft`, until it calls `end_included`.
pub unsafe fn begin_included(parent: &Task, draft: Draft, is_final: bool) {
    let task = Box::new(included(parent, is_final));
    // SAFETY: the draft is the caller's, and `end_included` frees the task.
    unsafe {
        if draft.is_detached() {
            draft.link(parent);
            task.tasking.node.set(draft.0);
        }
        Task::make_current(Box::into_raw(task));
    }
}

/// # Safety
/// The current task is the one that `begin_included` made for `draft`.
pub unsafe fn end_included(draft: Draft) {
    // SAFETY: by this function's contract.
    unsafe {
        let parent = Task::current().tasking.includer;
        let task = Box::from_raw(Task::make_current(parent).cast_mut());
        if !draft.is_detached() {
            draft.free();
        }
        leave_included(&task, &*parent);
    }
}

/// # Safety
/// The draft's data is complete, and the caller gives it up.
#[inline]
pub unsafe fn spawn(parent: &Task, draft: Draft, clauses: Clauses, dependences: &[Dependence]) {
    let (member, node) = (parent.member(), draft.0);
    // SAFETY: the node is this thread's until it is queued or left to its predecessors.
    unsafe {
        if !draft.is_detached() && prepare_to_include(parent, clauses, dependences) {
            run_included(parent, clauses.is_final, |may_discard| draft.run_body(may_discard));
            return draft.free();
        }
        if clauses.suspend(parent) {
            wait_for_dependences(parent, dependences);
        }
        (*node).is_final = clauses.is_final || parent.tasking.is_final;
        if clauses.priority > 0 {
            (*node).priority = clauses.priority.min(environment().max_task_priority);
        }
        depend::join_long_runs(parent, dependences);
        draft.link(parent);
        if dependences.is_empty() || depend::register(parent, node, dependences) {
            if clauses.suspend(parent) || is_better_run_now(parent) {
                Node::run(node, member);
                return catch_up(parent);
            }
            let queues = Queues::of(parent);
            queues.push(Some(member.number), node);
            queues.announce(team_state(parent), &*parent.tasking.node.get());
        }
    }
    throttle(parent);
}

/// Bounds the tasks that no full queue holds back, such as those that wait for others. Not while
/// there is an event to come, since the spawner may be the one to fulfil it.
#[inline]
fn throttle(parent: &Task) {
    let most = MOST_CHILDREN * parent.member().team().size;
    if let Some(node) = parent.tasking.node().filter(|node| node.offspring.children() >= most) {
        let detached = &Queues::of(parent).detached;
        help_until(parent, Scope::Descendants, || {
            node.offspring.children() < most || detached.load(Relaxed) > 0
        });
    }
}

/// Spawns a task of the runtime's own.
///
/// # Safety
/// `body` can be called on any member's thread.
pub unsafe fn spawn_closure(
    parent: &Task,
    dependences: &[Dependence],
    body: impl FnOnce() + 'static,
) {
    struct Closure<F>(F);
    impl<F: FnOnce()> Body for Closure<F> {
        unsafe fn run(this: *mut Self, _: *mut u8, may_discard: bool) {
            // SAFETY: this is its only use.
            let Self(body) = unsafe { this.read() };
            if !may_discard {
                body();
            }
        }
    }
    let draft = Draft::new(|_| Closure(body), Layout::new::<()>());
    // SAFETY: it has no data.
    unsafe { spawn(parent, draft, Clauses::default(), dependences) }
}
