//! A list of nodes that may start, the best first.

#![forbid(unsafe_code)]

use std::collections::BinaryHeap;
use std::mem;

use super::NodeId;
use super::draft::MAX_NODES;
use super::profile::RANK_SHIFT;
use crate::error::Error;
use crate::memory;

/// A heap of this many fills two cache lines.
const WORTH_SORTING: usize = 16;

/// The greatest goes first: the highest rank, and then the earliest node.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct Ready(u64);

impl Ready {
    #[inline]
    pub fn new(node: NodeId, rank: u64) -> Self {
        Self(rank << RANK_SHIFT | u64::from(MAX_NODES - 1 - node))
    }

    #[inline]
    pub fn rank(self) -> u64 {
        self.0 >> RANK_SHIFT
    }

    #[inline]
    pub fn node(self) -> NodeId {
        MAX_NODES - 1 - (self.0 as u32 % MAX_NODES)
    }
}

/// Each pop from a large heap writes several cache lines, which the next thread has to fetch. So a
/// heap that has grown is sorted, after which taking from it only reads.
pub struct ReadyList {
    sorted: Vec<Ready>,
    newer: BinaryHeap<Ready>,
}

impl ReadyList {
    /// It never allocates while it holds no more than `capacity`.
    pub fn new(capacity: usize) -> Result<Self, Error> {
        let list = || memory::with_capacity(capacity);
        Ok(Self { sorted: list()?, newer: list()?.into() })
    }

    #[inline]
    pub fn len(&self) -> u32 {
        (self.sorted.len() + self.newer.len()) as u32
    }

    #[inline]
    pub fn push(&mut self, ready: Ready) {
        self.newer.push(ready);
    }

    #[inline]
    pub fn best(&self) -> Option<Ready> {
        self.sorted.last().max(self.newer.peek()).copied()
    }

    #[inline]
    pub fn pop(&mut self) -> Option<Ready> {
        if self.sorted.is_empty() && self.newer.len() >= WORTH_SORTING {
            let empty = mem::take(&mut self.sorted).into();
            self.sorted = mem::replace(&mut self.newer, empty).into_vec();
            self.sorted.sort_unstable();
        }
        if self.sorted.last() > self.newer.peek() { self.sorted.pop() } else { self.newer.pop() }
    }

    pub fn clear(&mut self) {
        self.sorted.clear();
        self.newer.clear();
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn it_acts_as_one_heap(steps in vec((0..40_u32, 0..40_u32, 0..9_u64), 0..9)) {
            let (mut list, mut heap) = (ReadyList::new(0).unwrap(), BinaryHeap::new());
            for (pushes, pops, rank) in steps {
                for ready in (0..pushes).map(|node| Ready::new(node, rank * u64::from(node % 3))) {
                    list.push(ready);
                    heap.push(ready);
                }
                for _ in 0..pops {
                    prop_assert_eq!(list.best(), heap.peek().copied());
                    prop_assert_eq!(list.pop(), heap.pop());
                    prop_assert_eq!(list.len() as usize, heap.len());
                }
            }
        }
    }
}
