//! Futures of work that is no task.

use std::sync::{Arc, Weak};

use super::task::{Home, Task};
use crate::error::{Error, Outcome};
use crate::scheduler::Local;

/// Work that has made a promise. It may since have kept it and gone on to other work.
pub trait Producer: Send + Sync {
    /// Returns whether this call has made sure that `future` ends as cancelled.
    fn cancel(&self, local: &Local, future: &Task) -> bool;
    /// The inter-op task that `future` cannot do without, if one is queued.
    fn next_step(&self, future: &Task) -> Option<Arc<Task>>;
}

/// The duty to make a future ready.
#[must_use]
pub struct Promise(Arc<Task>);

impl Promise {
    pub fn new(producer: Weak<dyn Producer>) -> Result<Self, Error> {
        // SAFETY: there is no body.
        unsafe { Task::new(Home::Promise(producer), None, None, 0, None) }.map(Self)
    }

    pub fn task(&self) -> &Arc<Task> {
        &self.0
    }

    pub fn keep(self, local: &Local, outcome: Outcome) {
        // SAFETY: only the one promise finishes its future, and it is consumed.
        unsafe { self.0.finish(self.0.explain(outcome)) }.run(local, None);
    }
}
