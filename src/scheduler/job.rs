//! The one job, of loops and teams alike: units of work, dealt to the seats of a gang.
//!
//! The caller releases its workers and starts at once. When it has nothing left to take, it joins: it
//! takes over from the workers that have not come, and waits only for those that have.

use std::sync::atomic::Ordering::{Acquire, Relaxed};

use super::acquire::acquire_worker;
use super::cursor::{Cursor, Deal};
use super::gang::{Footprint, GROUP, NARROW, is_first_of_group};
use super::history::{Run, WORTH_A_WAKE};
use super::idle::wake_gang;
use super::lead::Lead;
use super::local::Local;
use super::plan::{Concurrency, Plan};
use super::pool::Pool;
use super::recruit::{Client, Refusal, Retry};
use super::region::{Arrival, Backlog, Region, Shared};
use super::worker::Order;
use crate::error::CallbackResult;
use crate::observe::{Kind, Mark};
use crate::os::clock::{self, MILLISECOND, Nanos};
use crate::os::without_unwinding;
use crate::protocol::seat::Presence;
use crate::rules::Rule;

/// Members that spin on each other by their own means wait this long for their threads.
const TEAMS_PATIENCE: Nanos = 2 * MILLISECOND;
/// Longer than a time slice, so that a loop does not get threads for being preempted.
const LOOPS_PATIENCE: Nanos = 20 * MILLISECOND;

/// What a job does.
pub trait Work: Sync {
    /// Runs what `cursor` gives, until it gives nothing. A thread may call it more than once.
    fn run(&self, cursor: &mut Cursor);

    /// After a `recall`, for the unit with the cursor's seat's number, which has ended.
    fn run_again(&self, _cursor: &mut Cursor) {}
}

#[repr(C, align(64))]
pub struct Job<W> {
    pub work: W,
    pub(super) deal: Deal,
}

/// A job that has been started, as its caller sees it.
#[must_use]
pub struct Started {
    lead: Lead,
    footprint: Footprint,
    mark: Mark,
    /// When its caller could begin its own part.
    at: Nanos,
    /// The units that it has taken and has yet to run.
    first: u32,
}

impl<W: Work> Job<W> {
    /// Returns the first failure, when every unit has been run.
    #[inline(always)]
    pub fn run(local: &Local, plan: &Plan, lead: Lead, work: W) -> CallbackResult {
        let job = Self::new(local, plan, &lead, work);
        // SAFETY: the job is finished here, or the process aborts.
        without_unwinding(|| unsafe { job.finish(local, job.start(local, lead)) })
    }

    #[inline(always)]
    pub fn new(local: &Local, plan: &Plan, lead: &Lead, work: W) -> Self {
        Self::with_shares(local, plan, lead, lead.round.width(), work)
    }

    #[inline(always)]
    pub(super) fn with_shares(
        local: &Local,
        plan: &Plan,
        lead: &Lead,
        shares: u32,
        work: W,
    ) -> Self {
        let mut region = Region::new(local, plan.threads, plan.origin);
        region.gang = lead.gang.index;
        region.siblings = match plan.kind {
            // An inner job must not lease a member that has left, which could not be recalled then.
            Kind::Team if plan.seats > 1 => u16::MAX,
            _ => (plan.seats * local.siblings()).min(u16::MAX.into()) as u16,
        };
        region.needed = if plan.concurrency.is_at_start() { plan.seats as u16 } else { 0 };
        region.members_spin = matches!(plan.concurrency, Concurrency::AtStart { spins: true, .. })
            && Rule::StayAwake.applies();
        region.is_short = (plan.kind == Kind::Team && shares < plan.seats).into();
        Self { work, deal: Deal::new(plan, lead, shares, region) }
    }

    /// Releases the workers.
    ///
    /// # Safety
    /// `lead` is the one that the job was made with. The job stays in place until `finish` returns.
    #[inline(always)]
    pub unsafe fn start(&self, local: &Local, lead: Lead) -> Started {
        let first = Cursor::new(&self.deal, local, 0).take_first();
        // SAFETY: by this function's contract.
        Started { first, ..unsafe { self.open(local, lead) } }
    }

