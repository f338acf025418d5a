//! Tasks and their futures.

use std::ffi::c_void;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::time::Duration;

use super::convert::{self, Extensible, Opaque, invalid, required};
use super::lanes::{treadle_lane, venue};
use super::status::{TREADLE_OK, code_of, report, treadle_status};
use crate::error::{Error, Outcome};
use crate::memory;
use crate::tasks::{self, Body, Future, Kind, Options, Task};

/// A task.
pub type treadle_task_fn = Option<unsafe extern "C-unwind" fn(ctx: *mut c_void) -> i32>;

/// Frees a context.
pub type treadle_destroy_fn = Option<unsafe extern "C-unwind" fn(ctx: *mut c_void)>;

/// Receives a finished task's status.
pub type treadle_completion_fn =
    Option<unsafe extern "C-unwind" fn(ctx: *mut c_void, status: treadle_status)>;

/// A handle on a task's end. Any number of threads may use one at once, until it is freed.
pub struct treadle_future;

/// Options for one task.
#[repr(C)]
pub struct treadle_task_options {
    /// sizeof(treadle_task_options)
    pub size: usize,
    /// Called exactly once with the task's context, after the task has run or been cancelled, and
    /// before its future is ready. Not called when the launch is refused: the context stays yours.
    pub destroy: treadle_destroy_fn,
    /// Of the tasks that wait in one queue, the highest starts first. Background work is below 0.
    pub priority: i64,
    /// If not null, the task runs on this lane's thread, whatever the inter-op count.
    pub lane: *mut treadle_lane,
    /// If not 0, the task mostly waits: it runs on an I/O thread, and takes neither a core nor a
    /// place under the inter-op count. Not with `lane`. An intra-op task can have neither.
    pub io: i32,
    /// Must be 0.
    pub reserved: i32,
    /// The task is queued once these futures are ready, and holds no thread until then. If one has
    /// failed or was cancelled, the task does not run, and ends with the status of the first that did.
    /// The array is read only during the launch, and the futures may be freed afterwards. Not for an
    /// intra-op task.
    pub after: *const *mut treadle_future,
    /// How many futures `after` has.
    pub after_count: usize,
}

// SAFETY: `repr(C)`, with the size first and only integers and nullable pointers after it.
unsafe impl Extensible for treadle_task_options {
    const NAME: &str = "treadle_task_options";
    const FIRST_SIZE: usize = std::mem::offset_of!(Self, priority);
}

type FutureOut<'a> = Option<&'a mut MaybeUninit<*mut treadle_future>>;

pub(super) fn into_handle(future: Future) -> *mut treadle_future {
    future.into_raw().cast_mut().cast()
}

/// # Safety
/// `future` is null or a handle that is not freed while the result is in use.
#[inline]
unsafe fn task_of(future: *mut treadle_future) -> Result<ManuallyDrop<Future>, Error> {
    let future = required((!future.is_null()).then_some(future), "the future")?;
    // SAFETY: a handle is what `into_handle` gave up, and this only borrows it.
    Ok(ManuallyDrop::new(unsafe { Future::from_raw(future.cast()) }))
}

/// # Safety
/// `after` is null or has `count` handles, which are null or outlive `'a`.
#[inline]
unsafe fn tasks_of<'a>(
    after: *const *mut treadle_future,
    count: usize,
) -> Result<&'a [&'a Task], Error> {
    // SAFETY: by this function's contract.
    let handles = unsafe { convert::list(after, count, "after") }?;
    if let Some(index) = handles.iter().position(|handle| handle.is_null()) {
        return Err(invalid(format_args!("after[{index}] is null")));
    }
    // SAFETY: a handle that is not null is the address of a task.
    Ok(unsafe { std::slice::from_raw_parts(handles.as_ptr().cast(), handles.len()) })
}

/// # Safety
/// The arguments are as the header describes them.
#[inline]
unsafe fn launch(
    kind: Kind,
    task: treadle_task_fn,
    ctx: *mut c_void,
    options: *const treadle_task_options,
    out: FutureOut,
) -> Outcome {
    let run = required(task, "the task")?;
    // SAFETY: by this function's contract.
    let future = unsafe {
        let given = convert::options(options)?;
        let options = Options {
            priority: given.priority,
            venue: venue(given.lane, given.io, given.reserved)?,
            after: tasks_of(given.after, given.after_count)?,
        };
        if kind == Kind::IntraOp && (options.venue.is_some() || !options.after.is_empty()) {
            return Err(invalid(format_args!(
                "an intra-op task sets lane or io, or has futures in after"
            )));
        }
        tasks::launch(kind, Body { run, destroy: given.destroy, context: ctx }, options)?
    };
    if let Some(out) = out {
        out.write(into_handle(future));
    }
    Ok(())
}

/// Starts an inter-op task and returns at once. It runs though nobody waits for it, and is not in
/// a region, so its loops go parallel. It takes the process's count as its T when it starts.
///
/// Tasks start while fewer than treadle_get_num_interop_threads() are running; one that is blocked
/// on a future does not count. Within a priority, the tasks that one task launches start in order, as
/// do those from outside any task, and all of them if that count is 1.
///
/// If the system refuses every thread, the task runs on the caller; if it refuses memory, the launch
/// fails with TREADLE_ERROR_NO_MEMORY. A task's failure that has no future is logged and counted.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_launch(task: treadle_task_fn, ctx: *mut c_void) -> treadle_status {
    // SAFETY: the caller's promises.
    report(|| unsafe { launch(Kind::InterOp, task, ctx, std::ptr::null(), None) })
}

