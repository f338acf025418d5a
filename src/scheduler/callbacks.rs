//! Running the program's code in the context that it should see, whatever the thread was doing.

use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

use super::local::{Local, Owner, Permit, top_level};
use super::pool::Pool;
use super::region::{Context, Origin, Region};
use crate::error::CallbackResult;
use crate::hooks::Captured;
use crate::observe::Kind;
use crate::os::clock::Nanos;
use crate::os::{FpMode, tsan};

/// What a thread has added to the budget.
pub(super) struct Counted {
    threads: i32,
    is_caller: bool,
    was_counted: bool,
}

/// The context that a callback has displaced.
#[must_use]
pub struct Entered(Context);

impl Entered {
    #[inline]
    pub fn leave(self, local: &Local) {
        local.end_state();
        local.context.set(self.0);
    }
}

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
    fn keeping_context<R>(&self, work: impl FnOnce() -> R) -> R {
        let outer = self.context.get();
        let result = work();
        self.context.set(outer);
        result
    }

    /// Has the budget count this thread, and so many `foreign` ones, until `count_out`. A `caller` has
    /// a share from that time on, which serves its inner jobs too.
    #[inline(always)]
    pub(super) fn count_in(&self, pool: &Pool, foreign: u32, caller: Option<Nanos>) -> Counted {
        let was_counted = self.is_counted.replace(true);
        let threads = foreign as i32 + i32::from(!was_counted);
        let caller = caller.filter(|_| !self.has_share.replace(true));
        match caller {
            Some(now) => pool.budget.add_caller(threads, now),
            None if threads > 0 => pool.budget.add(threads),
            None => {}
        }
        Counted { threads, is_caller: caller.is_some(), was_counted }
    }

    #[inline(always)]
    pub(super) fn count_out(&self, pool: &Pool, counted: &Counted) {
        self.is_counted.set(counted.was_counted);
        if counted.is_caller {
            self.has_share.set(false);
            pool.budget.remove_caller(counted.threads);
        } else if counted.threads > 0 {
            pool.budget.add(-counted.threads);
        }
    }

    #[inline]
    fn counted<R>(&self, pool: &Pool, work: impl FnOnce() -> R) -> R {
        let counted = self.count_in(pool, 0, None);
        let result = work();
        self.count_out(pool, &counted);
        result
    }

    #[inline]
    fn run_start_hooks(&self) {
        let Some(worker) = self.worker else { return };
        let sets = self.started_hooks.get().start_new_sets();
        if self.started_hooks.replace(sets) != sets {
            worker.thread.is_customised.store(worker.is_unlike(self.class.get()), Relaxed);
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
            siblings: 1,
            members_spin: false,
            is_short: false.into(),
            caller_is_asleep: false.into(),
            state: Captured::take(),
            label: local.observer.label_job(origin.code),
        }
    }

    /// For callbacks that are not "in a region", wherever their job was started. It is only lent, since
    /// it points to the enclosing one.
    #[inline]
    pub fn with_transparent<R>(local: &Local, threads: u32, work: impl FnOnce(&Self) -> R) -> R {
        let mut region = Self::new(local, threads, Origin::new(0, ptr::null_mut()));
        region.context.in_region = false;
        work(&region)
    }

    /// Runs one callback with this id, on a thread that is the job's caller or inside `as_helper`.
    #[inline]
    pub fn call<R>(&self, local: &Local, id: u32, callback: impl FnOnce() -> R) -> R {
        // SAFETY: it is left here, and a panic aborts.
        let entered = unsafe { self.enter(local, id) };
        let result = callback();
        entered.leave(local);
        result
    }

    /// Begins a callback.
    ///
    /// # Safety
    /// The region stays alive and in place until this thread has left it, after any that it enters later.
    #[inline]
    pub unsafe fn enter(&self, local: &Local, id: u32) -> Entered {
        let (state, region) = (ptr::null_mut(), ptr::from_ref(self));
        Entered(local.context.replace(Context { state, id: id as u16, region, ..self.context }))
    }

    /// Keeps the first failure.
    #[inline]
    pub(super) fn note(&self, result: CallbackResult) {
        if let Err(code) = result {
            _ = self.failure.compare_exchange(0, code.get(), Relaxed, Relaxed);
        }
    }

    /// Shows `work` in a trace, as this thread's part of the job.
    #[inline]
    pub fn span<R>(&self, local: &Local, kind: Kind, id: u32, work: impl FnOnce() -> R) -> R {
        local.observer.span(kind, id, || self.label, work)
    }

    /// For a job that is no `Job`.
    #[inline]
    pub fn as_caller<R>(&self, local: &Local, work: impl FnOnce() -> R) -> R {
        self.mark_fork();
        let result = local.counted(Pool::get(), work);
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
        let result = local.keeping_context(|| {
            let had_state = !local.context.get().state.is_null();
            let result = Captured::around(state, work);
            // A hook may have called an adapter.
            if !had_state {
                local.end_state();
            }
            result
        });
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
