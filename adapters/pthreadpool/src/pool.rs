//! `pthreadpool_t`. It owns no thread and no lock, so calls on one overlap and nest, and it is as good
//! in a forked child as in its parent.

use std::ffi::{c_int, c_void};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use treadle_adapter::pool::{check_version, fatal, treadle_get_num_threads};

pub struct Pool {
    most_threads: usize,
    threads: AtomicUsize,
    /// Kept only to tell whether an update changes it.
    executor: [AtomicUsize; 3],
}

/// A host's offer of threads. It bounds a pool's count, but is never given work.
#[repr(C)]
pub struct Executor {
    num_threads: Option<unsafe extern "C" fn(context: *mut c_void) -> c_int>,
    schedule: *const c_void,
}

fn identity(executor: Option<&Executor>, context: *mut c_void) -> [usize; 3] {
    executor.map_or([0; 3], |Executor { num_threads, schedule }| {
        [num_threads.map_or(0, |function| function as usize), schedule.addr(), context.addr()]
    })
}

/// A null pool is the caller alone.
#[inline]
pub fn threads_of(pool: Option<&Pool>) -> usize {
    pool.map_or(1, |pool| pool.threads.load(Relaxed))
}

#[unsafe(no_mangle)]
pub extern "C" fn pthreadpool_create(threads: usize) -> Box<Pool> {
    create(threads, usize::MAX, [0; 3])
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn pthreadpool_create_v2(
    executor: Option<&Executor>,
    context: *mut c_void,
    threads: usize,
) -> Box<Pool> {
    let on_offer = executor.and_then(|executor| executor.num_threads).map(|num_threads| {
        // SAFETY: the program promises that its executor may be called with its context.
        usize::try_from(unsafe { num_threads(context) }).unwrap_or(0)
    });
    create(threads, on_offer.map_or(usize::MAX, |others| others + 1), identity(executor, context))
}

fn create(threads: usize, limit: usize, executor: [usize; 3]) -> Box<Pool> {
    check_version().unwrap_or_else(|why| fatal(&why));
    let threads =
        limit.min(if threads == 0 { treadle_get_num_threads() as usize } else { threads });
    let executor = executor.map(AtomicUsize::new);
    Box::new(Pool { most_threads: threads, threads: threads.into(), executor })
}

#[unsafe(no_mangle)]
pub extern "C" fn pthreadpool_destroy(pool: Option<Box<Pool>>) {
    drop(pool);
}

#[unsafe(no_mangle)]
pub extern "C" fn pthreadpool_get_threads_count(pool: Option<&Pool>) -> usize {
    threads_of(pool)
}

/// 0, or more than the pool was created with, restores that count. Running calls keep theirs.
#[unsafe(no_mangle)]
pub extern "C" fn pthreadpool_set_threads_count(pool: Option<&Pool>, threads: usize) -> usize {
    let Some(pool) = pool else { return 1 };
    let threads = if threads == 0 { pool.most_threads } else { threads.min(pool.most_threads) };
    pool.threads.store(threads, Relaxed);
    threads
}

/// Returns whether the executor is another than before.
#[unsafe(no_mangle)]
pub extern "C" fn pthreadpool_update_executor(
    pool: Option<&Pool>,
    executor: Option<&Executor>,
    context: *mut c_void,
) -> bool {
    let new = identity(executor, context);
    pool.is_some_and(|pool| {
        std::array::from_fn(|part| pool.executor[part].swap(new[part], Relaxed)) != new
    })
}

/// No thread is ever borrowed from an executor, so there is none to give back.
#[unsafe(no_mangle)]
pub extern "C" fn pthreadpool_release_executor_threads(_pool: Option<&Pool>) {}
