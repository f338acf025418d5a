//! The nodes that a run follows under its lock: all of them if it has a cap, and otherwise those that
//! are deferred or run elsewhere. It knows nothing of threads.

#![forbid(unsafe_code)]

use super::NodeId;
use super::draft::MAX_NODES;
use super::plan::Plan;
use super::ready::{Ready, ReadyList};
use super::terms::{Mode, Request};
use crate::error::Error;

pub struct Progress {
    /// Nodes that have been taken and have not ended.
    in_flight: u32,
    /// The cap, plus the nodes in flight that are waiting for futures.
    places: u32,
    for_elsewhere: ReadyList,
    /// The nodes in flight that are queued at stations, or on their way there.
    sent: u32,
    is_stopped: bool,
}

impl Progress {
    /// Has room for all the nodes that can be ready at once, so that no run allocates.
    pub fn new(plan: &Plan) -> Result<Self, Error> {
        let elsewhere = plan.draft.nodes.iter().filter(|node| !node.is_on_workers()).count();
        let for_elsewhere = ReadyList::new(plan.width.min(elsewhere))?;
        Ok(Self { in_flight: 0, places: 0, for_elsewhere, sent: 0, is_stopped: false })
    }

    pub fn begin(&mut self, request: &Request) {
        debug_assert!(self.is_idle());
        self.is_stopped = false;
        self.places = match request.mode {
            Mode::Sequential => 1,
            _ => request.cap.unwrap_or(MAX_NODES),
        };
    }

    #[inline]
    pub fn free_places(&self) -> u32 {
        self.places.saturating_sub(self.in_flight)
    }

    /// One more node is in flight.
    #[inline]
    pub fn take_off(&mut self) {
        self.in_flight += 1;
    }

    #[inline]
    pub fn land(&mut self) {
        self.in_flight -= 1;
    }

    /// A node for a lane or an I/O thread is ready.
    pub fn hold_for_elsewhere(&mut self, ready: Ready) {
        if !self.is_stopped {
            self.for_elsewhere.push(ready);
        }
    }

    /// What `send` would give, if there are free places, and their number.
    #[inline]
    pub fn next_for_elsewhere(&self) -> Option<(Ready, u32)> {
        Some((self.for_elsewhere.best()?, self.free_places())).filter(|&(_, free)| free > 0)
    }

    pub fn send(&mut self) -> NodeId {
        self.take_off();
        self.sent += 1;
        self.for_elsewhere.pop().expect("there was a next one").node()
    }

    /// A node that was sent is about to start.
    pub fn arrive(&mut self) {
        self.sent -= 1;
    }

    /// A node in flight starts or stops waiting for a future.
    pub fn excuse(&mut self, is_waiting: bool) {
        self.places = if is_waiting { self.places + 1 } else { self.places - 1 };
    }

    /// The nodes that were sent will never start.
    pub fn stop(&mut self) {
        self.is_stopped = true;
        self.in_flight -= std::mem::take(&mut self.sent);
        self.for_elsewhere.clear();
    }

    #[inline]
    pub fn is_idle(&self) -> bool {
        self.in_flight == 0
    }
}
