//! What a job's caller holds while the job lasts: a gang, workers, and a place in the budget.

#![forbid(unsafe_code)]

use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

use super::board::MAX_GANGS;
use super::callbacks::Counted;
use super::gang::Gang;
use super::history::{Demand, Forecast, WORTH_A_WAKE};
use super::idle::LEASE_HOLDS;
use super::leasing::Leasing;
use super::local::Local;
use super::monitor;
use super::plan::{Concurrency, Plan, Portion};
use super::pool::Pool;
use super::recruit::{Client, Refusal, Retry};
use crate::os::clock::{self, Nanos};
use crate::os::prefetch;
use crate::protocol::lease::{Rest, State};
use crate::protocol::seat::Round;
use crate::rules::Rule;

/// Loops inside more than this many of one thread's jobs run inline. Others' threads start afresh.
const DEEPEST_NESTING: u32 = 32;

const ALONE: Demand = Demand { threads: 1, wakes: 0, takes_contended: false };

/// It must be ended by the thread that made it, after any that was made later.
#[must_use]
pub struct Lead {
    pub(super) client: Client,
    pub(super) gang: &'static Gang,
    pub(super) round: Round,
    pub(super) began: Nanos,
    /// For helpers to prefetch.
    pub(super) data: [usize; 2],
    pub(super) forecast: Option<Forecast>,
    pub(super) demand: Demand,
    /// The most threads that may take part by choice.
    pub(super) width: u32,
    /// It has a caller's share of the workers. Otherwise only guests help it.
    leases: bool,
    counted: Counted,
    /// If it stalls, it will get its threads.
    pub is_watched: bool,
}

impl Local {
    /// Whether the rest of the stack is to be left to the callbacks. A foreign pool's thread may have
    /// far less of it than the loop's caller.
    #[inline]
    pub fn is_nested_too_deeply(&self) -> bool {
        let is_short_of_stack = || (1..self.stack().size / 2).contains(&self.stack().left());
        self.in_region() && (self.open_jobs.get() >= DEEPEST_NESTING || is_short_of_stack())
    }

    /// After a pause this thread is about to look at its traits, which can overlap a worker's waking.
    #[cold]
    fn wake_ahead(&self, plan: &Plan) {
        let (pool, work) = (Pool::get(), self.history.forecast(plan.origin, plan.size).work());
        if (plan.concurrency.is_at_start() || work >= Some(WORTH_A_WAKE))
            && pool.budget.room() > 1
            && let Some(gang) = self.gangs.borrow().get(self.open_jobs.get() as usize)
        {
            let is_first = |it: State| it.is_idle_at(gang.place(1)) && it.rest() == Rest::Asleep;
            pool.workers().find(|it| is_first(it.lease.state())).map(|it| it.wake(&pool.budget));
            // Each has changed its lease to sleep, and leasing would miss on them one after another.
            pool.workers().for_each(|it| prefetch(ptr::from_ref(&it.lease).addr()));
        }
    }

    #[inline]
    fn take_gang(&self, pool: &Pool, seats: u32) -> &'static Gang {
        self.jobs_opened.set(self.jobs_opened.get() + 1);
        let depth = self.open_jobs.replace(self.open_jobs.get() + 1) as usize;
        let mut gangs = self.gangs.borrow_mut();
        while gangs.len() <= depth {
            gangs.push(pool.board.take_gang(seats));
        }
        if gangs[depth].seats.len() < seats as usize {
            pool.board
                .give_back([std::mem::replace(&mut gangs[depth], pool.board.take_gang(seats))]);
        }
        gangs[depth]
    }
}

impl Lead {
    /// Gets the threads that the job must have, and those that it is worth.
    #[inline(always)]
    pub fn new(local: &Local, plan: &Plan) -> Result<Self, Refusal> {
        let began = clock::now();
        if plan.width > 1 && local.has_paused(began) && Rule::WakeAhead.applies() {
            local.wake_ahead(plan);
        }
        // Inside a wide job it would only take workers from that one, which wants them back.
        let siblings = local.siblings();
        let leases =
            siblings == 1 || (2 * siblings <= Pool::get().usable_cores() && Rule::Nest.applies());
        let mut lead = Self::alone(local, plan.seats, leases, 0, began);
        let Client { pool, class, .. } = lead.client;
        lead.data = plan.origin.data;
        if let Concurrency::AtStart { keeps_threads, retries, .. } = plan.concurrency {
            if let Err(refusal) = lead.lease_all(local, plan.seats, keeps_threads, retries) {
                lead.abandon(local);
                return Err(refusal);
            }
        } else {
            lead.weigh(local, plan);
            let threads = if siblings == 1 { lead.demand.threads } else { lead.part(siblings) };
            lead.engage(threads);
            if lead.round.width() > 1 {
                let mut leasing = Leasing::new(local, lead.client, lead.gang, lead.began);
                lead.round = lead.round.with(
                    leasing.optional(Demand { threads, ..lead.demand }),
                    leasing.has_sleepers,
                );
            }
        }
        lead.is_watched =
            plan.seats == 1 || (lead.gang.index < MAX_GANGS && monitor::summon(pool, class));
        Ok(lead)
    }

