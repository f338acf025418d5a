//! A worker's life: it polls its seat, its orders and the board, and sleeps when nothing comes.

use std::cell::OnceCell;
use std::hint::spin_loop;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::class::Class;
use super::gang::{Gang, Visitor};
use super::local::Local;
use super::pool::Pool;
use super::region::{Arrival, OwnerId, Region};
use super::spin::{LastJob, Spin, TIME_SLICES};
use super::worker::{Order, Worker};
use crate::os::clock::{self, MICROSECOND, MILLISECOND, Nanos};
use crate::os::signals::SignalMask;
use crate::os::thread::yield_core;
use crate::protocol::lease::{Place, Rest, State};
use crate::protocol::seat::Round;
use crate::rules::Rule;

/// About what sleeping and being woken would cost.
const SHORTEST_SPIN: Nanos = 30 * MICROSECOND;
/// After a longer gap, a wake-up delays the next job by a percent or two of the gap.
const LONGEST_SPIN: Nanos = 2 * MILLISECOND;
/// What other runtimes spin for.
const FIXED_SPIN: Nanos = 100 * MICROSECOND;
/// Between two idle workers' answers to the board. A count of pauses would vary tenfold among CPUs.
const STAGGER: Nanos = 30;
/// While callers compete, each keeps its share of idle workers for this long. Moving them and back
/// would cost as much, in the data that their caches hold.
pub const LEASE_HOLDS: Nanos = 50 * MICROSECOND;

/// The body of a worker's thread.
pub fn run(pool: &'static Pool, class: &'static Class, worker: &'static Worker, local: &Local) {
    class.settle_in();
    let now = clock::now();
    local.contention.note_wake_up(now);
    local.observer.time.begin_spin(now);
    let mut idler = Idler {
        pool,
        class,
        worker,
        local,
        last: LastJob::default(),
        seen: None,
        patience: SHORTEST_SPIN,
        idle_since: now,
        held_until: now,
        homes: Default::default(),
        is_over: false,
    };
    while !idler.is_over {
        idler.wait_for_work();
    }
    local.started_hooks.get().exit();
    pool.budget.add(-1);
}

/// Wakes the workers of a round, with whoever else is awake.
#[inline]
pub fn wake_gang(pool: &Pool, gang: &Gang) {
    while let Some(seats) = gang.next_to_wake() {
        for worker in seats.filter_map(|seat| gang.listed(seat)) {
            pool.worker(worker).wake(&pool.budget);
        }
    }
}

struct Idler<'a> {
    pool: &'static Pool,
    class: &'static Class,
    worker: &'static Worker,
    local: &'a Local,
    last: LastJob,
    /// The last round that it has dealt with, and where.
    seen: Option<(Place, Round)>,
    /// Twice the longest recent gap that was worth spinning through.
    patience: Nanos,
    idle_since: Nanos,
    /// Its teammates may have a unit more than it had, so its lease also holds for half its last work.
    held_until: Nanos,
    /// The CPUs that the settings confine it to, without MOBILE and with it.
    homes: [OnceCell<Option<&'static [usize]>>; 2],
    is_over: bool,
}

