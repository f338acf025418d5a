//! The core's services, with safe forms of those that only OpenMP uses.

use std::sync::atomic::AtomicU32;

pub use treadle_adapter::pool::*;

/// The lowest of the affinity mask and the container's quota.
pub fn usable_cores() -> u32 {
    treadle_internal_usable_cores()
}

/// The CPUs of the process's mask, as it was before another runtime pinned the main thread.
pub fn allowed_cpus() -> &'static [usize] {
    let mut count = 0;
    // SAFETY: the core returns `count` values that it never frees.
    unsafe { std::slice::from_raw_parts(treadle_internal_allowed_cpus(&mut count), count) }
}

/// Rises by one in a forked child.
#[inline]
pub fn fork_generation() -> u32 {
    treadle_internal_fork_generation()
}

/// In nanoseconds, for spinners.
#[inline]
pub fn now() -> u64 {
    treadle_internal_now()
}

/// Sleeps if `word` holds `expected`, as a futex does. May return early.
pub fn sleep(word: &AtomicU32, expected: u32) {
    // SAFETY: the word outlives the call.
    unsafe { treadle_internal_sleep(word.as_ptr(), expected) }
}

/// Wakes up to `threads` of those that sleep on `word`. This is a system call.
pub fn wake(word: &AtomicU32, threads: i32) {
    treadle_internal_wake(word.as_ptr(), threads);
}

/// For what OpenMP gives no way to report. Going on would give a wrong answer.
#[cold]
pub fn fatal(message: &str) -> ! {
    treadle_adapter::pool::fatal(&format!("OpenMP: {message}"))
}