    /// # Safety
    /// As for `start`.
    #[inline(always)]
    pub(super) unsafe fn open(&self, local: &Local, lead: Lead) -> Started {
        let Deal { gang, round, ref region, .. } = self.deal;
        region.mark_fork();
        // SAFETY: the gang is this thread's until `finish` has seen its doors left and closed its advert.
        let footprint = unsafe { gang.open(self, round, lead.data) };
        if round.has_sleepers() {
            wake_gang(lead.client.pool, gang);
        }
        if round.width() < lead.demand.threads {
            ask_for_guests(local, &lead, region);
        }
        let at = if lead.demand.threads > 1 { clock::now() } else { lead.began };
        let mark = local.observer.time.mark(lead.began);
        Started { lead, footprint, mark, at, first: 0 }
    }

    /// Runs the caller's part, and waits for the others.
    ///
    /// # Safety
    /// `started` is this job's.
    #[inline(always)]
    pub unsafe fn finish(&self, local: &Local, started: Started) -> CallbackResult {
        self.deal.finish(local, &self.work, &started)
    }

    #[inline]
    pub fn region(&self) -> &Region {
        &self.deal.region
    }
}

impl Started {
    /// The caller will run the first unit by itself.
    #[inline]
    pub fn keep_first_unit(&mut self) {
        self.first = 0;
    }
}

#[inline(never)]
fn ask_for_guests(local: &Local, lead: &Lead, region: &Region) {
    lead.client.pool.board.set_wanted(lead.gang, true);
    if lead.demand.wakes > 0 {
        region.wake_enclosing_callers();
        // Any other has woken whom it could, as it leased.
        if local.siblings() > 1 {
            lead.client.call_guests(local, lead.demand.wakes.min(2));
        }
    }
}

/// The caller's side of a job, once it has started.
struct Joining<'a> {
    deal: &'a Deal,
    work: &'a dyn Work,
    cursor: Cursor<'a>,
    /// The caller's time in callbacks, and when it last came out of them.
    worked: Nanos,
    now: Nanos,
    /// For long enough to be worth a reading of the clock.
    has_waited: bool,
    recalls: u8,
}

impl Deal {
    #[inline(never)]
    fn finish(&self, local: &Local, work: &dyn Work, started: &Started) -> CallbackResult {
        let Started { lead, at, .. } = started;
        let mut cursor = Cursor::new(self, local, 0);
        (cursor.pending, cursor.taken) = (started.first, (started.first == 0).into());
        let mut joining = Joining {
            deal: self,
            work,
            cursor,
            worked: 0,
            now: *at,
            has_waited: false,
            recalls: 0,
        };
        joining.work();
        joining.join();
        if self.round.width() > 1 && Rule::Reclaim.applies() {
            started.footprint.reclaim(local.stack());
        }
        // Reading the clock would cost a short job a few percent.
        let ended = if joining.has_waited { clock::now() } else { joining.now };
        self.region.mark_join();
        lead.end(local, ended);
        local.observer.time.worked(started.mark, ended);
        if let Some(forecast) = &lead.forecast {
            let run = Run {
                began: lead.began,
                ended,
                worked: joining.worked,
                own_units: joining.cursor.taken,
                units: self.units,
                thefts: joining.cursor.thefts,
                waited: ended.saturating_sub(at + joining.worked),
                threads: self.seated(),
                wanted_threads: lead.demand.threads,
            };
            local.history.record(forecast, &run);
        }
        self.region.result()
    }

    /// Finds a seat for a guest.
    fn admit(&self, arrival: Arrival) -> Option<u32> {
        let (seated, width) = (&self.guests.seated, u32::from(self.width));
        let enter = |&seat: &u32| self.gang.seat(seat).door.enter_as_guest(self.round);
        let limit = match (self.concurrency, arrival) {
            (Concurrency::AtStart { .. }, _) => return None,
            // In a crowd, each would retry a compare-and-swap for every other. A few more than there
            // was room for do no harm, where nothing depends on an exact count.
            (Concurrency::Never, _) => {
                return Some(seated.fetch_add(1, Relaxed))
                    .filter(|&seat| seat < width)
                    .filter(enter);
            }
            (Concurrency::OnStall, Arrival::Free) => self.guests.room.load(Relaxed),
            (Concurrency::OnStall, Arrival::Sent) => self.seats.into(),
        };
        let next = seated.fetch_update(Relaxed, Relaxed, |it| (it < limit).then_some(it + 1));
        next.ok()
            .filter(enter)
            .or_else(|| (1..limit).rev().filter(|_| arrival == Arrival::Sent).find(enter))
    }

