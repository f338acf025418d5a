//! How a job's units are dealt out, and one thread's way through them.
//!
//! Each thread starts with an equal share, the same from run to run, for the caches; only the caller of
//! a short balanced loop takes a little more. When that is empty it steals. Nobody takes more than it is
//! about to run, so a unit that has not started is always within another thread's reach.

#![forbid(unsafe_code)]

use std::ops::Range;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};

use super::gang::Gang;
use super::history::HAND_OVER;
use super::lead::Lead;
use super::local::Local;
use super::plan::{Concurrency, Plan, Portion};
use super::region::Region;
use crate::error::CallbackResult;
use crate::observe::{Counter, Kind};
use crate::os::clock::{self, Nanos};
use crate::os::tsan;
use crate::protocol::seat::{Presence, Round};
use crate::protocol::share::{Dealt, victims};
use crate::rules::Rule;

/// Taking a range and calling it costs some 50 ns, which this keeps to 2%.
const SHORTEST_RANGE: Nanos = 2_500;
/// A helper starts about this much later than its caller, and is seen to end later too.
const HEAD_START: Nanos = HAND_OVER / 2;
const RANGES_PER_SHARE: u32 = 8;
const RANGES_PER_REMAINDER: u32 = 4;
/// A look at a share costs the thief a miss, and the owner another. One that is done earlier than
/// forecast has evidence of uneven work, and may spend that time on looks...
const LOOK: Nanos = 250;
/// ...and any may make one for each so much that it has worked. The caller sees the rest as it joins.
const WORK_PER_LOOK: Nanos = 20 * LOOK;
/// How many shares are asked for ahead of the one that is being looked at.
const LOOKS_AHEAD: usize = 8;

/// A job without its work. Laid out so that a helper reads few lines, none of which changes under it.
#[repr(C)]
pub struct Deal {
    pub gang: &'static Gang,
    pub round: Round,
    /// The low half of the time.
    began: u32,
    pub units: u32,
    /// Bounds on the units in one range.
    fewest: u32,
    most: u32,
    /// What each thread is expected to work for.
    share_time: u32,
    /// The units that the caller can run while its helpers are on their way there and back.
    head_start: u16,
    /// The seats that start with a share.
    pub shares: u16,
    pub width: u16,
    pub seats: u16,
    /// A member on its way to a thief's share would be out of sight of those who wait for it, and
    /// batches would become small.
    moves_halves: bool,
    pub kind: Kind,
    pub concurrency: Concurrency,
    pub region: Region,
    /// Past the lines that leased helpers read. Padding would align the whole, and add one to those.
    pub guests: Guests,
}

pub struct Guests {
    /// The seats that have been given out, and any guests that a loop has turned away.
    pub seated: AtomicU32,
    /// How many may be, to those who come by choice.
    pub room: AtomicU32,
    /// Sleepers are worth calling.
    pub is_long: bool,
    /// It has outlasted its forecast.
    pub is_overdue: AtomicBool,
}

impl Deal {
    #[inline(always)]
    pub fn new(plan: &Plan, lead: &Lead, shares: u32, region: Region) -> Self {
        let Plan { units, kind, concurrency, .. } = *plan;
        let (width, work) = (lead.width.max(shares), lead.forecast.and_then(|it| it.work()));
        let (fewest, most) = match plan.portion {
            Portion::One => (1, 1),
            Portion::Batch => (1, units),
            Portion::Timed if width == 1 => (units, units),
            Portion::Timed => {
                let fewest =
                    work.map_or(1, |work| Nanos::from(units) * SHORTEST_RANGE / work.max(1));
                (fewest.clamp(1, units.into()) as u32, units / width / RANGES_PER_SHARE)
            }
        };
        let is_uneven = plan.portion == Portion::Timed && Rule::HeadStart.applies();
        // Too large a head start would hold up a run that is longer than the last.
        let most_work = lead.forecast.and_then(|it| it.most_work());
        let head_start = most_work.filter(|_| is_uneven).map_or(0, |work| {
            (Nanos::from(units) * HEAD_START / work.max(4 * HEAD_START)).min(u16::MAX.into()) as u16
        });
        let share_time = work.map_or(u32::MAX, |work| work as u32 / shares);
        let [shares, width, seats] = [shares, width, plan.seats].map(|it| it as u16);
        let (seated, room) = (u32::from(shares).into(), lead.demand.threads.into());
        let is_long = lead.demand.wakes > 0;
        let guests = Guests { seated, room, is_long, is_overdue: false.into() };
        Self {
            gang: lead.gang,
            round: lead.round,
            began: lead.began as u32,
            units,
            fewest,
            most,
            share_time,
            head_start,
            shares,
            width,
            seats,
            moves_halves: kind != Kind::Team && plan.portion != Portion::Batch,
            kind,
            concurrency,
            region,
            guests,
        }
    }

