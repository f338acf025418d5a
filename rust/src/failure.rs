//! Panics on their way to the caller, and Treadle's own refusals.

use std::any::Any;
use std::ffi::CStr;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fmt, mem};

use crate::pool::{call, capi};

/// Why Treadle refused a call, which then changed nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(pub(crate) String);

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

#[inline]
pub(crate) fn check(status: capi::treadle_status) -> Result<(), Error> {
    if status == capi::TREADLE_OK { Ok(()) } else { Err(last_error()) }
}

#[cold]
fn last_error() -> Error {
    // SAFETY: the text is never null, and lasts until this thread's next error.
    Error(unsafe { CStr::from_ptr(call!(treadle_last_error())) }.to_string_lossy().into())
}

/// For a call with good arguments, which only a lack of memory can fail.
#[inline]
pub(crate) fn expect(status: capi::treadle_status) {
    check(status).unwrap_or_else(|error| panic!("treadle: {error}"));
}

/// The first panic of a job. None may unwind into the core.
#[derive(Default)]
pub(crate) struct Panics {
    /// Only a hint, until the job has ended.
    any: AtomicBool,
    first: Mutex<Option<Box<dyn Any + Send>>>,
}

impl Panics {
    #[inline]
    pub(crate) fn catch<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        panic::catch_unwind(AssertUnwindSafe(work)).map_err(|payload| self.keep(payload)).ok()
    }

    /// Returns what a callback should.
    #[inline]
    pub(crate) fn status_of(&self, work: impl FnOnce()) -> i32 {
        self.catch(work).map_or(capi::TREADLE_ERROR_EXCEPTION, |()| capi::TREADLE_OK)
    }

    #[cold]
    pub(crate) fn keep(&self, payload: Box<dyn Any + Send>) {
        if !self.any.swap(true, Relaxed) {
            *lock(&self.first) = Some(payload);
        } else if let Err(another) = panic::catch_unwind(AssertUnwindSafe(|| drop(payload))) {
            mem::forget(another); // Its destructor might panic in turn.
        }
    }

    #[inline]
    pub(crate) fn any(&self) -> bool {
        self.any.load(Relaxed)
    }

    /// Once the job has ended.
    #[inline]
    pub(crate) fn resume(&self) {
        if let Some(payload) = self.any().then(|| lock(&self.first).take()).flatten() {
            panic::resume_unwind(payload);
        }
    }
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
