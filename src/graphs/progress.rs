//! Which of a run's nodes may start. It knows nothing of threads.

#![forbid(unsafe_code)]

use super::NodeId;
use super::draft::MAX_NODES;
use super::plan::Plan;
use super::ready::{Ready, ReadyList};
use super::terms::{Mode, Request};
use crate::error::Error;
use crate::memory;

/// What each node changes comes first, so that few cache lines move between threads.
#[repr(C)]
pub struct Progress {
    for_workers: ReadyList,
    /// Nodes that have been taken and have not ended.
    in_flight: u32,
    /// The cap, plus the nodes in flight that are waiting for futures.
    places: u32,
    for_elsewhere: ReadyList,
    /// The nodes in flight that are queued at stations, or on their way there.
    sent: u32,
    /// Each node's predecessors that have not ended.
    waiting: Vec<u32>,
    is_sequential: bool,
    is_stopped: bool,
}

impl Progress {
    /// Has room for all the nodes that can be ready at once, so that no run allocates.
    pub fn new(plan: &Plan) -> Result<Self, Error> {
        let nodes = &plan.draft.nodes;
        let for_workers = nodes.iter().filter(|node| node.is_on_workers()).count();
        Ok(Self {
            waiting: memory::filled(0, nodes.len())?,
            sent: 0,
            for_workers: ReadyList::new(plan.width.min(for_workers))?,
            for_elsewhere: ReadyList::new(plan.width.min(nodes.len() - for_workers))?,
            in_flight: 0,
            places: 0,
            is_sequential: false,
            is_stopped: false,
        })
    }

    pub fn begin(&mut self, plan: &Plan, request: &Request) {
        debug_assert!(self.is_over());
        self.is_sequential = request.mode == Mode::Sequential;
        self.is_stopped = false;
        self.places = if self.is_sequential { 1 } else { request.cap.unwrap_or(MAX_NODES) };
        self.waiting.copy_from_slice(&plan.edges.predecessors);
        plan.sources.iter().for_each(|&node| self.make_ready(plan, node));
    }

    #[inline]
    fn make_ready(&mut self, plan: &Plan, node: NodeId) {
        let ready = Ready::new(node, if self.is_sequential { 0 } else { plan.profile.rank(node) });
        if plan.draft.node(node).is_on_workers() {
            self.for_workers.push(ready);
        } else {
            self.for_elsewhere.push(ready);
        }
    }

    #[inline]
    fn free_places(&self) -> u32 {
        self.places.saturating_sub(self.in_flight)
    }

    /// How many nodes the workers could start now.
    #[inline]
    pub fn startable(&self) -> u32 {
        self.free_places().min(self.for_workers.len())
    }

    /// What `take` would give.
    #[inline]
    pub fn next(&self) -> Option<NodeId> {
        self.for_workers.best().filter(|_| self.free_places() > 0).map(Ready::node)
    }

    /// Only once `take_for_elsewhere` gives nothing, since that may have a better use for the place.
    #[inline]
    pub fn take(&mut self) -> Option<NodeId> {
        let node = self.next()?;
        self.for_workers.pop();
        self.in_flight += 1;
        Some(node)
    }

    /// A node for a lane or an I/O thread, unless better ones need the free places.
    #[inline]
    pub fn take_for_elsewhere(&mut self) -> Option<NodeId> {
        let best = self.for_elsewhere.best()?;
        let free = self.free_places();
        if free == 0 || (free <= self.for_workers.len() && self.for_workers.best() > Some(best)) {
            return None;
        }
        self.for_elsewhere.pop();
        self.in_flight += 1;
        self.sent += 1;
        Some(best.node())
    }

    /// A node from `take_for_elsewhere` is about to start.
    pub fn arrive(&mut self) {
        self.sent -= 1;
    }

    /// Undoes the taking of a node that has not started.
    pub fn put_back(&mut self, plan: &Plan, node: NodeId) {
        self.in_flight -= 1;
        if !self.is_stopped {
            self.make_ready(plan, node);
        }
    }

    /// Ends a node. If that frees just one for the workers, it is taken and returned.
    #[inline]
    pub fn end(&mut self, plan: &Plan, node: NodeId) -> Option<NodeId> {
        self.in_flight -= 1;
        if self.is_stopped {
            return None;
        }
        let (mut lone, mut may_keep) = (None, !self.is_sequential && self.free_places() > 0);
        for &next in plan.edges.successors(node) {
            self.waiting[next as usize] -= 1;
            if self.waiting[next as usize] > 0 {
                continue;
            }
            if plan.draft.node(next).is_on_workers() {
                if std::mem::take(&mut may_keep) {
                    lone = Some(next);
                    continue;
                }
                lone.take().into_iter().for_each(|first| self.make_ready(plan, first));
            }
            self.make_ready(plan, next);
        }
        self.in_flight += u32::from(lone.is_some());
        lone
    }

    /// A deferred node ends with the second of its return and its finish. Its count is free for that.
    pub fn is_second_half(&mut self, node: NodeId) -> bool {
        std::mem::replace(&mut self.waiting[node as usize], u32::MAX) == u32::MAX
    }

    /// A node in flight starts or stops waiting for a future.
    pub fn excuse(&mut self, is_waiting: bool) {
        self.places = if is_waiting { self.places + 1 } else { self.places - 1 };
    }

    /// No more nodes become ready, and those that were sent will never start.
    pub fn stop(&mut self) {
        self.is_stopped = true;
        self.in_flight -= std::mem::take(&mut self.sent);
        self.for_workers.clear();
        self.for_elsewhere.clear();
    }

    #[inline]
    pub fn is_over(&self) -> bool {
        self.in_flight + self.for_workers.len() + self.for_elsewhere.len() == 0
    }
}
