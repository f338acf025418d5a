//! Those who must be told when a `Completion` ends: threads that sleep on their own parkers, since
//! others may wake them as well, and tasks that come after it.
//!
//! The finisher takes the list's lock only if the completion is watched. A watcher marks it so and
//! enters the list, both under that lock. Marking and finishing are read-modify-writes of one word. If
//! the finish is first, the watcher sees it and stays out. Otherwise the finisher sees the mark and
//! locks, which it can do only after the watcher has unlocked: so it finds the watcher in the list.

use std::sync::PoisonError;

use super::sync::Mutex;
use super::{Completion, Finished};

pub struct Watchers<W>(Mutex<Vec<W>>);

impl<W> Watchers<W> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    /// Calls `add` with the list, unless the work has ended.
    pub fn enlist<R: Copy, C, T>(
        &self,
        completion: &Completion<R, C>,
        add: impl FnOnce(&mut Vec<W>) -> T,
    ) -> Option<T> {
        let mut list = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        completion.watch().then(|| add(&mut list))
    }

    #[inline]
    pub fn take<C>(&self, finished: &Finished<C>) -> Vec<W> {
        if !finished.is_watched {
            return Vec::new();
        }
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
