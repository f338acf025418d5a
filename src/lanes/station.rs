//! A queue of errands in order of priority, with threads of its own.
//!
//! The invariant, restored under the lock as far as the system gives threads: each queued errand
//! has had a thread woken or started for it, or the station has all the threads that it may have.
//! A thread looks at the queue under the lock before it sleeps, or leaves fewer than that. Nothing that runs under
//! the lock calls user code, or takes a lock other than the registry's.

#![forbid(unsafe_code)]

use std::cmp::Reverse;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use super::lane::Spec;
use super::{MAX_IO_THREADS, Quoted, threads};
use crate::error::{Error, Outcome};
use crate::observe::Kind;
use crate::os::FpMode;
use crate::priority_queue::{Perishable, PriorityQueue};
use crate::scheduler::{self, Local, Permit, Pool, Refusal, Waker, lock};

/// A task, or a graph's run, whose `part` then names a node.
pub trait Errand: Send + Sync {
    /// User code belongs inside `station.call`.
    fn run(self: Arc<Self>, local: &Local, part: u64, station: &Station);
    /// In place of `run`, on a lane whose start hook has failed.
    fn refuse(self: Arc<Self>, local: &Local, part: u64, cause: Error);
    /// Whether the part need not run after all. Once true, it stays so, and the station may drop the
    /// errand under its lock.
    fn is_withdrawn(&self, _part: u64) -> bool {
        false
    }
}

/// The highest goes first, and the earliest among equals. Ranks count only within a run, or a stream
/// of new runs would starve tasks and the last nodes of older runs.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Urgency {
    priority: i64,
    seniority: Reverse<u64>,
    rank: u64,
}

impl Urgency {
    /// For a task or a run that is starting.
    pub fn from_now(priority: i64) -> Self {
        static STARTED: AtomicU64 = AtomicU64::new(0);
        Self { priority, seniority: Reverse(STARTED.fetch_add(1, Relaxed)), rank: 0 }
    }

    pub fn with_rank(self, rank: u64) -> Self {
        Self { rank, ..self }
    }
}

pub(super) struct Entry {
    pub errand: Arc<dyn Errand>,
    pub part: u64,
}

impl Perishable for Entry {
    fn is_stale(&self) -> bool {
        self.errand.is_withdrawn(self.part)
    }
}

pub struct Station {
    pub(super) pool: &'static Pool,
    /// `None` for the I/O station.
    pub(super) lane: Option<Arc<Spec>>,
    pub(super) state: Mutex<State>,
    /// Whether the queue has an errand, to poll without disturbing the lock.
    has_work: AtomicBool,
    this: Weak<Self>,
}

#[derive(Default)]
pub(super) struct State {
    queue: PriorityQueue<Urgency, Entry>,
    pub threads: u32,
    /// Waits for futures on behalf of I/O errands. These do not count against the limit.
    waits: u32,
    /// Every thread that has arrived. Of a lane's, the last is the one that serves.
    pub members: Vec<Waker>,
    /// I/O threads that sleep and have not been woken. The newest is woken first, so others retire.
    pub idle: Vec<Waker>,
    /// While this is not 0, threads leave as soon as the queue is empty.
    pub dismissals: u32,
}

impl State {
    /// Whether more I/O threads are awake than may be, as after waits have ended.
    pub fn is_overstaffed(&self) -> bool {
        self.threads - self.idle.len() as u32 > MAX_IO_THREADS + self.waits
    }
}

impl Station {
    pub(super) fn new(lane: Option<Arc<Spec>>) -> Arc<Self> {
        let (pool, (state, has_work)) = (Pool::get(), Default::default());
        Arc::new_cyclic(|this| Self { pool, lane, state, has_work, this: Weak::clone(this) })
    }

    pub(super) fn is_of(&self, spec: &Arc<Spec>) -> bool {
        self.lane.as_ref().is_some_and(|own| Arc::ptr_eq(own, spec))
    }

