//! A task's end, and those who are told of it.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};

use super::queue::Queues;
use super::task::{End, Task};
use super::unnested;
use crate::error::{Error, Outcome};
use crate::os::{FpMode, fork};
use crate::protocol::Finished;
use crate::scheduler::{Local, Permit, Pool, Waker};
use crate::{log, memory};

static UNOBSERVED_FAILURES: AtomicU64 = AtomicU64::new(0);

pub fn unobserved_failures() -> u64 {
    UNOBSERVED_FAILURES.load(Relaxed)
}

// The flags of a task's `notice`. A handle that is freed before the end sets `DETACHED`, and a failure
// sets `FAILED` after it: whichever comes second reports.
const FAILED: u8 = 1;
const DETACHED: u8 = 2;
const OBSERVED: u8 = 4;

pub type Callback = Box<dyn FnOnce(Outcome) + Send>;

pub(super) enum Watcher {
    /// It sleeps on its own parker, since its lane may wake it as well.
    Thread(Waker),
    Successor(Arc<Task>),
}

/// The launcher's one handle on a task.
#[repr(transparent)]
pub struct Future(Arc<Task>);

impl Future {
    #[inline]
    pub fn new(task: Arc<Task>) -> Self {
        Self(task)
    }

    #[inline]
    pub fn into_raw(self) -> *const Task {
        Arc::as_ptr(&std::mem::ManuallyDrop::new(self).0)
    }

    /// # Safety
    /// `task` came from `into_raw`, and no future that was made from it has been dropped.
    #[inline]
    pub unsafe fn from_raw(task: *const Task) -> Self {
        // SAFETY: `into_raw` gave up this reference.
        Self(unsafe { Arc::from_raw(task) })
    }
}

impl Deref for Future {
    type Target = Arc<Task>;

    fn deref(&self) -> &Arc<Task> {
        &self.0
    }
}

impl Drop for Future {
    #[inline]
    fn drop(&mut self) {
        let end = self.completion.result_private();
        if end.is_some_and(|end| !end.is_failure()) || self.is_inherited() {
            return;
        }
        if end.is_some() || self.notice.fetch_or(DETACHED, AcqRel) & FAILED != 0 {
            self.report_if_unobserved();
        }
    }
}

impl Task {
    /// Makes the future ready. Calls no user code and does not block.
    ///
    /// # Safety
    /// The caller owns the task's run or its promise, and calls this once.
    #[inline]
    pub(super) unsafe fn finish(self: &Arc<Self>, end: End) -> Aftermath<'_> {
        if self.sleepers.load(Relaxed) > 0 {
            Pool::get().expect_threads(self.sleepers.swap(0, Relaxed).into());
        }
        // SAFETY: by this function's contract.
        Aftermath { task: self, end, finished: unsafe { self.completion.finish(end) } }
    }

    /// The end that stands for `outcome`.
    pub(super) fn explain(&self, outcome: Outcome) -> End {
        match outcome {
            Ok(()) => End::Done,
            Err(Error::Cancelled) => End::Cancelled,
            Err(Error::NoMemory(_)) => End::NoMemory,
            Err(cause) => {
                self.cause.get_or_init(|| Arc::new(cause));
                End::Explained
            }
        }
    }

    #[inline]
    fn outcome(&self, end: End) -> Outcome {
        match end {
            End::Done => Ok(()),
            End::Failed(code) => Err(code.into()),
            End::Cancelled => Err(Error::Cancelled),
            End::NoMemory => Err(memory::EXHAUSTED),
            End::Explained => Err(Error::clone(self.cause.get().expect("`explain` came first"))),
        }
    }

    #[inline]
    pub(super) fn is_inherited(&self) -> bool {
        self.fork_generation != fork::generation()
    }

    /// Whether it was unfinished when this process was forked.
    #[inline]
    pub(super) fn is_lost(&self) -> bool {
        self.completion.result_private().is_none() && self.is_inherited()
    }

    #[inline]
    pub fn is_ready(&self) -> bool {
        self.completion.result().is_some() || self.is_inherited()
    }

    /// What a wait would return now, if it would return.
    #[inline]
    pub(super) fn try_wait(&self) -> Option<Outcome> {
        let Some(end) = self.completion.result() else {
            return self.is_inherited().then_some(Err(Error::Forked));
        };
        if end.is_failure() {
            self.note_observed();
        }
        Some(self.outcome(end))
    }

    /// Someone has been given the result, or will be.
    pub(super) fn note_observed(&self) {
        self.notice.fetch_or(OBSERVED, Relaxed);
    }

    #[cold]
    fn report_if_unobserved(&self) {
        if self.notice.load(Relaxed) & OBSERVED != 0 {
            return;
        }
        let end = self.completion.result_private().expect("the task has failed");
        UNOBSERVED_FAILURES.fetch_add(1, Relaxed);
        let failure = match self.outcome(end) {
            Err(Error::Callback(code)) => format!("a task failed with status {code}"),
            outcome => outcome.err().as_ref().and_then(Error::message).unwrap_or_default().into(),
        };
        log::warn(&format!("{failure}, and nobody waited for it"));
    }

    pub fn on_complete(&self, callback: Callback) -> Outcome {
        if self.is_lost() {
            return Err(Error::Forked);
        }
        self.note_observed();
        let due = (self.completion.set_callback(callback))
            .map_err(|_| Error::InvalidState("the future has a completion callback already"))?;
        if let Some(callback) = due {
            let end = self.completion.result().expect("a callback is due only after the end");
            let outcome = self.outcome(end);
            let call =
                move |local: &Local| local.call_inline(local.id(), None, || callback(outcome));
            Local::with(|local| unnested(local, call));
        }
        Ok(())
    }
}

/// What is left to do when a future has become ready.
#[must_use]
pub(super) struct Aftermath<'a> {
    task: &'a Arc<Task>,
    end: End,
    finished: Finished<'a, Callback>,
}

impl Aftermath<'_> {
    #[inline]
    pub fn may_call_user(&self) -> bool {
        self.finished.has_callback() || self.finished.is_watched || self.end.is_failure()
    }

    /// `permit` is that of a runner, which is in no chain of endings.
    #[inline]
    pub fn run(self, local: &Local, permit: Option<&dyn Permit>) {
        if self.may_call_user() {
            return self.tell_everyone(local, permit);
        }
        self.finished.announce();
        Queues::get().tally().finish();
    }

    #[inline(never)]
    fn tell_everyone(self, local: &Local, permit: Option<&dyn Permit>) {
        let Self { task, end, finished } = self;
        let watchers = task.watchers.take(&finished);
        let callback = finished.announce();
        for watcher in &watchers {
            if let Watcher::Thread(waker) = watcher {
                waker.wake();
            }
        }
        let task = Arc::clone(task);
        let rest = move |local: &Local, permit: Option<&dyn Permit>| {
            let tell = || {
                for watcher in watchers {
                    if let Watcher::Successor(successor) = watcher {
                        successor.unblock(local, Some(&task));
                    }
                }
                if end.is_failure() && task.notice.fetch_or(FAILED, AcqRel) & DETACHED != 0 {
                    task.report_if_unobserved();
                }
                if let Some(callback) = callback {
                    callback(task.outcome(end));
                }
            };
            FpMode::preserved(|| local.call_task(Pool::get(), false, permit, tell));
            Queues::get().tally().finish();
        };
        match permit {
            Some(_) => rest(local, permit),
            None => unnested(local, |local| rest(local, None)),
        }
    }
}
