//! What the iterations of a loop wait on when they depend on each other.
//!
//! Both kinds only move forward, by a sequentially consistent update that releases the work done so
//! far. A waiter acquires it, and sleeps on the `Bell` for the value that it needs, which is rung
//! after that update alone.

use std::sync::atomic::Ordering::{Acquire, SeqCst};

use super::bell::Bell;
use super::sync::AtomicU64;
use crate::tsan;

/// Bells that all loops share. Waiters for different values seldom have the same one.
pub struct Bells(Box<[Bell]>);

impl Bells {
    pub fn new(count: usize) -> Self {
        Self((0..count).map(|_| Bell::default()).collect())
    }

    #[inline]
    fn of<T>(&self, object: &T, value: u64) -> &Bell {
        let key = (std::ptr::from_ref(object).addr() as u64).wrapping_add(value);
        let hash = key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
        &self.0[((hash * self.0.len() as u64) >> 32) as usize]
    }
}

/// The first iteration that may yet run an `ordered` region. Only that iteration's member moves it.
#[derive(Default)]
pub struct Turn {
    iteration: AtomicU64,
}

impl Turn {
    #[inline]
    pub fn wait_for(&self, iteration: u64, bells: &Bells) {
        bells.of(self, iteration).wait_until(|| self.iteration.load(Acquire) == iteration);
        tsan::acquire(self);
    }

    #[inline]
    pub fn pass_to(&self, iteration: u64, bells: &Bells) {
        tsan::release(self);
        self.iteration.swap(iteration, SeqCst);
        bells.of(self, iteration).ring_after_update();
    }
}

pub type Word = AtomicU64;

/// A bit for each iteration of a doacross loop.
pub struct Posts {
    words: Box<[Word]>,
}

impl Posts {
    /// The words are zero.
    pub fn new(words: Box<[Word]>) -> Self {
        Self { words }
    }

    #[inline]
    pub fn wait_for(&self, bit: u64, bells: &Bells) {
        let word = &self.words[(bit / 64) as usize];
        bells.of(self, bit).wait_until(|| word.load(Acquire) & 1 << (bit % 64) != 0);
        tsan::acquire(word);
    }

    #[inline]
    pub fn post(&self, bit: u64, bells: &Bells) {
        let word = &self.words[(bit / 64) as usize];
        tsan::release(word);
        word.fetch_or(1 << (bit % 64), SeqCst);
        bells.of(self, bit).ring_after_update();
    }
}