    #[inline]
    pub fn share(&self, seat: u32) -> Dealt<'static, impl Fn() -> Range<u32> + use<>> {
        let (head, shares) = (u32::from(self.head_start), u64::from(self.shares));
        let rest = u64::from(self.units - head);
        let start_of = move |seat: u32| match seat {
            0 => 0,
            _ => head + (rest * u64::from(seat).min(shares)).div_ceil(shares) as u32,
        };
        self.gang
            .seat(seat)
            .share
            .dealt(self.round.tag(), move || start_of(seat)..start_of(seat + 1))
    }

    /// The seats that have been given out.
    #[inline]
    pub fn seated(&self) -> u32 {
        self.guests.seated.load(Relaxed).min(self.seats.into())
    }

    /// How many units of each share nobody has taken.
    pub fn unstarted(&self) -> impl Iterator<Item = u32> {
        (0..self.seated()).map(|seat| self.share(seat).left())
    }
}

pub struct Cursor<'a> {
    pub(super) deal: &'a Deal,
    pub(super) local: &'a Local,
    seat: u32,
    /// So many of the job's first units have been taken ahead, to be given out next.
    pub(super) pending: u32,
    /// Its own share is empty. Looking again would cost a miss, since the caller polls that line.
    is_drained: bool,
    /// A share to look at before any other.
    pub(super) victim: Option<u32>,
    /// It leaves only when it has found every share empty.
    is_thorough: bool,
    /// Caps `fewest`, and grows, so that a job that is far longer than forecast can still be shared.
    ramp: u32,
    fewest: u32,
    pub(super) taken: u32,
    pub(super) thefts: u32,
}

impl<'a> Cursor<'a> {
    #[inline]
    pub(super) fn new(deal: &'a Deal, local: &'a Local, seat: u32) -> Self {
        let has_unowned_shares = u32::from(deal.shares) > deal.round.width();
        Self {
            deal,
            local,
            seat,
            pending: 0,
            is_drained: false,
            victim: None,
            is_thorough: has_unowned_shares || !Rule::Reach.applies(),
            ramp: deal.units.div_ceil(deal.width.into()),
            fewest: deal.fewest,
            taken: 0,
            thefts: 0,
        }
    }

    /// For a thread that nobody else covers for.
    pub(super) fn thorough(deal: &'a Deal, local: &'a Local, seat: u32) -> Self {
        let fewest = if deal.guests.is_overdue.load(Relaxed) { 1 } else { deal.fewest };
        Self { is_thorough: true, fewest, ..Self::new(deal, local, seat) }
    }

    /// For the caller, before anyone else can come: so the first unit is its own. Returns how many.
    #[inline]
    pub(super) fn take_first(self) -> u32 {
        let end = self.deal.share(self.seat).left();
        let first = self.amount(end);
        self.deal.share(self.seat).refill(first..end);
        first
    }

    /// A number below the job's seats that no other thread has at the same time.
    #[inline]
    pub fn seat(&self) -> u32 {
        self.seat
    }

    /// The next units to run, or `None` when this thread's part is over.
    #[inline(always)]
    pub fn take(&mut self) -> Option<Range<u32>> {
        let units = match std::mem::take(&mut self.pending) {
            0 => self.take_own().or_else(|| self.steal())?,
            pending => 0..pending,
        };
        self.taken += units.len() as u32;
        self.ramp = self.ramp.saturating_mul(4);
        Some(units)
    }

    #[inline(always)]
    fn take_own(&mut self) -> Option<Range<u32>> {
        let share = (!self.is_drained).then(|| self.deal.share(self.seat))?;
        let (units, left) = share.take(|left| self.amount(left)).unzip();
        self.is_drained = left.is_none_or(|left| left == 0);
        units
    }

