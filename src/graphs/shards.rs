//! A run's ready nodes for the workers, in one locked list for every few neighbouring CPUs.
//!
//! A list's `Glimpse` is written under its lock and read without, as a hint.

#![forbid(unsafe_code)]

use std::hint::spin_loop;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard};

use arrayvec::ArrayVec;
use crossbeam_utils::CachePadded;

use super::NodeId;
use super::plan::Plan;
use super::ready::{Ready, ReadyList};
use crate::error::Error;
use crate::memory;
use crate::os::affinity;
use crate::os::clock::{self, Nanos};
use crate::scheduler::{Pool, lock};

/// More would queue for the lock at nodes of a microsecond, and fewer would have more lists to watch.
const CPUS_TO_A_SHARD: usize = 4;
/// The most nodes that are added under one hold of a lock.
const FULL_HAND: usize = 32;
/// The waits between tries for a lock double from the first to the last. Then it is slept on.
const FIRST_BACK_OFF: Nanos = 100;
const BACK_OFFS: u32 = 8;

/// A list that had nodes a moment ago.
#[derive(Clone, Copy)]
pub struct Glimpse {
    pub shard: usize,
    pub best: NodeId,
    pub len: u32,
}

pub struct Shards {
    shards: Vec<CachePadded<Shard>>,
    /// Of each list. Together they hold all the nodes that can be ready at once, so no run allocates.
    capacity: usize,
    /// By CPU. Empty if there is one shard.
    homes: Vec<u8>,
}

struct Shard {
    list: Mutex<ReadyList>,
    /// The best node above the length.
    glimpse: AtomicU64,
}

impl Shard {
    #[inline]
    fn edit<R>(
        &self,
        mut list: MutexGuard<ReadyList>,
        edit: impl FnOnce(&mut ReadyList) -> R,
    ) -> R {
        let result = edit(&mut list);
        let best = list.best().map_or(0, Ready::node);
        self.glimpse.store(u64::from(best) << 32 | u64::from(list.len()), Relaxed);
        result
    }
}

impl Shards {
    pub fn new(plan: &Plan) -> Result<Self, Error> {
        let pool = Pool::get();
        let for_workers = plan.draft.nodes.iter().filter(|node| node.is_on_workers()).count();
        let width = plan.width.min(for_workers);
        let threads = width.min(pool.usable_cores() as usize);
        let count = threads.div_ceil(CPUS_TO_A_SHARD).clamp(1, u8::MAX.into());
        let capacity = width.min(width.div_ceil(count) + FULL_HAND);
        let (mut shards, mut homes) = (memory::with_capacity(count)?, Vec::new());
        for _ in 0..count {
            let list = ReadyList::new(capacity)?.into();
            shards.push(Shard { list, glimpse: 0.into() }.into());
        }
        if count > 1 {
            let order = &pool.layout().order;
            homes = memory::filled(0, order.iter().max().map_or(0, |last| last + 1))?;
            for (place, &cpu) in order.iter().enumerate() {
                homes[cpu] = (place / CPUS_TO_A_SHARD % count) as u8;
            }
        }
        Ok(Self { shards, capacity, homes })
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.shards.len()
    }

    /// That of this thread's CPU.
    #[inline]
    pub fn own(&self) -> usize {
        let home = || self.homes.get(affinity::current_cpu() as usize).copied();
        if self.homes.is_empty() { 0 } else { home().unwrap_or(0).into() }
    }

    #[inline]
    pub fn after(&self, shard: usize) -> usize {
        if shard + 1 == self.count() { 0 } else { shard + 1 }
    }

    #[inline]
    pub fn glimpse(&self, shard: usize) -> Option<Glimpse> {
        let word = self.shards[shard].glimpse.load(Relaxed);
        (word != 0).then_some(Glimpse { shard, best: (word >> 32) as NodeId, len: word as u32 })
    }

    /// Those that have nodes, in a circle from `first`.
    #[inline]
    pub fn all(&self, first: usize) -> impl Iterator<Item = Glimpse> {
        (first..self.count()).chain(0..first).filter_map(|shard| self.glimpse(shard))
    }

