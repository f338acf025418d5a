//! Keeping `pthread_cancel` out of Treadle's own calls.
//!
//! libc acts on a pending request wherever it may block: in `open`, `read`, `write`, `close`,
//! `nanosleep`, `pthread_join`, `getrandom` and others. It does so by unwinding, which would strand
//! locks and jobs, in places where the runtimes that Treadle replaces have no cancellation point.

use std::ffi::c_int;
use std::time::Duration;

const DISABLE: c_int = 1;

unsafe extern "C" {
    safe fn pthread_setcancelstate(state: c_int, old: &mut c_int) -> c_int;
}

/// A request that is pending, or comes during `calls`, waits for the program's next cancellation point.
pub fn held_off<R>(calls: impl FnOnce() -> R) -> R {
    let mut outer = DISABLE;
    pthread_setcancelstate(DISABLE, &mut outer);
    let result = calls();
    pthread_setcancelstate(outer, &mut 0);
    result
}

/// For any thread that may be the program's.
pub fn sleep(time: Duration) {
    held_off(|| std::thread::sleep(time));
}
