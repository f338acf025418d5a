//! Waiting for a future, and what a waiter may run meanwhile.

#![forbid(unsafe_code)]

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::future::Watcher;
use super::nesting::take_postponed_step;
use super::queue::{self, Queue};
use super::task::{Home, Task};
use super::{Kind, runner};
use crate::error::{Error, Outcome};
use crate::lanes::{Held, OwnLane};
use crate::os::clock::{self, MICROSECOND, Nanos};
use crate::priority_queue::Perishable;
use crate::scheduler::{Local, Pool, Spin};

/// How often the waiter of a task that has not started asks whether it can still get a thread.
const RECHECK: Duration = Duration::from_millis(100);
/// About what it costs to give a core to another thread and to get it back. A waiter spins no longer
/// than this while tasks are queued for want of a runner.
const HAND_OVER: Nanos = 8 * MICROSECOND;
/// What each core adds to that: its worker is looked at twice, and its deque once.
const HAND_OVER_FOR_A_CORE: Nanos = 300;

impl Task {
    #[inline]
    pub fn wait(self: &Arc<Self>) -> Outcome {
        queue::ascend_from(self);
        if let Some(outcome) = self.try_wait() {
            return outcome;
        }
        Local::with(|local| {
            Held::Place.given_up(local, || {
                while !(self.is_ready() || self.run_if_fit(local)) {
                    self.block(local, None);
                }
            });
        });
        self.try_wait().expect("an untimed wait ends with the task")
    }

    pub fn wait_for(self: &Arc<Self>, timeout: Duration) -> Outcome {
        if !self.is_ready() && !timeout.is_zero() {
            let deadline = Instant::now() + timeout;
            Local::with(|local| {
                Held::Place.given_up(local, || {
                    while !self.is_ready() && Instant::now() < deadline {
                        self.block(local, Some(deadline));
                    }
                });
            });
        }
        self.try_wait().unwrap_or(Err(Error::Timeout))
    }

    /// Calls `use_step` with the task that has to start for this future's sake, and its queue: this
    /// task itself, or the next step of a promise.
    #[inline]
    fn with_step<R>(self: &Arc<Self>, use_step: impl FnOnce(&Arc<Self>, &Queue) -> R) -> Option<R> {
        let promised: Arc<Self>;
        let step = match &self.home {
            Home::Promise(producer) => {
                promised = producer.upgrade()?.next_step(self)?;
                &promised
            }
            _ => self,
        };
        let Home::Queue(queue) = step.home else { return None };
        Some(use_step(step, queue))
    }

    /// Runs the next step, if it is queued and may run here. Returns whether the future is ready.
    #[inline]
    fn run_if_fit(self: &Arc<Self>, local: &Local) -> bool {
        let run = |step: &Arc<Self>, queue: &Queue| {
            let is_for_this_thread = !runner::is_separate(queue) || local.is_task_thread();
            // A lane's thread would bury the task under the lane's work, which may wait for it too.
            is_for_this_thread
                && OwnLane::of(local).is_none()
                && local.has_stack_for_task()
                && step.run_here(local, queue)
        };
        self.with_step(run) == Some(true) && self.is_ready()
    }

