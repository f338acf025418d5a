//! Thread counts, what the library says of itself, and shutdown.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use super::convert::{self, thread_count, thread_limit};
use super::status::{report, treadle_status};
use crate::scheduler::{Local, Pool};
use crate::settings::MAX_THREADS;
use crate::tasks::{self, Kind};
use crate::{config, info};

/// The highest thread count, limit and team size.
pub const TREADLE_MAX_THREADS: i32 = 1024;
const _: () = assert!(TREADLE_MAX_THREADS as u32 == MAX_THREADS);

/// Sets the process's intra-op count (1 to TREADLE_MAX_THREADS), at any time.
///
/// Kernels size buffers by T before a loop, so T never changes under a caller: each thread latches
/// the process's count at its first use, and each task at its start. This call changes the caller's
/// own T too, unless it is in a region. Other threads keep their T and their splits until they call
/// treadle_init_num_threads, but a lower count at once caps how many threads run their loops.
#[unsafe(no_mangle)]
pub extern "C" fn treadle_set_num_threads(count: i32) -> treadle_status {
    report(|| {
        config::set_num_threads(thread_count(count, "the thread count")?);
        Local::with(Local::latch_count);
        tasks::limit_changed(Kind::IntraOp);
        Ok(())
    })
}

/// T: the count that this thread latched, or its limit if that is lower. Inside a loop's callback it
/// is the T of the loop's caller.
#[unsafe(no_mangle)]
pub extern "C" fn treadle_get_num_threads() -> i32 {
    Local::with(Local::threads) as i32
}

/// The count that the process started with: the environment's, or else the usable cores.
#[unsafe(no_mangle)]
pub extern "C" fn treadle_get_default_num_threads() -> i32 {
    Pool::get().default_num_threads() as i32
}

/// Latches the process's current count as this thread's. Does nothing in a region. A thread need
/// not call it before other calls.
#[unsafe(no_mangle)]
pub extern "C" fn treadle_init_num_threads() {
    Local::with(Local::latch_count);
}

/// Caps T for the calling thread alone, or lifts the cap if `limit` is 0. The old limit goes to
/// `previous`, unless that is null. Tasks do not inherit a limit, and one set inside a
/// callback ends with it.
#[unsafe(no_mangle)]
pub extern "C" fn treadle_set_thread_limit(
    limit: i32,
    previous: Option<&mut MaybeUninit<i32>>,
) -> treadle_status {
    report(|| {
        let limit = thread_limit(limit, "the thread limit")?;
        let old = Local::with(|local| local.replace_limit(limit));
        if let Some(previous) = previous {
            previous.write(old.unwrap_or(0) as i32);
        }
        Ok(())
    })
}

/// Sets how many inter-op tasks may run at once (1 to TREADLE_MAX_THREADS), for the whole process
/// and at any time. Running tasks go on.
#[unsafe(no_mangle)]
pub extern "C" fn treadle_set_num_interop_threads(count: i32) -> treadle_status {
    report(|| {
        config::set_interop_threads(thread_count(count, "the inter-op thread count")?);
        tasks::limit_changed(Kind::InterOp);
        Ok(())
    })
}

/// How many inter-op tasks may run at once.
#[unsafe(no_mangle)]
pub extern "C" fn treadle_get_num_interop_threads() -> i32 {
    Pool::get().interop_threads() as i32
}

/// The id of the running chunk, range or team member; 0 elsewhere. It belongs to the callback, not
/// to the thread that runs it.
#[unsafe(no_mangle)]
pub extern "C" fn treadle_get_thread_num() -> i32 {
    Local::with(Local::id) as i32
}

/// Whether the caller is in a region.
#[unsafe(no_mangle)]
pub extern "C" fn treadle_in_parallel_region() -> bool {
    Local::with(Local::in_region)
}

/// Describes the backend, the counts and why they are what they are, in lines for people to read.
/// As snprintf: writes at most `size` bytes with the terminator, and returns the whole text's
/// length. `buffer` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_get_parallel_info(buffer: *mut c_char, size: usize) -> usize {
    // SAFETY: the caller promises `size` bytes.
    unsafe { convert::write_text(&Local::with(info::describe), buffer, size) }
}

/// The library's version, such as "0.1.0". The text is never freed.
#[unsafe(no_mangle)]
pub extern "C" fn treadle_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Waits for the tasks and graph runs launched so far, then ends and joins every worker, I/O thread
/// and lane's thread, after its exit hooks. Later work starts them again. Nothing needs this before
/// exit or dlclose: it is for leak checkers, and for unloading code that hooks point to.
///
/// Work that other threads submit meanwhile is still done, and may delay it. Inside a callback it
/// is refused with TREADLE_ERROR_INVALID_STATE.
#[unsafe(no_mangle)]
pub extern "C" fn treadle_shutdown() -> treadle_status {
    report(|| Local::with(crate::lifecycle::shut_down))
}
