//! The tasks of one kind that have not started.
//!
//! Each CPU has a deque, for what the tasks that started on it launch. Launches from outside any task
//! go to the shared deque, and those with a priority to one heap. Runners take from the front, so a
//! launcher's tasks start in order. A waiter or a canceller claims its task where it is, and leaves a
//! stale entry unless that is at an end.
//!
//! A theft may cost the task's waiter a sleep, so a thief wants the largest task. Under recursion that is
//! the one of least *depth*: the fewest launches lead to it that had not been waited for by then.

#![forbid(unsafe_code)]

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicU32};
use std::sync::{Arc, Mutex};

use crossbeam_utils::CachePadded;

use super::{Kind, Task};
use crate::error::Error;
use crate::os::{affinity, clock};
use crate::priority_queue::{Perishable, PriorityQueue};
use crate::protocol::deques::{Deques, Glimpse, SHARED};
use crate::protocol::{Runners, Tally};
use crate::scheduler::{PerProcess, Pool, lock};

/// A thief compares this many deques.
const SAMPLE: usize = 64;
/// A deque this long is seldom that of a recursion, so its tasks are taken to be alike.
const LONG: usize = 32;
const EMPTY: u32 = u32::MAX;

static QUEUES: PerProcess<Queues> = PerProcess::new();

thread_local! {
    /// The deque of the task that this thread is running.
    static OWN_DEQUE: Cell<usize> = const { Cell::new(SHARED) };
    /// That of the code that this thread is running.
    static DEPTH: Cell<u32> = const { Cell::new(0) };
}

#[inline]
pub fn is_in_task() -> bool {
    OWN_DEQUE.get() != SHARED
}

/// The depth of a new task, and of its launcher from now on.
#[inline]
pub fn descend() -> u32 {
    DEPTH.set((DEPTH.get() + 1) % EMPTY);
    DEPTH.get()
}

/// For a thread that has waited for `task`.
#[inline]
pub fn ascend_from(task: &Task) {
    DEPTH.set(DEPTH.get().min(task.depth.wrapping_sub(1)));
}

pub struct Queues {
    by_kind: [Queue; 2],
    /// Count every future, for a shutdown. A thread uses the one that is numbered as its deque.
    tallies: Box<[CachePadded<Tally>]>,
}

impl Queues {
    #[inline]
    pub fn get() -> &'static Self {
        QUEUES.get().unwrap_or_else(|| {
            let pool = Pool::get();
            pool.on_more_cores.get_or_init(|| Box::new(super::limits_changed));
            QUEUES.init(|| Self::new(pool)).0
        })
    }

    fn new(pool: &'static Pool) -> Self {
        let cpus = pool.cpus_in_use().last().map_or(1, |last| last + 1);
        let queue = |kind| Queue {
            pool,
            kind,
            cpus,
            deques: Deques::new(cpus, clock::now),
            front_depths: (0..=cpus).map(|_| AtomicU32::new(EMPTY).into()).collect(),
            runners: CachePadded::default(),
            ranked: CachePadded::default(),
            highest: CachePadded::default(),
        };
        let tallies = (0..=cpus).map(|_| CachePadded::default()).collect();
        Self { by_kind: [Kind::InterOp, Kind::IntraOp].map(queue), tallies }
    }

    #[inline]
    pub fn tally(&self) -> &Tally {
        // A thread that forked inside a task may have the number of a deque that the child lacks.
        &self.tallies[OWN_DEQUE.get().min(self.tallies.len() - 1)]
    }

    pub fn are_settled(&self) -> bool {
        Tally::are_settled(self.tallies.iter().map(|tally| &**tally))
    }
}

pub struct Queue {
    pub pool: &'static Pool,
    pub kind: Kind,
    cpus: usize,
    deques: Deques<Arc<Task>>,
    /// Of each deque's first task. Written under its lock, and far less often than its glimpse.
    front_depths: Box<[CachePadded<AtomicU32>]>,
    pub runners: CachePadded<Runners>,
    /// Tasks whose priority is not 0.
    ranked: CachePadded<Mutex<PriorityQueue<i64, Arc<Task>>>>,
    /// The first of those priorities, or 0. Written under their lock.
    highest: CachePadded<AtomicI64>,
}

