//! One run that several threads take part in. Its memory is used again by later runs.
//!
//! A plain node on the workers is taken from a shard, and ends in the counts, without the run's lock.
//! All else is under it: the driver's comings and goings, stopping, the cap, and the nodes that are
//! deferred or elsewhere. Whoever changes that state calls `settle`, as does the last helper to leave.
//! It restores the invariant: every node that may start has been sent to its station, or else the run
//! has a driver that is sure to look under the lock. A run that is over has such a driver too, or has
//! been completed. Helpers are a bonus, which no run depends on.
//!
//! `settle` acts on the state alone, so it does no harm if a late thread finds the next run there.

#![forbid(unsafe_code)]

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock, Weak};

use crossbeam_utils::CachePadded;

use super::counts::{Counts, END};
use super::elsewhere::Outbox;
use super::launch::Launch;
use super::marks::Marks;
use super::plan::Plan;
use super::precedence::is_outranked;
use super::profile::WORTH_A_HAND_OVER;
use super::progress::Progress;
use super::shards::{Glimpse, Hand, Shards, lock_in_turn};
use super::terms::{ANY_HELPERS, Mode, Terms};
use super::{NodeId, Pending, Stop};
use crate::error::{CallbackResult, Error};
use crate::hooks::Captured;
use crate::lanes::Urgency;
use crate::memory;
use crate::os::fork;
use crate::protocol::Signals;
use crate::scheduler::{Beacon, Local, OwnerId, Permit, Waker};

pub struct Run {
    pub plan: Arc<Plan>,
    pub pendings: Vec<Pending>,
    pub outbox: Arc<Outbox>,
    pub marks: Marks,
    pub counts: Counts,
    pub shards: Shards,
    pub flags: Flags,
    /// Threads that are in a small strand, and so will soon be back for more.
    pub on_small_strands: CachePadded<AtomicU32>,
    fork_generation: u32,
    this: Weak<Self>,
    /// The caller's hooked state, if threads other than its helpers will need it. It is written only
    /// before a run starts and after it is over, so nobody ever waits for this lock.
    hooked: RwLock<Option<Captured>>,
    pub signals: Signals,
    state: CachePadded<Mutex<State>>,
}

/// What threads poll, and seldom write.
#[derive(Default)]
pub struct Flags {
    /// The state has a `stop`, or had one at the end of the last run.
    is_stopped: AtomicBool,
    /// Every node has ended.
    is_finished: AtomicBool,
    /// The cap lets no node start.
    is_full: AtomicBool,
    /// The driver is about to make way for a task, and no more nodes are taken.
    pub is_pausing: AtomicBool,
    /// The run's threads that are in blocking stretches, if T limits its helpers.
    pub stretches: AtomicU32,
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

pub struct State {
    pub progress: Progress,
    pub driver: Driver,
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

    /// For a run that is over.
    pub fn end(&mut self) -> Result<(), Stop> {
        self.driver = Driver::Absent;
        self.stop.take().map_or(Ok(()), Err)
    }
}

impl Run {
    pub fn new(plan: &Arc<Plan>) -> Result<Arc<Self>, Error> {
        let state = State {
            progress: Progress::new(plan)?,
            driver: Driver::Absent,
            beacon: None,
            terms: None,
            stop: None,
            urgency: Urgency::default(),
            launch: None,
        };
        let deferred = (0..plan.draft.len()).filter(|&node| plan.draft.node(node).is_deferred());
        let mut pendings = memory::with_capacity(plan.draft.deferred_nodes as usize)?;
        let (marks, counts, shards) = (Marks::new(plan)?, Counts::new(plan)?, Shards::new(plan)?);
        let make = |this: &Weak<Self>| Self {
            plan: Arc::clone(plan),
            pendings: {
                pendings.extend(deferred.map(|node| Pending::new(Weak::clone(this), node)));
                pendings
            },
            outbox: Outbox::new(Weak::clone(this)),
            marks,
            counts,
            shards,
            flags: Flags::default(),
            on_small_strands: CachePadded::default(),
            fork_generation: fork::generation(),
            this: Weak::clone(this),
            hooked: RwLock::default(),
            signals: Signals::default(),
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
        self.flags.is_stopped.load(Relaxed)
    }

    #[inline]
    pub fn is_finished(&self) -> bool {
        self.flags.is_finished.load(Acquire)
    }

    /// Whether the workers may start nodes, as far as the cap lets them.
    #[inline]
    pub fn is_going(&self) -> bool {
        !(self.is_stopped() || self.flags.is_pausing.load(Relaxed) || self.is_finished())
    }

    /// Unless the run is finished, only the door can make sure that no helper is on its way in.
    #[inline]
    pub fn is_over(&self, state: &State) -> bool {
        self.is_finished()
            || (self.is_stopped() && state.progress.is_idle() && self.signals.helpers() == 0)
    }

    pub fn shared(&self) -> Arc<Self> {
        self.this.upgrade().expect("a run in use is alive")
    }

    #[inline]
    pub fn lock(&self) -> Locked<'_> {
        lock_in_turn(&self.state)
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
        if self.is_stopped() {
            self.counts.clear();
            self.shards.clear();
        }
        self.flags.is_stopped.store(false, Relaxed);
        self.flags.is_full.store(false, Relaxed);
        // A run in order keeps its place by other means.
        self.flags.is_finished.store(terms.is_in_order || self.plan.sinks == 0, Relaxed);
        if !terms.is_in_order {
            state.progress.begin(&terms.request);
            let sources = &self.plan.sources;
            let mut hand = Hand::new(&self.shards, self.shards.own(), sources.len());
            sources.iter().for_each(|&node| self.make_ready(&terms, &mut state, &mut hand, node));
            hand.deal();
        }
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
        self.flags.is_stopped.store(true, Relaxed);
        self.outbox.withdraw_all();
        state.progress.stop();
        true
    }

