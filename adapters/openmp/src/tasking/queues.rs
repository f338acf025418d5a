//! Tasks that are ready to run, and the waking of members for them.
//!
//! A member takes its own newest task, and steals others' oldest. Those that have a priority, highest
//! first, and those that an event made ready are in the shared deque. In a long deque, siblings share a
//! slot: so a member that may run only its own descendants passes over a backlog of others at one look.
//!
//! A member that may run any task sleeps on the team's bell, and a new task calls one of those. One that
//! waits for its own tasks sleeps on its own bell, which is rung when one of them ends, and for a new
//! task if it is the nearest ancestor that sleeps. No task is stranded by waking so few: the member that
//! queues one may run it, and will unless it leaves its wait. It can then have left a task that another
//! member needs sooner only if that is the task's parent.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU32, fence};

use crossbeam_utils::CachePadded;
use smallvec::SmallVec;

use super::node::Node;
use super::spent::Spent;
use super::{TeamState, team_state};
use crate::pool;
use crate::protocol::bell::Bell;
use crate::protocol::deques::{Deques, SHARED};
use crate::region::Task;

/// A member that has this many tasks queued runs the next as it spawns it.
const FULL: u32 = 128;
const MOST_STOLEN: usize = FULL as usize / 2;
/// A deque this long is seldom that of a recursion, whose oldest task is half of its work already.
const LONG: usize = 16;
/// A thief compares this many deques.
const SAMPLE: usize = 4;
/// Beyond this, waking every sleeper costs less than looking for one that is an ancestor.
const FURTHEST_ANCESTOR: usize = 64;

type Tasks = VecDeque<*const Node>;

#[inline]
fn queued<'a>(node: *const Node) -> &'a Node {
    // SAFETY: a node is alive until it has been taken from its deque, and has been run.
    unsafe { &*node }
}

#[inline]
fn insert(tasks: &mut Tasks, place: usize, node: *const Node) {
    if tasks.len() >= FULL as usize
        && place > 0
        && queued(node).is_peer_of(queued(tasks[place - 1]))
    {
        queued(node).next_in_slot.set(std::mem::replace(&mut tasks[place - 1], node));
    } else if place == tasks.len() {
        tasks.push_back(node);
    } else {
        tasks.insert(place, node);
    }
}

#[inline]
fn remove(tasks: &mut Tasks, place: usize) -> Option<*const Node> {
    let slot = tasks.get_mut(place)?;
    let next = queued(*slot).next_in_slot.replace(ptr::null());
    if !next.is_null() {
        Some(std::mem::replace(slot, next))
    } else if place + 1 == tasks.len() {
        tasks.pop_back()
    } else {
        tasks.remove(place)
    }
}

/// Made for a team's first deferred task.
pub(super) struct Queues {
    deques: Deques<*const Node>,
    bells: Box<[CachePadded<Bell>]>,
    pub spent: Box<[CachePadded<Spent>]>,
    /// Members that sleep on their own bells.
    sleepers: CachePadded<AtomicU32>,
    /// Members that have spawned tasks, and have not yet both ended their body and seen those end.
    pub producers: AtomicU32,
    /// Unfinished tasks that have an event.
    pub detached: AtomicU32,
    /// Held while an event completes a task. That thread need not be a member, so the team waits
    /// for this lock before it goes.
    pub visitor: Mutex<()>,
}

#[inline]
fn deque_of(member: u32) -> usize {
    member as usize + 1
}

impl Queues {
    #[inline]
    pub fn of(task: &Task) -> &Self {
        team_state(task).queues.get_or_init(|| {
            let size = task.member().team().size as usize;
            Box::new(Self {
                deques: Deques::new(size, pool::now),
                bells: (0..size).map(|_| CachePadded::default()).collect(),
                spent: (0..size).map(|_| CachePadded::default()).collect(),
                sleepers: CachePadded::default(),
                producers: AtomicU32::new(0),
                detached: AtomicU32::new(0),
                visitor: Mutex::new(()),
            })
        })
    }

    #[inline]
    pub fn is_full(&self, member: u32) -> bool {
        self.deques.glimpse(deque_of(member)).length >= FULL
    }

    pub fn is_empty(&self, member: u32) -> bool {
        self.deques.glimpse(deque_of(member)).length == 0
    }

    pub fn has_tasks(&self, member: u32) -> bool {
        self.deques.has_items(deque_of(member))
    }

    /// Uses the deque of `member`, if there is one. The caller must `announce` the task.
    ///
    /// # Safety
    /// The node is linked in this team and ready, and the caller gives it up.
    #[inline]
    pub unsafe fn push(&self, member: Option<u32>, node: *const Node) {
        let priority = queued(node).priority;
        match member.filter(|_| priority == 0) {
            Some(member) => {
                self.deques.edit(deque_of(member), |tasks| insert(tasks, tasks.len(), node));
            }
            None => self.deques.edit(SHARED, |tasks| {
                let place = tasks.partition_point(|&other| queued(other).priority >= priority);
                insert(tasks, place, node);
            }),
        }
    }

    /// Wakes members for new tasks, which are children or siblings of `relative`.
    #[inline]
    pub fn announce(&self, team: &TeamState, relative: &Node) {
        fence(SeqCst);
        team.bell.call_one();
        if self.sleepers.load(Relaxed) > 0 {
            self.wake_ancestor(relative);
        }
    }

