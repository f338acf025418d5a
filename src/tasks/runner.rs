//! Threads that serve a queue of tasks. `protocol::Runners` says why no task is forgotten.

use std::sync::{Arc, Mutex};

use super::queue::{Queue, Source};
use super::{Kind, Task};
use crate::os::FpMode;
use crate::os::clock::{self, MICROSECOND, Nanos};
use crate::protocol::deques::SHARED;
use crate::rules::Rule;
use crate::scheduler::{self, Local, OwnerId, Permit, Refusal, Spin, lock};
use crate::settings::Pools;

/// A searcher takes a lone task once it has seen it twice, this far apart. A launcher that waits at
/// once gets there first, and saves the task a journey between two cores.
const SHORTEST_GLANCE: Nanos = 150;
/// Each look costs the launcher a cache miss, so a searcher that keeps losing looks less often.
const LONGEST_GLANCE: Nanos = 4 * MICROSECOND;
/// After this long without a launch, a searcher goes back to being an idle worker.
const SEARCH: Nanos = 5 * MICROSECOND;
/// A searcher that finds a task and sees more summons this many, so that their number can double.
const SUCCESSORS: u32 = 2;
/// One task in this many comes from each deque in turn, so that none starves.
const FAIR_EVERY: u32 = 16;

/// A launch summons a searcher only if there are fewer than this, and than tasks in its deque.
#[inline]
fn most_searchers(queue: &Queue) -> u32 {
    (queue.pool.usable_cores() / 4).max(4)
}

/// Whether `queue`'s tasks have threads of their own.
pub fn is_separate(queue: &Queue) -> bool {
    queue.kind == Kind::InterOp && queue.pool.settings.pools == Pools::Separate
}

/// Finds a thread for a searcher that has been enlisted.
#[inline(never)]
fn summon(queue: &Queue, local: &Local) -> Result<(), Refusal> {
    let client = if is_separate(queue) { OwnerId::TASKS } else { OwnerId::ANYONE };
    let serve: fn() = match queue.kind {
        Kind::InterOp => || Local::with(|local| serve(Queue::of(Kind::InterOp), local)),
        Kind::IntraOp => || Local::with(|local| serve(Queue::of(Kind::IntraOp), local)),
    };
    scheduler::acquire_worker(local, client).map(|worker| worker.call(local, serve))
}

/// For a launcher, whose task has a `backlog` with it. If there is no thread to be had and no other
/// runner, the launcher is the one.
#[inline]
pub fn summon_or_serve(queue: &Queue, local: &Local, backlog: u32) {
    if queue.runners.enlist(|| queue.limit(), || backlog.min(most_searchers(queue)))
        && let Err(refusal) = summon(queue, local)
    {
        if !queue.runners.leave(1) {
            FpMode::preserved(|| serve(queue, local));
        }
        scheduler::warn_of(&refusal);
    }
}

/// Restores the invariant with up to `most` searchers, as far as there are threads. Returns whether
/// there were.
pub fn summon_as_needed(queue: &Queue, local: &Local, most: u32) -> bool {
    for summoned in 0..most {
        let wanted =
            || if queue.has_tasks() { (summoned + 1).min(most_searchers(queue)) } else { 0 };
        if !queue.runners.enlist(|| queue.limit(), wanted) {
            break;
        }
        if let Err(refusal) = summon(queue, local) {
            queue.runners.leave(0);
            scheduler::warn_of(&refusal);
            return false;
        }
    }
    true
}

/// Runs any one task, for a waiter that can get no thread. Returns whether there was one.
#[cold]
pub fn run_one(queue: &Queue, local: &Local) -> bool {
    let source = queue.choose(|| queue.next_in_turn(SHARED));
    let Some(task) = source.and_then(|source| queue.take(source, true, || true)) else {
        return false;
    };
    // SAFETY: this thread has claimed the task.
    unsafe { task.finish(FpMode::preserved(|| task.call(local, queue, None))) }.run(local, None);
    true
}

/// A runner's place under the queue's limit. It is free while any thread is blocked for the task:
/// the task may be waiting for that thread, and the thread for a task that has yet to start.
struct Place<'a> {
    queue: &'a Queue,
    blocked: Mutex<u32>,
}

impl Permit for Place<'_> {
    fn give_up(&self, local: &Local) {
        let mut blocked = lock(&self.blocked);
        *blocked += 1;
        if *blocked == 1 {
            self.queue.runners.suspend();
            drop(blocked);
            summon_as_needed(self.queue, local, 1);
        }
    }

    fn take_back(&self) {
        let mut blocked = lock(&self.blocked);
        *blocked -= 1;
        if *blocked == 0 {
            self.queue.runners.resume();
        }
    }
}

