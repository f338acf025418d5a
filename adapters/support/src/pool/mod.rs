//! The core's services, and safe forms of them.

mod closures;

use std::ffi::{CStr, CString, c_void};
use std::fs::File;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;

pub use closures::*;
use treadle_common::cancellation;
pub use treadle_common::internal::*;

/// The internal services may change in any release, so the two libraries must be of the same one.
pub fn check_version() -> Result<(), String> {
    // SAFETY: the core's version is a C string.
    let core = unsafe { CStr::from_ptr(treadle_version()) }.to_string_lossy();
    match env!("CARGO_PKG_VERSION") {
        own if own == core => Ok(()),
        own => Err(format!("an adapter of Treadle {own} cannot run on libtreadle.so {core}")),
    }
}

/// Whom a wait is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Awaited {
    /// Perhaps one that has not started, and so needs a thread now.
    Members,
    /// A thread that is running already, such as a lock's holder.
    Holder,
}

/// Polls `is_ready` by the pool's policy. Returns false when it is time to `sleep` instead.
#[inline]
pub fn spin<F: FnMut() -> bool>(awaited: Awaited, mut is_ready: F) -> bool {
    unsafe extern "C" fn poll<F: FnMut() -> bool>(is_ready: *mut c_void) -> bool {
        // SAFETY: it is the closure below, which only this thread calls.
        unsafe { (*is_ready.cast::<F>())() }
    }
    // SAFETY: the closure outlives the call.
    is_ready()
        || unsafe {
            treadle_internal_spin(
                awaited == Awaited::Members,
                poll::<F>,
                (&raw mut is_ready).cast(),
            )
        }
}

/// Goes to the program's log callback, or else to standard error.
#[cold]
pub fn warn(message: &str) {
    let message = CString::new(message.replace('\0', "\\0")).unwrap_or_default();
    // SAFETY: it is a C string.
    unsafe { treadle_internal_warn(message.as_ptr()) }
}

/// For what a foreign API gives no way to report. Going on would give a wrong answer.
#[cold]
pub fn fatal(message: &str) -> ! {
    let line = format!("treadle: {message}\n");
    // Not through `stderr()`, whose lock a fork can strand.
    // SAFETY: the descriptor is never closed here.
    let mut stderr = ManuallyDrop::new(unsafe { File::from_raw_fd(2) });
    _ = cancellation::held_off(|| stderr.write_all(line.as_bytes()));
    std::process::abort()
}
