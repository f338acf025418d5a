//! Running the program's code in the context that it should see, whatever the thread was doing.

#![forbid(unsafe_code)]

use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

use super::local::{Local, Owner, Permit, top_level};
use super::pool::Pool;
use super::region::{Context, Origin, Region};
use crate::error::CallbackResult;
use crate::hooks::Captured;
use crate::observe::Kind;
use crate::os::{FpMode, tsan};

impl Local {
    /// Runs a callback as a plain call, with this id and a T of at most `threads`. Only a change to
    /// the latched count or an adapter's state outlasts it.
    #[inline]
    pub fn call_inline<R>(&self, id: u32, threads: Option<u32>, callback: impl FnOnce() -> R) -> R {
        let outer = self.context.get();
        let limit = threads.map_or(outer.limit, |threads| threads.min(self.threads()) as u16);
        self.context.set(Context { id: id as u16, limit, in_callback: true, ..outer });
        let result = callback();
        let Context { count, state, .. } = self.context.get();
        self.context.set(Context { count, state, ..outer });
        result
    }

    /// Runs a task in a context of its own. Without a `permit` of its own, it borrows that of the task,
    /// if any, that is waiting for it on this thread.
    #[inline]
    pub fn call_task<R>(
        &self,
        pool: &Pool,
        in_region: bool,
        permit: Option<&dyn Permit>,
        task: impl FnOnce() -> R,
    ) -> R {
        self.run_start_hooks();
        let owner = Owner { permit: permit.or(self.permit()) };
        self.counted(pool, || {
            self.keeping_context(|| {
                self.context.set(Context {
                    in_region,
                    in_callback: true,
                    ..top_level(pool, &owner)
                });
                let result = task();
                self.end_state();
                result
            })
        })
    }

    #[inline]
    pub fn keeping_context<R>(&self, work: impl FnOnce() -> R) -> R {
        let outer = self.context.get();
        let result = work();
        self.context.set(outer);
        result
    }

    /// Has the budget count this thread during `work`.
    #[inline]
    fn counted<R>(&self, pool: &Pool, work: impl FnOnce() -> R) -> R {
        let was_counted = self.is_counted.replace(true);
        if !was_counted {
            pool.budget.add(1);
        }
        let result = work();
        if !was_counted {
            pool.budget.add(-1);
            self.is_counted.set(false);
        }
        result
    }

    #[inline]
    fn run_start_hooks(&self) {
        if self.worker.is_some() {
            self.started_hooks.set(self.started_hooks.get().start_new_sets());
        }
    }
}

impl Region {
    /// `threads` is the T that the callbacks see.
    #[inline]
    pub(super) fn new(local: &Local, threads: u32, origin: Origin) -> Self {
        let outer = local.context.get();
        Self {
            context: Context { count: threads as u16, in_region: true, in_callback: true, ..outer },
            fp_mode: FpMode::current(),
            failure: 0.into(),
            signals: local.signals.get(),
            caller: local.thread,
            gang: 0,
            needed: 0,
            helpers_spin: false,
            is_short: false.into(),
            caller_is_asleep: false.into(),
            state: Captured::take(),
            label: local.observer.label_job(origin.callback()),
        }
    }

    /// For callbacks that are not "in a region", wherever their job was started.
    #[inline]
    pub fn transparent(local: &Local, threads: u32) -> Self {
        let mut region = Self::new(local, threads, Origin::new(0, ptr::null_mut()));
        region.context.in_region = false;
        region
    }

    /// Runs one callback with this id, on a thread that is the job's caller or inside `as_helper`.
    #[inline]
    pub fn call(&self, local: &Local, id: u32, callback: impl FnOnce() -> CallbackResult) {
        self.begin_callback(local, id);
        self.end_callback(local, callback());
    }

    /// Shows `work` in a trace, as this thread's part of the job.
    #[inline]
    pub fn span<R>(&self, local: &Local, kind: Kind, id: u32, work: impl FnOnce() -> R) -> R {
        local.observer.span(kind, id, || self.label, work)
    }

    #[inline]
    pub fn begin_callback(&self, local: &Local, id: u32) {
        let (state, region) = (ptr::null_mut(), ptr::from_ref(self));
        local.context.set(Context { state, id: id as u16, region, ..self.context });
    }

    #[inline]
    pub fn end_callback(&self, local: &Local, result: CallbackResult) {
        local.end_state();
        if let Err(code) = result {
            _ = self.failure.compare_exchange(0, code.get(), Relaxed, Relaxed);
        }
    }

    /// For a job that is no `Job`.
    #[inline]
    pub fn as_caller<R>(&self, local: &Local, work: impl FnOnce() -> R) -> R {
        self.mark_fork();
        let result = local.counted(Pool::get(), || local.keeping_context(work));
        self.mark_join();
        result
    }

    /// Takes on the caller's floating-point mode, which stays, and its hooked state.
    #[inline]
    pub fn as_helper<R>(&self, local: &Local, work: impl FnOnce() -> R) -> R {
        local.run_start_hooks();
        self.as_foreigner(local, self.state.as_ref(), work)
    }

    /// As `as_helper`, for a thread that is not Treadle's to prepare.
    #[inline]
    pub(super) fn as_foreigner<R>(
        &self,
        local: &Local,
        state: Option<&Captured>,
        work: impl FnOnce() -> R,
    ) -> R {
        self.fp_mode.adopt();
        tsan::acquire(&self.context);
        let result = local.keeping_context(|| Captured::around(state, work));
        tsan::release(&self.failure);
        result
    }

    /// Tells ThreadSanitizer that helpers come after what the caller has done. The region must not
    /// move afterwards.
    #[inline]
    pub(super) fn mark_fork(&self) {
        tsan::release(&self.context);
    }

    /// Likewise, that the caller goes on after what its helpers have done.
    #[inline]
    pub(super) fn mark_join(&self) {
        tsan::acquire(&self.failure);
    }
}
