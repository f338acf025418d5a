//! The calling thread's state, from its first call to its end.

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::SeqCst;

use super::class::Class;
use super::local::Local;
use super::pool::Pool;
use super::region::Context;
use super::worker::Worker;
use crate::observe::Counter;
use crate::os::futex::Watcher;
use crate::os::thread::ExitHook;
use crate::per_process::lock;

thread_local! {
    /// One word and no destructor, so it works at any point of a thread's life.
    static CURRENT: Cell<*mut Local> = const { Cell::new(ptr::null_mut()) };
}

static AT_THREAD_EXIT: ExitHook = ExitHook::new(Local::destroy);

/// A worker's state, made by its starter so that the worker need not allocate.
pub(super) struct Unstarted(Box<Local>);

// SAFETY: nothing in it has been used, or points to another thread's state.
unsafe impl Send for Unstarted {}

impl Unstarted {
    pub fn new(pool: &'static Pool, class: &'static Class, worker: &'static Worker) -> Self {
        Self(Local::new(pool, class, &worker.thread, Some(worker)))
    }

    pub fn start(self, main: impl FnOnce(&Local)) {
        Local::install(self.0);
        Local::with(main);
    }
}

impl Local {
    /// Counts parks and wakes, wherever they are made.
    pub const SLEEP_WATCHER: Watcher = Watcher {
        around_sleep: |sleep| match Self::exists() {
            true => Self::with(|local| {
                local.observer.count(Counter::Parks, 1);
                local.observer.time.asleep(sleep);
            }),
            false => sleep(),
        },
        on_wake: || {
            _ = Self::exists().then(|| Self::with(|it| it.observer.count(Counter::Wakes, 1)))
        },
    };

    /// Lends the calling thread's state, which is made at its first call.
    #[inline(always)]
    pub fn with<R>(access: impl FnOnce(&Self) -> R) -> R {
        let local = NonNull::new(CURRENT.get()).unwrap_or_else(Self::install_for_caller);
        // SAFETY: the pointer is this thread's own, and is freed only as the thread ends.
        access(unsafe { local.as_ref() })
    }

    #[inline]
    fn exists() -> bool {
        !CURRENT.get().is_null()
    }

    #[cold]
    fn install_for_caller() -> NonNull<Self> {
        let pool = Pool::get();
        // Starting the pool may have called a log callback that called back in.
        if !Self::exists() {
            let mut callers = lock(&pool.callers);
            let thread =
                callers.iter().copied().find(|it| it.id().is_none()).unwrap_or_else(|| {
                    callers.push(Box::leak(Box::default()));
                    callers[callers.len() - 1]
                });
            thread.adopt();
            drop(callers);
            let (class, place) = pool.find_class();
            if class.callers.fetch_add(1, SeqCst) == 0 && !ptr::eq(class, pool.first_class) {
                pool.read_limits();
            }
            pool.follow_limits();
            Self::install(Self::new(pool, class, thread, None));
            Self::with(|local| local.note_binding(place));
        }
        NonNull::new(CURRENT.get()).expect("it has been installed")
    }

    fn install(local: Box<Self>) {
        let local = Box::into_raw(local);
        CURRENT.set(local);
        Self::with(|local| {
            local.thread.adopt();
            let owner = ptr::from_ref(&local.owner).cast();
            local.context.set(Context { owner, ..local.context.get() });
        });
        AT_THREAD_EXIT.arm(local.cast());
    }

    /// # Safety
    /// `local` is the ending thread's own.
    unsafe extern "C" fn destroy(local: *mut c_void) {
        let is_clean = Self::with(Self::retire);
        CURRENT.set(ptr::null_mut());
        if is_clean {
            // SAFETY: `install` gave up this box, and no call into Treadle is under way on this thread.
            drop(unsafe { Box::from_raw(local.cast::<Self>()) });
        }
    }

    /// Returns false if `pthread_exit` has ended the thread inside a job. Its helpers may be using the
    /// state then, and the frames that the context points to are gone.
    fn retire(&self) -> bool {
        let Context { state, owner, region, .. } = self.context.get();
        let is_clean = region.is_null() && ptr::eq(owner.cast(), &self.owner);
        if is_clean && !self.stack().holds(state.addr()) {
            self.retire_altered_workers();
            self.end_state();
        }
        if ptr::eq(self.pool.get(), Pool::get()) {
            self.leave_pool(is_clean);
        }
        is_clean
    }

    fn leave_pool(&self, is_clean: bool) {
        let (pool, class, open_jobs) = (self.pool.get(), self.class.get(), self.open_jobs.get());
        for (depth, gang) in (0..).zip(self.gangs.take()) {
            if depth < open_jobs { pool.board.orphan(gang) } else { pool.board.give_back([gang]) }
        }
        for crew in self.crews.take() {
            crew.dismiss();
        }
        if !is_clean && self.is_counted.get() {
            if self.has_share.get() { pool.budget.remove_caller(1) } else { pool.budget.add(-1) }
        }
        self.thread.abandon();
        if self.worker.is_none() {
            class.callers.fetch_sub(1, SeqCst);
        }
        class.alarm.ring();
        // It may have deserted others before, by changing its own traits.
        pool.classes().into_iter().for_each(|class| pool.retire_if_forsaken(class));
    }

    /// For the one thread of a forked child.
    pub fn after_fork() {
        if Self::exists() {
            Self::with(|local| {
                local.thread.adopt();
                local.bind(None);
                local.traits_read_at.set(0);
            });
        }
    }
}
