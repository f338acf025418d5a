//! Tasks that start after other futures, and hold no thread until then.

#![forbid(unsafe_code)]

use std::sync::{Arc, Mutex};

use super::future::Watcher;
use super::task::{End, Task};
use crate::error::{Error, Outcome};
use crate::lanes::Venue;
use crate::os::tsan;
use crate::priority_queue::Perishable;
use crate::scheduler::{Local, lock};

pub struct After(Mutex<State>);

struct State {
    /// The futures that are not ready, and one more for the launcher while it is telling them.
    blockers: usize,
    /// The first of them to end badly.
    failure: Option<(End, Option<Arc<Error>>)>,
    venue: Option<Venue>,
}

impl After {
    #[inline]
    pub fn new(futures: &[&Task], venue: &Option<Venue>) -> Option<Self> {
        let state = || State { blockers: futures.len() + 1, failure: None, venue: venue.clone() };
        (!futures.is_empty()).then(|| Self(Mutex::new(state())))
    }

    /// So that a task that will never start does not keep its lane.
    pub fn take_venue(&self) -> Option<Venue> {
        lock(&self.0).venue.take()
    }
}

impl Task {
    fn after(&self) -> &After {
        self.after.as_deref().expect("only such a task has blockers")
    }

    /// Whether it is still waiting for other futures.
    pub(super) fn is_blocked(&self) -> bool {
        self.after.as_ref().is_some_and(|after| lock(&after.0).blockers > 0)
    }

    /// For a new task, which is retracted on an error.
    pub(super) fn follow(self: &Arc<Self>, local: &Local, futures: &[&Task]) -> Outcome {
        let join = |future: &&Task| future.add_successor(local, self);
        futures.iter().try_for_each(join).inspect_err(|_| self.retract())?;
        futures.iter().for_each(|future| future.note_observed());
        self.unblock(local, None);
        Ok(())
    }

    fn add_successor(&self, local: &Local, successor: &Arc<Self>) -> Outcome {
        if self.is_lost() {
            return Err(Error::Forked);
        }
        let add = |watchers: &mut Vec<Watcher>| {
            if watchers.len() == watchers.capacity() {
                watchers.retain(|it| !matches!(it, Watcher::Successor(task) if task.is_stale()));
                watchers.try_reserve_exact(watchers.len().max(1))?;
            }
            watchers.push(Watcher::Successor(Arc::clone(successor)));
            Ok(())
        };
        // The list of a future that ended before a fork may be locked for good.
        let added = (!self.is_ready()).then(|| self.watchers.enlist(&self.completion, add));
        added.flatten().unwrap_or_else(|| {
            successor.unblock(local, Some(self));
            Ok(())
        })
    }

    /// One of the futures is `ready`, or the launcher has told them all.
    pub(super) fn unblock(self: &Arc<Self>, local: &Local, ready: Option<&Self>) {
        let mut state = lock(&self.after().0);
        if let Some(future) = ready {
            let end = future.completion.result().expect("it is ready");
            if !matches!(end, End::Done) {
                state.failure.get_or_insert_with(|| (end, future.cause.get().cloned()));
            }
        }
        tsan::release(self.after());
        state.blockers -= 1;
        if state.blockers > 0 || self.is_stale() {
            return;
        }
        let (failure, venue) = (state.failure.take(), state.venue.take());
        drop(state);
        tsan::acquire(self.after());
        self.mark_launch();
        if let Some((end, cause)) = failure {
            self.abandon(local, || {
                cause.inspect(|cause| _ = self.cause.set(Arc::clone(cause)));
                end
            });
        } else if let refusal @ Err(_) = self.submit(local, venue) {
            self.abandon(local, || self.explain(refusal));
        }
    }
}
