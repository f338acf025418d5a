//! One task, which is also its own future.

use std::cell::UnsafeCell;
use std::num::NonZeroI32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU16};
use std::sync::{Arc, OnceLock, Weak};

use super::after::After;
use super::future::{Callback, Watcher};
use super::queue::{self, Queue, Queues};
use super::{Kind, Producer, unnested};
use crate::error::{CallbackResult, Error};
use crate::hooks::Captured;
use crate::lanes::{Errand, Station};
use crate::memory;
use crate::observe::{self, Counter};
use crate::os::{FpMode, fork, tsan};
use crate::priority_queue::Perishable;
use crate::protocol::{Completion, Watchers};
use crate::scheduler::{Local, Permit};

const NOT_QUEUED: u16 = u16::MAX;

/// What a task runs: a function, a destructor and their context, as C gives them.
#[derive(Clone, Copy)]
pub struct Body {
    pub run: unsafe extern "C-unwind" fn(*mut std::ffi::c_void) -> i32,
    pub destroy: Option<unsafe extern "C-unwind" fn(*mut std::ffi::c_void)>,
    pub context: *mut std::ffi::c_void,
}

#[derive(Clone, Copy)]
pub enum End {
    Done,
    Failed(NonZeroI32),
    Cancelled,
    NoMemory,
    /// The task's `cause` says why.
    Explained,
}

impl End {
    fn of(result: CallbackResult) -> Self {
        result.map_or_else(Self::Failed, |()| Self::Done)
    }

    #[inline]
    pub(super) fn is_failure(self) -> bool {
        !matches!(self, Self::Done | Self::Cancelled)
    }
}

/// Where the task waits for a thread.
pub(super) enum Home {
    Queue(&'static Queue),
    /// That of a lane, or of the I/O threads.
    Station,
    /// Nowhere: it has no body, and the holder of a `Promise` ends it.
    Promise(Weak<dyn Producer>),
}

/// Once it has ended, dropping it only frees memory: so a queue may do that under its lock.
pub struct Task {
    pub(super) completion: Completion<End, Callback>,
    body: Option<Body>,
    /// The launcher's hooked state. Only whoever has claimed the task touches it.
    state: UnsafeCell<Option<Box<Captured>>>,
    pub(super) home: Home,
    pub(super) priority: i64,
    pub(super) after: Option<Box<After>>,
    fp_mode: FpMode,
    pub(super) fork_generation: u32,
    pub(super) depth: u32,
    /// Threads that sleep until it ends, and that the budget does not count again yet.
    pub(super) sleepers: AtomicU16,
    /// The deque that it went to.
    queued_in: AtomicU16,
    is_claimed: AtomicBool,
    pub(super) notice: AtomicU8,
    pub(super) cause: OnceLock<Arc<Error>>,
    pub(super) watchers: Watchers<Watcher>,
}

// SAFETY: the launcher has promised that the body may run on any thread, and `state` is used by one.
unsafe impl Send for Task {}
// SAFETY: as for `Send`.
unsafe impl Sync for Task {}

impl Task {
    /// A shutdown waits until the task has been finished or retracted.
    ///
    /// # Safety
    /// The body's functions may be called with its context, on any thread.
    #[inline]
    pub(super) unsafe fn new(
        home: Home,
        body: Option<Body>,
        state: Option<Captured>,
        priority: i64,
        after: Option<After>,
    ) -> Result<Arc<Self>, Error> {
        let task = memory::fallibly(|| {
            Arc::new(Self {
                completion: Completion::new(),
                body,
                state: UnsafeCell::new(state.map(Box::new)),
                home,
                priority,
                after: after.map(Box::new),
                fp_mode: FpMode::current(),
                fork_generation: fork::generation(),
                depth: queue::descend(),
                sleepers: AtomicU16::new(0),
                queued_in: AtomicU16::new(NOT_QUEUED),
                is_claimed: AtomicBool::new(false),
                notice: AtomicU8::new(0),
                cause: OnceLock::new(),
                watchers: Watchers::new(),
            })
        })?;
        task.mark_launch();
        Queues::get().tally().launch();
        Ok(task)
    }

    /// Tells ThreadSanitizer that the task comes after what this thread has done.
    #[inline]
    pub(super) fn mark_launch(&self) {
        tsan::release(&self.body);
    }

    /// For a launch that is refused.
    #[cold]
    pub(super) fn retract(&self) {
        assert!(self.claim(), "nobody else has the task");
        // SAFETY: this thread has claimed the task.
        drop(unsafe { self.take_state() });
        self.after.as_ref().map(|after| after.take_venue());
        Queues::get().tally().finish();
    }

    /// Whoever this succeeds for owns the task's one run, and must finish it.
    #[inline]
    pub(super) fn claim(&self) -> bool {
        !self.is_claimed.swap(true, Relaxed)
    }

    #[inline]
    pub(super) fn note_queued(&self, deque: usize) {
        self.queued_in.store(deque as u16, Release);
    }

    /// `None` until the task may start. A waiter that sees more comes after the task's predecessors.
    #[inline]
    pub(super) fn queued_in(&self) -> Option<usize> {
        Some(self.queued_in.load(Acquire)).filter(|&deque| deque != NOT_QUEUED).map(usize::from)
    }

