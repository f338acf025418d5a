//! What a thread remembers of its jobs, to judge how many threads the next one can pay for.
//!
//! A wrong forecast costs time, never a result, and not much time: the monitor finds a job that
//! outlasts it.

#![forbid(unsafe_code)]

use std::cell::Cell;

use super::region::Origin;
use crate::os::clock::{MICROSECOND, MILLISECOND, Nanos};
use crate::rules::Rule;

/// What it costs to use any helper, even one that spins on the next core: about five cache misses.
pub(super) const HAND_OVER: Nanos = 250;
/// What each further helper adds: a reader of the job's lines, and a door to look at.
const PER_THREAD: Nanos = 25;
/// What those five misses cost more between two caches.
const BETWEEN_CACHES: Nanos = 400;
/// The least work that pays for waking a helper: the system call and the helper's way to its core
/// must fit in the half of the work that it saves.
pub const WORTH_A_WAKE: Nanos = 70 * MICROSECOND;
/// More work than this lasts several time slices, so part of a contended core is still a gain.
const WORTH_A_CONTENDED_CORE: Nanos = 10 * MILLISECOND;
/// A caller that shares a job may lose this much to cache misses, in what looks like work. So
/// less than this is not worth sharing.
const NOISE: Nanos = 3 * HAND_OVER;
const ENTRIES: usize = 128;

#[derive(Clone, Copy, Default)]
struct Entry {
    key: u64,
    /// The work of the last run, in nanoseconds over all its threads.
    last: u32,
    /// The most that a run has lately cost its caller. Each run lowers it by what sharing that run
    /// wasted, so a job that is sometimes large stays wide for as long as that can have paid.
    peak: u32,
}

/// What is expected of one run of a job.
#[derive(Clone, Copy)]
pub struct Forecast {
    key: u64,
    known: Option<Entry>,
}

impl Forecast {
    /// The job's whole work, going by its last run.
    #[inline]
    pub fn work(&self) -> Option<Nanos> {
        self.known.map(|entry| entry.last.into())
    }

    /// What it may come to, going by its recent runs.
    #[inline]
    pub fn most_work(&self) -> Option<Nanos> {
        self.known.map(|entry| entry.peak.max(entry.last).into())
    }
}

/// The threads that a job is worth, its caller included.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Demand {
    /// Of those that are awake.
    pub threads: u32,
    /// How many sleepers it may wake.
    pub wakes: u32,
    pub takes_contended: bool,
}

/// One run, as its caller saw it.
pub struct Run {
    pub began: Nanos,
    /// This and `waited` leave out a wait for the helpers that was too short to time.
    pub ended: Nanos,
    /// The caller's time in callbacks, and its part of the job's units.
    pub worked: Nanos,
    pub own_units: u32,
    pub units: u32,
    /// How often it took from another's share, whose misses are in `worked` too.
    pub thefts: u32,
    /// Its time from then until the helpers were done.
    pub waited: Nanos,
    pub threads: u32,
    pub wanted_threads: u32,
}

impl Run {
    /// Goes by the caller's callbacks, less the misses that sharing caused them. A long wait shows
    /// that the helpers' units were the larger.
    #[inline]
    fn work(&self) -> Nanos {
        let threads = Nanos::from(self.threads);
        let excess = self.waited.saturating_sub(4 * HAND_OVER + 2 * PER_THREAD * threads);
        let own_units = Nanos::from(self.own_units.max(1));
        let others_units = Nanos::from(self.units).saturating_sub(own_units);
        let others = self.worked.saturating_sub(HAND_OVER).saturating_mul(others_units) / own_units;
        others.saturating_add(self.worked + excess * threads / 2).min(u32::MAX.into())
    }
}

pub struct History {
    entries: [Cell<Entry>; ENTRIES],
    /// What the present burst of jobs has lost for want of helpers, each too small to wake them.
    lost: Cell<Nanos>,
    last_lost_at: Cell<Nanos>,
}

fn slot(key: u64) -> usize {
    (key >> (u64::BITS - ENTRIES.ilog2())) as usize
}

/// The k, up to `most`, for which work / k + cost(k) is least.
#[inline]
fn best_width(work: Nanos, most: u32, per_cache: u32) -> u32 {
    if work < NOISE {
        return 1;
    }
    if !Rule::Width.applies() {
        return most;
    }
    let is_plenty = work >= PER_THREAD * Nanos::from(most * most);
    let width = if is_plenty { most } else { ((work / PER_THREAD) as u32).isqrt() };
    let time = |width| work / Nanos::from(width) + PER_THREAD * Nanos::from(width);
    if width > per_cache && time(per_cache) < time(width) + BETWEEN_CACHES {
        per_cache
    } else {
        width
    }
}

impl History {
    pub fn new() -> Self {
        let entries = std::array::from_fn(|_| Cell::default());
        Self { entries, lost: 0.into(), last_lost_at: 0.into() }
    }

    /// Runs of one callback count as alike when their sizes are within a factor of two.
    #[inline]
    pub fn forecast(&self, origin: Origin, size: u64) -> Forecast {
        const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
        let magnitude = u64::from(size.leading_zeros());
        let key = ((origin.code as u64) << 7 | magnitude).wrapping_mul(GOLDEN_RATIO);
        Forecast {
            key,
            known: Some(self.entries[slot(key)].get()).filter(|entry| entry.key == key),
        }
    }

