//! Choosing a backend, and lending a pool.

use std::ffi::{c_char, c_void};
use std::mem::offset_of;
use std::num::NonZeroI32;

use super::convert::{self, Extensible, invalid, required};
use super::status::{report, treadle_status};
use crate::backends::{self, Lender, Loan, RunFn};
use crate::error::Error;
use crate::scheduler::Pool;
use crate::settings::Backend;
use crate::tasks;

/// The backend's library cannot be loaded, or cannot be used in this process.
pub const TREADLE_ERROR_NO_BACKEND: treadle_status = -1009;

/// Picks the backend for loops that start afterwards, over the environment's choice. Letter case
/// does not matter. A backend only lends helpers to loops: splits, ids, tasks, teams and graphs are
/// the same on all.
/// - "NATIVE": Treadle's workers help the caller.
/// - "SERIAL": the caller runs every chunk, in order.
/// - "MOBILE": as NATIVE, but workers keep to the fast cores and spin little. Pick it before any
///   other call, since a thread keeps the T that it has latched.
/// - "OMP": the threads of libgomp, libomp or libiomp5 help, from a loaded copy if there is one.
/// - "TBB": oneTBB's threads help, likewise.
///
/// If the library cannot be had, the status is TREADLE_ERROR_NO_BACKEND and the message names it.
/// A forked child goes back from OMP or TBB to NATIVE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_set_backend(name: *const c_char) -> treadle_status {
    const NO_BACKEND: NonZeroI32 = NonZeroI32::new(TREADLE_ERROR_NO_BACKEND).unwrap();
    report(|| {
        // SAFETY: the caller promises a C string.
        let name = unsafe { convert::text(name, "the backend's name") }?;
        let backend = Backend::parse(&name.to_string_lossy());
        let backend = backend.map_err(|message| invalid(format_args!("{message}")))?;
        backends::choose(backend).map_err(|why| Error::Attributed(NO_BACKEND, why.into()))?;
        backend_changed();
        Ok(())
    })
}

/// One loop's request for threads. Treadle owns it, and later releases may add fields at its end.
#[repr(C)]
pub struct treadle_loan {
    /// Runs parts of the loop on the calling thread until none is left, and never waits for another
    /// call. Pass the loan's own address, not a copy's. A thread that keeps its index from loop to
    /// loop tends to get the same part.
    pub help: unsafe extern "C" fn(loan: *const treadle_loan, index: i32),
    /// How many threads the loop can use, its caller included: 2 or more.
    pub threads: i32,
    /// The most that `threads` can be at the caller's present count, for pools that are slow to
    /// change the size of a team.
    pub max_threads: i32,
}

const _: () = assert!(
    size_of::<treadle_loan>() == size_of::<Loan>()
        && offset_of!(treadle_loan, threads) == offset_of!(Loan, threads)
        && offset_of!(treadle_loan, max_threads) == offset_of!(Loan, max_threads)
);

/// A pool that lends its threads to Treadle's loops, as OMP and TBB do.
#[repr(C)]
pub struct treadle_backend {
    pub size: usize,
    /// For the info text. It is copied, and may be null.
    pub name: *const c_char,
    /// Called by a loop's caller. It should have other threads call `loan->help(loan, i)` for each i
    /// from 1 to `threads` - 1, and meanwhile call it with 0 itself. Any of these calls may be late,
    /// follow another or be left out: the caller runs what remains afterwards.
    ///
    /// It must return only when each call that began has returned and no other can begin, and
    /// synchronise with them as a lock would. Several threads may be in it at once, and the pool's
    /// own threads enter it for nested loops: so withdraw requests that are still queued, rather
    /// than wait for them.
    pub run: Option<unsafe extern "C-unwind" fn(ctx: *mut c_void, loan: *const treadle_loan)>,
    pub ctx: *mut c_void,
}

// SAFETY: it is `repr(C)`, starts with its size, and null is valid for each other field.
unsafe impl Extensible for treadle_backend {
    const NAME: &str = "treadle_backend";
}

/// Makes the host's own pool the backend, "HOST", for loops that start afterwards. The struct is
/// copied. To take the pool back, pick another backend and let the loops that had started return.
/// A forked child goes back to NATIVE until it calls this itself.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_set_host_backend(
    backend: *const treadle_backend,
) -> treadle_status {
    report(|| {
        required((!backend.is_null()).then_some(()), "the backend")?;
        // SAFETY: the caller promises the struct, its name, and that `run` keeps its contract. The
        // two types of loan are laid out alike.
        let lender = unsafe {
            let backend = convert::options(backend)?;
            let run = required(backend.run, "treadle_backend.run")?;
            let run = std::mem::transmute::<unsafe extern "C-unwind" fn(_, _), RunFn>(run);
            let name = convert::text(backend.name, "the name").unwrap_or(c"the host's pool");
            Lender::new(name.to_string_lossy().into_owned(), run, backend.ctx)
        };
        backends::choose_host(lender);
        backend_changed();
        Ok(())
    })
}

/// The default counts follow the cores in use, which MOBILE narrows.
fn backend_changed() {
    if Pool::get().read_limits() {
        tasks::limits_changed();
    }
}
