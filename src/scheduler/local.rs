//! Each thread's own state: its count, its id, what it is like, and what it keeps between jobs.

use std::cell::{Cell, OnceCell, RefCell};
use std::ffi::{CString, c_char, c_void};
use std::ptr::{self, NonNull};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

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
use crate::observe::{Counter, Observer};
use crate::os::affinity;
use crate::os::clock::{MILLISECOND, Nanos};
use crate::os::futex::Watcher;
use crate::os::signals::SignalMask;
use crate::os::stack::Stack;
use crate::os::thread::ExitHook;
use crate::per_process::lock;

/// A caller looks at its own mask, priority and signals after a pause this long...
const PAUSE: Nanos = MILLISECOND;
/// ...and this often while it makes none.
const TRAITS_LAST: Nanos = 250 * MILLISECOND;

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
    scope: (*const (), *const Region),
    /// By member, from member 1. One may since have been retired.
    pub workers: Vec<&'static Worker>,
}

impl Crew {
    /// Callbacks of one job may run at once, so their crews cannot go by the owner's name.
    #[inline]
    fn id(&self) -> OwnerId {
        let (owner, region) = self.scope;
        OwnerId(if region.is_null() { owner.addr() } else { ptr::from_ref(self).addr() })
    }

    fn dismiss(&self) {
        self.workers.iter().for_each(|worker| worker.dismiss(self.id()));
    }
}

pub struct Local {
    pub(super) context: Cell<Context>,
    pub(super) thread: &'static Thread,
    /// `None` unless this is a worker.
    pub(super) worker: Option<&'static Worker>,
    /// The owner of what this thread does outside any task.
    pub(super) owner: Owner<'static>,
    /// The pool that `class`, `gangs` and `crews` are of, which a forked child has to replace.
    pool: Cell<&'static Pool>,
    class: Cell<&'static Class>,
    pub(super) signals: Cell<SignalMask>,
    traits_read_at: Cell<Nanos>,
    pub(super) last_job_at: Cell<Nanos>,
    /// The CPUs that it has been bound to, and for whom.
    pub(super) binding: Cell<Option<(&'static [usize], OwnerId)>>,
    /// By depth: the first `open_jobs` are in use.
    pub(super) gangs: RefCell<Vec<&'static Gang>>,
    pub(super) open_jobs: Cell<u32>,
    /// Set by each job that it opens, for a graph to learn that its nodes have some.
    pub has_opened_job: Cell<bool>,
    /// Innermost last. Each has an address of its own, which names it.
    #[expect(clippy::vec_box)]
    pub(super) crews: RefCell<Vec<Box<Crew>>>,
    /// When it may next look for workers, and put them in order.
    pub(super) next_search: Cell<Nanos>,
    pub(super) next_sorting: Cell<Nanos>,
    /// Whether the budget counts this thread.
    pub(super) is_counted: Cell<bool>,
    pub(super) started_hooks: Cell<StartedSets>,
    /// Found when first needed, since asking allocates.
    stack: OnceCell<Stack>,
    last_error: Cell<Option<CString>>,
    pub observer: Observer,
    pub(super) history: History,
    pub(super) contention: Contention,
}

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

    fn new(
        pool: &'static Pool,
        class: &'static Class,
        thread: &'static Thread,
        worker: Option<&'static Worker>,
    ) -> Box<Self> {
        let is_worker = worker.is_some();
        let local = Box::new(Self {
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
            has_opened_job: false.into(),
            crews: RefCell::default(),
            next_search: 0.into(),
            next_sorting: 0.into(),
            is_counted: is_worker.into(),
            started_hooks: Cell::default(),
            stack: OnceCell::new(),
            last_error: Cell::default(),
            observer: Observer::new(),
            history: History::new(),
            contention: Contention::default(),
        });
        local
            .context
            .set(Context { owner: ptr::from_ref(&local.owner).cast(), ..local.context.get() });
        local
    }