    /// For a job that can use `most` threads, where `per_cache` cores share a cache.
    #[inline]
    pub fn demand(&self, forecast: &Forecast, most: u32, per_cache: u32) -> Demand {
        let Some(Entry { last, peak, .. }) = forecast.known.filter(|_| Rule::Forecast.applies())
        else {
            return Demand { threads: most, wakes: most - 1, takes_contended: false };
        };
        let work = Nanos::from(peak.max(last));
        let threads = best_width(work, most, per_cache);
        let mut wakes = (work / (WORTH_A_WAKE / 2)).clamp(1, threads.into()) as u32 - 1;
        if threads > 1 && self.lost.get() >= WORTH_A_WAKE / 2 && Rule::Burst.applies() {
            self.lost.set(0);
            wakes = threads - 1;
        }
        Demand { threads, wakes, takes_contended: Nanos::from(last) >= WORTH_A_CONTENDED_CORE }
    }

    #[inline]
    pub fn record(&self, forecast: &Forecast, run: &Run) {
        let mut work = run.work();
        // Taken at its word, such a run would keep an empty job wide for good.
        let is_noise = run.threads > 1 && run.worked < NOISE + HAND_OVER * Nanos::from(run.thefts);
        if let Some(old) = forecast.known.filter(|_| is_noise) {
            work = work.min(Nanos::from(old.last - old.last / 8));
        }
        let overhead = run.ended.saturating_sub(run.began + run.worked);
        // A first run has nothing in the caches, and says little about the next.
        let peak = forecast.known.filter(|_| Rule::Peak.applies()).map_or(0, |old| {
            let waste = overhead.max(work / 4).max(HAND_OVER);
            // Not all of `work`, in which one slow miss of the caller's counts for every thread.
            Nanos::from(old.peak).saturating_sub(waste).max(work.min(2 * run.worked))
        });
        let (last, peak) = (work as u32, peak.min(WORTH_A_CONTENDED_CORE) as u32);
        self.entries[slot(forecast.key)].set(Entry { key: forecast.key, last, peak });
        if run.threads < run.wanted_threads {
            // A burst is jobs that lose more than an eighth of the time between them.
            let gap = run.began.saturating_sub(self.last_lost_at.replace(run.ended));
            let lost = work / Nanos::from(run.threads) - work / Nanos::from(run.wanted_threads);
            self.lost.set((self.lost.get().saturating_sub(gap / 8) + lost).min(MILLISECOND));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A caller on 64 cores, 8 to a cache, that runs one job over and over and never gets help.
    struct Caller {
        history: History,
        now: Nanos,
    }

    impl Caller {
        fn new() -> Self {
            Self { history: History::new(), now: 0 }
        }

        fn run(&mut self, gap: Nanos, worked: Nanos) -> Demand {
            let forecast = self.history.forecast(Origin::new(0x1000, std::ptr::null_mut()), 64);
            let demand = self.history.demand(&forecast, 64, 8);
            let began = self.now + gap;
            self.now = began + worked + if demand.wakes > 0 { WORTH_A_WAKE / 2 } else { 0 };
            let (ended, wanted_threads) = (self.now, demand.threads);
            let run = Run {
                began,
                ended,
                worked,
                own_units: 64,
                units: 64,
                thefts: 0,
                waited: 0,
                threads: 1,
                wanted_threads,
            };
            self.history.record(&forecast, &run);
            demand
        }
    }

    #[test]
    fn width_grows_with_the_work_and_stays_in_a_cache_while_that_pays() {
        for (work, threads, wakes) in [
            (100, 1, 0),
            (1_000, 6, 0),
            (5_000, 8, 0),
            (20_000, 28, 0),
            (140_000, 64, 3),
            (MILLISECOND * 3, 64, 63),
        ] {
            let mut caller = Caller::new();
            assert_eq!(caller.run(0, work).wakes, 63, "an unknown job may be large");
            caller.history.lost.set(0);
            assert_eq!(caller.run(0, work), Demand { threads, wakes, takes_contended: false });
        }
    }

    #[test]
    fn small_jobs_wake_workers_only_in_a_burst() {
        let wakes = |gap| {
            let mut caller = Caller::new();
            (0..100).map(|_| caller.run(gap, 5_000)).skip(1).filter(|it| it.wakes > 0).count()
        };
        assert_eq!(wakes(MILLISECOND), 0);
        assert!(wakes(1_000) > 0);
    }

    #[test]
    fn a_large_run_is_remembered_but_not_for_ever() {
        let mut caller = Caller::new();
        caller.run(0, 100);
        caller.run(0, MILLISECOND);
        let demands: Vec<_> = (0..1000).map(|_| caller.run(MILLISECOND, 100)).collect();
        assert!(demands[10].threads == 64 && demands[10].wakes > 0);
        assert_eq!(demands[999].threads, 1);
    }

    #[test]
    fn the_cost_of_helpers_is_not_taken_for_work() {
        let run = |waited| Run {
            began: 0,
            ended: 0,
            worked: 10,
            own_units: 1,
            units: 64,
            thefts: 0,
            waited,
            threads: 64,
            wanted_threads: 64,
        };
        assert_eq!(run(3_000).work(), 10);
        assert!(run(50_000).work() > MILLISECOND);
    }

    #[test]
    fn an_empty_job_narrows_though_its_caller_steals() {
        let history = History::new();
        let forecast = || history.forecast(Origin::new(0x1000, std::ptr::null_mut()), 64);
        let mut threads = 64;
        for _ in 0..100 {
            let worked = if threads > 1 { NOISE + HAND_OVER / 2 } else { 100 };
            let run = Run {
                began: 0,
                ended: worked,
                worked,
                own_units: 64 / threads,
                units: 64,
                thefts: (threads > 1).into(),
                waited: 0,
                threads,
                wanted_threads: threads,
            };
            history.record(&forecast(), &run);
            threads = history.demand(&forecast(), 64, 8).threads;
        }
        assert_eq!(threads, 1);
    }
}
