//! Filling a gang's seats for a job, which costs only loads while its workers stay as they were.
//!
//! Seats follow the caches: the caller's own first, then each other's workers together. So a narrow job
//! stays in one cache, and a caller that has to give up workers gives up whole caches.

#![forbid(unsafe_code)]

use std::sync::atomic::Ordering::Relaxed;

use arrayvec::ArrayVec;

use super::board::MAX_GANGS;
use super::gang::Gang;
use super::history::Demand;
use super::idle::LEASE_HOLDS;
use super::local::Local;
use super::recruit::{Client, Refusal};
use super::region::OwnerId;
use super::worker::{Reserved, Worker};
use crate::os::clock::{self, MICROSECOND, MILLISECOND, Nanos};
use crate::os::thread::yield_core;
use crate::protocol::lease::{Place, Rest, State};
use crate::rules::Rule;
use crate::settings::MAX_THREADS;

/// After a search that found nobody. Workers that come free meanwhile come as guests.
const SEARCH_EVERY: Nanos = 50 * MICROSECOND;
/// Putting seats in order costs a few cache misses each, and moves their data to other cores.
const SORT_EVERY: Nanos = MILLISECOND;
/// How long a new crew waits to see where its threads have started.
const START_UP: Nanos = MILLISECOND;

/// One job's leasing, by the gang's caller, which has engaged the seats that it wants.
pub struct Leasing<'a> {
    local: &'a Local,
    client: Client,
    /// Workers that the running callback keeps serve it too.
    crew: Option<OwnerId>,
    gang: &'static Gang,
    now: Nanos,
    /// How many more sleepers may be woken.
    wakes: i32,
    takes_contended: bool,
    /// Other callers' shares are left to them.
    is_optional: bool,
    /// The ranks of worker that are still to be searched for, as bits, and how far the lowest has come.
    ranks: u8,
    searched: usize,
    pub has_sleepers: bool,
}

impl<'a> Leasing<'a> {
    #[inline]
    pub fn new(local: &'a Local, client: Client, gang: &'static Gang, now: Nanos) -> Self {
        let (crew, wakes) = (local.crew_id(), i32::MAX);
        Self {
            local,
            client,
            crew,
            gang,
            now,
            wakes,
            takes_contended: true,
            is_optional: false,
            ranks: 1,
            searched: 0,
            has_sleepers: false,
        }
    }

    /// Fills as many seats as the job is worth and the budget allows. Returns how many, the caller's too.
    #[inline]
    pub fn optional(&mut self, demand: Demand) -> u32 {
        let budget = &self.client.pool.budget;
        (self.is_optional, self.takes_contended) = (true, demand.takes_contended);
        self.wakes = if demand.wakes == 0 { 0 } else { budget.room().min(demand.wakes as i32) };
        let wanted =
            if budget.is_exceeded() { demand.threads.min(budget.share()) } else { demand.threads };
        self.fill(wanted).unwrap_or(1)
    }

    /// Fills every seat below `width`, and never waits for a busy worker: that may be waiting for the
    /// caller's lock.
    #[inline]
    pub fn all(&mut self, width: u32) -> Result<(), Refusal> {
        // An inner team keeps off the crews, whose thread-local values are an outer team's.
        self.client.owner = self.crew.unwrap_or(OwnerId::ANYONE);
        self.fill(width).map(drop)
    }

    #[inline]
    fn fill(&mut self, wanted: u32) -> Result<u32, Refusal> {
        if wanted > 1 && self.gang.terms.is_unsorted.load(Relaxed) {
            self.sort();
        }
        match (1..wanted).find(|&seat| !self.is_filled(seat)) {
            None => Ok(wanted),
            Some(seat) => self.fill_from(seat, wanted),
        }
    }

    #[inline]
    fn suits(&self, worker: &Worker) -> bool {
        worker.serves(self.client.owner, self.client.class) || Some(worker.owner()) == self.crew
    }

    #[inline]
    fn may_use(&self, rest: Rest) -> bool {
        match rest {
            Rest::Spinning => true,
            Rest::Asleep => self.wakes > 0,
            Rest::Contended => self.takes_contended,
        }
    }

    #[inline]
    fn count(&mut self, rest: Rest) {
        self.has_sleepers |= rest != Rest::Spinning;
        self.wakes -= i32::from(rest == Rest::Asleep);
    }

    #[inline]
    fn is_filled(&mut self, seat: u32) -> bool {
        let Some(worker) = self.listed(seat) else { return false };
        let state = worker.lease.state();
        let is_filled = state.is_idle_at(self.gang.place(seat))
            && self.suits(worker)
            && self.may_use(state.rest());
        if is_filled {
            self.count(state.rest());
        }
        is_filled
    }

