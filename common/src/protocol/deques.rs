//! Deques to steal from, and a list of those worth a look, so that no thief polls them all.
//!
//! Each deque has a lock, since a waiter may take only certain items, from wherever they are. Its
//! `Glimpse` is written under that lock and read without. So is its bit in the list: an edit that
//! leaves items sets the bit, and only a thief that finds the deque empty clears it. So an owner that
//! nobody visits writes only its own cache line. `SHARED`, which has no owner, is always listed.
//!
//! Whenever its lock is free, a deque with items is listed and shows a length. So if one thread adds an
//! item and fences, and another fences later and looks, it finds the item unless that has been taken.

use std::collections::VecDeque;
use std::hint::spin_loop;
use std::sync::PoisonError;
use std::sync::atomic::Ordering::Relaxed;

use crossbeam_utils::CachePadded;

use super::sync::{AtomicU64, Mutex, MutexGuard};
use crate::backoff::{Backoff, Clock};

/// The deque of those who have none.
pub const SHARED: usize = 0;

/// An empty deque keeps no more room than this.
const KEPT_CAPACITY: usize = 4096;
/// Between two tries of a lock: about an edit whose every line is another core's.
const LONGEST_GAP_NS: u64 = 2_000;
/// A holder that takes this long has probably been preempted.
const PATIENCE_NS: u64 = 20_000;

/// A deque as it was a moment ago. It differs after each addition.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Glimpse {
    pub index: usize,
    pub length: u32,
    pub additions: u32,
}

pub struct Deques<T> {
    deques: Box<[CachePadded<Deque<T>>]>,
    list: Box<[CachePadded<AtomicU64>]>,
    now: Clock,
}

struct Deque<T> {
    /// The items, and whether the deque is listed.
    state: Mutex<(VecDeque<T>, bool)>,
    /// The additions above the length.
    glimpse: AtomicU64,
}

impl<T> Deques<T> {
    /// They are numbered from 1, after `SHARED`.
    pub fn new(owners: usize, now: Clock) -> Self {
        let deque = |index| Deque {
            state: Mutex::new((VecDeque::new(), index == SHARED)),
            glimpse: AtomicU64::new(0),
        };
        Self {
            deques: (0..=owners).map(deque).map(CachePadded::new).collect(),
            list: (0..owners.div_ceil(64).max(1)).map(|_| CachePadded::default()).collect(),
            now,
        }
    }

    #[inline]
    pub fn glimpse(&self, index: usize) -> Glimpse {
        let word = self.deques[index].glimpse.load(Relaxed);
        Glimpse { index, length: word as u32, additions: (word >> 32) as u32 }
    }

    #[inline]
    pub fn edit<R>(&self, index: usize, edit: impl FnOnce(&mut VecDeque<T>) -> R) -> R {
        let state = &self.deques[index].state;
        let spin = || state.try_lock().ok().or_else(|| spin_for(state, self.now));
        let sleep = || state.lock().unwrap_or_else(PoisonError::into_inner);
        let mut state = cfg!(not(loom)).then(spin).flatten().unwrap_or_else(sleep);
        self.edit_locked(index, &mut state, edit)
    }

    /// For a thief that would rather look elsewhere than wait.
    #[inline]
    pub fn try_edit<R>(&self, index: usize, edit: impl FnOnce(&mut VecDeque<T>) -> R) -> Option<R> {
        Some(self.edit_locked(index, &mut *self.deques[index].state.try_lock().ok()?, edit))
    }

    #[inline]
    fn edit_locked<R>(
        &self,
        index: usize,
        (items, is_listed): &mut (VecDeque<T>, bool),
        edit: impl FnOnce(&mut VecDeque<T>) -> R,
    ) -> R {
        let deque = &self.deques[index];
        let result = edit(items);
        let (old, length) = (self.glimpse(index), items.len().min(u32::MAX as usize) as u32);
        let additions = old.additions.wrapping_add((length > old.length).into());
        deque.glimpse.store(u64::from(additions) << 32 | u64::from(length), Relaxed);
        if length > 0 && !*is_listed {
            *is_listed = true;
            let (word, bit) = self.place_in_list(index);
            word.fetch_or(bit, Relaxed);
        } else if length == 0 && items.capacity() > KEPT_CAPACITY {
            *items = VecDeque::new();
        }
        result
    }

    /// The owners' deques that have items, in a circle from the one after `own`. It looks only at those
    /// that are `of_interest`.
    #[inline]
    pub fn victims(
        &self,
        own: usize,
        of_interest: impl Fn(usize) -> bool,
    ) -> impl Iterator<Item = Glimpse> {
        self.listed(own)
            .filter(move |&index| of_interest(index))
            .filter_map(|index| self.visit(index))
    }

    /// As `victims`, without a look at the deques: so some may be empty.
    #[inline]
    pub fn listed(&self, own: usize) -> impl Iterator<Item = usize> {
        let (words, later) = (self.list.len(), u64::MAX << (own % 64));
        (0..=words).flat_map(move |step| {
            let word = (own / 64 + step) % words;
            let mask =
                [later, u64::MAX, !later][usize::from(step > 0) + usize::from(step == words)];
            let mut bits = self.list[word].load(Relaxed) & mask;
            std::iter::from_fn(move || {
                let bit = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
                bits &= bits - 1;
                Some(word * 64 + bit + 1)
            })
        })
    }

    /// Whether a deque seems to have items.
    #[inline]
    pub fn has_items(&self, own: usize) -> bool {
        self.glimpse(own).length > 0
            || self.glimpse(SHARED).length > 0
            || self.victims(own, |_| true).next().is_some()
    }

    /// Whether an owner has added an item since a thief last found its deque empty.
    #[inline]
    pub fn has_listed(&self) -> bool {
        self.list.iter().any(|word| word.load(Relaxed) != 0)
    }

    fn visit(&self, index: usize) -> Option<Glimpse> {
        let glimpse = self.glimpse(index);
        if glimpse.length > 0 {
            return Some(glimpse);
        }
        if let Ok(mut state) = self.deques[index].state.try_lock()
            && state.0.is_empty()
            && std::mem::take(&mut state.1)
        {
            let (word, bit) = self.place_in_list(index);
            word.fetch_and(!bit, Relaxed);
        }
        None
    }

    fn place_in_list(&self, index: usize) -> (&AtomicU64, u64) {
        (&self.list[(index - 1) / 64], 1 << ((index - 1) % 64))
    }
}

/// A `Mutex` soon sleeps, and then so does every thread that comes after.
#[cold]
fn spin_for<T>(mutex: &Mutex<T>, now: Clock) -> Option<MutexGuard<'_, T>> {
    let (end, mut backoff) = (now() + PATIENCE_NS, Backoff::new(now, LONGEST_GAP_NS));
    while now() < end {
        spin_loop();
        if let Some(guard) = backoff.poll(|| mutex.try_lock().ok()) {
            return Some(guard);
        }
    }
    None
}
