//! How many threads may be awake, and each caller's share of them.
//!
//! It counts callers inside a job, and workers unless they sleep. A contended worker stays counted,
//! since its core is someone else's. The count limits optional helpers and spinning, and nothing else:
//! it is advice, read without synchronisation, and may briefly be off by a few.

#![forbid(unsafe_code)]

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU32, AtomicU64};

use crossbeam_utils::CachePadded;

use crate::os::clock::{MILLISECOND, Nanos};

/// A caller that is between two jobs keeps its share for this long.
const RIVALRY: Nanos = 2 * MILLISECOND;
const CALLER: i64 = 1 << 32;

/// Written by each job.
#[derive(Default)]
struct Counts {
    /// The callers that are in a job, above the threads that are awake.
    both: AtomicI64,
    most_callers_at: AtomicU64,
}

#[derive(Default)]
pub struct Budget {
    cores: AtomicU32,
    /// The most callers that have lately been in a job at once.
    most_callers: AtomicU32,
    /// Apart from the counts, and written only when it changes, since every waiter reads it.
    is_exceeded: AtomicBool,
    counts: CachePadded<Counts>,
    /// Threads in a blocking call. One more helper may be started for each.
    pub blocked: AtomicU32,
}

impl Budget {
    #[inline]
    pub fn cores(&self) -> u32 {
        self.cores.load(Relaxed)
    }

    /// Returns the old number.
    pub fn resize(&self, cores: u32) -> u32 {
        let old = self.cores.swap(cores, Relaxed);
        self.add(0);
        old
    }

    /// Counts so many more threads as awake, or fewer.
    #[inline]
    pub fn add(&self, threads: i32) {
        self.change(threads.into());
    }

    /// As `add`, for a caller that begins a job.
    #[inline]
    pub fn add_caller(&self, threads: i32, now: Nanos) {
        let callers = (self.change(CALLER + i64::from(threads)) / CALLER) as u32;
        let (most, at) = (self.most_callers.load(Relaxed), &self.counts.most_callers_at);
        if callers >= most || now.saturating_sub(at.load(Relaxed)) > RIVALRY {
            at.store(now, Relaxed);
            if callers != most {
                self.most_callers.store(callers, Relaxed);
            }
        }
    }

    #[inline]
    pub fn remove_caller(&self, threads: i32) {
        self.change(-CALLER - i64::from(threads));
    }

    /// Returns the new counts, with room for the lower half to be below zero.
    #[inline]
    fn change(&self, by: i64) -> i64 {
        let both = self.counts.both.fetch_add(by, Relaxed) + by;
        let is_exceeded = both as i32 > self.cores() as i32;
        if self.is_exceeded() != is_exceeded {
            self.is_exceeded.store(is_exceeded, Relaxed);
        }
        both + CALLER / 2
    }

    /// How many more threads may wake, if callers that are between jobs are to find their cores.
    #[inline]
    pub fn room(&self) -> i32 {
        let both = self.counts.both.load(Relaxed);
        let callers = ((both + CALLER / 2) / CALLER) as u32;
        let expected = if callers == 0 { 0 } else { self.rivals().saturating_sub(callers) };
        self.cores() as i32 - both as i32 - expected as i32
    }

    /// For the monitor, since a long job that began in a crowd would not notice the crowd's end.
    pub fn forget_rivals(&self, now: Nanos) {
        if now.saturating_sub(self.counts.most_callers_at.load(Relaxed)) > RIVALRY {
            let callers = (self.counts.both.load(Relaxed) + CALLER / 2) / CALLER;
            self.most_callers.store(callers as u32, Relaxed);
        }
    }

    /// Whether threads that are awake already must be queueing for cores.
    #[inline]
    pub fn is_exceeded(&self) -> bool {
        self.is_exceeded.load(Relaxed)
    }

    /// How many callers the cores are shared among.
    #[inline]
    pub fn rivals(&self) -> u32 {
        self.most_callers.load(Relaxed).max(1)
    }

    /// The threads that each caller is entitled to, itself included. It may have more if nobody else
    /// wants them.
    #[inline]
    pub fn share(&self) -> u32 {
        (self.cores() / self.rivals()).max(1)
    }
}
