//! Each thread's own state: its count, its id, and what it remembers.

use std::cell::Cell;
use std::ffi::{CString, c_char, c_void};
use std::ptr;

use super::contention::Contention;
use super::context::{Context, destroy_state};
use super::history::History;
use super::owner::{Owner, Turn};
use super::region::Region;
use super::thread::Thread;
use super::worker::{Keeper, Worker};
use super::{Pool, Refusal, Reserved, lock};
use crate::hooks::StartedSets;
use crate::observe::{Counter, Observer};
use crate::os::affinity;
use crate::os::futex::Watcher;
use crate::os::stack::Stack;
use crate::os::thread::ExitHook;

pub struct Local {
    pub(super) context: Cell<Context>,
    pub(super) thread: &'static Thread,
    /// `None` unless this is a worker.
    worker: Option<&'static Worker>,
    /// The owner of what this thread does outside any task.
    owner: Owner<'static>,
    /// Where a pinned worker could run before it was pinned.
    pub(super) unpinned_cpus: Cell<Option<&'static [usize]>>,
    /// Whether the budget counts this thread.
    pub(super) is_counted: Cell<bool>,
    started_hooks: Cell<StartedSets>,
    pub(super) stack: Stack,
    last_error: Cell<Option<CString>>,
    pub observer: Observer,
    pub history: History,
    pub(super) contention: Contention,
}

thread_local! {
    /// One word and no destructor, so it works at any point of a thread's life.
    static CURRENT: Cell<*mut Local> = const { Cell::new(ptr::null_mut()) };
}

static AT_THREAD_EXIT: ExitHook = ExitHook::new(Local::destroy);

impl Local {
    /// Counts parks and wakes, wherever they are made.
    pub const SLEEP_WATCHER: Watcher = Watcher {
        around_sleep: |sleep| match Self::existing() {
            Some(local) => {
                local.observer.count(Counter::Parks, 1);
                local.observer.time.asleep(sleep);
            }
            None => sleep(),
        },
        on_wake: || _ = Self::existing().inspect(|local| local.observer.count(Counter::Wakes, 1)),
    };

    /// The reference must not outlast the call into Treadle that asked for it.
    #[inline]
    pub fn current<'a>() -> &'a Self {
        Self::existing().unwrap_or_else(Self::install_for_caller)
    }

    #[inline]
    fn existing<'a>() -> Option<&'a Self> {
        // SAFETY: the pointer is null or this thread's own, and is freed only as the thread ends.
        unsafe { CURRENT.get().as_ref() }
    }

    #[cold]
    fn install_for_caller<'a>() -> &'a Self {
        let pool = Pool::get();
        // Starting the pool may have called a log callback that called back in.
        Self::existing().unwrap_or_else(|| {
            let spare = lock(&pool.spare_threads).pop();
            Self::install(spare.unwrap_or_else(|| Box::leak(Box::default())), None)
        })
    }

