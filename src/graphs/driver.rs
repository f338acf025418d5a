//! A run as a job: its driver, and the door by which helpers come from the board.

#![forbid(unsafe_code)]

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use super::NodeId;
use super::precedence::Precedence;
use super::run::{Driver, Run};
use super::taker::{Role, Taker};
use super::terms::{ANY_HELPERS, Mode, Terms};
use crate::error::CallbackResult;
use crate::lanes::{Held, OwnLane};
use crate::scheduler::{Arrival, Beacon, Local, Permit, Region, Shared, Spin};

/// Returns when the run is over. A launched run's driver also returns when the workers have nothing
/// to do for it, or to make way for a task.
pub fn drive(local: &Local, run: &Run, terms: &Terms, is_launched: bool) {
    terms.with_region(local, |region| {
        let precedence = Precedence::claim(terms, region.owner());
        let job =
            Job { region, run, terms: *terms, is_launched, precedence, beacon: OnceLock::new() };
        job.region.as_caller(local, || match terms.is_open {
            false => job.lead(local, None),
            true => Beacon::advertising(local, &job, |beacon| job.lead(local, Some(beacon))),
        });
    });
}

pub struct Job<'a> {
    pub region: &'a Region,
    pub run: &'a Run,
    pub terms: Terms,
    pub is_launched: bool,
    pub precedence: Precedence,
    /// Set before the door opens, if the run is on the board.
    pub beacon: OnceLock<Beacon>,
}

impl Job<'_> {
    fn lead(&self, local: &Local, beacon: Option<Beacon>) {
        let run = self.run;
        beacon.inspect(|&beacon| _ = self.beacon.set(beacon));
        let mut state = run.lock();
        state.beacon = beacon;
        run.signals.open();
        drop(run.send_elsewhere(local, state));
        loop {
            self.serve(local, Role::Driver, &|| ());
            state = run.lock();
            if run.is_finished() {
                run.signals.close();
                break;
            }
            let may_go = run.is_over(&state) || (self.is_launched && run.startable(&state) == 0);
            if may_go && run.signals.try_close() {
                break;
            }
            let has_helpers = may_go || run.signals.helpers() > 0;
            state.driver = Driver::Idle { waker: local.waker(), has_helpers };
            run.signals.excuse_driver();
            run.settle(local, state);
            self.rest(local, has_helpers);
        }
        state.beacon = None;
    }

    /// Waits until the driver is needed, or has done something for its lane.
    fn rest(&self, local: &Local, has_helpers: bool) {
        let lane = OwnLane::of(local);
        let is_needed = || self.run.signals.is_driver_summoned();
        let is_over = || is_needed() || lane.is_some_and(OwnLane::has_work);
        if has_helpers {
            self.region.wait_until(local, is_over);
        } else {
            let mut spin = Spin::for_task(local);
            while !is_over() && spin.keep_on() {}
            if !is_over() {
                let sleep = || {
                    while !is_over() {
                        local.park(None);
                    }
                };
                Held::Place.given_up(local, || local.while_blocked(self.terms.pool, sleep));
            }
        }
        if let Some(lane) = lane.filter(|_| !is_needed()) {
            // Helpers must not count on this thread meanwhile.
            let mut state = self.run.lock();
            state.driver = Driver::Busy;
            self.run.signals.summon_driver();
            drop(state);
            Held::Place.given_up(local, || lane.serve_one(local));
        }
    }

    /// For a thread of the run, without its lock. A light that is on stays on.
    #[inline]
    pub fn ask_for_helpers(&self, local: &Local) {
        let (run, terms) = (self.run, &self.terms);
        let Some(beacon) = self.beacon.get() else { return };
        if !beacon.is_lit() {
            if !self.has_room() {
                return;
            }
            beacon.light();
            self.region.wake_enclosing_callers();
        }
        if terms.may_wake && run.is_going() {
            let wanted = |seats: u32| if seats == 0 { 0 } else { seats.min(run.shards.len()) };
            beacon.call(local, || wanted(run.seats_left(terms)));
        }
    }

    /// Runs nodes for as long as this thread should. Calls `seated` when it has had its first try.
    fn serve(&self, local: &Local, role: Role, seated: &dyn Fn()) {
        let take_nodes = || Taker::new(self, local, role).take_nodes(seated);
        if self.terms.is_open && self.terms.helpers != ANY_HELPERS {
            Held::Thread.during(self, take_nodes);
        } else {
            take_nodes();
        }
    }
}

impl Run {
    #[inline]
    pub fn call(
        &self,
        local: &Local,
        region: &Region,
        terms: &Terms,
        node: NodeId,
    ) -> CallbackResult {
        let call = || terms.call(local, region, &self.plan, &self.pendings, node);
        let is_capped = terms.request.cap.is_some() && terms.request.mode != Mode::Sequential;
        self.marks.begin_node(terms, node);
        let result = if is_capped { Held::Place.during(self, call) } else { call() };
        self.marks.end_node(&self.plan, node);
        result
    }
}

/// A thread's seat among the run's T. A helper may have it during a blocking stretch.
impl Permit for Job<'_> {
    fn give_up(&self, local: &Local) {
        self.run.plan.profile.note_stretch();
        self.run.flags.stretches.fetch_add(1, Relaxed);
        self.run.settle(local, self.run.lock());
    }

    fn take_back(&self) {
        self.run.flags.stretches.fetch_sub(1, Relaxed);
    }
}

impl Shared for Job<'_> {
    fn region(&self) -> &Region {
        self.region
    }

    fn host(&self, _: Arrival, seated: &dyn Fn()) {
        let run = self.run;
        Local::with(|local| {
            if run.signals.enter(run.most_helpers(&self.terms)) {
                self.region.as_helper(local, || self.serve(local, Role::Helper, seated));
            } else {
                seated();
            }
            if run.signals.leave() {
                run.settle(local, run.lock());
            } else if self.terms.helpers != ANY_HELPERS && !self.terms.is_capped() {
                // Its seat may be of use to another.
                self.ask_for_helpers(local);
            }
        });
    }

    fn has_room(&self) -> bool {
        self.run.has_room(&self.terms, self.region.owner())
    }
}