/// Where a runner has seen a task.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Ranked,
    Deque(Glimpse),
    /// A deque that was chosen for a first task of this depth. Other thieves may have chosen it too.
    Victim(Glimpse, u32),
}

impl Source {
    pub fn deque(self) -> Option<Glimpse> {
        match self {
            Self::Ranked => None,
            Self::Deque(glimpse) | Self::Victim(glimpse, _) => Some(glimpse),
        }
    }
}

impl Queue {
    #[inline]
    pub fn of(kind: Kind) -> &'static Self {
        &Queues::get().by_kind[kind as usize]
    }

    #[inline]
    pub fn limit(&self) -> u32 {
        match self.kind {
            Kind::InterOp => self.pool.interop_threads(),
            Kind::IntraOp => (self.pool.num_threads() - 1).max(1),
        }
    }

    #[inline]
    pub fn deque_of_this_cpu(&self) -> usize {
        1 + affinity::current_cpu() as usize % self.cpus
    }

    /// Runs a task. It keeps one deque though its thread may move, so that its launches stay in order.
    #[inline]
    pub fn as_launcher<R>(&self, task: &Task, call: impl FnOnce() -> R) -> R {
        let (deque, depth) = (OWN_DEQUE.get(), DEPTH.replace(task.depth));
        if deque == SHARED {
            OWN_DEQUE.set(self.deque_of_this_cpu());
        }
        let result = call();
        OWN_DEQUE.set(deque);
        DEPTH.set(depth);
        result
    }

    #[inline]
    fn edit<R>(&self, index: usize, edit: impl FnOnce(&mut VecDeque<Arc<Task>>) -> R) -> R {
        self.deques.edit(index, |tasks| {
            let result = edit(tasks);
            self.note_front(index, tasks);
            result
        })
    }

    #[inline]
    fn note_front(&self, index: usize, tasks: &VecDeque<Arc<Task>>) {
        let depth = tasks.front().map_or(EMPTY, |task| task.depth);
        if self.front_depths[index].load(Relaxed) != depth {
            self.front_depths[index].store(depth, Relaxed);
        }
    }

    /// Returns how many tasks are now in line there. The caller must see to a runner.
    #[inline]
    pub fn push(&self, task: &Arc<Task>) -> Result<u32, Error> {
        if task.priority != 0 {
            return self.edit_ranked(|ranked| {
                ranked.reserve()?;
                task.note_queued(SHARED);
                ranked.push(task.priority, Arc::clone(task));
                Ok(1)
            });
        }
        // One runner has nobody to get in the way of, and so can start all tasks in order.
        let index = if self.limit() == 1 { SHARED } else { OWN_DEQUE.get().min(self.cpus) };
        self.edit(index, |tasks| {
            if tasks.len() == tasks.capacity() {
                tasks.retain(|task| !task.is_stale());
                tasks.try_reserve(tasks.len().max(1))?;
            }
            task.note_queued(index);
            tasks.push_back(Arc::clone(task));
            Ok(tasks.len() as u32)
        })
    }

    /// For a task that has been claimed out of its turn.
    #[inline]
    pub fn forget(&self, task: &Task) {
        match task.queued_in() {
            Some(_) if task.priority != 0 => self.edit_ranked(|_| ()),
            Some(index) => self.edit(index, |tasks| {
                while tasks.back().is_some_and(Perishable::is_stale) {
                    tasks.pop_back();
                }
                trim_front(tasks);
            }),
            None => {}
        }
    }

    /// Claims the first task. `may_start` is asked under the lock, and so after that task's launch.
    /// Unless `is_patient`, it gives up on a deque that another thread is using.
    #[inline]
    pub fn take(
        &self,
        source: Source,
        is_patient: bool,
        may_start: impl Fn() -> bool,
    ) -> Option<Arc<Task>> {
        let claim = |pop: &mut dyn FnMut() -> Option<Arc<Task>>| {
            may_start().then(|| std::iter::from_fn(pop).find(|task| task.claim()))?
        };
        let Some(Glimpse { index, .. }) = source.deque() else {
            return self.edit_ranked(|ranked| claim(&mut || ranked.pop()));
        };
        let take = |tasks: &mut VecDeque<Arc<Task>>| {
            if matches!(source, Source::Victim(_, depth) if tasks.len() < LONG && tasks.front()?.depth > depth)
            {
                return None;
            }
            let task = claim(&mut || tasks.pop_front());
            trim_front(tasks);
            self.note_front(index, tasks);
            task
        };
        if is_patient {
            self.deques.edit(index, take)
        } else {
            self.deques.try_edit(index, take)?
        }
    }

    fn edit_ranked<R>(&self, edit: impl FnOnce(&mut PriorityQueue<i64, Arc<Task>>) -> R) -> R {
        let mut ranked = lock(&self.ranked);
        let result = edit(&mut ranked);
        let highest = ranked.highest().copied().unwrap_or(0);
        if self.highest.load(Relaxed) != highest {
            self.highest.store(highest, Relaxed);
        }
        result
    }

    /// The source of the highest priority, where `among_equals` picks a deque.
    #[inline]
    pub fn choose(&self, among_equals: impl FnOnce() -> Option<Source>) -> Option<Source> {
        let highest = self.highest.load(Relaxed);
        let deque = if highest > 0 { None } else { among_equals() };
        deque.or((highest != 0).then_some(Source::Ranked))
    }

    #[inline]
    pub fn glimpse(&self, index: usize) -> Option<Glimpse> {
        Some(self.deques.glimpse(index)).filter(|glimpse| glimpse.length > 0)
    }

    /// The deque with the least deep task. Among equals, the nearest after `own`.
    pub fn best_victim(&self, own: usize) -> Option<Source> {
        let others = self.deques.listed(own - 1).take(SAMPLE);
        let depth_of = |index: usize| (self.front_depths[index].load(Relaxed), index);
        let (depth, index) =
            [SHARED].into_iter().chain(others).map(depth_of).min_by_key(|it| it.0)?;
        let best = (depth != EMPTY).then(|| self.glimpse(index)).flatten();
        // Looking at a deque itself takes it off the list, if it is empty.
        best.map(|glimpse| Source::Victim(glimpse, depth))
            .or_else(|| self.deques.victims(own - 1, |_| true).next().map(Source::Deque))
    }

    /// The first deque after `index` that has tasks, in a circle.
    pub fn next_in_turn(&self, index: usize) -> Option<Source> {
        let later = self.deques.victims(index, |other| other > index).next();
        later
            .or_else(|| self.glimpse(SHARED))
            .or_else(|| self.deques.victims(0, |_| true).next())
            .map(Source::Deque)
    }

    /// Differs from an earlier value, or is `None`, if tasks seem to have come since.
    pub fn traffic(&self) -> Option<u32> {
        (!self.deques.has_listed()).then(|| self.deques.glimpse(SHARED).additions)
    }

    #[inline]
    pub fn has_tasks(&self) -> bool {
        self.highest.load(Relaxed) != 0 || self.deques.has_items(self.deque_of_this_cpu())
    }

    /// Whether a task of a higher priority seems to be waiting.
    #[inline]
    pub fn has_task_above(&self, priority: i64) -> bool {
        let highest = self.highest.load(Relaxed);
        (highest != 0 && highest > priority) || (priority < 0 && self.deques.has_items(SHARED))
    }
}

/// So a deque that shows a length has a task, but for moments.
#[inline]
fn trim_front(tasks: &mut VecDeque<Arc<Task>>) {
    while tasks.front().is_some_and(Perishable::is_stale) {
        tasks.pop_front();
    }
}
