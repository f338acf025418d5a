//! One run that several threads take part in. Its memory is used again by later runs.
//!
//! Everything that matters is under one lock, which also orders each node's writes before its
//! successors. Whoever changes the state calls `settle`, which restores the invariant: every node
//! that may start has been sent to its station, or else the run has a driver that is sure to look
//! under the lock. A run that is over has such a driver too, or has been completed. Helpers are a
//! bonus, which no run depends on.
//!
//! `settle` acts on the state alone, so it does no harm if a late thread finds the next run there.

#![forbid(unsafe_code)]

use std::hint::spin_loop;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock, Weak};

use crossbeam_utils::CachePadded;

use super::elsewhere::Outbox;
use super::launch::Launch;
use super::marks::Marks;
use super::plan::Plan;
use super::precedence::is_outranked;
use super::profile::WORTH_A_HAND_OVER;
use super::progress::Progress;
use super::terms::{Mode, Terms};
use super::{NodeId, Pending, Stop};
use crate::error::{CallbackResult, Error};
use crate::hooks::Captured;
use crate::lanes::Urgency;
use crate::memory;
use crate::os::fork;
use crate::protocol::Signals;
use crate::scheduler::{Beacon, Local, Turn, Waker, lock};

/// The pauses between tries for a run's lock double from the first to the last. Then it is slept on.
const FIRST_BACK_OFF: u32 = 8;
const BACK_OFFS: u32 = 7;

pub struct Run {
    pub plan: Arc<Plan>,
    pub pendings: Vec<Pending>,
    pub outbox: Arc<Outbox>,
    pub marks: Marks,
    /// Whether the state has a `stop`, for threads to poll within a strand.
    is_stopped: AtomicBool,
    fork_generation: u32,
    this: Weak<Self>,
    /// The caller's hooked state, if threads other than its helpers will need it. It is written only
    /// before a run starts and after it is over, so nobody ever waits for this lock.
    hooked: RwLock<Option<Captured>>,
    pub signals: CachePadded<Signals>,
    state: CachePadded<Mutex<State>>,
}

/// The thread that answers for the workers' nodes: the caller, or a task.
#[derive(Clone, Copy, PartialEq)]
pub enum Driver {
    /// Only in a launched run, while all its nodes in flight are elsewhere, and between runs.
    Absent,
    /// It will look under the lock.
    Busy,
    /// It wants to be woken for a node, for the run's end, and when its last helper leaves.
    Idle { waker: Waker, has_helpers: bool },
}

#[repr(C)]
pub struct State {
    pub progress: Progress,
    pub driver: Driver,
    pub helpers: u32,
    /// The run's threads that are in blocking stretches, if T limits its helpers.
    pub stretches: u32,
    /// Threads that are in a small strand, and so will soon be back for more.
    pub on_small_strands: u32,
    /// The driver is about to make way for a task, and takes no more nodes.
    pub is_pausing: bool,
    /// Set only while the driver is on the board.
    pub beacon: Option<Beacon>,
    terms: Option<Terms>,
    stop: Option<Stop>,
    /// Its place in the stations' queues.
    pub urgency: Urgency,
    pub launch: Option<Launch>,
}

pub type Locked<'a> = MutexGuard<'a, State>;

impl State {
    #[inline]
    pub fn terms(&self) -> &Terms {
        self.terms.as_ref().expect("the run has begun")
    }

    #[inline]
    pub fn most_helpers(&self) -> u32 {
        self.terms().helpers.saturating_add(self.stretches)
    }

    /// For a run that is over.
    pub fn end(&mut self) -> Result<(), Stop> {
        self.driver = Driver::Absent;
        self.stop.take().map_or(Ok(()), Err)
    }

    /// Whether another thread should take the next node, rather than leave it to those at work.
    #[inline]
    pub fn is_worth_help(&self, plan: &Plan) -> bool {
        let Some(next) = self.progress.next().filter(|_| !self.is_pausing) else { return false };
        let work = || plan.profile.rank(next).saturating_mul(self.progress.startable().into());
        self.terms().request.mode == Mode::Parallel
            || plan.profile.is_large(next)
            || (self.on_small_strands == 0 && work() >= WORTH_A_HAND_OVER)
    }
}

impl Run {
    pub fn new(plan: &Arc<Plan>) -> Result<Arc<Self>, Error> {
        let state = State {
            progress: Progress::new(plan)?,
            driver: Driver::Absent,
            helpers: 0,
            stretches: 0,
            on_small_strands: 0,
            is_pausing: false,
            beacon: None,
            terms: None,
            stop: None,
            urgency: Urgency::default(),
            launch: None,
        };
        let deferred = (0..plan.draft.len()).filter(|&node| plan.draft.node(node).is_deferred());
        let mut pendings = memory::with_capacity(plan.draft.deferred_nodes as usize)?;
        let marks = Marks::new(plan)?;
        let make = |this: &Weak<Self>| Self {
            plan: Arc::clone(plan),
            pendings: {
                pendings.extend(deferred.map(|node| Pending::new(Weak::clone(this), node)));
                pendings
            },
            outbox: Outbox::new(Weak::clone(this)),
            marks,
            is_stopped: AtomicBool::new(false),
            fork_generation: fork::generation(),
            this: Weak::clone(this),
            hooked: RwLock::default(),
            signals: CachePadded::default(),
            state: CachePadded::new(Mutex::new(state)),
        };
        memory::fallibly(|| Arc::new_cyclic(make))
    }

