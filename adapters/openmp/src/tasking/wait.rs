//! Waiting for tasks, and running them meanwhile.

use std::ptr;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use treadle_common::backoff::Backoff;

use super::node::{Draft, Node};
use super::queues::{Queues, Search};
use super::{barrier, end_group, team_state};
use crate::environment::{Teams, environment};
use crate::pool::{self, Awaited};
use crate::region::Task;

/// What a member waits for, and so which tasks it may run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    /// For some of its task's descendants, and it runs only those.
    Descendants,
    /// For an implicit task's descendants, at a barrier or after its body. It runs any task.
    Tree,
    /// For the team, likewise. Whoever ends such a wait rings the team's bell.
    Team,
}

/// A spinner looks at others' deques ever less often, down to once in this long for each member
/// of its team. So however many are idle, a producer can queue several tasks between two thefts.
const GAP_A_MEMBER_NS: u64 = 1_000;

#[inline]
fn search<F>(task: &Task, scope: Scope, is_too_late: F) -> Search<'_, F> {
    let ancestor = task.tasking.node().filter(|_| scope == Scope::Descendants);
    Search { team: team_state(task), member: task.member().number, ancestor, is_too_late }
}

/// Runs a descendant. Returns whether there was one.
#[inline]
pub(super) fn run_one(task: &Task) -> bool {
    let search = search(task, Scope::Descendants, || false);
    let taken = search.ancestor.and_then(|_| search.everywhere());
    // SAFETY: it was queued, and now is not.
    taken.inspect(|&node| unsafe { Node::run(node, task.member()) }).is_some()
}

#[inline]
pub(super) fn help_until(task: &Task, scope: Scope, is_over: impl Fn() -> bool) {
    let search = search(task, scope, &is_over);
    let mut pace = Pace::default();
    while !is_over() {
        let Some(node) = search.nearby().or_else(|| await_task(task, scope, &search)) else {
            break;
        };
        // SAFETY: it was queued, and now is not.
        unsafe { Node::run(node, task.member()) };
        if scope != Scope::Descendants {
            pace.count_task(task, &is_over);
        }
    }
    // A cancellation ends such a wait while there are tasks, and their ancestors must take over.
    if let Some(queues) = search.team.queues.get()
        && scope == Scope::Team
        && !queues.is_empty(search.member)
    {
        queues.ring_all();
    }
}

/// Returns `None` when the wait is over.
#[inline]
fn await_task<F: Fn() -> bool>(
    task: &Task,
    scope: Scope,
    search: &Search<F>,
) -> Option<*const Node> {
    let mut backoff =
        Backoff::new(pool::now, GAP_A_MEMBER_NS * u64::from(task.member().team().size));
    let (mut found, mut victim) = (None, None);
    let has_ended = pool::spin(Awaited::Members, || {
        if found.is_some() || (search.is_too_late)() {
            return true;
        }
        // A team without tasks reads no clock.
        if let Some(queues) = search.team.queues.get() {
            found = backoff.poll(|| {
                let found = search.one_victim(&mut victim).or_else(|| search.nearby());
                if found.is_none() {
                    queues.spent[search.member as usize].free();
                }
                found
            });
        }
        found.is_some()
    });
    if has_ended || found.is_some() { found } else { sleep_for_task(task, scope, search) }
}

#[cold]
fn sleep_for_task<F: Fn() -> bool>(
    task: &Task,
    scope: Scope,
    search: &Search<F>,
) -> Option<*const Node> {
    let (team, is_over, mut found) = (search.team, &search.is_too_late, None);
    let mut has_ended = || {
        is_over() || {
            found = search.everywhere();
            found.is_some()
        }
    };
    let own = team.queues.get().zip(task.tasking.node()).filter(|_| scope != Scope::Team);
    let sleep_unless = |has_ended: &mut dyn FnMut() -> bool| match own {
        Some((queues, node)) => queues.sleep_unless(search.member, node, has_ended),
        None => team.bell.sleep_unless(has_ended),
    };
    while !sleep_unless(&mut has_ended) && !has_ended() {}
    if found.is_some() && Queues::of(task).has_tasks(search.member) {
        team.bell.call_one();
    }
    found
}

/// Handing over a tiny task costs its producer more than running it would. So a helper that gets
/// only those rests now and then: the producer's queue fills, and it runs its tasks as it spawns them.
#[derive(Default)]
struct Pace {
    since: Option<u64>,
    tasks: u32,
}

impl Pace {
    const SAMPLE: u32 = 32;
    /// A few cache misses.
    const TINY_NS: u64 = 500;
    const REST_NS: u64 = 30_000;

    fn count_task(&mut self, task: &Task, is_over: impl Fn() -> bool) {
        let since = *self.since.get_or_insert_with(pool::now);
        self.tasks = self.tasks.saturating_add(1);
        if self.tasks >= Self::SAMPLE && Queues::of(task).is_empty(task.member().number) {
            let now = pool::now();
            if now < since + Self::TINY_NS * u64::from(self.tasks) {
                pool::spin(Awaited::Holder, || is_over() || pool::now() >= now + Self::REST_NS);
            }
            *self = Self::default();
        }
    }
}

pub fn taskwait(task: &Task) {
    if let Some(node) = task.tasking.node() {
        help_until(task, Scope::Descendants, || !node.offspring.has_children());
        task.tasking.dependences.set(None);
    }
}

pub fn taskyield(task: &Task) {
    run_one(task);
}

/// For an implicit task.
#[inline(never)]
pub(super) fn finish_descendants(task: &Task) {
    if let Some(node) = task.tasking.node() {
        help_until(task, Scope::Tree, || !node.offspring.has_descendants());
        task.tasking.dependences.set(None);
    }
}

/// An implicit or initial task's body has returned.
#[inline]
pub fn end_of_body(task: &Task) {
    // Such members now have a thread each, which could not be recalled for the others' tasks.
    if task.member().tasking.has_met.get() && environment().teams == Teams::Flexible {
        barrier(task);
    }
    if !task.tasking.node.get().is_null() || !task.tasking.group.get().is_null() {
        wind_up(task);
    }
}

#[cold]
fn wind_up(task: &Task) {
    finish_descendants(task);
    // Cancellation may jump over the end of a group.
    while !task.tasking.group.get().is_null() {
        end_group(task);
    }
    let node = task.tasking.node.replace(ptr::null());
    if !node.is_null() {
        // SAFETY: nothing is left that refers to it.
        unsafe { Draft(node.cast_mut()).free() };
        if Queues::of(task).producers.fetch_sub(1, SeqCst) == 1 {
            team_state(task).bell.ring_after_update();
        }
        help_producers(task);
    }
}

/// Helps the members that may still spawn tasks. Each of those sees to its own, so this is optional.
pub fn help_producers(task: &Task) {
    if let Some(queues) = team_state(task).queues.get() {
        help_until(task, Scope::Team, || queues.producers.load(Relaxed) == 0);
    }
}
