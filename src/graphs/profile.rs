//! How long a graph's nodes take, and what follows from that: which go first, and which are worth
//! handing to another thread.
//!
//! Runs read and write it at once, without ordering. Any mixture of old and new values is a valid
//! forecast, since a forecast decides who runs a node and when, never whether or after what.

#![forbid(unsafe_code)]

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use crossbeam_utils::CachePadded;

use super::NodeId;
use super::draft::{Draft, MAX_NODES};
use super::plan::Plan;
use super::terms::Terms;
use crate::error::Error;
use crate::memory;
use crate::os::clock::{self, MICROSECOND, Nanos};
use crate::scheduler::WORTH_A_WAKE;

/// A node with no cost is taken to be worth waking a thread for, until it has been timed.
const UNKNOWN_COST: Nanos = 100 * MICROSECOND;
/// Handing a strand over costs several cache misses on each side.
pub const WORTH_A_HAND_OVER: Nanos = MICROSECOND;
/// What opening a run to helpers costs, once and for each node.
const COST_OF_SHARING: Nanos = 3 * MICROSECOND;
const COST_OF_SHARING_A_NODE: Nanos = 50;
/// Runs 1, 2, 4 and so on are timed, and then one in this many.
const TIME_EVERY: u32 = 64;
/// A change in a run's length that noise or the timing itself may explain, once and for each node.
const JITTER: Nanos = 10 * MICROSECOND;
const JITTER_OF_A_NODE: Nanos = 100;

/// A rank fills a word but for these bits, which hold a strand's time or a node's number.
pub const RANK_SHIFT: u32 = MAX_NODES.ilog2();
const LOW_BITS: u64 = (1 << RANK_SHIFT) - 1;
const HIGHEST_RANK: Nanos = u64::MAX >> RANK_SHIFT;
/// Marks a time that is a cost or a guess.
const UNMEASURED: u64 = 1 << 63;

pub struct Profile {
    times: Vec<AtomicU64>,
    /// A node's rank is the time from its start to the graph's end, along the longest path. Below it
    /// is the time to the end of its strand. Both saturate.
    outlooks: Vec<AtomicU64>,
    /// The work in large strands that are off the critical path.
    spare_work: AtomicU64,
    /// A node has been seen in a blocking stretch.
    has_stretches: AtomicBool,
    /// A node has been seen to run a loop, a team or a graph.
    has_inner_jobs: AtomicBool,
    pace: CachePadded<Pace>,
}

/// What every run writes.
#[derive(Default)]
struct Pace {
    runs: AtomicU32,
    last_length: AtomicU64,
    last_end: AtomicU64,
    /// A run was much longer or shorter than the one before it.
    is_stale: AtomicBool,
}

impl Profile {
    pub fn new(draft: &Draft) -> Result<Self, Error> {
        let guess = |node| match draft.cost(node) {
            0 => UNKNOWN_COST,
            cost => cost.min(HIGHEST_RANK),
        };
        let nodes = || 0..draft.len();
        Ok(Self {
            times: memory::collect(nodes().map(|node| (guess(node) | UNMEASURED).into()))?,
            outlooks: memory::collect(nodes().map(|_| 0.into()))?,
            spare_work: 0.into(),
            has_stretches: false.into(),
            has_inner_jobs: false.into(),
            pace: CachePadded::default(),
        })
    }

    fn time(&self, node: NodeId) -> Nanos {
        self.times[node as usize].load(Relaxed) & !UNMEASURED
    }

    pub fn measured_time(&self, node: NodeId) -> Option<Nanos> {
        Some(self.times[node as usize].load(Relaxed)).filter(|time| time & UNMEASURED == 0)
    }

    /// A longer time is believed only by half, as the node may have been preempted.
    #[inline]
    pub fn record(&self, node: NodeId, started: Nanos) {
        let time = clock::now().saturating_sub(started).min(HIGHEST_RANK);
        let time = self.measured_time(node).map_or(time, |old| time.min(old.midpoint(time)));
        self.times[node as usize].store(time, Relaxed);
    }