    pub(super) fn leave_as_guest(&self, seat: u32) {
        if self.gang.seat(seat).door.leave(self.round, false) {
            self.region.caller.parker.unpark();
        }
    }
}

impl Joining<'_> {
    #[inline]
    fn work(&mut self) {
        let from = if self.has_waited { clock::now() } else { self.now };
        self.work.run(&mut self.cursor);
        self.now = clock::now();
        self.worked += self.now.saturating_sub(from);
    }

    #[inline]
    fn join(&mut self) {
        let Deal { gang, round, ref region, .. } = *self.deal;
        let after = |seat| seat + if is_first_of_group(seat, round) { GROUP } else { 1 };
        let (mut seat, mut fetched_to) = (1, 0);
        while seat < round.width() {
            if seat >= fetched_to {
                let next = std::iter::successors(Some(seat), |&seat| Some(after(seat)));
                for seat in next.take(NARROW as usize).take_while(|&seat| seat < round.width()) {
                    gang.seat(seat).prefetch();
                    fetched_to = seat + 1;
                }
            }
            let mut presence = gang.seat(seat).door.presence(round);
            if !presence.has_left() {
                // The others will have changed their doors by the end of this.
                (presence, fetched_to) = (self.await_seat(seat), 0);
            }
            if presence != Presence::GroupLeft && is_first_of_group(seat, round) {
                fetched_to = 0;
            }
            seat = if presence == Presence::GroupLeft { after(seat) } else { seat + 1 };
        }
        self.has_waited |= self.deal.seated() > round.width();
        while self.answer_recall() || !region.close(self.cursor.local, gang, || self.is_recalled())
        {
        }
    }

    #[inline(never)]
    fn await_seat(&mut self, seat: u32) -> Presence {
        let Deal { gang, round, ref region, .. } = *self.deal;
        let (door, may_take_over) = (&gang.seat(seat).door, !self.deal.concurrency.is_at_start());
        loop {
            if may_take_over && self.deal.share(seat).left() > 0 {
                self.cursor.victim = Some(seat);
                self.work();
            }
            match door.presence(round) {
                Presence::NotYet if may_take_over => _ = door.close(round),
                presence if presence.has_left() => return presence,
                presence => {
                    let helper = gang.listed(seat).map(|index| &Pool::get().worker(index).thread);
                    let is_over = || door.presence(round).has_left() || self.is_recalled();
                    self.has_waited |= region.wait(
                        self.cursor.local,
                        helper,
                        presence == Presence::Inside,
                        is_over,
                        || door.watch(round),
                    );
                    self.answer_recall();
                }
            }
        }
    }

    #[inline]
    fn is_recalled(&self) -> bool {
        let Deal { gang, round, kind, .. } = *self.deal;
        kind == Kind::Team && round.width() > 1 && gang.round_for(0).recalls() != self.recalls
    }

    #[inline]
    fn answer_recall(&mut self) -> bool {
        let is_recalled = self.is_recalled();
        if is_recalled {
            self.recalls = self.deal.gang.round_for(0).recalls();
            self.work.run_again(&mut self.cursor);
        }
        is_recalled
    }
}

impl<W: Work> Shared for Job<W> {
    fn region(&self) -> &Region {
        &self.deal.region
    }

    fn serve(&self, seat: u32) {
        Local::with(|local| {
            let mut cursor = Cursor::new(&self.deal, local, seat);
            self.deal.region.as_helper(local, || self.work.run(&mut cursor));
        });
    }

    fn serve_again(&self, seat: u32, serial: u64) {
        let deal = &self.deal;
        let is_recalled = deal.round.serial() == serial && seat < deal.round.width();
        let has_ended = || deal.gang.seat(seat).unit_ended_in.0.load(Acquire) == serial;
        if is_recalled && has_ended() && deal.gang.seat(seat).door.enter_as_guest(deal.round) {
            Local::with(|local| {
                deal.region
                    .as_helper(local, || self.work.run_again(&mut Cursor::new(deal, local, seat)));
            });
            deal.leave_as_guest(seat);
        }
    }