/// treadle_launch, with a future that the caller must free.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_launch_future(
    task: treadle_task_fn,
    ctx: *mut c_void,
    out: Option<&mut MaybeUninit<*mut treadle_future>>,
) -> treadle_status {
    report(|| {
        let out = Some(required(out, "out")?);
        // SAFETY: the caller's promises.
        unsafe { launch(Kind::InterOp, task, ctx, std::ptr::null(), out) }
    })
}

/// treadle_launch, with options, and with a future unless `out` is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_launch_with(
    task: treadle_task_fn,
    ctx: *mut c_void,
    options: *const treadle_task_options,
    out: Option<&mut MaybeUninit<*mut treadle_future>>,
) -> treadle_status {
    // SAFETY: the caller's promises.
    report(|| unsafe { launch(Kind::InterOp, task, ctx, options, out) })
}

/// Starts an intra-op task, as ATen's native backend does. When T = 1 or the caller is in a region,
/// it runs at once, as a plain call. Otherwise it runs on a worker, in a region with id 0, beside
/// at most as many others as make one fewer than the process's count.
///
/// Either way the result is the launch's, not the task's: a failure goes to the future, or else is
/// logged and counted.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_intraop_launch(
    task: treadle_task_fn,
    ctx: *mut c_void,
) -> treadle_status {
    // SAFETY: the caller's promises.
    report(|| unsafe { launch(Kind::IntraOp, task, ctx, std::ptr::null(), None) })
}

/// treadle_intraop_launch, with a future that the caller must free.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_intraop_launch_future(
    task: treadle_task_fn,
    ctx: *mut c_void,
    out: Option<&mut MaybeUninit<*mut treadle_future>>,
) -> treadle_status {
    report(|| {
        let out = Some(required(out, "out")?);
        // SAFETY: the caller's promises.
        unsafe { launch(Kind::IntraOp, task, ctx, std::ptr::null(), out) }
    })
}

/// treadle_intraop_launch, with options, and with a future unless `out` is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_intraop_launch_with(
    task: treadle_task_fn,
    ctx: *mut c_void,
    options: *const treadle_task_options,
    out: Option<&mut MaybeUninit<*mut treadle_future>>,
) -> treadle_status {
    // SAFETY: the caller's promises.
    report(|| unsafe { launch(Kind::IntraOp, task, ctx, options, out) })
}

/// Waits for the task and returns its status, as often as it is asked. Safe inside tasks and
/// regions, at any depth and thread count.
///
/// If the task has not started, the waiter may run it, in the task's own context and whatever the
/// inter-op count, unless it is for a lane or an I/O thread. It never runs another task, except that
/// a lane's thread serves its lane. Returns TREADLE_ERROR_FORKED for a future that this process
/// inherited unfinished.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_future_wait(future: *mut treadle_future) -> treadle_status {
    // SAFETY: the caller promises a live future.
    report(|| unsafe { task_of(future) }?.wait())
}

/// Waits at most `nanoseconds` (none if negative) and runs nothing meanwhile. Returns the task's
/// status, or TREADLE_ERROR_TIMEOUT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_future_wait_for(
    future: *mut treadle_future,
    nanoseconds: i64,
) -> treadle_status {
    let timeout = Duration::from_nanos(nanoseconds.try_into().unwrap_or(0));
    // SAFETY: the caller promises a live future.
    report(|| unsafe { task_of(future) }?.wait_for(timeout))
}

/// Whether treadle_future_wait would return at once, be it with an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_future_poll(future: *mut treadle_future) -> bool {
    // SAFETY: the caller promises a live future.
    unsafe { task_of(future) }.map_or(true, |task| task.is_ready())
}

/// Has `callback` called once with the task's status: now if the future is ready, else by the thread
/// that makes it ready, just afterwards, so a waiter may return first. The future may be freed
/// before then, or by the callback if no other call is using it. A future takes one callback; a
/// second is refused with TREADLE_ERROR_INVALID_STATE, and one on a future that this process
/// inherited unfinished with TREADLE_ERROR_FORKED.
///
/// Callbacks and destructors may end further futures, in a chain of any length. Once such a chain is
/// a few steps deep and short of stack, its next step is taken when the present one returns or waits.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_future_on_complete(
    future: *mut treadle_future,
    callback: treadle_completion_fn,
    ctx: *mut c_void,
) -> treadle_status {
    report(|| {
        let callback = required(callback, "the completion callback")?;
        let ctx = Opaque::new(ctx);
        let call = move |outcome: Outcome| {
            let status = outcome.as_ref().map_or_else(code_of, |()| TREADLE_OK);
            // SAFETY: the caller promises that `callback` may be called with `ctx`.
            unsafe { callback(ctx.get(), status) }
        };
        // SAFETY: the caller promises a live future.
        unsafe { task_of(future) }?.on_complete(memory::fallibly(|| Box::new(call))?)
    })
}

/// Cancels the task if it has not started, and says whether this call did. The future then has the
/// status TREADLE_ERROR_CANCELLED.
///
/// A graph's run can be cancelled until it has failed or ended. It then starts no more nodes, and
/// its future is ready, with that status, once the started ones have finished.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_future_cancel(future: *mut treadle_future) -> bool {
    // SAFETY: the caller promises a live future.
    unsafe { task_of(future) }.is_ok_and(|task| task.cancel())
}

/// Frees the handle; null is allowed. An unfinished task goes on. A failure that no wait,
/// completion callback or later task ever received is logged and counted.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_future_free(future: *mut treadle_future) {
    // SAFETY: a handle is freed once.
    _ = (!future.is_null()).then(|| unsafe { Future::from_raw(future.cast()) });
}

/// How many tasks have failed with no wait or completion callback to receive the failure.
#[unsafe(no_mangle)]
pub extern "C" fn treadle_get_unobserved_failures() -> u64 {
    tasks::unobserved_failures()
}