    #[inline]
    pub fn rank(&self, node: NodeId) -> Nanos {
        self.outlooks[node as usize].load(Relaxed) >> RANK_SHIFT
    }

    #[inline]
    pub fn strand_time(&self, node: NodeId) -> Nanos {
        self.outlooks[node as usize].load(Relaxed) & LOW_BITS
    }

    /// Whether its strand is worth a hand-over.
    #[inline]
    pub fn is_large(&self, node: NodeId) -> bool {
        self.strand_time(node) >= WORTH_A_HAND_OVER
    }

    #[inline]
    pub fn is_worth_sharing(&self) -> bool {
        let cost = COST_OF_SHARING + COST_OF_SHARING_A_NODE * self.times.len() as u64;
        self.spare_work.load(Relaxed) >= cost
    }

    /// Whether a run that starts `now` pays for a wake-up, alone or as one of a burst.
    #[inline]
    pub fn is_worth_a_wake(&self, now: Nanos) -> bool {
        let gap = now.saturating_sub(self.pace.last_end.load(Relaxed));
        self.spare_work.load(Relaxed) >= WORTH_A_WAKE || gap < self.pace.last_length.load(Relaxed)
    }

    pub fn note_stretch(&self) {
        self.has_stretches.store(true, Relaxed);
    }

    #[inline]
    pub fn has_stretches(&self) -> bool {
        self.has_stretches.load(Relaxed)
    }

    #[inline]
    pub fn note_inner_job(&self) {
        if !self.has_inner_jobs() {
            self.has_inner_jobs.store(true, Relaxed);
        }
    }

    #[inline]
    pub fn has_inner_jobs(&self) -> bool {
        self.has_inner_jobs.load(Relaxed)
    }

    /// Counts a run, and says whether it is to time its nodes.
    #[inline]
    pub fn should_time_run(&self) -> bool {
        let Pace { runs, is_stale, .. } = &*self.pace;
        let run = runs.load(Relaxed).wrapping_add(1);
        runs.store(run, Relaxed);
        run.is_power_of_two() || run.is_multiple_of(TIME_EVERY) || is_stale.load(Relaxed)
    }
}

impl Plan {
    /// For a run that has ended.
    #[inline]
    pub fn learn_from(&self, terms: &Terms, was_whole: bool) {
        if was_whole {
            let Pace { last_length, last_end, is_stale, .. } = &*self.profile.pace;
            let now = clock::now();
            let (old, new) = (last_length.load(Relaxed), now.saturating_sub(terms.started));
            let jitter = JITTER + JITTER_OF_A_NODE * u64::from(self.draft.len());
            is_stale.store(old.max(new) > 2 * old.min(new) + jitter, Relaxed);
            last_length.store(new, Relaxed);
            last_end.store(now, Relaxed);
        }
        if terms.is_timed {
            self.rank();
        }
    }

    /// Works out the outlooks and the spare work from the times.
    pub fn rank(&self) {
        let profile = &self.profile;
        let shareable = |node| if profile.is_large(node) { profile.time(node) } else { 0 };
        let mut work: Nanos = 0;
        for &node in self.order.iter().rev() {
            let time = profile.time(node);
            let ranks = self.edges.successors(node).iter().map(|&next| profile.rank(next));
            let rank = (time + ranks.max().unwrap_or(0)).min(HIGHEST_RANK);
            let strand = time + self.link(node).map_or(0, |next| profile.strand_time(next));
            let outlook = rank << RANK_SHIFT | strand.min(LOW_BITS);
            profile.outlooks[node as usize].store(outlook, Relaxed);
            work = work.saturating_add(shareable(node));
        }
        let spare = self.critical_path().map(shareable).fold(work, Nanos::saturating_sub);
        profile.spare_work.store(spare, Relaxed);
    }

    pub fn critical_path(&self) -> impl Iterator<Item = NodeId> {
        let longest =
            |nodes: &[NodeId]| nodes.iter().copied().max_by_key(|&node| self.profile.rank(node));
        std::iter::successors(longest(&self.sources), move |&at| longest(self.edges.successors(at)))
    }
}