    fn has_room(&self) -> bool {
        let guests = &self.deal.guests;
        guests.seated.load(Relaxed) < guests.room.load(Relaxed)
            && self.deal.unstarted().any(|left| left > 0)
    }

    fn host(&self, arrival: Arrival, seated: &dyn Fn()) {
        let deal = &self.deal;
        let seat = deal.admit(arrival);
        seated();
        let Some(seat) = seat else { return };
        Local::with(|local| {
            let is_old = || clock::now() > deal.gang.notice.stamp.load(Relaxed) + WORTH_A_WAKE;
            if deal.gang.terms.is_wanted.load(Relaxed) && (deal.guests.is_long || is_old()) {
                // Each newcomer calls two more, so a long job fills up in logarithmic time.
                let (pool, class) = (Pool::get(), local.class(clock::now()));
                Client { pool, class, owner: deal.region.owner() }.call_guests(local, 2);
            }
            deal.region
                .as_helper(local, || self.work.run(&mut Cursor::thorough(deal, local, seat)));
        });
        deal.leave_as_guest(seat);
    }

    fn open_wide(&self) {
        if !self.deal.concurrency.is_at_start()
            && self.deal.guests.room.swap(self.deal.width.into(), Relaxed) < self.deal.width.into()
        {
            self.deal.guests.is_overdue.store(true, Relaxed);
        }
    }

    fn backlog(&self) -> Option<Backlog> {
        let deal = &self.deal;
        let units = (deal.concurrency == Concurrency::OnStall).then(|| deal.unstarted().sum())?;
        let seats = u32::from(deal.seats);
        let is_vacant = |seat| deal.gang.seat(seat).door.presence(deal.round) != Presence::Inside;
        // Even a seat that was given out may have been left or closed with no unit run in it.
        let threads = u32::from(units > 0 && (1..seats).any(is_vacant));
        let backlog = match deal.kind {
            Kind::Team => {
                let threads = threads.max(seats - deal.seated());
                Backlog { units, patience: TEAMS_PATIENCE, threads, workers: seats - 1 }
            }
            _ => Backlog { units, patience: LOOPS_PATIENCE, threads, workers: u32::MAX },
        };
        Some(backlog).filter(|it| it.units > 0 && it.threads > 0)
    }
}

/// For a running unit of a team: has `Work::run_again` called for each unit that has ended or will, as
/// far as the threads of their seats can be had. The job does not end before those calls have.
pub fn recall(local: &Local) {
    local.with_region(|region| {
        let gang = Pool::get().board.gang(region.gang);
        gang.recall(gang.notice.engagement.round());
        region.caller.parker.unpark();
        wake_gang(Pool::get(), gang);
    });
}

/// For a member that is about to wait: gives a thread to each member that has none. Returns whether
/// `is_ready` came true meanwhile.
#[inline]
pub fn fill_seats(local: &Local, is_ready: impl Fn() -> bool) -> Result<bool, Refusal> {
    let fill = |it: &Region| it.is_short.load(Relaxed).then(|| fill_seats_of(local, it, &is_ready));
    local.with_region(fill).flatten().unwrap_or(Ok(false))
}

#[cold]
fn fill_seats_of(
    local: &Local,
    region: &Region,
    is_ready: &dyn Fn() -> bool,
) -> Result<bool, Refusal> {
    let (pool, mut retry) = (Pool::get(), Retry::default());
    let gang = pool.board.gang(region.gang);
    let lacking = || gang.visit().and_then(|it| it.job().backlog()).map_or(0, |it| it.threads);
    for _ in 0..if region.is_short.swap(false, Relaxed) { lacking() } else { 0 } {
        let reserved = loop {
            match acquire_worker(local, region.owner()) {
                Ok(reserved) => break reserved,
                Err(_) if is_ready() => {
                    region.is_short.store(true, Relaxed);
                    return Ok(true);
                }
                // Late workers have come after all.
                Err(_) if lacking() == 0 => return Ok(false),
                Err(refusal) if !retry.pause() => return Err(refusal),
                Err(_) => {}
            }
        };
        reserved.order(&pool.budget, Order::Help(gang));
    }
    Ok(false)
}