    #[inline]
    fn make_ready(&self, terms: &Terms, state: &mut State, hand: &mut Hand, node: NodeId) {
        let ready = terms.standing(&self.plan, node);
        if self.plan.draft.node(node).is_on_workers() {
            hand.add(ready);
        } else {
            state.progress.hold_for_elsewhere(ready);
        }
    }

    /// Notes that `count` predecessors of `node`, which may be the `END`, have ended. Returns whether
    /// that makes a node ready.
    #[inline]
    pub fn arrive_at(&self, node: NodeId, count: u32) -> bool {
        let is_last = self.counts.add(&self.plan, node, count);
        if is_last && node == END {
            self.flags.is_finished.store(true, Release);
        }
        is_last && node != END
    }

    /// Notes that the callback of a node in flight has returned, or that a deferred one has been
    /// finished. If that frees just one node for the workers, it is taken and returned.
    pub fn report(
        &self,
        state: &mut State,
        shard: usize,
        node: NodeId,
        result: CallbackResult,
    ) -> Option<NodeId> {
        let (plan, terms) = (&*self.plan, *state.terms());
        if let Err(code) = result {
            self.stop(state, plan.draft.failure(node, code));
        }
        let details = plan.draft.node(node);
        if details.is_deferred() && !self.pendings[details.deferred_index as usize].is_second_half()
        {
            return None;
        }
        state.progress.land();
        if self.is_stopped() {
            return None;
        }
        let successors = Counts::after(plan, node);
        let mut hand = Hand::new(&self.shards, shard, successors.len());
        for &next in successors.iter().filter(|&&next| self.arrive_at(next, 1)) {
            self.make_ready(&terms, state, &mut hand, next);
        }
        let may_keep = terms.request.mode != Mode::Sequential && state.progress.free_places() > 0;
        let lone = may_keep.then(|| hand.take_lone()).flatten();
        hand.deal();
        if lone.is_some() && terms.is_capped() {
            state.progress.take_off();
        }
        lone
    }

    /// Undoes the taking of a node that has not started.
    pub fn put_back(&self, state: &mut State, shard: usize, node: NodeId) {
        if state.terms().is_capped() {
            state.progress.land();
        }
        self.shards.push(shard, &[state.terms().standing(&self.plan, node)]);
    }

    /// How many nodes the workers could start now.
    #[inline]
    pub fn startable(&self, state: &State) -> u32 {
        if self.is_going() { state.progress.free_places().min(self.shards.len()) } else { 0 }
    }

    /// Restores the invariant, and unlocks. Returns whether it asked for helpers.
    pub fn settle(&self, local: &Local, state: Locked) -> bool {
        let mut state = self.send_elsewhere(local, state);
        let mut startable = self.startable(&state);
        let is_due = startable > 0 || self.is_over(&state);
        let is_full = state.progress.free_places() == 0;
        if self.flags.is_full.load(Relaxed) != is_full {
            self.flags.is_full.store(is_full, Relaxed);
        }
        let mut sleeper = None;
        match state.driver {
            Driver::Absent if is_due => {
                self.resume(local, state);
                return false;
            }
            Driver::Idle { waker, has_helpers }
                if is_due || has_helpers && self.signals.helpers() == 0 =>
            {
                (state.driver, sleeper) = (Driver::Busy, Some(waker));
                self.signals.summon_driver();
                startable = startable.saturating_sub(1);
            }
            _ => {}
        }
        let call = state.beacon.and_then(|beacon| {
            let terms = state.terms();
            let is_lit = beacon.show_room(|| self.has_room(terms, beacon.owner()));
            (is_lit && terms.may_wake).then(|| (beacon, startable.min(self.seats_left(terms))))
        });
        drop(state);
        sleeper.into_iter().for_each(Waker::wake);
        call.inspect(|&(beacon, helpers)| beacon.call(local, || helpers)).is_some()
    }

    #[inline]
    pub fn most_helpers(&self, terms: &Terms) -> u32 {
        terms.helpers.saturating_add(self.flags.stretches.load(Relaxed))
    }

    #[inline]
    pub fn seats_left(&self, terms: &Terms) -> u32 {
        match self.most_helpers(terms) {
            // The door's line is busy while helpers come.
            ANY_HELPERS => ANY_HELPERS,
            most => most.saturating_sub(self.signals.helpers()),
        }
    }

    /// Whether another helper would be likely to find a node.
    #[inline]
    pub fn has_room(&self, terms: &Terms, owner: OwnerId) -> bool {
        self.is_going()
            && !self.flags.is_full.load(Relaxed)
            && self.seats_left(terms) > 0
            && self.shards.all(self.shards.own()).any(|next| self.is_worth_help(terms, next, 0))
            && !is_outranked(terms.pool, owner, terms.request.priority)
    }

    /// Whether a helper should take the next node, rather than leave it to those at work. `own` is
    /// its own part in the count of threads on small strands.
    #[inline]
    pub fn is_worth_help(&self, terms: &Terms, next: Glimpse, own: u32) -> bool {
        let profile = &self.plan.profile;
        let work = || profile.rank(next.best).saturating_mul(next.len.into());
        terms.request.mode == Mode::Parallel
            || profile.is_large(next.best)
            || (self.on_small_strands.load(Relaxed) <= own && work() >= WORTH_A_HAND_OVER)
    }
}

/// A node's place under the cap.
impl Permit for Run {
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
