//! Nodes that run on a lane or an I/O thread, and nodes that are finished from outside.

#![forbid(unsafe_code)]

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Weak};

use super::run::{Locked, Run, State};
use super::shards::Glimpse;
use super::{MAX_NODES, NodeId, Stop};
use crate::error::{CallbackResult, Error};
use crate::lanes::{Errand, Station, Urgency};
use crate::os::clock::Nanos;
use crate::scheduler::Local;

/// A run as its stations know it. They hold no run alive, and when it stops its nodes go stale where
/// they are, so that stopping takes no time for the length of their queues.
pub struct Outbox {
    run: Weak<Run>,
    /// How often the run has stopped. Written under its lock.
    stops: AtomicU64,
}

impl Outbox {
    pub(super) fn new(run: Weak<Run>) -> Arc<Self> {
        Arc::new(Self { run, stops: AtomicU64::new(0) })
    }

    pub(super) fn withdraw_all(&self) {
        self.stops.fetch_add(1, Relaxed);
    }

    fn part_for(&self, node: NodeId) -> u64 {
        self.stops.load(Relaxed).wrapping_mul(MAX_NODES.into()) + u64::from(node)
    }
}

fn node_of(part: u64) -> NodeId {
    (part % u64::from(MAX_NODES)) as NodeId
}

impl Errand for Outbox {
    fn run(self: Arc<Self>, local: &Local, part: u64, station: &Station) {
        self.run.upgrade().inspect(|run| _ = run.settle(local, run.run_at(local, part, station)));
    }

    fn refuse(self: Arc<Self>, local: &Local, part: u64, cause: Error) {
        self.run.upgrade().inspect(|run| _ = run.settle(local, run.abandon(part, cause)));
    }

    fn is_withdrawn(&self, part: u64) -> bool {
        part != self.part_for(node_of(part))
    }
}

impl Run {
    /// Sends off every node that may start elsewhere. It lets go of the lock for each.
    #[inline]
    pub fn send_elsewhere<'a>(&'a self, local: &Local, mut state: Locked<'a>) -> Locked<'a> {
        while let Some(node) = self.take_for_elsewhere(&mut state) {
            let urgency = state.urgency.with_rank(self.plan.profile.rank(node));
            let part = self.outbox.part_for(node);
            drop(state);
            state = self.send(local, part, urgency);
        }
        state
    }

    #[inline]
    fn take_for_elsewhere(&self, state: &mut State) -> Option<NodeId> {
        let (best, free) = state.progress.next_for_elsewhere()?;
        let terms = state.terms();
        let is_better = |next: Glimpse| terms.standing(&self.plan, next.best) > best;
        let is_wanted_here =
            terms.is_capped() && free <= self.shards.len() && self.shards.all(0).any(is_better);
        (!is_wanted_here).then(|| state.progress.send())
    }

    fn send(&self, local: &Local, part: u64, urgency: Urgency) -> Locked<'_> {
        let venue = self.plan.draft.venue(node_of(part)).expect("it is not for the workers");
        let station = venue.station();
        match station.submit(local, Arc::clone(&self.outbox) as _, part, urgency) {
            Ok(()) => self.lock(),
            Err(refusal) if station.is_lane() => self.abandon(part, refusal),
            // Without I/O threads, the run goes on with what there is.
            Err(_) => self.run_at(local, part, &station),
        }
    }

    fn run_at(&self, local: &Local, part: u64, station: &Station) -> Locked<'_> {
        let (node, mut state) = (node_of(part), self.lock());
        if self.outbox.is_withdrawn(part) {
            return state;
        }
        state.progress.arrive();
        let terms = *state.terms();
        drop(state);
        let result = station.call(local, || {
            terms.fp_mode.adopt();
            self.with_hooked(|| {
                terms.with_region(local, |region| self.call(local, region, &terms, node))
            })
        });
        let mut state = self.lock();
        self.report_from_afar(&mut state, node, result);
        state
    }

    /// For a node that cannot start.
    fn abandon(&self, part: u64, error: Error) -> Locked<'_> {
        let mut state = self.lock();
        if !self.outbox.is_withdrawn(part) {
            self.stop(&mut state, Stop { error, node: Some(node_of(part)) });
        }
        state
    }

    /// As `report`, for a thread that runs none of the workers' nodes.
    fn report_from_afar(&self, state: &mut State, node: NodeId, result: CallbackResult) {
        let shard = self.shards.own();
        if let Some(next) = self.report(state, shard, node, result) {
            self.put_back(state, shard, next);
        }
    }
}

/// A deferred node of one run. Its address is the handle that finishes it.
pub struct Pending {
    run: Weak<Run>,
    node: NodeId,
    is_open: AtomicBool,
    /// Its callback has returned, or it has been finished, but not both. Used under the run's lock.
    is_half_done: AtomicBool,
    /// 0 unless the run is timed.
    started: AtomicU64,
}

impl Pending {
    pub(super) fn new(run: Weak<Run>, node: NodeId) -> Self {
        Self { run, node, is_open: false.into(), is_half_done: false.into(), started: 0.into() }
    }

    /// The node ends with the second of its return and its finish.
    pub(super) fn is_second_half(&self) -> bool {
        self.is_half_done.fetch_not(Relaxed)
    }

    pub(super) fn open(&self, started: Option<Nanos>) {
        self.started.store(started.unwrap_or(0), Relaxed);
        self.is_open.store(true, Relaxed);
    }

    /// Returns what will finish the node. That may free `self`, and so does not borrow it.
    pub fn close(&self) -> Result<impl FnOnce(&Local, CallbackResult) + use<>, Error> {
        let run = self.run.upgrade().filter(|_| self.is_open.swap(false, Relaxed));
        let run = run.ok_or(Error::InvalidState("the node has been finished already"))?;
        if run.is_inherited() {
            return Err(Error::Forked);
        }
        let (node, started) = (self.node, self.started.load(Relaxed));
        Ok(move |local: &Local, result: CallbackResult| {
            if started != 0 && result.is_ok() {
                run.plan.profile.record(node, started);
            }
            run.marks.end_node(&run.plan, node);
            let mut state = run.lock();
            run.report_from_afar(&mut state, node, result);
            run.settle(local, state);
        })
    }
}
