//! Each thread's own state: its count, its id, and what it keeps between jobs.

use std::cell::{Cell, OnceCell, RefCell};
use std::ffi::{CString, c_char, c_void};
use std::ptr;

use super::class::Class;
use super::contention::Contention;
use super::gang::Gang;
use super::history::History;
use super::pool::Pool;
use super::region::{Context, OwnerId, Region};
use super::thread::Thread;
use super::worker::Worker;
use crate::config;
use crate::hooks::StartedSets;
use crate::observe::Observer;
use crate::os::clock::Nanos;
use crate::os::signals::SignalMask;
use crate::os::stack::Stack;

/// A task's place among those that may run at once.
pub trait Permit: Sync {
    /// A thread that works for the task is about to block. Calls may overlap.
    fn give_up(&self, local: &Local);
    /// Undoes one `give_up`.
    fn take_back(&self);
}

/// A thread or task. It outlives every job that is opened for it, at any depth.
#[derive(Default)]
pub(super) struct Owner<'a> {
    pub permit: Option<&'a dyn Permit>,
}

/// The workers that a thread or callback keeps between its teams, so that each member finds the
/// thread-local storage that it left. Meanwhile they serve only its own jobs.
pub(super) struct Crew {
    /// The context's owner and region.
    pub(super) scope: (*const (), *const Region),
    /// By member, from member 1. One may since have been retired.
    pub workers: Vec<&'static Worker>,
}

pub struct Local {
    pub(super) context: Cell<Context>,
    pub(super) thread: &'static Thread,
    /// `None` unless this is a worker.
    pub(super) worker: Option<&'static Worker>,
    /// The owner of what this thread does outside any task.
    pub(super) owner: Owner<'static>,
    /// The pool that `class`, `gangs` and `crews` are of, which a forked child has to replace.
    pub(super) pool: Cell<&'static Pool>,
    pub(super) class: Cell<&'static Class>,
    pub(super) signals: Cell<SignalMask>,
    pub(super) traits_read_at: Cell<Nanos>,
    pub(super) last_job_at: Cell<Nanos>,
    /// The CPUs that it has been bound to, and for whom.
    pub(super) binding: Cell<Option<(&'static [usize], OwnerId)>>,
    /// By depth: the first `open_jobs` are in use.
    pub(super) gangs: RefCell<Vec<&'static Gang>>,
    pub(super) open_jobs: Cell<u32>,
    /// How many it has ever opened, so that a layer above can tell whether a callback has any.
    pub jobs_opened: Cell<u64>,
    /// Innermost last. Each has an address of its own, which names it.
    #[expect(clippy::vec_box)]
    pub(super) crews: RefCell<Vec<Box<Crew>>>,
    /// When it may next look for workers, and put them in order.
    pub(super) next_search: Cell<Nanos>,
    pub(super) next_sorting: Cell<Nanos>,
    /// Whether the budget counts this thread, and whether it gives it a caller's share.
    pub(super) is_counted: Cell<bool>,
    pub(super) has_share: Cell<bool>,
    pub(super) started_hooks: Cell<StartedSets>,
    /// Found when first needed, since asking allocates.
    stack: OnceCell<Stack>,
    last_error: Cell<Option<CString>>,
    pub observer: Observer,
    pub(super) history: History,
    pub(super) contention: Contention,
}

impl Local {
    /// Its context has no owner until it is installed.
    pub(super) fn new(
        pool: &'static Pool,
        class: &'static Class,
        thread: &'static Thread,
        worker: Option<&'static Worker>,
    ) -> Box<Self> {
        let is_worker = worker.is_some();
        Box::new(Self {
            context: Cell::new(Context { in_callback: is_worker, ..top_level(pool, ptr::null()) }),
            thread,
            worker,
            owner: Owner::default(),
            pool: pool.into(),
            class: class.into(),
            signals: Cell::new(if is_worker {
                SignalMask::ASYNCHRONOUS
            } else {
                SignalMask::current()
            }),
            traits_read_at: 0.into(),
            last_job_at: 0.into(),
            binding: None.into(),
            gangs: RefCell::default(),
            open_jobs: 0.into(),
            jobs_opened: 0.into(),
            crews: RefCell::default(),
            next_search: 0.into(),
            next_sorting: 0.into(),
            is_counted: is_worker.into(),
            has_share: false.into(),
            started_hooks: Cell::default(),
            stack: OnceCell::new(),
            last_error: Cell::default(),
            observer: Observer::new(),
            history: History::new(),
            contention: Contention::default(),
        })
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
            Pool::get().follow_limits();
            let count = Pool::get().num_threads() as u16;
            self.context.set(Context { count, ..self.context.get() });
        }
    }

    #[inline]
    pub(super) fn owner_id(&self) -> OwnerId {
        OwnerId(self.context.get().owner.addr())
    }

    #[inline]
    pub(super) fn permit(&self) -> Option<&dyn Permit> {
        // SAFETY: the context is in force, so its thread or task has not ended.
        unsafe { &*self.context.get().owner.cast::<Owner>() }.permit
    }

    /// For adapters, which keep their state in it.
    #[inline]
    pub fn context_address(&self) -> *mut c_void {
        self.context.as_ptr().cast()
    }

    /// The innermost job that the running callback belongs to.
    #[inline]
    pub fn with_region<R>(&self, access: impl FnOnce(&Region) -> R) -> Option<R> {
        // SAFETY: the context is in force, so its job does not end during this call.
        unsafe { self.context.get().region.as_ref() }.map(access)
    }

    /// See `Region::siblings`.
    #[inline]
    pub(super) fn siblings(&self) -> u32 {
        self.with_region(|region| region.siblings.into()).unwrap_or(1)
    }

    /// Whether this is one of the threads that inter-op tasks have to themselves.
    pub fn is_task_thread(&self) -> bool {
        self.worker.is_some_and(|worker| worker.owner() == OwnerId::TASKS)
    }

    #[inline]
    pub(super) fn stack(&self) -> Stack {
        *self.stack.get_or_init(Stack::of_this_thread)
    }

    /// A task may count on nearly all the stack that it would have had on a worker.
    #[inline]
    pub fn has_stack_for_task(&self) -> bool {
        self.stack().left() >= config::stack_size() / 8 * 7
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

/// Outside any region, with the process's count.
#[inline]
pub(super) fn top_level(pool: &Pool, owner: *const Owner) -> Context {
    Context {
        state: ptr::null_mut(),
        in_region: false,
        in_callback: false,
        count: pool.num_threads() as u16,
        limit: 0,
        id: 0,
        region: ptr::null(),
        owner: owner.cast(),
    }
}
