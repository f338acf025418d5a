//! The list of workers, and starting and retiring their threads.
//!
//! The list only grows, and is read without a lock. A worker's record outlives its thread: it is
//! then *retired*, and the next thread to start takes it over.

#![forbid(unsafe_code)]

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;
use std::{fmt, io, mem};

use super::recruit::Reserved;
use super::worker::{Keeper, Order, Worker};
use super::{Local, Pool, lock};
use crate::log;
use crate::os::clock::{self, MILLISECOND, Nanos};
use crate::os::thread::{self, JoinHandle};
use crate::protocol::Roll;
use crate::protocol::mailbox::Rest;

const MAX_WORKERS: usize = 8192;

/// How long loops do without more helpers after the system has refused a thread.
const PAUSE_AFTER_REFUSAL: Nanos = 100 * MILLISECOND;

pub struct Roster {
    workers: Roll<Worker>,
    /// Each record's thread. Held while one starts.
    threads: Mutex<Vec<Life>>,
    /// Held throughout a shutdown.
    retiring: Mutex<()>,
    refused_at: AtomicU64,
}

type Threads<'a> = MutexGuard<'a, Vec<Life>>;

enum Life {
    Running(JoinHandle),
    /// Being joined: the record cannot be taken over yet.
    Ending,
    Ended,
}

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
            Self::Full => write!(formatter, "Treadle's limit of {MAX_WORKERS} workers is reached"),
        }
    }
}

impl Roster {
    pub fn new() -> Self {
        Self {
            workers: Roll::with_capacity(MAX_WORKERS),
            threads: Mutex::default(),
            retiring: Mutex::default(),
            refused_at: AtomicU64::new(0),
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.workers.len()
    }

    /// `index` is below a value that `len` has returned.
    #[inline]
    pub fn get(&self, index: usize) -> &'static Worker {
        self.workers.get(index)
    }

    fn was_refused_lately(&self) -> bool {
        let refused_at = self.refused_at.load(Relaxed);
        refused_at != 0 && clock::now().saturating_sub(refused_at) < PAUSE_AFTER_REFUSAL
    }
}

impl Pool {
    #[inline]
    pub fn workers(&self) -> impl Iterator<Item = &'static Worker> {
        (0..self.roster.len()).map(|index| self.roster.get(index))
    }

    /// Starts a worker for optional work, unless `client` has one for each core but its own.
    #[inline]
    pub(super) fn start_helper(&'static self, client: Keeper) -> Option<Reserved> {
        let is_short = || {
            let wanted = self.usable_cores() + self.budget.lenders.load(Relaxed);
            self.helpers_of(client) + 1 < wanted as usize
        };
        if !is_short() || self.roster.was_refused_lately() {
            return None;
        }
        let threads = lock(&self.roster.threads);
        let started = is_short().then(|| self.start_locked(threads, Keeper::ANYONE))?;
        started.inspect_err(|refusal| self.warn_of(refusal)).ok()
    }

    /// Starts a worker, reserved for the caller.
    pub(super) fn start_worker(&'static self, keeper: Keeper) -> Result<Reserved, Refusal> {
        self.start_locked(lock(&self.roster.threads), keeper)
    }

    #[cold]
    fn start_locked(&'static self, threads: Threads, keeper: Keeper) -> Result<Reserved, Refusal> {
        self.budget.enter();
        self.try_start(threads, keeper).inspect_err(|_| self.budget.leave())
    }

    /// Notes that work goes on without a thread that it asked for, and says so the first time.
    #[cold]
    pub fn warn_of(&self, refusal: &Refusal) {
        if self.roster.refused_at.swap(clock::now(), Relaxed) == 0 {
            log::warn(&format!("{refusal}; going on with the threads that there are"));
        }
    }

    fn try_start(&'static self, mut threads: Threads, keeper: Keeper) -> Result<Reserved, Refusal> {
        let index = threads.iter().position(|life| matches!(life, Life::Ended));
        let index = index.unwrap_or(threads.len());
        if index == threads.len() {
            if !self.roster.workers.push(Worker::retired) {
                return Err(Refusal::Full);
            }
            threads.push(Life::Ended);
        }
        let worker = self.roster.get(index);
        let reserved = Reserved::revive(worker);
        let main = move || worker.run(self, index);
        match thread::spawn(&format!("treadle-{index}"), crate::config::stack_size(), main) {
            Ok(thread) => {
                threads[index] = Life::Running(thread);
                worker.set_keeper(keeper);
                Ok(reserved)
            }
            Err(error) => {
                reserved.bury();
                Err(Refusal::System(error))
            }
        }
    }

    /// Ends and joins each worker, once it is idle.
    pub fn retire_workers(&'static self, local: &Local) {
        let _one_at_a_time = lock(&self.roster.retiring);
        let mut next = 0;
        // The list may grow meanwhile, as a worker's last job can start others.
        while next < self.roster.len() {
            let (index, worker) = (next, self.roster.get(next));
            if worker.is_retired() {
                next += 1;
                continue;
            }
            let Some(reserved) = Reserved::whoever_keeps(worker) else {
                crate::os::cancellation::sleep(Duration::from_micros(100));
                continue;
            };
            next += 1;
            self.retire(local, index, reserved);
        }
    }

    /// Whether there are more workers than cores.
    pub fn has_spare_workers(&self) -> bool {
        self.workers().filter(|worker| !worker.is_retired()).count() > self.usable_cores() as usize
    }

    /// Ends and joins spare workers, of those that are asleep and that no thread or task keeps.
    pub fn retire_spare_workers(&'static self, local: &Local) {
        let _one_at_a_time = lock(&self.roster.retiring);
        let is_spare = |keeper, rest| {
            matches!(keeper, Keeper::ANYONE | Keeper::TASKS) && rest != Rest::Spinning
        };
        for index in (0..self.roster.len()).rev().take_while(|_| self.has_spare_workers()) {
            if let Some(reserved) = Reserved::if_idle(self.roster.get(index), is_spare) {
                self.retire(local, index, reserved);
            }
        }
    }

    fn retire(&'static self, local: &Local, index: usize, reserved: Reserved) {
        reserved.worker().set_keeper(Keeper::RETIRED);
        reserved.send(self, local, Order::Exit);
        // The lock is not held while exit hooks run.
        let life = mem::replace(&mut lock(&self.roster.threads)[index], Life::Ending);
        if let Life::Running(thread) = life {
            thread.join();
        }
        lock(&self.roster.threads)[index] = Life::Ended;
    }
}
