//! Tasks that may borrow, since each is waited for before what it borrows can end.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex};
use std::{process, ptr, thread};

use crate::failure::{Error, Panics, check, lock};
use crate::pool::{call, capi};

/// Calls `first`, and `second` on another thread if one is free. If both panic, `first`'s goes on.
///
/// ```
/// fn sum(items: &[u64]) -> u64 {
///     if items.len() <= 1000 {
///         return items.iter().sum();
///     }
///     let (left, right) = items.split_at(items.len() / 2);
///     let (left, right) = treadle::join(|| sum(left), || sum(right));
///     left + right
/// }
/// assert_eq!(sum(&[2; 10_000]), 20_000);
/// ```
pub fn join<A, B: Send>(first: impl FnOnce() -> A, second: impl FnOnce() -> B + Send) -> (A, B) {
    unsafe extern "C-unwind" fn run<F: FnMut()>(task: *mut c_void) -> i32 {
        // SAFETY: the context is the closure below, which nothing else uses until the task has ended.
        unsafe { (*task.cast::<F>())() };
        capi::TREADLE_OK
    }
    unsafe fn launch<F: FnMut() + Send>(task: &mut F) -> Result<Future, Error> {
        // SAFETY: the caller waits before it touches the closure.
        unsafe { Future::launch(run::<F>, ptr::from_mut(task).cast()) }
    }
    let (mut second, mut result) = (Some(second), None);
    let mut task = || result = second.take().map(caught);
    // SAFETY: nothing unwinds before the wait.
    let future = unsafe { launch(&mut task) }.unwrap_or_else(|error| panic!("treadle: {error}"));
    let first = caught(first);
    future.wait();
    (resumed(first), resumed(result.expect("the task has run")))
}

/// Calls `body`, and returns when it and all the tasks that were spawned in its [`Scope`] have ended.
///
/// If `body` or a task that was not joined has panicked, the first such panic goes on from here.
///
/// ```
/// let words = ["warp", "weft", "heddle"];
/// let mut longest = "";
/// let letters = treadle::scope(|scope| {
///     scope.spawn(|| longest = words.iter().max_by_key(|word| word.len()).unwrap());
///     let letters = scope.spawn(|| words.concat().len());
///     letters.join()
/// });
/// assert_eq!((longest, letters), ("heddle", 14));
/// ```
///
/// A task cannot borrow what ends before the scope does:
///
/// ```compile_fail,E0373
/// treadle::scope(|scope| {
///     let short_lived = 1;
///     scope.spawn(|| println!("{short_lived}"));
/// });
/// ```
pub fn scope<'env, T>(body: impl for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> T) -> T {
    let scope = Scope { futures: Mutex::default(), panics: Panics::default(), lives: PhantomData };
    let result = scope.panics.catch(|| body(&scope));
    // A task lists those that it spawns before it ends.
    let newest = || lock(&scope.futures).pop();
    while let Some(future) = newest() {
        future.wait();
    }
    scope.panics.resume();
    result.expect("the body did not panic")
}

/// Spawns tasks that may borrow whatever outlives the call of [`scope`].
pub struct Scope<'scope, 'env: 'scope> {
    futures: Mutex<Vec<Arc<Future>>>,
    panics: Panics,
    /// Neither lifetime may shrink.
    lives: PhantomData<(&'scope mut &'scope (), &'env mut &'env ())>,
}

impl<'scope> Scope<'scope, '_> {
    /// Starts a task, which runs though nobody waits for it. Its loops go parallel, and it may spawn others.
    pub fn spawn<T: Send + 'scope>(
        &'scope self,
        task: impl FnOnce() -> T + Send + 'scope,
    ) -> Task<'scope, T> {
        let outcome = Arc::new(Outcome { result: Mutex::new(None), unjoined: &self.panics });
        let filled = Arc::clone(&outcome);
        // SAFETY: `scope` waits for all that are listed.
        let future = Arc::new(unsafe {
            Future::launch_boxed(move || *lock(&filled.result) = Some(caught(task)))
        });
        lock(&self.futures).push(Arc::clone(&future));
        Task { future, outcome }
    }
}

/// A task of a [`Scope`]. It goes on if this is dropped.
pub struct Task<'scope, T> {
    future: Arc<Future>,
    outcome: Arc<Outcome<'scope, T>>,
}

impl<T> Task<'_, T> {
    /// Waits for the task, or runs it if it has not started. Returns its value, or goes on with its panic.
    pub fn join(self) -> T {
        self.future.wait();
        let result = lock(&self.outcome.result).take();
        resumed(result.expect("the task has run"))
    }
}

/// The task and its handle share it, and both let go before the scope ends.
struct Outcome<'scope, T> {
    result: Mutex<Option<thread::Result<T>>>,
    unjoined: &'scope Panics,
}

impl<T> Drop for Outcome<'_, T> {
    fn drop(&mut self) {
        match lock(&self.result).take() {
            Some(Err(payload)) => self.unjoined.keep(payload),
            value => _ = self.unjoined.catch(|| drop(value)),
        }
    }
}

fn caught<T>(work: impl FnOnce() -> T) -> thread::Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work))
}

fn resumed<T>(result: thread::Result<T>) -> T {
    result.unwrap_or_else(|payload| panic::resume_unwind(payload))
}

struct Future(*mut capi::treadle_future);

// SAFETY: any number of threads may use a future at once.
unsafe impl Send for Future {}
// SAFETY: likewise.
unsafe impl Sync for Future {}

impl Future {
    /// # Safety
    /// Any thread may call `run` with `context` until `wait` returns, and it does not unwind.
    #[inline]
    unsafe fn launch(
        run: unsafe extern "C-unwind" fn(*mut c_void) -> i32,
        context: *mut c_void,
    ) -> Result<Self, Error> {
        let mut future = MaybeUninit::uninit();
        // SAFETY: by this function's contract, and a launch that succeeds gives a future.
        unsafe {
            check(call!(treadle_launch_future(Some(run), context, Some(&mut future))))?;
            Ok(Self(future.assume_init()))
        }
    }

    /// # Safety
    /// What `task` borrows lasts until `wait` returns, and it does not unwind.
    unsafe fn launch_boxed<F: FnOnce() + Send>(task: F) -> Self {
        unsafe extern "C-unwind" fn run<F: FnOnce()>(task: *mut c_void) -> i32 {
            // SAFETY: the context is the box below, and a task runs once.
            let task = unsafe { Box::from_raw(task.cast::<F>()) };
            task();
            capi::TREADLE_OK
        }
        let task = Box::into_raw(Box::new(task));
        // SAFETY: by this function's contract. A refused launch leaves the box to its caller.
        unsafe {
            Self::launch(run::<F>, task.cast()).unwrap_or_else(|error| {
                drop(Box::from_raw(task));
                panic!("treadle: {error}")
            })
        }
    }

    /// It fails only in a child that was forked meanwhile, where the task's borrows are half done.
    #[inline]
    fn wait(&self) {
        // SAFETY: the future is live.
        if let Err(error) = check(unsafe { call!(treadle_future_wait(self.0)) }) {
            eprintln!("treadle: {error}");
            process::abort();
        }
    }
}

impl Drop for Future {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the future is live, and is not used again.
        unsafe { call!(treadle_future_free(self.0)) };
    }
}
