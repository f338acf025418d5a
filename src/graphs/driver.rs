//! The threads that take a run's nodes: its driver, and helpers from the board.

#![forbid(unsafe_code)]

use super::NodeId;
use super::precedence::{Precedence, is_outranked};
use super::run::{Driver, Locked, Run};
use super::terms::{ANY_HELPERS, Mode, Terms};
use crate::error::CallbackResult;
use crate::lanes::{Held, OwnLane};
use crate::scheduler::{Arrival, Beacon, Local, Region, Shared, Spin, Turn};
use crate::tasks;

/// Returns when the run is over. A launched run's driver also returns when the workers have nothing
/// to do for it, or to make way for a task.
pub fn drive(local: &Local, run: &Run, terms: &Terms, is_launched: bool) {
    let region = terms.region(local);
    let precedence = Precedence::claim(terms, region.owner());
    let job = Job { region, run, terms: *terms, is_launched, precedence };
    job.region.as_caller(local, || match terms.is_open {
        false => job.lead(local, None),
        true => Beacon::advertising(local, &job, |beacon| job.lead(local, Some(beacon))),
    });
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Driver,
    Helper,
}

struct Job<'a> {
    region: Region,
    run: &'a Run,
    terms: Terms,
    is_launched: bool,
    precedence: Precedence,
}

impl<'a> Job<'a> {
    fn lead(&self, local: &Local, beacon: Option<Beacon>) {
        let mut state = self.run.lock();
        state.beacon = beacon;
        loop {
            state = self.serve(local, state, Role::Driver);
            let has_helpers = state.helpers > 0;
            if state.progress.is_over() || (self.is_launched && !has_helpers) {
                break;
            }
            state.driver = Driver::Idle { waker: local.waker(), has_helpers };
            self.run.signals.excuse_driver();
            self.run.settle(local, state);
            self.rest(local, has_helpers);
            state = self.run.lock();
            state.driver = Driver::Busy;
        }
        state.beacon = None;
        self.run.signals.show_room(0);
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
            self.run.lock().driver = Driver::Busy;
            Held::Place.given_up(local, || lane.serve_one(local));
        }
    }

    /// Runs nodes for as long as this thread should.
    fn serve(&self, local: &Local, state: Locked<'a>, role: Role) -> Locked<'a> {
        if self.terms.is_open && self.terms.helpers != ANY_HELPERS {
            Held::Seat.during(self, || self.take_nodes(local, state, role))
        } else {
            self.take_nodes(local, state, role)
        }
    }

    #[inline(never)]
    fn take_nodes(&self, local: &Local, mut state: Locked<'a>, role: Role) -> Locked<'a> {
        let (run, plan) = (self.run, &*self.run.plan);
        let mut lone_successor = None;
        loop {
            state = run.send_elsewhere(local, state);
            let may_take = match role {
                Role::Driver => !state.is_pausing,
                Role::Helper => state.is_worth_help(plan),
            };
            let Some(first) = lone_successor.or_else(|| may_take.then(|| state.progress.take())?)
            else {
                return state;
            };
            let is_small =
                self.terms.request.mode == Mode::Automatic && !plan.profile.is_large(first);
            if is_small {
                state.on_small_strands += 1;
            }
            if run.settle(local, state) {
                self.region.wake_enclosing_callers();
            }
            let (last, result) = self.run_strand(local, first, role);
            let (should_pause, should_leave) = (self.should_pause(), self.should_leave(role));

            state = run.lock();
            if is_small {
                state.on_small_strands -= 1;
            }
            lone_successor = match result {
                Some(result) => run.report(&mut state, last, result),
                None => Some(last),
            };
            if should_pause {
                state.is_pausing = true;
            }
            let is_surplus = role == Role::Helper && state.helpers > state.most_helpers();
            if should_leave || is_surplus || state.is_pausing || result.is_none() {
                lone_successor.into_iter().for_each(|node| state.progress.put_back(plan, node));
                return state;
            }
        }
    }

    /// Returns the last node that it came to, and its result unless the run had stopped by then.
    #[inline]
    fn run_strand(
        &self,
        local: &Local,
        mut node: NodeId,
        role: Role,
    ) -> (NodeId, Option<CallbackResult>) {
        // Program order may have another node come between two of a strand.
        let follows_links = self.terms.request.mode != Mode::Sequential;
        let may_stay = || !(self.should_pause() || self.should_leave(role));
        loop {
            if self.run.is_stopped() {
                return (node, None);
            }
            self.precedence.be_polite();
            let result = self.run.call(local, &self.region, &self.terms, node);
            match self.run.plan.link(node) {
                Some(next) if result.is_ok() && follows_links && may_stay() => node = next,
                _ => return (node, Some(result)),
            }
        }
    }

    /// Whether a task should have the run's place under the inter-op count. Helpers ask too, since
    /// the driver holds that place also while it only waits for them.
    #[inline]
    fn should_pause(&self) -> bool {
        self.is_launched && tasks::is_waiting_above(self.terms.request.priority)
    }

    /// Whether this thread has better things to do than another node.
    #[inline]
    fn should_leave(&self, role: Role) -> bool {
        let is_in_the_way = || self.terms.request.priority <= 0 && self.terms.pool.is_crowded();
        role == Role::Helper && (is_in_the_way() || self.is_outranked())
    }

    fn is_outranked(&self) -> bool {
        is_outranked(self.terms.pool, self.region.owner(), self.terms.request.priority)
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
impl Turn for Job<'_> {
    fn give_up(&self, local: &Local) {
        self.run.plan.profile.note_stretch();
        let mut state = self.run.lock();
        state.stretches += 1;
        self.run.settle(local, state);
    }

    fn take_back(&self) {
        self.run.lock().stretches -= 1;
    }
}

impl Shared for Job<'_> {
    fn region(&self) -> &Region {
        &self.region
    }

    fn host(&self, _: Arrival, seated: &dyn Fn()) {
        let has_seat = self.run.signals.take_room();
        seated();
        let help = |local: &Local| {
            let mut state = self.run.lock();
            if state.beacon.is_some() && state.helpers < state.most_helpers() {
                state.helpers += 1;
                state = self.serve(local, state, Role::Helper);
                state.helpers -= 1;
                self.run.settle(local, state);
            }
        };
        if has_seat {
            Local::with(|local| self.region.as_helper(local, || help(local)));
        }
    }

    fn has_room(&self) -> bool {
        self.run.signals.has_room() && !self.is_outranked()
    }
}