    #[inline]
    pub(super) fn is_queued(&self) -> bool {
        !self.is_claimed.load(Relaxed) && self.queued_in().is_some()
    }

    /// Runs the body in the task's own context, and leaves its floating-point mode on this thread.
    ///
    /// # Safety
    /// The caller has claimed the task.
    #[inline]
    pub(super) unsafe fn call(
        &self,
        local: &Local,
        queue: &Queue,
        permit: Option<&dyn Permit>,
    ) -> End {
        // SAFETY: by this function's contract.
        local.call_task(queue.pool, queue.kind == Kind::IntraOp, permit, || unsafe {
            self.enter(local)
        })
    }

    /// As `call`, in a context that the caller has made for it.
    ///
    /// # Safety
    /// As for `call`.
    #[inline]
    unsafe fn enter(&self, local: &Local) -> End {
        tsan::acquire(&self.body);
        self.fp_mode.adopt();
        // SAFETY: by this function's contract.
        let state = unsafe { self.take_state() };
        // SAFETY: likewise.
        Captured::around(state.as_deref(), || unsafe { self.run_body(local) })
    }

    /// Runs and finishes a new task as a plain call.
    pub(super) fn run_inline(self: &Arc<Self>, local: &Local) {
        assert!(self.claim(), "nobody else has the task");
        // SAFETY: this thread has claimed the task.
        unsafe {
            let end = local.call_inline(local.id(), None, || self.run_body(local));
            drop(self.take_state());
            self.finish(end).run(local, None);
        }
    }

    /// Runs the task on this thread, if it is waiting in `queue`.
    #[inline]
    pub(super) fn run_here(self: &Arc<Self>, local: &Local, queue: &Queue) -> bool {
        let is_claimed = self.is_queued() && self.claim();
        if is_claimed {
            queue.forget(self);
            // SAFETY: this thread has claimed the task.
            let call = || unsafe { self.call(local, queue, None) };
            let end = queue.as_launcher(self, || FpMode::preserved(call));
            // SAFETY: likewise.
            unsafe { self.finish(end) }.run(local, None);
        }
        is_claimed
    }

    /// # Safety
    /// As for `call`.
    #[inline]
    unsafe fn run_body(&self, local: &Local) -> End {
        let (observer, kind) = (&local.observer, observe::Kind::Task);
        let code = self.body.map_or(0, |body| {
            observer.count(Counter::Tasks, 1);
            let label = || observer.label_work("", body.run as usize);
            // SAFETY: the launcher's promise; this is the only run.
            let run = || unsafe { (body.run)(body.context) };
            observer.time.working(kind, || observer.span(kind, 0, label, run))
        });
        // SAFETY: by this function's contract.
        unsafe { self.destroy_context() };
        End::of(crate::error::callback_result(code))
    }

    /// # Safety
    /// As for `call`, and the body will not run afterwards.
    #[inline]
    unsafe fn destroy_context(&self) {
        if let Some(Body { destroy: Some(destroy), context, .. }) = self.body {
            // SAFETY: the launcher's promise; this is the context's last use.
            unsafe { destroy(context) };
        }
    }

    /// # Safety
    /// As for `call`.
    #[inline]
    unsafe fn take_state(&self) -> Option<Box<Captured>> {
        // SAFETY: only whoever has claimed the task comes here.
        unsafe { (*self.state.get()).take() }
    }

    /// Ends the task without running it, unless it has been claimed. Returns whether this call did.
    pub(super) fn abandon(self: &Arc<Self>, local: &Local, end: impl FnOnce() -> End) -> bool {
        if !self.claim() {
            return false;
        }
        if let Home::Queue(queue) = self.home {
            queue.forget(self);
        }
        let (task, end) = (Arc::clone(self), end());
        let venue = self.after.as_ref().and_then(|after| after.take_venue());
        // SAFETY: this thread has claimed the task.
        unnested(local, move |local| unsafe {
            tsan::acquire(&task.body);
            local.call_inline(local.id(), None, || {
                task.destroy_context();
                drop((task.take_state(), venue));
            });
            task.finish(end).run(local, None);
        });
        true
    }

    pub fn cancel(self: &Arc<Self>) -> bool {
        self.completion.result_private().is_none()
            && !self.is_inherited()
            && Local::with(|local| match &self.home {
                Home::Promise(work) => work.upgrade().is_some_and(|work| work.cancel(local, self)),
                _ => self.abandon(local, || End::Cancelled),
            })
    }
}

impl Perishable for Arc<Task> {
    #[inline]
    fn is_stale(&self) -> bool {
        self.is_claimed.load(Relaxed)
    }
}

impl Errand for Task {
    fn run(self: Arc<Self>, local: &Local, _: u64, station: &Station) {
        if self.claim() {
            // SAFETY: this thread has claimed the task.
            unsafe { self.finish(station.call(local, || self.enter(local))) }.run(local, None);
        }
    }

    fn refuse(self: Arc<Self>, local: &Local, _: u64, cause: Error) {
        self.abandon(local, || self.explain(Err(cause)));
    }

    fn is_withdrawn(&self, _: u64) -> bool {
        self.is_claimed.load(Relaxed)
    }
}