    fn install(local: Box<Self>) {
        local.thread.adopt();
        let local = Box::into_raw(local);
        CURRENT.set(local);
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
            let is_caller = open_jobs > 0 && self.worker.is_none();
            if is_caller { pool.budget.remove_caller(1) } else { pool.budget.add(-1) }
        }
        self.thread.abandon();
        self.worker.inspect(|worker| worker.has_ended.store(true, Relaxed));
        let is_last = self.worker.is_none() && class.callers.fetch_sub(1, SeqCst) == 1;
        // A pause may have ended the monitor, and workers would keep the process alive.
        if !class.alarm.ring() && is_last {
            for worker in pool.workers().filter(|worker| worker.is_of(class)) {
                worker.retire_if(&pool.board, &pool.budget, |_| worker.is_in_pool());
            }
        }
    }

    /// A member may have changed its own priority or mask, which the next caller must not inherit.
    fn retire_altered_workers(&self) {
        let (pool, class) = (self.pool.get(), self.class.get());
        for worker in self.crews.borrow().iter().flat_map(|crew| &crew.workers) {
            let is_bound = worker.thread.is_bound.load(Relaxed);
            let is_altered = || worker.thread.id().is_some_and(|id| !class.describes(id, is_bound));
            if ptr::eq(pool, Pool::get()) && worker.owner() == self.owner_id() && is_altered() {
                worker.retire_if(&pool.board, &pool.budget, |_| true);
            }
        }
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

    /// The class that this thread belonged to lately.
    #[inline]
    pub(super) fn class(&self, now: Nanos) -> &'static Class {
        let is_stale = now.saturating_sub(self.traits_read_at.get()) > TRAITS_LAST
            || now.saturating_sub(self.last_job_at.replace(now)) > PAUSE;
        if is_stale { self.class_now(now) } else { self.class.get() }
    }

    /// Makes a few system calls.
    #[cold]
    pub(super) fn class_now(&self, now: Nanos) -> &'static Class {
        let (pool, old) = (Pool::get(), self.class.get());
        self.traits_read_at.set(now);
        let is_inherited = !ptr::eq(self.pool.replace(pool), pool);
        if is_inherited {
            (_, _) = (self.gangs.take(), self.crews.take());
            lock(&pool.callers).push(self.thread);
        } else if self.worker.is_some() {
            return old;
        }
        self.signals.set(SignalMask::current());
        // No job then has a monitor to do it.
        if pool.usable_cores() == 1 {
            pool.follow_limits();
        }
        // The program may have given a bound thread a mask of its own.
        let is_bound = self
            .binding
            .get()
            .is_some_and(|(cpus, _)| affinity::cpus_of(0).eq(cpus.iter().copied()));
        if !is_inherited && old.stack_size == config::stack_size() && old.describes(0, is_bound) {
            return old;
        }
        // It finds its class with the CPUs that it chose.
        if is_bound {
            self.bind(None);
        }
        let (class, place) = pool.find_class();
        self.note_binding(place);
        if !ptr::eq(self.class.replace(class), class) {
            class.callers.fetch_add(1, SeqCst);
            old.callers.fetch_sub(1, SeqCst);
            old.alarm.ring();
            pool.read_limits();
        }
        class
    }

    /// Confines this thread to `cpus`, or frees it. That is a system call only if it is a change.
    #[inline]
    pub fn bind(&self, cpus: Option<&'static [usize]>) {
        let old = self.binding.get().map(|(cpus, _)| NonNull::from(cpus));
        if old != cpus.map(NonNull::from) {
            let class = self.class.get();
            class.has_bound_threads.store(true, Relaxed);
            affinity::confine_this_thread(cpus.unwrap_or(&class.cpus));
        }
        self.note_binding(cpus);
    }

    /// As `bind`, for good. The workers that serve it are not confined.
    pub fn pin(&self, cpus: &[usize]) {
        self.bind(Some(Pool::get().intern(cpus)));
    }

    #[inline]
    fn note_binding(&self, cpus: Option<&'static [usize]>) {
        let binding = cpus.map(|cpus| (cpus, self.owner_id()));
        if self.binding.replace(binding).is_some() != binding.is_some() {
            self.thread.is_bound.store(binding.is_some(), Relaxed);
        }
    }

    /// The CPUs that this thread may use when it is not bound.
    pub fn allowed_cpus(&self) -> &'static [usize] {
        &self.class_now(crate::os::clock::now()).cpus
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

    /// The name of the running thread's or callback's crew, which a callback that has none lacks.
    #[inline]
    pub(super) fn crew_id(&self) -> Option<OwnerId> {
        let Context { owner, region, .. } = self.context.get();
        if region.is_null() {
            return Some(self.owner_id());
        }
        let crews = self.crews.borrow();
        crews.last().filter(|crew| crew.scope == (owner, region)).map(|crew| crew.id())
    }

    /// Makes the last of `crews` the running thread's or callback's. It lasts as long as the adapter's
    /// state there, so there must be one.
    #[inline]
    pub(super) fn form_crew(&self) {
        let (Context { owner, region, .. }, mut crews) =
            (self.context.get(), self.crews.borrow_mut());
        if crews.last().is_none_or(|crew| crew.scope != (owner, region)) {
            crews.push(Box::new(Crew { scope: (owner, region), workers: Vec::new() }));
        }
    }

    /// Ends what an adapter has left in a context that is ending.
    #[inline]
    pub(super) fn end_state(&self) {
        if !self.context.get().state.is_null() {
            self.end_state_and_crew();
        }
    }

    #[cold]
    fn end_state_and_crew(&self) {
        let state = self.context.get().state;
        // SAFETY: the pointer is null or a destructor, whose adapter has promised that it takes any
        // state that is left when its callback ends.
        unsafe {
            let destructor: Option<StateDestructor> = std::mem::transmute(DESTRUCTOR.load(Relaxed));
            destructor.inspect(|destructor| destructor(state));
        }
        self.dismiss_crew();
    }

    /// Returns the workers that the running thread or callback keeps to the pool.
    pub(super) fn dismiss_crew(&self) {
        let Context { owner, region, .. } = self.context.get();
        if let Some(crew) = self.crews.borrow_mut().pop_if(|crew| crew.scope == (owner, region)) {
            crew.dismiss();
            // They may be spare now, and of a class that their owner has left.
            Pool::get().classes().iter().for_each(|class| _ = class.alarm.ring());
        }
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

pub type StateDestructor = unsafe extern "C" fn(*mut c_void);

static DESTRUCTOR: AtomicPtr<()> = AtomicPtr::new(ptr::null_mut());

/// A thread calls this before it leaves any state behind, so the store needs no ordering.
pub fn set_state_destructor(destructor: StateDestructor) {
    DESTRUCTOR.store(destructor as *mut (), Relaxed);
}