/// The life of a runner, which arrives counted as a searcher.
fn serve(queue: &Queue, local: &Local) {
    let place = Place { queue, blocked: Mutex::new(0) };
    let mut runner = Runner { queue, local, is_searching: true, taken: 0, last_in_turn: SHARED };
    loop {
        while let Some(task) = runner.next_task() {
            queue.as_launcher(&task, || runner.run(&task, &place));
        }
        if !runner.stays() {
            return;
        }
    }
}

struct Runner<'a> {
    queue: &'a Queue,
    local: &'a Local,
    is_searching: bool,
    taken: u32,
    last_in_turn: usize,
}

impl Runner<'_> {
    fn begin_search(&mut self) {
        if !std::mem::replace(&mut self.is_searching, true) {
            self.queue.runners.begin_search();
        }
    }

    /// Comes before any user code.
    fn end_search(&mut self) {
        if std::mem::take(&mut self.is_searching) {
            self.queue.runners.end_search();
            summon_as_needed(self.queue, self.local, SUCCESSORS);
        }
    }

    fn is_surplus(&self) -> bool {
        self.queue.runners.count() > self.queue.limit()
    }

    /// For a searcher that has found nothing that it may start.
    fn stays(&self) -> bool {
        let queue = self.queue;
        queue.runners.leave(0);
        queue.runners.enlist(|| queue.limit(), || queue.has_tasks().into())
    }

    fn run(&mut self, task: &Arc<Task>, place: &Place) {
        let (queue, local) = (self.queue, self.local);
        self.end_search();
        // SAFETY: this thread has claimed the task.
        let end = unsafe { task.call(local, queue, Some(place)) };
        // A waiter that launches again at once then finds a searcher, rather than wake a second one.
        if queue.glimpse(SHARED).or_else(|| queue.glimpse(queue.deque_of_this_cpu())).is_none() {
            self.begin_search();
        }
        // SAFETY: as above.
        let aftermath = unsafe { task.finish(end) };
        if aftermath.may_call_user() {
            self.end_search();
        }
        aftermath.run(local, Some(place));
    }

    /// Returns `None` as a searcher.
    fn next_task(&mut self) -> Option<Arc<Task>> {
        let own = self.queue.deque_of_this_cpu();
        if !self.is_searching
            && let Some(task) = self.choose(own).and_then(|source| self.take(source, true))
        {
            return Some(task);
        }
        self.begin_search();
        self.search(own)
    }

    fn choose(&self, own: usize) -> Option<Source> {
        let queue = self.queue;
        queue.choose(|| match (self.taken + 1) % FAIR_EVERY {
            0 => queue.next_in_turn(self.last_in_turn),
            // Launches from outside must not wait long behind tasks that keep launching more.
            turn => (turn % 2 == 0)
                .then(|| queue.glimpse(SHARED))
                .flatten()
                .or_else(|| queue.glimpse(own).filter(|_| !self.is_searching))
                .map(Source::Deque)
                .or_else(|| queue.best_victim(own)),
        })
    }

    fn take(&mut self, source: Source, is_patient: bool) -> Option<Arc<Task>> {
        let task = self.queue.take(source, is_patient, || !self.is_surplus())?;
        self.taken = (self.taken + 1) % FAIR_EVERY;
        if let (0, Some(glimpse)) = (self.taken, source.deque()) {
            self.last_in_turn = glimpse.index;
        }
        Some(task)
    }

    /// Watches the queue, until this thread has a task, or is better used, or better asleep.
    fn search(&mut self, own: usize) -> Option<Arc<Task>> {
        let (queue, pool) = (self.queue, self.queue.pool);
        let mut spin = Spin::for_task(self.local);
        let (mut glance, mut last_launch, mut may_stay) = (SHORTEST_GLANCE, clock::now(), true);
        let (mut seen, mut traffic) = (None, queue.traffic());
        while !self.is_surplus() {
            let (old_traffic, now) =
                (std::mem::replace(&mut traffic, queue.traffic()), clock::now());
            let source = self.choose(own);
            let is_lone = source.and_then(Source::deque).is_some_and(|glimpse| glimpse.length == 1);
            if let Some(source) = source.filter(|_| !is_lone || source == seen || !may_stay) {
                // Searchers that queued for a deque's lock would keep its launcher out.
                match self.take(source, !may_stay) {
                    Some(task) => return Some(task),
                    None if may_stay => glance = LONGEST_GLANCE.min(4 * glance),
                    None => continue,
                }
            }
            let has_traffic = traffic.is_none() || traffic != old_traffic;
            if (seen.is_some() || (has_traffic && source.is_none())) && Rule::Glance.applies() {
                glance = LONGEST_GLANCE.min(2 * glance);
            }
            if has_traffic || source.is_some() {
                last_launch = now;
            }
            if !may_stay || now.saturating_sub(last_launch) > SEARCH {
                break;
            }
            seen = source;
            while may_stay && clock::now().wrapping_sub(now) < glance {
                may_stay = spin.keep_on() && !pool.wants_helpers();
            }
        }
        None
    }
}