    #[cold]
    fn wake_ancestor(&self, relative: &Node) {
        for (distance, (child, parent)) in relative.lineage().enumerate() {
            if parent.is_asleep.load(Relaxed) && parent.is_asleep.swap(false, Acquire) {
                return self.bell_of(child.spawner).wake_sleepers();
            } else if distance == FURTHEST_ANCESTOR {
                return self.ring_all();
            }
        }
    }

    #[inline]
    pub fn bell_of(&self, member: u32) -> &Bell {
        &self.bells[member as usize]
    }

    /// Wakes every member that sleeps on its own bell.
    pub fn ring_all(&self) {
        fence(SeqCst);
        if self.sleepers.load(Relaxed) > 0 {
            self.bells.iter().for_each(|bell| bell.wake_sleepers());
        }
    }

    /// As `Bell::sleep_unless`, for a `member` that waits for the tasks under `node`.
    pub fn sleep_unless(
        &self,
        member: u32,
        node: &Node,
        is_ready: &mut dyn FnMut() -> bool,
    ) -> bool {
        self.sleepers.fetch_add(1, Relaxed);
        let is_ready = self.bell_of(member).sleep_unless(&mut || {
            // After the bell's flag, so that whoever takes this mark also finds a sleeper to wake.
            node.is_asleep.store(true, Release);
            fence(SeqCst);
            is_ready()
        });
        node.is_asleep.store(false, Relaxed);
        self.sleepers.fetch_sub(1, Relaxed);
        is_ready
    }
}

/// A member's search for a task that it may run.
pub(super) struct Search<'a, F> {
    pub team: &'a TeamState,
    pub member: u32,
    /// Only its descendants, if there is one: any other task might want a lock that it holds.
    pub ancestor: Option<&'a Node>,
    /// Asked with a task in hand, so that nobody runs one from beyond the barrier at which they wait.
    pub is_too_late: F,
}

impl<F: Fn() -> bool> Search<'_, F> {
    #[inline]
    fn allows(&self, &node: &*const Node) -> bool {
        match self.ancestor {
            Some(ancestor) => queued(node).descends_from(ancestor),
            None => !(self.is_too_late)(),
        }
    }

    fn oldest(&self, tasks: &mut Tasks) -> Option<*const Node> {
        remove(tasks, tasks.iter().position(|node| self.allows(node))?)
    }

    /// Looks in the shared deque and the member's own.
    #[inline]
    pub fn nearby(&self) -> Option<*const Node> {
        let deques = &self.team.queues.get()?.deques;
        let has_tasks = |index| deques.glimpse(index).length > 0;
        if has_tasks(SHARED)
            && let Some(node) = deques.edit(SHARED, |tasks| self.oldest(tasks))
        {
            return Some(node);
        }
        let newest =
            |tasks: &mut Tasks| remove(tasks, tasks.iter().rposition(|node| self.allows(node))?);
        let own = deque_of(self.member);
        has_tasks(own).then(|| deques.edit(own, newest))?
    }

    /// Tries to steal from one deque, of those after the `last` that it tried.
    pub fn one_victim(&self, last: &mut Option<usize>) -> Option<*const Node> {
        let (queues, own) = (self.team.queues.get()?, deque_of(self.member));
        let mut victims = queues.deques.victims(last.unwrap_or(own), |index| index != own);
        let victim = match self.ancestor {
            Some(_) => victims.next(),
            // Under recursion, the longest deque starts with the largest task.
            None => victims.take(SAMPLE).min_by_key(|it| Reverse(it.length)),
        };
        let victim = *last.insert(victim?.index);
        self.steal(queues, |rob| queues.deques.try_edit(victim, rob)?)
    }

    /// Misses no task that was queued before a fence of the caller's.
    pub fn everywhere(&self) -> Option<*const Node> {
        let (queues, own) = (self.team.queues.get()?, deque_of(self.member));
        self.nearby().or_else(|| {
            let mut victims = queues.deques.victims(own, |index| index != own);
            victims
                .find_map(|victim| self.steal(queues, |rob| queues.deques.edit(victim.index, rob)))
        })
    }

    /// Takes half of a long deque, so that a thief seldom disturbs a producer of small tasks.
    fn steal(
        &self,
        queues: &Queues,
        visit: impl FnOnce(&mut dyn FnMut(&mut Tasks) -> Option<*const Node>) -> Option<*const Node>,
    ) -> Option<*const Node> {
        let mut more = SmallVec::<[_; MOST_STOLEN]>::new();
        let first = visit(&mut |tasks| {
            let first = self.oldest(tasks)?;
            if self.ancestor.is_some() {
                return Some(first);
            }
            if tasks.len() >= LONG {
                more.extend(tasks.drain(..MOST_STOLEN.min(tasks.len() / 2)));
            } else if tasks.front().is_some_and(|&it| !queued(it).next_in_slot.get().is_null()) {
                more.extend(std::iter::from_fn(|| remove(tasks, 0)).take(LONG));
            }
            Some(first)
        })?;
        if !more.is_empty() {
            queues.deques.edit(deque_of(self.member), |tasks| tasks.extend(more.iter().rev()));
            // A waiter may have looked while they were in neither deque.
            queues.ring_all();
            self.team.bell.call_one();
        }
        Some(first)
    }
}