    #[inline]
    pub fn len(&self) -> u32 {
        self.all(0).map(|glimpse| glimpse.len).sum()
    }

    /// What does not fit in `shard` goes to those after it.
    #[inline]
    pub fn push(&self, mut shard: usize, mut nodes: &[Ready]) {
        while !nodes.is_empty() {
            let home = &self.shards[shard];
            home.edit(lock_in_turn(&home.list), |list| {
                let fitting;
                (fitting, nodes) =
                    nodes.split_at(nodes.len().min(self.capacity - list.len() as usize));
                fitting.iter().for_each(|&ready| list.push(ready));
            });
            shard = self.after(shard);
        }
    }

    #[inline]
    pub fn pop(&self, shard: usize) -> Option<NodeId> {
        let shard = &self.shards[shard];
        shard.edit(lock_in_turn(&shard.list), ReadyList::pop).map(Ready::node)
    }

    /// For a thief that would rather look elsewhere than wait.
    #[inline]
    pub fn try_pop(&self, shard: usize) -> Option<NodeId> {
        let shard = &self.shards[shard];
        shard.edit(shard.list.try_lock().ok()?, ReadyList::pop).map(Ready::node)
    }

    pub fn clear(&self) {
        self.shards.iter().for_each(|shard| shard.edit(lock(&shard.list), ReadyList::clear));
    }
}

/// Nodes that have become ready together. A few stay in the first shard, and a wide fan is dealt round
/// them all, so that its takers do not queue at one lock.
pub struct Hand<'a> {
    shards: &'a Shards,
    nodes: ArrayVec<Ready, FULL_HAND>,
    size: usize,
    next_shard: usize,
    has_dealt: bool,
}

impl<'a> Hand<'a> {
    #[inline]
    pub fn new(shards: &'a Shards, first: usize, at_most: usize) -> Self {
        let size = match at_most {
            ..=CPUS_TO_A_SHARD => CPUS_TO_A_SHARD,
            _ => at_most.div_ceil(shards.count()).clamp(CPUS_TO_A_SHARD, FULL_HAND),
        };
        Self { shards, nodes: ArrayVec::new(), size, next_shard: first, has_dealt: false }
    }

    /// Returns whether it had to deal first.
    #[inline]
    pub fn add(&mut self, ready: Ready) -> bool {
        let has_dealt = self.nodes.len() == self.size && self.deal();
        self.nodes.push(ready);
        has_dealt
    }

    /// The only node that has been added, if there is just one.
    #[inline]
    pub fn take_lone(&mut self) -> Option<NodeId> {
        (self.nodes.len() == 1 && !self.has_dealt).then(|| self.nodes.remove(0).node())
    }

    /// The best node that has been added, if that is known and `suits`.
    #[inline]
    pub fn take_best(&mut self, suits: impl FnOnce(Ready) -> bool) -> Option<NodeId> {
        let (index, &best) = self.nodes.iter().enumerate().max_by_key(|&(_, &ready)| ready)?;
        (!self.has_dealt && suits(best)).then(|| self.nodes.swap_remove(index).node())
    }

    /// Must come last. Returns whether there was anything to deal.
    #[inline]
    pub fn deal(&mut self) -> bool {
        if self.nodes.is_empty() {
            return false;
        }
        self.shards.push(self.next_shard, &self.nodes);
        self.nodes.clear();
        (self.next_shard, self.has_dealt) = (self.shards.after(self.next_shard), true);
        true
    }
}

#[inline]
pub fn lock_in_turn<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.try_lock().unwrap_or_else(|_| lock_after_others(mutex))
}

/// Keeps off the lock's cache line between tries. Threads that took turns at small nodes would move
/// the whole list between their cores for each, and be slower than either alone.
#[cold]
fn lock_after_others<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    let try_later = |round| {
        let until = clock::now() + (FIRST_BACK_OFF << round);
        while clock::now() < until {
            spin_loop();
        }
        mutex.try_lock().ok()
    };
    (0..BACK_OFFS).find_map(try_later).unwrap_or_else(|| lock(mutex))
}
