//! Tasks: work that is started now and awaited later, or never.
//!
//! A `task` waits in the `queue` of its kind, or at a lane's or the I/O threads' station, perhaps
//! `after` other futures. Whoever claims it owns its one run: a `runner`, a station's thread, a
//! canceller, or a thread that is `waiting` for its `future`. Work that is no task makes a `promise`.

mod after;
mod future;
mod nesting;
mod promise;
mod queue;
mod runner;
mod task;
mod waiting;

use std::sync::Arc;

use after::After;
pub use future::{Future, unobserved_failures};
pub use nesting::unnested;
pub use promise::{Producer, Promise};
use queue::{Queue, Queues};
use task::Home;
pub use task::{Body, Task};

use crate::error::{Error, Outcome};
use crate::hooks::Captured;
use crate::lanes::{Errand, Urgency, Venue};
use crate::scheduler::Local;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    InterOp,
    IntraOp,
}

/// Only an inter-op task may have a `venue`, or come `after` others.
#[derive(Default)]
pub struct Options<'a> {
    pub priority: i64,
    pub venue: Option<Venue>,
    pub after: &'a [&'a Task],
}

/// On an error, none of the body's functions is ever called.
///
/// # Safety
/// The body's functions may be called with its context, on any thread.
#[inline]
pub unsafe fn launch(kind: Kind, body: Body, options: Options) -> Result<Future, Error> {
    let Options { priority, venue, after } = options;
    let home = if venue.is_some() { Home::Station } else { Home::Queue(Queue::of(kind)) };
    let (state, wait) = (Captured::take(), After::new(after, &venue));
    // SAFETY: by this function's contract.
    let task = unsafe { Task::new(home, Some(body), state, priority, wait) }?;
    Local::with(|local| {
        if !after.is_empty() {
            task.follow(local, after)
        } else if kind == Kind::IntraOp && (local.in_region() || local.threads() == 1) {
            task.run_inline(local);
            Ok(())
        } else {
            task.submit(local, venue).inspect_err(|_| task.retract())
        }
    })?;
    Ok(Future::new(task))
}

/// An inter-op task that carries none of this thread's hooked state, and does not fail.
///
/// # Safety
/// As for `launch`.
pub unsafe fn launch_unhooked(body: Body, priority: i64) -> Result<Arc<Task>, Error> {
    let home = Home::Queue(Queue::of(Kind::InterOp));
    // SAFETY: by this function's contract.
    let task = unsafe { Task::new(home, Some(body), None, priority, None) }?;
    Local::with(|local| task.submit(local, None)).inspect_err(|_| task.retract())?;
    Ok(task)
}

impl Task {
    /// Queues a task that may start. With no thread to be had, it runs here, unless it is for a lane.
    #[inline]
    fn submit(self: &Arc<Self>, local: &Local, venue: Option<Venue>) -> Outcome {
        if let Home::Queue(queue) = self.home {
            let backlog = queue.push(self)?;
            runner::summon_or_serve(queue, local, backlog);
            return Ok(());
        }
        let station = venue.expect("a task for a station has a venue").station();
        match station.submit(local, Arc::clone(self) as _, 0, Urgency::from_now(self.priority)) {
            Err(Error::NoThreads(_)) if !station.is_lane() => {
                Arc::clone(self).run(local, 0, &station);
                Ok(())
            }
            outcome => outcome,
        }
    }
}

pub fn limit_changed(kind: Kind) {
    Local::with(|local| runner::summon_as_needed(Queue::of(kind), local, u32::MAX));
}

/// As `limit_changed`, for both kinds.
pub fn limits_changed() {
    [Kind::IntraOp, Kind::InterOp].into_iter().for_each(limit_changed);
}

/// Whether an inter-op task of a higher priority seems to be waiting for a permit.
#[inline]
pub fn is_waiting_above(priority: i64) -> bool {
    Queue::of(Kind::InterOp).has_task_above(priority)
}

/// Returns when every future is ready.
pub fn wait_for_all() {
    while !Queues::get().are_settled() {
        crate::os::cancellation::sleep(std::time::Duration::from_micros(100));
    }
}