impl Idler<'_> {
    /// Returns when it has done some work, found that it was too late for some, or slept.
    #[inline]
    fn wait_for_work(&mut self) {
        let mut spin = Spin::for_work(self.local, &self.last, self.patience, self.idle_since);
        // One that is due to yield does so first, or a stream of jobs would keep it from ever doing so.
        let mut goes_on = !spin.is_due() || spin.keep_on();
        while goes_on {
            if self.poll(spin.now(), false) {
                return;
            }
            goes_on = spin.keep_on();
        }
        self.rest();
    }

    #[inline(always)]
    fn poll(&mut self, now: Nanos, is_last_look: bool) -> bool {
        let state = self.worker.lease.state();
        if self.new_round(state).is_some_and(|(place, round)| self.take_seat(place, round, now)) {
            return true;
        }
        if state.is_ordered() {
            self.obey(now);
            return true;
        }
        self.pool.wants_helpers() && self.look_at_board(state, now, is_last_look)
    }

    #[inline]
    fn new_round(&self, state: State) -> Option<(Place, Round)> {
        let place = state.place().filter(|place| place.seat > 0)?;
        let round = self.pool.board.gang(place.gang).round_for(place.seat);
        Some((place, round)).filter(|&new| self.seen != Some(new))
    }

    #[inline]
    fn take_seat(&mut self, place: Place, round: Round, now: Nanos) -> bool {
        let (gang, seat, first) =
            (self.pool.board.gang(place.gang), place.seat, round.before_recalls());
        // Read after the round, whose caller may have given the seat to another just before.
        if self.worker.lease.state().place() != Some(place) {
            return false;
        }
        if self.seen.is_some_and(|(old, seen)| (old, seen.before_recalls()) == (place, first)) {
            return self.answer_recall(gang, place, round, now);
        }
        self.seen = Some((place, first));
        if seat >= round.width() {
            return false;
        }
        if round.has_sleepers() {
            wake_gang(self.pool, gang);
        }
        self.working(now, |idler| {
            gang.enter(seat, first, |job| {
                idler.prepare(job.region(), seat == 1);
                job.serve(seat);
                !idler.pool.is_crowded()
            });
            if idler.worker.thread.note_cpu() {
                gang.terms.is_unsorted.store(true, Relaxed);
            }
        });
        true
    }

    #[cold]
    fn answer_recall(
        &mut self,
        gang: &'static Gang,
        place: Place,
        round: Round,
        now: Nanos,
    ) -> bool {
        let suits = |state: State| state.place() == Some(place);
        let Some(reserved) = self.worker.reserve(&self.pool.board, Some(gang), suits) else {
            return false;
        };
        self.seen = Some((place, round));
        wake_gang(self.pool, gang);
        let visitor = gang.visit();
        if let Some(job) = visitor.as_ref().map(Visitor::job) {
            self.working(now, |idler| {
                idler.take_on_signals(job.region().signals);
                job.serve_again(place.seat, round.serial());
            });
        }
        reserved.release();
        true
    }

    #[inline(never)]
    fn obey(&mut self, now: Nanos) {
        // SAFETY: this is the worker's thread, which ends each order's reservation before the next.
        let Some((order, reservation)) = (unsafe { self.worker.lease.take_order() }) else {
            return;
        };
        let mut visitor = None;
        self.working(now, |idler| match order {
            Order::Call(function, signals) => {
                idler.last = LastJob::default();
                idler.take_on(OwnerId::ANYONE, signals);
                idler.worker.thread.note_cpu();
                function();
                idler.worker.has_own_work.store(false, Relaxed);
            }
            Order::Help(gang) => {
                // The gang may have gone on to another job.
                let suits =
                    |it: &Visitor| idler.worker.serves(it.job().region().owner(), idler.class);
                visitor = gang.visit().filter(suits).inspect(|it| idler.help(it, Arrival::Sent));
            }
            Order::Exit => idler.is_over = true,
        });
        // Idle before the job can end, so that its caller's next job finds this worker.
        reservation.release();
    }

    #[inline(never)]
    fn look_at_board(&mut self, state: State, now: Nanos, is_last_look: bool) -> bool {
        let Self { pool, class, worker, .. } = *self;
        if pool.is_crowded() || state.rest() != Rest::Spinning {
            return false;
        }
        let is_held = |place| !is_last_look && now < self.held_until && pool.is_in_share(place);
        let held_by = state.place().filter(|&place| is_held(place)).map(|place| place.gang);
        let suits = |gang: &&Gang| {
            let is_rival = || {
                gang.terms.is_leasing.load(Relaxed) && held_by.is_some_and(|it| it != gang.index)
            };
            let is_open = is_last_look || now >= gang.terms.opens_at.load(Relaxed);
            is_open && gang.is_of(class) && worker.serves(gang.owner(), class) && !is_rival()
        };
        let is_wanted = || pool.board.wanted().any(|gang| suits(&gang));
        if !is_wanted() {
            return false;
        }
        // In turn, so that those who are not needed find that out by a load.
        let until = clock::now() + STAGGER * Nanos::from(worker.index % pool.usable_cores());
        while clock::now() < until && worker.lease.state() == state && Rule::Stagger.applies() {
            spin_loop();
        }
        let Some(reserved) = worker.reserve(&pool.board, None, |_| is_wanted()) else {
            return false;
        };
        let is_for_me = |job: &Region| worker.serves(job.owner(), class);
        let visitor =
            pool.board.wanted().filter(suits).find_map(|gang| pool.board.visit(gang, is_for_me));
        let Some(visitor) = visitor else {
            reserved.release();
            return false;
        };
        self.working(now, |idler| idler.help(&visitor, Arrival::Free));
        // Idle before the job can end, so that its caller's next job finds this worker.
        let gang = visitor.gang;
        let has_seat = self.worker.lease.state().place().is_some_and(|it| it.gang == gang.index);
        if gang.terms.is_leasing.load(Relaxed) && !has_seat {
            reserved.reservation.release_to(gang.place(0));
        } else {
            reserved.release();
        }
        true
    }

    fn help(&mut self, visitor: &Visitor, arrival: Arrival) {
        self.prepare(visitor.job().region(), true);
        self.worker.thread.note_cpu();
        self.pool.board.help(visitor, arrival);
    }

    /// Work came at `now`, whether or not this worker is in time for it.
    #[inline]
    fn working(&mut self, now: Nanos, work: impl FnOnce(&mut Self)) {
        let gap = now.saturating_sub(self.idle_since);
        let longest = if self.last.members_spin { TIME_SLICES } else { LONGEST_SPIN };
        let patience = if gap > longest { self.patience / 2 } else { self.patience.max(2 * gap) };
        let patience = if Rule::Gaps.applies() { patience } else { FIXED_SPIN };
        self.patience = patience.clamp(SHORTEST_SPIN, longest);
        // A new reading of the clock would delay the work.
        let time = &self.local.observer.time;
        let mark = time.end_of_spin();
        work(self);
        self.idle_since = clock::now();
        self.held_until = self.idle_since + LEASE_HOLDS + self.idle_since.saturating_sub(now) / 2;
        time.worked(mark, self.idle_since);
        time.begin_spin(self.idle_since);
    }

    #[inline]
    fn prepare(&mut self, job: &Region, is_sentinel: bool) {
        let Region { caller, needed, members_spin, .. } = *job;
        self.last =
            LastJob { caller: Some(caller), is_sentinel, members: needed.into(), members_spin };
        self.take_on(job.owner(), job.signals);
    }

    /// Becomes like a thread that `owner` has started.
    #[inline(always)]
    fn take_on(&mut self, owner: OwnerId, signals: SignalMask) {
        self.take_on_signals(signals);
        if self.local.binding.get().is_none_or(|(_, bound_for)| bound_for != owner) {
            let is_mobile = self.pool.is_mobile();
            let home = self.homes[usize::from(is_mobile)].get_or_init(|| self.find_home(is_mobile));
            self.local.bind(*home);
        }
    }

    #[inline]
    fn take_on_signals(&self, signals: SignalMask) {
        if self.local.signals.replace(signals) != signals {
            signals.adopt();
        }
    }

    #[cold]
    fn find_home(&self, is_mobile: bool) -> Option<&'static [usize]> {
        let class = self.class;
        let cpus = if is_mobile { class.fast_cpus() } else { &class.cpus };
        if self.pool.settings.pin {
            let mut order = class.layout().order.iter().filter(|cpu| cpus.contains(cpu)).cycle();
            // The first CPU is left to the caller, who has seat 0.
            order.nth((self.worker.index as usize + 1) % cpus.len()).map(std::slice::from_ref)
        } else {
            Some(cpus).filter(|cpus| cpus.len() < class.cpus.len())
        }
    }

    #[cold]
    fn rest(&mut self) {
        let Self { pool, worker, local, .. } = *self;
        let now = clock::now();
        local.observer.time.spun(now);
        // With the pool idle or crowded, its place in the budget would only keep others out.
        let is_in_use = self.class.alarm.is_ticking() && !pool.is_crowded();
        let back_off = local.contention.backs_off_until(now);
        let until = back_off.filter(|_| is_in_use && worker.owner() != OwnerId::TASKS);
        if back_off.is_none() && self.poll(now, true) {
            return;
        }
        let (state, rest) = (worker.lease.state(), until.map_or(Rest::Asleep, |_| Rest::Contended));
        worker.asleep_since.store(now, Relaxed);
        if !worker.lease.rest(state, rest) {
            self.poll(now, false);
            return;
        }
        if rest == Rest::Asleep {
            pool.budget.add(-1);
        }
        let is_engaged = |place: Place| {
            let gang = pool.board.gang(place.gang);
            // Once it has had its turn, whoever is in its seat is a guest.
            let is_seen = |(at, seen): (Place, Round)| {
                at == place && seen.serial() == gang.notice.engagement.round().serial()
            };
            gang.is_engaged(place.seat) && !self.seen.is_some_and(is_seen)
        };
        if state.place().is_some_and(is_engaged) || self.new_round(state).is_some() {
            // One that backs off says so even now, or a stream of jobs would never let it.
            if rest == Rest::Asleep && worker.lease.wake() == Rest::Asleep {
                pool.budget.add(1);
            }
            if !self.poll(now, false) {
                yield_core();
            }
            return;
        }
        self.take_on_signals(SignalMask::ASYNCHRONOUS);
        pool.retire_if_forsaken(self.class);
        while worker.lease.state().rest() != Rest::Spinning {
            match until.map(|until| until.saturating_sub(clock::now())) {
                Some(0) => _ = worker.lease.wake(),
                left => worker.thread.parker.park(left.map(Duration::from_nanos)),
            }
        }
        let woken = clock::now();
        if until.is_some() {
            local.observer.time.contended(woken.saturating_sub(now));
        }
        local.observer.time.begin_spin(woken);
        local.contention.note_wake_up(woken);
        if !self.poll(woken, true) {
            // It was too late for what it was woken for, or has served its time.
            self.working(woken, |_| ());
        }
    }
}