    pub(super) fn install_for_worker<'a>(worker: &'static Worker) -> &'a Self {
        Self::install(&worker.thread, Some(worker))
    }

    fn install<'a>(thread: &'static Thread, worker: Option<&'static Worker>) -> &'a Self {
        thread.adopt();
        let local = Box::into_raw(Box::new(Self {
            context: Cell::new(Context {
                in_callback: worker.is_some(),
                ..Context::new(ptr::null())
            }),
            thread,
            worker,
            owner: Owner::new(None),
            unpinned_cpus: Cell::new(None),
            is_counted: Cell::new(worker.is_some()),
            started_hooks: Cell::default(),
            stack: Stack::of_this_thread(),
            last_error: Cell::default(),
            observer: Observer::new(),
            history: History::new(),
            contention: Contention::default(),
        }));
        CURRENT.set(local);
        AT_THREAD_EXIT.arm(local.cast());
        let local = Self::current();
        local.context.set(Context { owner: &local.owner, ..local.context.get() });
        local
    }

    /// # Safety
    /// `local` is the ending thread's own.
    unsafe extern "C" fn destroy(local: *mut c_void) {
        Self::current().end_state();
        CURRENT.set(ptr::null_mut());
        // SAFETY: `install` gave up this box, and no call into Treadle is under way on this thread.
        let local = unsafe { Box::from_raw(local.cast::<Self>()) };
        if local.worker.is_none() {
            lock(&Pool::get().spare_threads).push(local.thread);
        }
    }

    /// For the one thread of a forked child.
    pub fn after_fork() {
        let Some(local) = Self::existing() else { return };
        local.thread.adopt();
        local.unpinned_cpus.get().inspect(|cpus| affinity::confine_this_thread(cpus));
    }

    /// T.
    #[inline]
    pub fn threads(&self) -> u32 {
        let Context { count, limit, .. } = self.context.get();
        if limit == 0 { count } else { count.min(limit) }.into()
    }

    #[inline]
    pub fn id(&self) -> u32 {
        self.context.get().id.into()
    }

    #[inline]
    pub fn in_region(&self) -> bool {
        self.context.get().in_region
    }

    pub fn in_callback(&self) -> bool {
        self.context.get().in_callback
    }

    pub fn limit(&self) -> Option<u32> {
        Some(self.context.get().limit.into()).filter(|&limit| limit != 0)
    }

    #[inline]
    pub fn replace_limit(&self, limit: Option<u32>) -> Option<u32> {
        let old = self.limit();
        self.context.set(Context { limit: limit.unwrap_or(0) as u16, ..self.context.get() });
        old
    }

    pub fn latch_count(&self) {
        if !self.in_region() {
            let count = Pool::get().num_threads() as u16;
            self.context.set(Context { count, ..self.context.get() });
        }
    }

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

    #[inline]
    pub(super) fn owner(&self) -> &Owner<'_> {
        // SAFETY: the context is in force, so its thread or task has not ended.
        unsafe { &*self.context.get().owner }
    }

    /// Runs a task in a context of its own, whatever this thread was doing. Without a `turn` of its
    /// own, it borrows that of the task, if any, that is waiting for it on this thread.
    #[inline]
    pub fn call_task<R>(
        &self,
        pool: &Pool,
        in_region: bool,
        turn: Option<&dyn Turn>,
        task: impl FnOnce() -> R,
    ) -> R {
        self.run_start_hooks();
        let owner = Owner::new(turn.or(self.owner().turn));
        let was_counted = self.count_in(pool);
        let result = self.keeping_context(|| {
            let context = Context::new(ptr::from_ref(&owner).cast());
            self.context.set(Context { in_region, in_callback: true, ..context });
            let result = task();
            self.end_state();
            result
        });
        self.count_out(pool, was_counted);
        result
    }

    #[inline]
    pub(super) fn context_of_region(&self, threads: u32) -> Context {
        Context { count: threads as u16, in_region: true, in_callback: true, ..self.context.get() }
    }

    #[inline]
    pub fn keeping_context<R>(&self, work: impl FnOnce() -> R) -> R {
        let outer = self.context.get();
        let result = work();
        self.context.set(outer);
        result
    }

    /// Has the adapter destroy any state that it leaves in a context that is ending.
    #[inline]
    pub(super) fn end_state(&self) {
        let state = self.context.get().state;
        if !state.is_null() {
            destroy_state(state);
        }
    }

    /// For adapters, which keep their state in it.
    #[inline]
    pub fn context_address(&self) -> *mut c_void {
        self.context.as_ptr().cast()
    }

    /// The innermost job that the running callback belongs to.
    #[inline]
    pub fn region(&self) -> Option<&Region> {
        // SAFETY: the context is in force, so its job has not ended.
        unsafe { self.context.get().region.as_ref() }
    }

    /// Reserves the thread that this thread or task keeps for a member. Only outside any job.
    #[inline]
    pub fn reserve_crew(&self, pool: &'static Pool, member: u32) -> Result<Reserved, Refusal> {
        debug_assert!(self.region().is_none());
        self.owner().crew.reserve(pool, self.owner().id(), member)
    }

    /// Counts this thread in the budget, and returns whether it was counted already.
    #[inline]
    pub(super) fn count_in(&self, pool: &Pool) -> bool {
        let was_counted = self.is_counted.replace(true);
        if !was_counted {
            pool.budget.enter();
        }
        was_counted
    }

    #[inline]
    pub(super) fn count_out(&self, pool: &Pool, was_counted: bool) {
        if !was_counted {
            pool.budget.leave();
            self.is_counted.set(false);
        }
    }

    /// Lends this thread's place in the budget, and its task's turn, to others while it is in `block`.
    pub fn while_blocked<R>(&self, pool: &'static Pool, block: impl FnOnce() -> R) -> R {
        let (turn, was_counted) = (self.owner().turn, self.is_counted.replace(false));
        turn.inspect(|turn| turn.give_up(self));
        if was_counted {
            pool.budget.leave();
            if let Some((_, owner)) = pool.board.wanted().next() {
                pool.call_to_board(self, owner);
            }
        }
        let result = block();
        if was_counted {
            pool.budget.enter();
            self.is_counted.set(true);
        }
        turn.inspect(|turn| turn.take_back());
        result
    }

    /// Whether this is one of the threads that inter-op tasks have to themselves.
    pub fn is_task_thread(&self) -> bool {
        self.worker.is_some_and(|worker| worker.keeper() == Keeper::TASKS)
    }

    /// A task may count on nearly all the stack that it would have had on a worker.
    #[inline]
    pub fn has_stack_for_task(&self, _: &Pool) -> bool {
        self.stack.left() >= crate::config::stack_size() / 8 * 7
    }

    /// An inner loop could have landed on this stack anyway, but not on top of many others.
    pub(super) fn has_stack_to_help(&self) -> bool {
        self.stack.left() > self.stack.size / 2
    }

    /// Whether the rest of the stack is to be left to the callbacks. A foreign pool's thread may have
    /// far less of it than the loop's caller.
    #[inline]
    pub fn is_nested_too_deeply(&self) -> bool {
        self.in_region() && (1..self.stack.size / 2).contains(&self.stack.left())
    }

    #[inline]
    pub(super) fn run_start_hooks(&self) {
        if self.worker.is_some() {
            self.started_hooks.set(self.started_hooks.get().start_new_sets());
        }
    }

    pub(super) fn run_exit_hooks(&self) {
        self.started_hooks.get().exit();
    }

    #[cold]
    pub fn set_last_error(&self, message: &str) {
        self.last_error.set(CString::new(message).ok());
    }

    /// Valid until the next `set_last_error`.
    pub fn last_error(&self) -> *const c_char {
        let message = self.last_error.take();
        let pointer = message.as_deref().unwrap_or_default().as_ptr();
        self.last_error.set(message);
        pointer
    }
}
