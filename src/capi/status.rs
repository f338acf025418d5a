//! Status codes, and the message behind the last refusal.

use std::ffi::c_char;

use crate::error::{Error, Outcome};
use crate::scheduler::Local;

/// 0: done. -1000 to -1999: one of Treadle's errors. Anything else: a callback's own code.
pub type treadle_status = i32;

/// Done.
pub const TREADLE_OK: treadle_status = 0;
/// A null pointer, a count out of range, an unknown name or a malformed option struct.
pub const TREADLE_ERROR_INVALID_ARGUMENT: treadle_status = -1000;
/// The call is not allowed at this time or on this thread.
pub const TREADLE_ERROR_INVALID_STATE: treadle_status = -1001;
/// The system refused a thread that a team or a lane needs. Nothing ran on it.
pub const TREADLE_ERROR_NO_THREADS: treadle_status = -1002;
/// The memory that the arguments call for could not be allocated.
pub const TREADLE_ERROR_NO_MEMORY: treadle_status = -1003;
/// A timed wait ended before the task did.
pub const TREADLE_ERROR_TIMEOUT: treadle_status = -1004;
/// The task was cancelled before it started, or the graph's run before it ended.
pub const TREADLE_ERROR_CANCELLED: treadle_status = -1005;
/// The future was unfinished when this process was forked, so it will never finish here.
pub const TREADLE_ERROR_FORKED: treadle_status = -1006;
/// A team's barrier cannot complete, because a member has returned.
pub const TREADLE_ERROR_TEAM_BROKEN: treadle_status = -1007;
/// For language bindings to return from a callback that raised an exception.
pub const TREADLE_ERROR_EXCEPTION: treadle_status = -1008;

/// The message of the last Treadle error returned to this thread, or "". Never null. Success and
/// callbacks' own codes leave it alone, except that a graph's failed node and a lane's failed start
/// hook are named here. The text is valid until this thread's next such error.
#[unsafe(no_mangle)]
pub extern "C" fn treadle_last_error() -> *const c_char {
    Local::with(Local::last_error)
}

/// Runs the body of a C function, and keeps its error's message for `treadle_last_error`.
#[inline]
pub(super) fn report(body: impl FnOnce() -> Outcome) -> treadle_status {
    match body() {
        Ok(()) => TREADLE_OK,
        Err(error) => {
            if let Some(message) = error.message() {
                Local::with(|local| local.set_last_error(message));
            }
            code_of(&error)
        }
    }
}

pub(super) fn code_of(error: &Error) -> treadle_status {
    match error {
        Error::Callback(code) | Error::Attributed(code, _) => code.get(),
        Error::InvalidArgument(_) => TREADLE_ERROR_INVALID_ARGUMENT,
        Error::InvalidState(_) => TREADLE_ERROR_INVALID_STATE,
        Error::NoThreads(_) => TREADLE_ERROR_NO_THREADS,
        Error::NoMemory(_) => TREADLE_ERROR_NO_MEMORY,
        Error::Timeout => TREADLE_ERROR_TIMEOUT,
        Error::Cancelled => TREADLE_ERROR_CANCELLED,
        Error::Forked => TREADLE_ERROR_FORKED,
        Error::TeamBroken => TREADLE_ERROR_TEAM_BROKEN,
    }
}
