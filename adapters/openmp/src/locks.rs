//! The program's locks, and the runtime's own.

use std::cell::{Cell, UnsafeCell};
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicU32};

use crossbeam_utils::CachePadded;

use crate::pool;
use crate::protocol::lock::{Era, Lock};
use crate::region::Task;

/// The fork generation, copied here so that taking a lock makes no call.
static GENERATION: CachePadded<AtomicU32> = CachePadded::new(AtomicU32::new(0));

/// Guards the `atomic` constructs that the hardware cannot do.
pub static ATOMIC: CachePadded<RuntimeLock> = CachePadded::new(RuntimeLock::new());

pub fn after_fork() {
    GENERATION.store(pool::fork_generation(), Relaxed);
}

/// An `omp_lock_t`. Like a mutex, it stays held in a forked child: its data is the program's.
#[repr(transparent)]
pub struct SimpleLock(AtomicU32);

impl SimpleLock {
    pub const fn new() -> Self {
        Self(AtomicU32::new(0))
    }

    #[inline]
    pub fn lock(&self) {
        Lock::at(&self.0).lock(Era::FIRST);
    }

    #[inline]
    pub fn try_lock(&self) -> bool {
        Lock::at(&self.0).try_lock(Era::FIRST)
    }

    #[inline]
    pub fn unlock(&self) {
        Lock::at(&self.0).unlock();
    }
}

/// A lock that is free in a forked child, whoever held it. Four zero bytes are a free one, so it can
/// live in the variable that a compiler makes for a critical section's name.
#[repr(transparent)]
pub struct RuntimeLock(AtomicU32);

impl RuntimeLock {
    pub const fn new() -> Self {
        Self(AtomicU32::new(0))
    }

    #[inline]
    pub fn lock(&self) {
        Lock::at(&self.0).lock(Era::new(GENERATION.load(Relaxed)));
    }

    #[inline]
    pub fn unlock(&self) {
        Lock::at(&self.0).unlock();
    }
}

/// A value under a `RuntimeLock`. A fork may come at any point, so change it by a single store, or
/// `hold` it across every fork.
pub struct Guarded<T>(RuntimeLock, UnsafeCell<T>);

// SAFETY: the lock hands the value from one thread to the next.
unsafe impl<T: Send> Sync for Guarded<T> {}

impl<T> Guarded<T> {
    pub const fn new(value: T) -> Self {
        Self(RuntimeLock::new(), UnsafeCell::new(value))
    }

    /// Keeps every `with` out until `release`.
    pub fn hold(&self) {
        self.0.lock();
    }

    pub fn release(&self) {
        self.0.unlock();
    }

    pub fn with<R>(&self, access: impl FnOnce(&mut T) -> R) -> R {
        self.0.lock();
        // SAFETY: the lock is held.
        let result = access(unsafe { &mut *self.1.get() });
        self.0.unlock();
        result
    }
}

/// What an `omp_nest_lock_t` points to, as its 8 bytes cannot also hold an owner and a depth.
pub struct NestLock {
    lock: SimpleLock,
    /// Only a task stores its own address here, so it finds that exactly if it holds the lock.
    owner: AtomicPtr<Task>,
    /// The owner's alone.
    depth: Cell<i32>,
}

impl NestLock {
    pub fn new() -> Self {
        Self { lock: SimpleLock::new(), owner: AtomicPtr::default(), depth: Cell::new(0) }
    }

    /// Returns the new depth, or 0 if another task holds the lock and this one may not wait.
    #[inline]
    pub fn enter(&self, may_wait: bool) -> i32 {
        let task = ptr::from_ref(Task::current()).cast_mut();
        if self.owner.load(Relaxed) != task {
            if may_wait {
                self.lock.lock();
            } else if !self.lock.try_lock() {
                return 0;
            }
            self.owner.store(task, Relaxed);
        }
        self.depth.set(self.depth.get() + 1);
        self.depth.get()
    }

    #[inline]
    pub fn leave(&self) {
        self.depth.set(self.depth.get() - 1);
        if self.depth.get() == 0 {
            self.owner.store(ptr::null_mut(), Relaxed);
            self.lock.unlock();
        }
    }
}
