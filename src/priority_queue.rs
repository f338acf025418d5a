//! A queue in order of priority, and then of arrival, whose items may go stale where they are.

#![forbid(unsafe_code)]

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use crate::error::Outcome;

/// A stale item is passed over, so that cancelling work need not find it in its queue.
pub trait Perishable {
    /// Once true, it stays so. Dropping a stale item must take no lock and call no user code.
    fn is_stale(&self) -> bool;
}

pub struct PriorityQueue<P, T> {
    heap: BinaryHeap<Entry<P, T>>,
    arrivals: u64,
}

impl<P: Ord, T> Default for PriorityQueue<P, T> {
    fn default() -> Self {
        Self { heap: BinaryHeap::new(), arrivals: 0 }
    }
}

impl<P: Ord, T: Perishable> PriorityQueue<P, T> {
    /// Makes room for a `push`. A full queue sheds its stale items, and grows only if that frees less
    /// than half of it: so sweeps cost a constant for each item.
    pub fn reserve(&mut self) -> Outcome {
        if self.heap.len() == self.heap.capacity() {
            self.heap.retain(|entry| !entry.item.is_stale());
            self.heap.try_reserve(self.heap.len().max(1))?;
        }
        Ok(())
    }

    pub fn push(&mut self, priority: P, item: T) {
        self.arrivals += 1;
        self.heap.push(Entry { order: (priority, Reverse(self.arrivals)), item });
    }

    /// The priority of the first item that is not stale.
    pub fn highest(&mut self) -> Option<&P> {
        while self.heap.peek()?.item.is_stale() {
            self.heap.pop();
        }
        self.heap.peek().map(|entry| &entry.order.0)
    }

    pub fn pop(&mut self) -> Option<T> {
        self.highest()?;
        self.heap.pop().map(|entry| entry.item)
    }
}

struct Entry<P, T> {
    order: (P, Reverse<u64>),
    item: T,
}

impl<P: Ord, T> Ord for Entry<P, T> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.order.cmp(&other.order)
    }
}

impl<P: Ord, T> PartialOrd for Entry<P, T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<P: Ord, T> PartialEq for Entry<P, T> {
    fn eq(&self, other: &Self) -> bool {
        self.order == other.order
    }
}

impl<P: Ord, T> Eq for Entry<P, T> {}