    /// A forked child must not lock it.
    pub fn is_inherited(&self) -> bool {
        self.fork_generation != fork::generation()
    }

    #[inline]
    pub fn is_stopped(&self) -> bool {
        self.is_stopped.load(Relaxed)
    }

    pub fn shared(&self) -> Arc<Self> {
        self.this.upgrade().expect("a run in use is alive")
    }

    #[inline]
    pub fn lock(&self) -> Locked<'_> {
        self.state.try_lock().unwrap_or_else(|_| self.lock_after_others())
    }

    /// Keeps off the lock's cache line between tries. Threads that took turns at small nodes would
    /// move the whole state between their cores for each, and be slower than either alone.
    #[cold]
    fn lock_after_others(&self) -> Locked<'_> {
        let try_later = |round| {
            (0..FIRST_BACK_OFF << round).for_each(|_: u32| spin_loop());
            self.state.try_lock().ok()
        };
        (0..BACK_OFFS).find_map(try_later).unwrap_or_else(|| lock(&self.state))
    }

    /// Calls `work` in the hooked state of the run's caller. The run must not end meanwhile.
    pub fn with_hooked<R>(&self, work: impl FnOnce() -> R) -> R {
        let hooked = self.hooked.read().unwrap_or_else(PoisonError::into_inner);
        self.marks.enter();
        let result = Captured::around(hooked.as_ref(), work);
        self.marks.leave();
        result
    }

    /// For a run that is over, outside its lock.
    pub fn release_hooked(&self) {
        *self.hooked.write().unwrap_or_else(PoisonError::into_inner) = None;
    }

    /// The caller is the driver, or will launch one.
    pub fn begin(&self, terms: Terms, launch: Option<Launch>) {
        let has_venues = !self.plan.draft.venues.is_empty();
        if has_venues || launch.is_some() {
            *self.hooked.write().unwrap_or_else(PoisonError::into_inner) = Captured::take();
        }
        self.marks.begin_run();
        let mut state = self.lock();
        if has_venues {
            state.urgency = Urgency::from_now(terms.request.priority);
        }
        if !terms.is_in_order {
            state.progress.begin(&self.plan, &terms.request);
        }
        self.is_stopped.store(false, Relaxed);
        (state.terms, state.launch) = (Some(terms), launch);
        state.driver = Driver::Busy;
    }

    /// Starts no more nodes. Returns whether this is the first cause.
    #[cold]
    pub fn stop(&self, state: &mut State, cause: Stop) -> bool {
        if state.stop.is_some() {
            return false;
        }
        state.stop = Some(cause);
        self.is_stopped.store(true, Relaxed);
        self.outbox.withdraw_all();
        state.progress.stop();
        true
    }

    /// Notes that a node's callback has returned, or that a deferred node has been finished. If that
    /// frees just one node for the workers, it is taken and returned.
    #[inline]
    pub fn report(
        &self,
        state: &mut State,
        node: NodeId,
        result: CallbackResult,
    ) -> Option<NodeId> {
        let draft = &self.plan.draft;
        if let Err(code) = result {
            self.stop(state, draft.failure(node, code));
        }
        let has_ended = !draft.node(node).is_deferred() || state.progress.is_second_half(node);
        has_ended.then(|| state.progress.end(&self.plan, node))?
    }

    /// Restores the invariant, and unlocks. Returns whether it asked for helpers.
    #[inline]
    pub fn settle(&self, local: &Local, state: Locked) -> bool {
        let mut state = self.send_elsewhere(local, state);
        let mut startable = if state.is_pausing { 0 } else { state.progress.startable() };
        let is_due = startable > 0 || state.progress.is_over();
        let mut sleeper = None;
        match state.driver {
            Driver::Absent if is_due => {
                self.resume(local, state);
                return false;
            }
            Driver::Idle { waker, has_helpers } if is_due || has_helpers && state.helpers == 0 => {
                (state.driver, sleeper) = (Driver::Busy, Some(waker));
                self.signals.summon_driver();
                startable = startable.saturating_sub(1);
            }
            _ => {}
        }
        let call = state.beacon.and_then(|beacon| self.signal(&state, beacon, startable));
        drop(state);
        sleeper.into_iter().for_each(Waker::wake);
        call.inspect(|&(beacon, helpers)| beacon.call(local, helpers)).is_some()
    }

    /// Shows how many helpers the run could use. Returns how many sleepers are worth calling.
    #[inline]
    fn signal(&self, state: &State, beacon: Beacon, startable: u32) -> Option<(Beacon, u32)> {
        let terms = state.terms();
        let is_wanting = startable > 0 && state.is_worth_help(&self.plan);
        // No more than could come, so that the word stays as it is through a wide fan.
        let most =
            state.most_helpers().saturating_sub(state.helpers).min(terms.pool.usable_cores());
        let room = if is_wanting { startable.min(most) } else { 0 };
        self.signals.show_room(room);
        // The room stays on show for lookouts, as the other job may end before this run next settles.
        let is_lit = room > 0 && !is_outranked(terms.pool, beacon.owner(), terms.request.priority);
        beacon.set(is_lit);
        (is_lit && terms.may_wake).then_some((beacon, room))
    }
}

/// A node's place under the cap.
impl Turn for Run {
    fn give_up(&self, local: &Local) {
        let mut state = self.lock();
        state.progress.excuse(true);
        self.settle(local, state);
    }

    /// This may exceed the cap for a while: waiting for a place could deadlock.
    fn take_back(&self) {
        self.lock().progress.excuse(false);
    }
}
