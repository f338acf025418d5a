//! Lanes and blocking work.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::sync::{Arc, OnceLock};

use super::convert::{self, Extensible, Opaque, Owned, invalid, must_be_zero, required};
use super::status::{report, treadle_status};
use super::tasks::{treadle_destroy_fn, treadle_task_fn};
use crate::error::{Error, callback_result};
use crate::lanes::{self, Lane, MAX_IO_THREADS, Spec, StartHook, Venue};
use crate::scheduler::Local;

/// The most I/O tasks and nodes that run at once, not counting those that wait for other work.
/// More are queued. An I/O thread ends after a second without work.
pub const TREADLE_MAX_IO_THREADS: i32 = 64;
const _: () = assert!(TREADLE_MAX_IO_THREADS as u32 == MAX_IO_THREADS);

/// A queue with one thread of its own, which runs its tasks and nodes one at a time: the highest
/// priority first, and then tasks and runs in the order of their start. Their loops go parallel on
/// the workers, and must not wait for the lane.
///
/// While that thread is in treadle_future_wait, or waits in treadle_graph_run, it goes on serving
/// the lane, so hold no lock there that the lane's other work needs. Each time such waits have
/// nested through an eighth of a stack, another thread runs the start hook and stands in for it.
pub struct treadle_lane;

/// Options for a lane.
#[repr(C)]
pub struct treadle_lane_options {
    /// sizeof(treadle_lane_options)
    pub size: usize,
    /// Called with the lane's context on its thread, before any work: select the device here. It is
    /// called again on the new thread after a fork or treadle_shutdown; if it fails then, so does
    /// the work that is queued, with its status. It must not wait for the lane.
    pub start: treadle_task_fn,
    /// Called once with the lane's context, on any thread, when the lane is gone. Not called when
    /// treadle_lane_new fails.
    pub destroy: treadle_destroy_fn,
    /// The thread is pinned to those of these CPUs that the process may use. If there are none, that
    /// is logged and it is not pinned.
    pub cpus: *const i32,
    /// How many `cpus` there are.
    pub cpu_count: usize,
}

// SAFETY: `repr(C)`, with the size first and only integers and nullable pointers after it.
unsafe impl Extensible for treadle_lane_options {
    const NAME: &str = "treadle_lane_options";
}

/// Where the last fields of a task's or a node's options send it.
///
/// # Safety
/// `lane` is null or a handle that has not been freed.
#[inline]
pub(super) unsafe fn venue(
    lane: *mut treadle_lane,
    io: i32,
    reserved: i32,
) -> Result<Option<Venue>, Error> {
    must_be_zero(reserved)?;
    // SAFETY: a handle is a box that `treadle_lane_new` gave up.
    match (unsafe { lane.cast::<Arc<Lane>>().as_ref() }, io != 0) {
        (Some(_), true) => Err(invalid(format_args!("both lane and io are set"))),
        (Some(lane), false) => Ok(Some(Venue::Lane(Arc::clone(lane)))),
        (None, io) => Ok(io.then_some(Venue::Io)),
    }
}

/// Makes a lane, and returns once its thread has run the start hook. The name is copied, and names
/// the thread. Fails with the hook's status, or with TREADLE_ERROR_NO_THREADS. So does work for a
/// lane that cannot get its thread back after a fork or treadle_shutdown.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_lane_new(
    name: *const c_char,
    ctx: *mut c_void,
    options: *const treadle_lane_options,
    out: Option<&mut MaybeUninit<*mut treadle_lane>>,
) -> treadle_status {
    report(|| {
        let out = required(out, "out")?;
        // SAFETY: the caller's promises.
        let (name, options, cpus) = unsafe {
            let options = convert::options(options)?;
            let cpus = convert::list(options.cpus, options.cpu_count, "cpus")?;
            (convert::text(name, "the lane's name")?, options, cpus)
        };
        let number = |&cpu| usize::try_from(cpu).map_err(|_| invalid(format_args!("no CPU {cpu}")));
        let cpus = cpus.iter().map(number).collect::<Result<_, _>>()?;

        // The hook holds the context, but owns it only once the lane exists.
        let (ctx, hook, owned) = (Opaque::new(ctx), options.start, Arc::new(OnceLock::new()));
        let held = Arc::clone(&owned);
        let start: StartHook = Box::new(move || {
            let _ = &held;
            // SAFETY: the caller promises that the hook may be called with `ctx`.
            hook.map_or(Ok(()), |hook| callback_result(unsafe { hook(ctx.get()) }))
        });
        let spec = Spec { name: name.to_string_lossy().into(), cpus, start };
        let lane = Local::with(|local| Lane::start(local, spec))?;
        owned.get_or_init(|| options.destroy.map(|destroy| Owned { ctx, destroy }));
        out.write(Box::into_raw(Box::new(lane)).cast());
        Ok(())
    })
}

/// Frees the handle, without waiting; null is allowed. The thread ends when the lane's tasks have
/// run and no graph has a node for it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_lane_free(lane: *mut treadle_lane) {
    if !lane.is_null() {
        // SAFETY: a handle is the box that `treadle_lane_new` gave up, and is freed once.
        Lane::let_go(*unsafe { Box::from_raw(lane.cast::<Arc<Lane>>()) });
    }
}

/// Calls `body` on this thread, and returns its status. Use it around a stretch of a task or node
/// that blocks: meanwhile other work may have the thread's core, and its task's place under the
/// inter-op count. Workers that were started for that end once such calls have ceased for a second
/// or two. While TREADLE_MAX_IO_THREADS threads are in such calls, a further one keeps its core.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_blocking_call(
    body: treadle_task_fn,
    ctx: *mut c_void,
) -> treadle_status {
    report(|| {
        let body = required(body, "the blocking call's body")?;
        // SAFETY: the caller promises that `body` may be called with `ctx`.
        let code = Local::with(|local| lanes::blocking_stretch(local, || unsafe { body(ctx) }));
        Ok(callback_result(code)?)
    })
}
