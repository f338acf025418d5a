//! Getting a worker: an idle one, or a new one.

#![forbid(unsafe_code)]

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use std::{fmt, io};

use super::class::Class;
use super::current::Unstarted;
use super::idle;
use super::local::Local;
use super::pool::{MAX_WORKERS, Pool};
use super::region::OwnerId;
use super::worker::{Reserved, Worker};
use crate::log;
use crate::os::clock::{self, MILLISECOND, Nanos};
use crate::os::{cancellation, thread};
use crate::per_process::lock;
use crate::protocol::lease::{Rest, State};

/// How long optional work does without more threads after the system has refused one.
pub const PAUSE_AFTER_REFUSAL: Nanos = 100 * MILLISECOND;
/// How long a team keeps asking for a thread that the system has refused.
const RETRY_FOR: Duration = Duration::from_secs(1);
const RETRY_EVERY: Duration = Duration::from_millis(5);

/// Why there is no new thread.
pub enum Refusal {
    System(io::Error),
    Full,
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::System(error) => write!(
                formatter,
                "the system refused a thread: {error}; the limit is RLIMIT_NPROC (ulimit -u), the \
                 cgroup's pids.max, kernel.threads-max, or the memory for a stack"
            ),
            Self::Full => write!(formatter, "Treadle's limit of {MAX_WORKERS} threads is reached"),
        }
    }
}

/// Notes that work goes on without a thread that it asked for, and says so the first time.
#[cold]
pub fn warn_of(refusal: &Refusal) {
    if Pool::get().refused_at.swap(clock::now(), Relaxed) == 0 {
        log::warn(&format!("{refusal}; going on with the threads that there are"));
    }
}

fn was_refused_lately(pool: &Pool) -> bool {
    let refused_at = pool.refused_at.load(Relaxed);
    refused_at != 0 && clock::now().saturating_sub(refused_at) < PAUSE_AFTER_REFUSAL
}

/// Joins the workers that have ended, which frees their records. Returns whether none is still ending.
/// It waits for none, since a thread's last destructors may be waiting for a job.
pub fn join_retired(pool: &Pool) -> bool {
    let mut are_joined = true;
    for (thread, worker) in lock(&pool.threads).iter_mut().zip(pool.workers()) {
        if worker.is_retired() {
            *thread = thread.take().and_then(|thread| thread.try_join().err());
            are_joined &= thread.is_none();
        }
    }
    are_joined
}

#[derive(Default)]
pub struct Retry(Option<Instant>);

impl Retry {
    /// Sleeps until the next try, or returns false when it is time to give up.
    #[cold]
    pub fn pause(&mut self) -> bool {
        let has_time = self.0.get_or_insert_with(Instant::now).elapsed() < RETRY_FOR;
        if has_time {
            cancellation::sleep(RETRY_EVERY);
        }
        has_time
    }
}

/// Whom workers are wanted for. Only a thread of `class` may have one started.
#[derive(Clone, Copy)]
pub struct Client {
    pub pool: &'static Pool,
    pub class: &'static Class,
    pub owner: OwnerId,
}

impl Client {
    fn workers(self) -> impl Iterator<Item = &'static Worker> {
        self.pool.workers().filter(move |worker| worker.serves(self.owner, self.class))
    }

    /// Its idle workers that are in this `rest`, and that no job is counting on.
    pub fn idle_workers(self, rest: Rest) -> impl Iterator<Item = &'static Worker> {
        let is_engaged = move |place| self.pool.board.is_engaged(place);
        self.workers().filter(move |worker| {
            let state = worker.lease.state();
            !state.is_busy() && state.rest() == rest && !state.place().is_some_and(is_engaged)
        })
    }

    /// An idle worker, the readiest first, whatever the budget. It looks for a spinner from the `first`
    /// on, so that threads that look at once do not all try the same.
    pub fn find_idle(self, first: usize) -> Option<Reserved> {
        let workers = self.pool.workers();
        let find = |first, is_ready: fn(Rest) -> bool| {
            workers.clone().skip(first).chain(workers.clone().take(first)).find_map(|worker| {
                let suits =
                    |it: State| is_ready(it.rest()) && worker.serves(self.owner, self.class);
                worker.reserve(&self.pool.board, None, suits)
            })
        };
        find(first, |rest| rest == Rest::Spinning)
            .or_else(|| find(0, |rest| rest != Rest::Contended))
            .or_else(|| find(0, |_| true))
    }

    /// How many workers its jobs can count on, now or when they have finished another job.
    pub fn helpers(self) -> u32 {
        self.workers().filter(|it| !it.has_own_work.load(Relaxed)).count() as u32
    }

    #[inline]
    pub fn lacks_helpers(self) -> bool {
        let cores = self.pool.usable_cores().min(self.class.cpus.len() as u32);
        self.helpers() + 1 < cores + self.pool.budget.blocked.load(Relaxed)
            && !was_refused_lately(self.pool)
    }

    /// Starts a worker for optional work, unless there is one for each core but the caller's.
    pub fn start_helper(self) -> Option<Reserved> {
        let started = self.start_if(|| self.lacks_helpers())?;
        started.inspect_err(warn_of).ok()
    }

    /// Starts a worker, whatever the budget.
    pub fn start(self) -> Result<Reserved, Refusal> {
        self.start_if(|| true).expect("it was needed")
    }

    #[cold]
    fn start_if(self, is_needed: impl Fn() -> bool) -> Option<Result<Reserved, Refusal>> {
        let Self { pool, class, owner } = self;
        let mut threads = lock(&pool.threads);
        if !is_needed() {
            return None;
        }
        let index = threads.iter().position(Option::is_none).unwrap_or(threads.len());
        if index == threads.len() {
            if !pool.workers.push(|| Worker::retired(index as u32)) {
                return Some(Err(Refusal::Full));
            }
            threads.push(None);
        }
        let worker = pool.worker(index as u32);
        let (reserved, local) = (worker.revive(class), Unstarted::new(pool, class, worker));
        let main = move || local.start(|local| idle::run(pool, class, worker, local));
        pool.budget.add(1);
        Some(match thread::spawn(&format!("treadle-{index}"), class.stack_size, main) {
            Ok(thread) => {
                threads[index] = Some(thread);
                reserved.set_owner(if owner == OwnerId::TASKS { owner } else { OwnerId::ANYONE });
                Ok(reserved)
            }
            Err(error) => {
                pool.budget.add(-1);
                reserved.release();
                Err(Refusal::System(error))
            }
        })
    }

    /// For a thread of any class.
    pub fn call_guests(self, local: &Local, guests: u32) {
        let may_start = guests > 0 && std::ptr::eq(local.class(clock::now()), self.class);
        _ = (0..guests).all(|_| self.call_guest(may_start));
    }

    /// Wakes one more worker to look at the board, if the budget has room. Returns whether it did.
    pub fn call_guest(self, may_start: bool) -> bool {
        self.pool.budget.room() > 0
            && (self.idle_workers(Rest::Asleep).any(|worker| worker.wake(&self.pool.budget))
                || may_start
                    && self.lacks_helpers()
                    && self.start_helper().map(Reserved::release).is_some())
    }
}
