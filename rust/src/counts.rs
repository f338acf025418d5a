//! How many threads a loop may use, and which part of it this is.

use std::mem::MaybeUninit;

use crate::failure::expect;
use crate::pool::{call, capi};

/// The most threads that the caller's loops and graphs use. It does not change under a caller.
pub fn num_threads() -> usize {
    // SAFETY: it has no precondition.
    unsafe { call!(treadle_get_num_threads()) as usize }
}

/// Sets the count for the caller, for tasks that start later, and for threads that have not used the pool yet.
///
/// It is the whole process's, so a library should use [`with_limit`]. By default it is the usable cores, or
/// what the environment says, as in `OMP_NUM_THREADS`.
///
/// ```
/// treadle::set_num_threads(3);
/// assert_eq!(treadle::num_threads(), 3);
/// ```
///
/// # Panics
/// Unless `count` is from 1 to 1,024.
pub fn set_num_threads(count: usize) {
    // SAFETY: it has no precondition.
    expect(unsafe { call!(treadle_set_num_threads(count.try_into().unwrap_or(i32::MAX))) });
}

/// The number of the running part of a loop, or 0 elsewhere. It is below [`num_threads`], and no two running
/// parts of one loop share it.
pub fn thread_num() -> usize {
    // SAFETY: it has no precondition.
    unsafe { call!(treadle_get_thread_num()) as usize }
}

/// Whether the caller is inside a part of a loop that was split, or of an OpenMP region.
pub fn in_parallel_region() -> bool {
    // SAFETY: it has no precondition.
    unsafe { call!(treadle_in_parallel_region()) }
}

/// Calls `work`, whose loops and graphs use at most `limit` threads. Tasks do not inherit that.
///
/// ```
/// treadle::with_limit(1, || {
///     treadle::parallel_for(0..1000, 1, |range| assert_eq!(range, 0..1000));
/// });
/// ```
///
/// # Panics
/// If `limit` is 0.
pub fn with_limit<T>(limit: usize, work: impl FnOnce() -> T) -> T {
    fn replace(limit: i32) -> i32 {
        let mut previous = MaybeUninit::new(0);
        // SAFETY: it has no precondition, and `previous` holds a value either way.
        unsafe {
            expect(call!(treadle_set_thread_limit(limit, Some(&mut previous))));
            previous.assume_init()
        }
    }
    assert!(limit > 0, "treadle: a limit must not be 0");
    let limit = limit.min(capi::TREADLE_MAX_THREADS as usize) as i32;
    let outer = replace(limit);
    let _restore = Finally(|| _ = replace(outer));
    if (1..limit).contains(&outer) {
        replace(outer);
    }
    work()
}

/// Calls `work`, such as one request to a server, with a fair share of the free cores as its limit.
///
/// The share comes from the other callers and from what other processes use, and holds until `work` ends.
/// It never raises a count. A count can change the last bits of a [`parallel_reduce`](crate::parallel_reduce).
///
/// ```
/// let cores = treadle::num_threads();
/// treadle::set_num_threads(cores + 1);
/// let share = treadle::elastic(treadle::num_threads);
/// assert!((1..=cores).contains(&share));
/// assert_eq!(treadle::num_threads(), cores + 1);
/// ```
pub fn elastic<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: it has no precondition.
    unsafe { call!(treadle_elastic_begin()) };
    // SAFETY: likewise.
    let _end = Finally(|| _ = unsafe { call!(treadle_elastic_end()) });
    work()
}

struct Finally<F: Fn()>(F);

impl<F: Fn()> Drop for Finally<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}