    #[inline]
    fn listed(&self, seat: u32) -> Option<&'static Worker> {
        self.gang.listed(seat).map(|index| self.client.pool.worker(index))
    }

    /// `seat` is empty. If nobody is to be had, the workers of the last seats close the gaps.
    #[inline(never)]
    fn fill_from(&mut self, mut seat: u32, wanted: u32) -> Result<u32, Refusal> {
        let mut end = wanted;
        while seat < end {
            // It would mostly find rivals' workers, and any that are free come as guests.
            let budget = &self.client.pool.budget;
            let is_vain = self.wakes <= 0 && seat >= budget.share() && budget.room() <= 0;
            let mut found = if is_vain { None } else { self.recruit(wanted)? };
            while found.is_none() {
                end -= 1;
                if end == seat {
                    return Ok(end);
                }
                let place = self.gang.place(end);
                found = self
                    .listed(end)
                    .and_then(|it| self.reserve(it, |state| state.place() == Some(place)));
            }
            self.count(self.seat(seat, found.expect("the loop has ended")));
            seat = (seat + 1..end).find(|&seat| !self.is_filled(seat)).unwrap_or(end);
        }
        Ok(end)
    }

    fn reserve(&self, worker: &'static Worker, suits: impl Fn(State) -> bool) -> Option<Reserved> {
        let suits = |state: State| self.may_use(state.rest()) && self.suits(worker) && suits(state);
        worker.reserve(&self.client.pool.board, Some(self.gang), suits)
    }

    /// A worker that has none of the seats below `wanted`: awake rather than asleep, near rather than
    /// far, and new in the last resort.
    fn recruit(&mut self, wanted: u32) -> Result<Option<Reserved>, Refusal> {
        let pool = self.client.pool;
        if self.gang.index >= MAX_GANGS {
            return if self.is_optional { Ok(None) } else { Err(Refusal::Full) };
        }
        if self.is_optional && self.wakes <= 0 && self.now < self.local.next_search.get() {
            return Ok(None);
        }
        while self.ranks != 0 {
            let turn = self.ranks.trailing_zeros();
            while self.searched < pool.workers.len() {
                let worker = pool.workers.get(self.searched);
                let state = worker.lease.state();
                self.searched += 1;
                if self.is_taken(state, wanted) || state.is_busy() || !self.may_use(state.rest()) {
                    continue;
                }
                let rank = 2 * u32::from(state.rest() != Rest::Spinning)
                    + u32::from(self.distance(worker) > 0);
                if rank > turn {
                    self.ranks |= 1 << rank;
                } else if let Some(found) = self.reserve(worker, |it| !self.is_taken(it, wanted)) {
                    return Ok(Some(found));
                }
            }
            (self.ranks, self.searched) = (self.ranks & (self.ranks - 1), 0);
        }
        if self.is_optional && (self.wakes <= 0 || !self.client.lacks_helpers()) {
            self.local.next_search.set(self.now + SEARCH_EVERY);
            self.wakes = self.wakes.min(0);
            return Ok(None);
        }
        let starter = Client { class: self.local.class_now(self.now), ..self.client };
        self.wakes -= 1;
        if self.is_optional { Ok(starter.start_helper()) } else { starter.start().map(Some) }
    }

    #[inline]
    fn is_taken(&self, state: State, wanted: u32) -> bool {
        state.place().is_some_and(|place| match place.gang == self.gang.index {
            true => (1..wanted).contains(&place.seat),
            false => self.is_optional && state.rest() == Rest::Spinning && self.is_rivals(place),
        })
    }

    /// Whether the seat is within the share of a caller that is likely to want it again soon.
    fn is_rivals(&self, place: Place) -> bool {
        let notice = &self.client.pool.board.gang(place.gang).notice;
        self.client.pool.is_in_share(place)
            && (notice.engagement.round().width() > 0
                || self.now < notice.stamp.load(Relaxed) + LEASE_HOLDS)
    }

    fn seat(&self, seat: u32, Reserved { worker, reservation }: Reserved) -> Rest {
        let place = self.gang.place(seat);
        self.listed(seat).inspect(|old| old.lease.evict(place));
        if let Some(old) = worker.lease.state().place().filter(|old| old.gang == place.gang) {
            self.gang.list(old.seat, None);
        }
        self.gang.list(seat, Some(worker.index));
        self.gang.terms.is_unsorted.store(true, Relaxed);
        reservation.release_to(place)
    }

    /// 0 for the caller's own cache. Each other has a number of its own, lowest for the next ones.
    fn distance(&self, worker: &Worker) -> u16 {
        let Some(layout) = self.client.class.caches() else { return 0 };
        let cache_of = |cpu| layout.cache_of(cpu) as u16;
        cache_of(worker.thread.cpu()).wrapping_sub(cache_of(self.local.thread.cpu()))
    }

    #[cold]
    fn sort(&self) {
        if self.now < self.local.next_sorting.get() {
            return;
        }
        let mut order = ArrayVec::<(u16, u16, u16), { MAX_THREADS as usize }>::new();
        for seat in
            (1..self.gang.seats.len() as u32).filter(|_| self.client.class.caches().is_some())
        {
            let is_seated = |it: &&Worker| it.lease.state().is_idle_at(self.gang.place(seat));
            match self.listed(seat).filter(is_seated) {
                // It has yet to run.
                Some(worker) if worker.thread.id().is_none() => return,
                // A crew has its own order.
                Some(worker) if worker.is_kept() => break,
                Some(worker) => {
                    order.push((self.distance(worker), seat as u16, worker.index as u16))
                }
                None => {}
            }
        }
        if !order.is_sorted() && Rule::Caches.applies() {
            order.sort_unstable();
            for (seat, &(_, old_seat, index)) in (1..).zip(&order) {
                let (worker, board) =
                    (self.client.pool.worker(index.into()), &self.client.pool.board);
                let is_still_ours =
                    |it: State| it.place().is_none_or(|it| it.gang == self.gang.index);
                if seat != u32::from(old_seat) {
                    worker
                        .reserve(board, Some(self.gang), is_still_ours)
                        .map(|it| self.seat(seat, it));
                }
            }
        }
        self.local.next_sorting.set(self.now + SORT_EVERY);
        self.gang.terms.is_unsorted.store(false, Relaxed);
    }

    /// As `all`, with the same worker for each seat as in the running thread's or callback's last team.
    #[inline]
    pub fn crew(&mut self, width: u32) -> Result<(), Refusal> {
        self.local.form_crew();
        self.crew = self.local.crew_id();
        let id = self.crew.expect("it has just been formed");
        let mut crews = self.local.crews.borrow_mut();
        let crew = &mut crews.last_mut().expect("it has just been formed").workers;
        for seat in 1..width {
            let state = crew
                .get(seat as usize - 1)
                .filter(|it| it.owner() == id)
                .map(|it| it.lease.state());
            match state.filter(|state| state.is_idle_at(self.gang.place(seat))) {
                Some(state) => self.count(state.rest()),
                None => self.reseat(crew, id, seat, width)?,
            }
        }
        Ok(())
    }

    #[cold]
    fn reseat(
        &mut self,
        crew: &mut Vec<&'static Worker>,
        id: OwnerId,
        seat: u32,
        width: u32,
    ) -> Result<(), Refusal> {
        loop {
            // Only a shutdown takes a worker from a crew.
            crew.retain(|worker| worker.owner() == id);
            if crew.len() + 1 < width as usize {
                self.enlarge(crew, id, width)?;
                continue;
            }
            // With no job of its owner's open, it can be busy only with a look at the board.
            let worker = crew[seat as usize - 1];
            if let Some(reserved) = self.reserve(worker, |_| worker.owner() == id) {
                self.count(self.seat(seat, reserved));
                return Ok(());
            }
            yield_core();
        }
    }

    /// Adds workers until there are enough, or none: two teams that each kept half of what they need
    /// would starve each other.
    fn enlarge(
        &mut self,
        crew: &mut Vec<&'static Worker>,
        id: OwnerId,
        width: u32,
    ) -> Result<(), Refusal> {
        let (crew_id, mut new) = (self.crew.take(), Vec::new());
        (self.client.owner, self.ranks, self.searched) = (OwnerId::ANYONE, 1, 0);
        let mut outcome = Ok(());
        while outcome.is_ok() && crew.len() + new.len() + 1 < width as usize {
            outcome = self.recruit(0).map(|found| new.extend(found));
        }
        self.crew = crew_id;
        if outcome.is_ok() && self.client.class.caches().is_some() && Rule::Caches.applies() {
            let deadline = clock::now() + START_UP;
            while new.iter().any(|it| it.worker.thread.id().is_none()) && clock::now() < deadline {
                yield_core();
            }
            new.sort_by_cached_key(|it| self.distance(it.worker));
        }
        // A new thread may have the record of one that a shutdown has taken meanwhile.
        crew.retain(|worker| worker.owner() == id);
        for reserved in new {
            if outcome.is_ok() {
                reserved.set_owner(id);
                crew.push(reserved.worker);
            }
            reserved.release();
        }
        outcome
    }
}