    pub fn is_lane(&self) -> bool {
        self.lane.is_some()
    }

    /// Fails, and queues nothing, if there is no memory, or no thread would serve the errand.
    pub fn submit(
        &self,
        local: &Local,
        errand: Arc<dyn Errand>,
        part: u64,
        urgency: Urgency,
    ) -> Outcome {
        let mut state = lock(&self.state);
        state.queue.reserve()?;
        let found = self.find_thread(&mut state);
        let is_served = state.threads > state.waits;
        if is_served || found.is_ok() {
            state.queue.push(urgency, Entry { errand, part });
            self.has_work.store(true, Relaxed);
        }
        drop(state);
        match (found, &self.lane) {
            (Ok(sleeper), _) => {
                sleeper.into_iter().for_each(Waker::wake);
                Ok(())
            }
            (Err(refusal), Some(lane)) => {
                Err(Error::NoThreads(format!("no lane {}: {refusal}", Quoted(&lane.name)).into()))
            }
            (Err(refusal), None) => {
                local.call_inline(local.id(), None, || scheduler::warn_of(&refusal));
                if is_served { Ok(()) } else { Err(Error::NoThreads(refusal.to_string().into())) }
            }
        }
    }

    /// Sees to a thread for one more errand. Returns the one to wake, if any.
    fn find_thread(&self, state: &mut State) -> Result<Option<Waker>, Refusal> {
        let (sleeper, limit) = match self.lane {
            Some(_) => (state.members.last().copied(), 1),
            None => (state.idle.pop(), MAX_IO_THREADS + state.waits),
        };
        if sleeper.is_none() && state.threads < limit {
            threads::spawn(self.this.upgrade().expect("a station in use is alive"))?;
            state.threads += 1;
        }
        Ok(sleeper)
    }

    pub(super) fn take_next(&self, state: &mut State) -> Option<Entry> {
        let next = state.queue.pop();
        self.has_work.store(state.queue.highest().is_some(), Relaxed);
        next
    }

    pub(super) fn has_work(&self) -> bool {
        self.has_work.load(Relaxed)
    }

    /// Runs an errand's user code in a context of its own, as a task is run.
    pub fn call<R>(&self, local: &Local, work: impl FnOnce() -> R) -> R {
        let pool = self.pool;
        let work = || local.observer.time.working(Kind::Node, work);
        FpMode::preserved(|| match self.lane {
            Some(_) => local.call_task(pool, false, None, work),
            None => local.call_task(pool, false, Some(self), || local.without_a_core(pool, work)),
        })
    }

    /// For good: the thread leaves once the queue is empty.
    pub(super) fn close(&self) {
        let mut state = lock(&self.state);
        state.dismissals += 1;
        state.members.iter().for_each(|member| member.wake());
    }

    /// Returns when every thread has left. Later errands start new ones.
    pub(super) fn dismiss_threads(&self) {
        self.close();
        while lock(&self.state).threads > 0 {
            crate::os::cancellation::sleep(Duration::from_micros(100));
        }
        lock(&self.state).dismissals -= 1;
    }
}

/// I/O errands that all waited for others, still queued, would otherwise wait for ever.
impl Permit for Station {
    fn give_up(&self, local: &Local) {
        let mut state = lock(&self.state);
        state.waits += 1;
        while state.queue.highest().is_some() {
            match self.find_thread(&mut state) {
                Ok(sleeper) => return sleeper.into_iter().for_each(Waker::wake),
                Err(_) if state.threads > state.waits => return,
                // With no thread to be had, running another errand here is the lesser evil.
                Err(_) => {
                    let Some(next) = self.take_next(&mut state) else { return };
                    drop(state);
                    next.errand.run(local, next.part, self);
                    state = lock(&self.state);
                }
            }
        }
    }

    fn take_back(&self) {
        lock(&self.state).waits -= 1;
    }
}