    /// Waits for a while: at the most until the future is ready or the deadline has passed.
    #[inline(never)]
    fn block(self: &Arc<Self>, local: &Local, deadline: Option<Instant>) {
        let pool = Pool::get();
        let lane = OwnLane::of(local).filter(|_| deadline.is_none());
        if take_postponed_step(local) || lane.is_some_and(|lane| lane.serve_one(local)) {
            return;
        }
        let time_left =
            || deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let has_news = || self.is_ready() || lane.is_some_and(OwnLane::has_work);
        let is_over = || has_news() || time_left() == Some(Duration::ZERO);
        // A spinner keeps to the scheduler's clock: see `backoff::Clock`.
        let spin_end = time_left().map(|left| u128::from(clock::now()) + left.as_nanos());
        let is_due = || spin_end.is_some_and(|end| u128::from(clock::now()) >= end);
        let is_join = queue::is_in_task() && matches!(self.home, Home::Queue(_)) && self.is_stale();
        if spin_until(local, is_join, || has_news() || is_due()) {
            return;
        }
        let is_stranded = local.while_blocked(pool, || {
            while !is_over() {
                let is_served = self.is_served(local);
                if is_served == Some(false) && deadline.is_none() {
                    return true;
                }
                let may_strand = is_served.is_some() || matches!(self.home, Home::Promise(_));
                let timeout = time_left().into_iter().chain(may_strand.then_some(RECHECK)).min();
                match lane {
                    Some(_) => self.park(local, timeout),
                    None => self.sleep(pool, timeout),
                }
            }
            false
        });
        // With no thread to be had, a short stack, the wrong pool or another task is the lesser evil.
        if is_stranded && self.is_blocked() {
            _ = QUEUES.into_iter().any(|kind| runner::run_one(Queue::of(kind), local));
        } else if is_stranded {
            self.with_step(|step, queue| step.run_here(local, queue));
        }
    }

    /// Whether the future has threads to count on. `None` if it waits for no task to start.
    fn is_served(self: &Arc<Self>, local: &Local) -> Option<bool> {
        let summon = |queue: &Queue| runner::summon_as_needed(queue, local, 1);
        if self.is_blocked() {
            let is_served = |queue| summon(queue) || queue.runners.count() > 0;
            return Some(QUEUES.map(Queue::of).into_iter().all(is_served));
        }
        self.with_step(|step, queue| step.is_queued().then(|| summon(queue))).flatten()
    }

    /// Whoever wakes it has the budget count it, so that spinners make way before it needs a core.
    fn sleep(&self, pool: &Pool, timeout: Option<Duration>) {
        let is_noted = self.sleepers.fetch_update(Relaxed, Relaxed, |it| it.checked_add(1)).is_ok();
        self.completion.sleep(timeout);
        if is_noted && self.sleepers.fetch_update(Relaxed, Relaxed, |it| it.checked_sub(1)).is_err()
        {
            pool.expect_threads(-1);
        }
    }

    /// Sleeps on the thread's own parker, unless the future is ready. May return early.
    fn park(&self, local: &Local, timeout: Option<Duration>) {
        let waker = local.waker();
        let add = |watchers: &mut Vec<Watcher>| {
            let mut latest = watchers.iter().rev().map_while(|watcher| match watcher {
                Watcher::Thread(other) => Some(*other),
                Watcher::Successor(_) => None,
            });
            if !latest.any(|other| other == waker) {
                watchers.push(Watcher::Thread(waker));
            }
        };
        if self.watchers.enlist(&self.completion, add).is_some() {
            local.park(timeout);
        }
    }
}

const QUEUES: [Kind; 2] = [Kind::InterOp, Kind::IntraOp];

/// Returns false when it is time to sleep. A task that waits for one under way, as in a recursion, spins
/// as a team's member would while nothing else wants its core: a sleep at each level would add up.
fn spin_until(local: &Local, is_join: bool, is_over: impl Fn() -> bool) -> bool {
    let queue = Queue::of(Kind::InterOp);
    let mut spin = if is_join { Spin::for_team(local) } else { Spin::for_task(local) };
    let hand_over = HAND_OVER + HAND_OVER_FOR_A_CORE * Nanos::from(queue.pool.usable_cores());
    let mut last_look = clock::now();
    while spin.keep_on() {
        if is_over() {
            return true;
        }
        let now = clock::now();
        if now.wrapping_sub(last_look) >= hand_over {
            if (queue.runners.count() >= queue.limit() && queue.has_tasks())
                || (is_join && (queue.pool.wants_helpers() || queue.pool.is_crowded()))
            {
                break;
            }
            last_look = now;
        }
    }
    false
}