    /// Gives everything back, for a job that will not be run.
    pub fn abandon(self, local: &Local) {
        self.end(local, clock::now());
    }

    /// For a job that leases nobody. The budget counts so many `foreign` threads with this one.
    #[inline]
    pub(super) fn unleased(local: &Local, seats: u32, foreign: u32, is_caller: bool) -> Self {
        let mut lead = Self::alone(local, seats, is_caller, foreign, clock::now());
        lead.engage(1);
        lead
    }

    #[inline(always)]
    fn alone(local: &Local, seats: u32, is_caller: bool, foreign: u32, began: Nanos) -> Self {
        let pool = Pool::get();
        let client = Client { pool, class: local.class(began), owner: local.owner_id() };
        let counted = local.count_in(pool, foreign, is_caller.then_some(began));
        let gang = local.take_gang(pool, seats);
        if local.thread.note_cpu() {
            gang.terms.is_unsorted.store(true, Relaxed);
        }
        let round = Round::default();
        Self {
            client,
            gang,
            round,
            began,
            data: [0; 2],
            forecast: None,
            demand: ALONE,
            width: 1,
            leases: is_caller,
            counted,
            is_watched: false,
        }
    }

    #[inline(always)]
    fn engage(&mut self, width: u32) {
        let Client { owner, class, .. } = self.client;
        self.round =
            self.gang.engage(owner, class, self.leases && self.width > 1, width, self.began);
    }

    #[inline(always)]
    fn weigh(&mut self, local: &Local, plan: &Plan) {
        let class = self.client.class;
        self.width = plan.width.min(class.cpus.len() as u32);
        if self.width > 1 {
            let forecast = *self.forecast.insert(local.history.forecast(plan.origin, plan.size));
            let per_cache = class.caches().map_or(u32::MAX, |layout| layout.group_size as u32);
            self.demand = local.history.demand(&forecast, self.width, per_cache);
            let threads = &mut self.demand.threads;
            if plan.portion == Portion::One && *threads < self.width {
                // Enough for the longest block to be a unit shorter, and no more than that takes.
                *threads = plan.units.div_ceil(plan.units / *threads).min(self.width);
            }
        }
    }

    /// The threads that an inner job may lease, its caller included. Others come as guests, but only
    /// once its siblings have had time to lease theirs: the first to start would take them all.
    fn part(&mut self, siblings: u32) -> u32 {
        let part =
            if self.leases { (self.client.pool.usable_cores() / siblings).max(1) } else { 1 };
        if self.leases && self.demand.threads > part {
            let work = self.forecast.and_then(|forecast| forecast.work());
            if work.is_some_and(|work| work < LEASE_HOLDS * Nanos::from(part)) {
                self.demand.threads = part;
            } else {
                self.gang.terms.opens_at.store(self.began + LEASE_HOLDS, Relaxed);
            }
        }
        part.min(self.demand.threads)
    }

    #[inline(always)]
    fn lease_all(
        &mut self,
        local: &Local,
        width: u32,
        keeps_threads: bool,
        retries: bool,
    ) -> Result<(), Refusal> {
        let mut retry = Retry::default();
        loop {
            self.engage(width);
            let mut leasing = Leasing::new(local, self.client, self.gang, self.began);
            let outcome = match keeps_threads && !local.in_region() {
                true => leasing.crew(width),
                false => leasing.all(width),
            };
            self.round = self.round.with(width, leasing.has_sleepers);
            if outcome.is_ok() {
                return outcome;
            }
            // Two teams that each kept half of what they need would starve each other.
            self.gang.disengage(self.round, self.began);
            // The program must not be short of the thread that Treadle takes for itself.
            monitor::dismiss(self.client.class);
            if !(retries && retry.pause()) {
                return outcome;
            }
        }
    }

    #[inline(always)]
    pub(super) fn end(&self, local: &Local, now: Nanos) {
        self.gang.disengage(self.round, now);
        local.open_jobs.set(local.open_jobs.get() - 1);
        local.count_out(self.client.pool, &self.counted);
    }
}