    #[inline]
    fn amount(&self, left: u32) -> u32 {
        let fewest = self.fewest.min(self.ramp);
        if left < 2 * fewest {
            left
        } else {
            (left / RANGES_PER_REMAINDER).min(self.deal.most).max(fewest)
        }
    }

    #[inline]
    fn steal(&mut self) -> Option<Range<u32>> {
        let is_alone = || self.deal.shares == 1 && self.deal.seated() == 1;
        if self.deal.concurrency.is_at_start() || (self.seat == 0 && is_alone()) {
            None
        } else {
            self.steal_from_others()
        }
    }

    #[inline(never)]
    fn steal_from_others(&mut self) -> Option<Range<u32>> {
        let deal = self.deal;
        loop {
            let known = self.victim.filter(|&victim| deal.share(victim).left() > 0);
            let victim = known.or_else(|| self.find_victim())?;
            let share = deal.share(victim);
            // Only if that saves trips.
            let left = share.left();
            let units = if deal.moves_halves && left > RANGES_PER_REMAINDER * self.amount(left) {
                share.steal().and_then(|half| {
                    self.deal.share(self.seat).refill(half);
                    self.is_drained = false;
                    self.take_own()
                })
            } else {
                share.take(|left| self.amount(left)).map(|(units, _)| units)
            };
            self.victim = Some(victim);
            if let Some(units) = units {
                self.thefts += 1;
                if victim < deal.round.width()
                    && victim > 0
                    && deal.gang.seat(victim).door.presence(deal.round) == Presence::NotYet
                {
                    self.local.observer.count(Counter::TakenOver, 1);
                }
                return Some(units);
            }
        }
    }

    #[inline]
    fn find_victim(&self) -> Option<u32> {
        let deal = self.deal;
        // Units that others may wait for must not be overlooked. A team has a seat for each, so only a
        // thread that has run none is owed one: the looks of all would be taken for the team's work.
        let is_awaited = deal.concurrency == Concurrency::OnStall
            && deal.shares < deal.seats
            && (deal.kind != Kind::Team || self.taken == 0);
        let looks =
            if self.is_thorough || is_awaited { usize::MAX } else { self.affordable_looks() };
        if looks == 0 {
            return None;
        }
        let mut victims = victims(self.seat, deal.seated()).take(looks);
        let mut ahead = victims.clone().map(|victim| deal.gang.seat(victim).prefetch());
        ahead.nth(LOOKS_AHEAD - 1);
        victims.find(|&victim| {
            ahead.next();
            deal.share(victim).left() > 0
        })
    }

    #[inline]
    fn affordable_looks(&self) -> usize {
        // Such a share was taken whole, so the others were too.
        if Nanos::from(self.deal.share_time) < SHORTEST_RANGE && self.taken <= self.deal.fewest {
            return 0;
        }
        let worked = Nanos::from((clock::now() as u32).wrapping_sub(self.deal.began));
        let early = Nanos::from(self.deal.share_time).saturating_sub(worked + worked / 8 + LOOK);
        (early / LOOK + worked / WORK_PER_LOOK) as usize
    }

    /// Runs one callback with this id.
    #[inline]
    pub fn call(&self, id: u32, callback: impl FnOnce() -> CallbackResult) {
        let region = &self.deal.region;
        region.note(region.call(self.local, id, callback));
    }

    /// As `call`, for a callback that takes its own units and cannot fail.
    #[inline]
    pub fn call_with(&mut self, id: u32, callback: impl FnOnce(&mut Self)) {
        self.deal.region.call(self.local, id, || callback(self));
    }

    /// Shows `work` in a trace.
    #[inline]
    pub fn span(&mut self, id: u32, work: impl FnOnce(&mut Self)) {
        let (deal, local) = (self.deal, self.local);
        deal.region.span(local, deal.kind, id, || work(self));
    }

    /// Notes that the callback of a unit below the job's seats has ended, so that it may be recalled.
    #[inline]
    pub fn note_end(&self, unit: u32) {
        let seat = self.deal.gang.seat(unit);
        tsan::release(&seat.door);
        seat.unit_ended_in.0.store(self.deal.round.serial(), Release);
    }

    #[inline]
    pub fn job_has_failed(&self) -> bool {
        self.deal.region.result().is_err()
    }
}
