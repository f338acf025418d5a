//! Running a graph.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::sync::Arc;

use super::convert::{self, Extensible, Opaque, invalid, required};
use super::graphs::{graph_of, treadle_graph, treadle_pending};
use super::status::{report, treadle_status};
use super::tasks::{into_handle, treadle_destroy_fn, treadle_future};
use crate::error::{Error, callback_result};
use crate::graphs::{self, Epilogue, MAX_NODES, Mode, Pending, Request};
use crate::hooks::Token;
use crate::memory;
use crate::scheduler::Local;

/// Runs nodes side by side where their times show that it pays.
pub const TREADLE_RUN_AUTOMATIC: i32 = 0;
/// Runs one node at a time, in program order. Their loops still go parallel.
pub const TREADLE_RUN_SEQUENTIAL: i32 = 1;
/// Offers every ready node to the cores that are free, however small it is.
pub const TREADLE_RUN_PARALLEL: i32 = 2;

/// Options for one run.
#[repr(C)]
pub struct treadle_run_options {
    /// sizeof(treadle_run_options)
    pub size: usize,
    /// One of the TREADLE_RUN_ constants.
    pub mode: i32,
    /// If not 0, no node starts while this many have started and not ended, of whatever kind. A node
    /// that is waiting for a future, itself or in a sub-graph, does not count; nor does one whose
    /// sub-graph has only deferred, I/O or lane nodes in flight.
    pub max_in_flight: i32,
    /// Between two nodes, a run gives its helpers up to work of a higher priority, and a launched run
    /// its place under the inter-op count. Its nodes queue for lanes and I/O threads by it. Loops
    /// outside any run count as 0.
    pub priority: i64,
    /// If not null, receives the number of the node whose failure the run reports, if any, before
    /// `destroy` is called.
    pub failed_node: *mut u32,
    /// Called exactly once with the run's context, when the run has ended and before any future is
    /// ready. Not called when the run is refused.
    pub destroy: treadle_destroy_fn,
}

// SAFETY: `repr(C)`, with the size first and only integers and nullable pointers after it.
unsafe impl Extensible for treadle_run_options {
    const NAME: &str = "treadle_run_options";
}

/// What to run, and what to do afterwards with the node that failed.
///
/// # Safety
/// The arguments are as the header describes them.
#[inline]
unsafe fn read_request(
    run_ctx: *mut c_void,
    options: *const treadle_run_options,
) -> Result<(Request, impl FnOnce(Option<u32>) + Send + use<>), Error> {
    // SAFETY: by this function's contract.
    let treadle_run_options { mode, max_in_flight, priority, failed_node, destroy, .. } =
        unsafe { convert::options(options) }?;
    let mode = match mode {
        TREADLE_RUN_AUTOMATIC => Mode::Automatic,
        TREADLE_RUN_SEQUENTIAL => Mode::Sequential,
        TREADLE_RUN_PARALLEL => Mode::Parallel,
        _ => return Err(invalid(format_args!("mode is {mode}, not a TREADLE_RUN_ constant"))),
    };
    let cap = u32::try_from(max_in_flight)
        .map_err(|_| invalid(format_args!("max_in_flight is {max_in_flight}")))?;
    let cap = (cap != 0).then_some(cap.min(MAX_NODES));
    let (ctx, failed_node) = (Opaque::new(run_ctx), Opaque::new(failed_node.cast()));
    // SAFETY: the caller promises that the two may be used until the run has ended.
    let epilogue = move |node: Option<u32>| unsafe {
        if let Some(node) = node.filter(|_| !failed_node.get().is_null()) {
            failed_node.get().cast::<u32>().write(node);
        }
        destroy.inspect(|destroy| destroy(ctx.get()));
    };
    Ok((Request { context: Token(run_ctx), mode, cap, priority }, epilogue))
}

/// Runs each node once with `run_ctx`, and returns when all have ended. Nodes see the caller's T.
/// They run on the caller and on as many workers as make T threads, where cores are free, the
/// longest path to the end first. A thread in treadle_blocking_call is not counted. One thread may
/// run them all, so a node must not wait for another that it has no edge from.
///
/// After a node fails, no other starts. The run waits for those that have, and returns the first
/// failure; treadle_last_error() names its node. The graph can run again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_graph_run(
    graph: *mut treadle_graph,
    run_ctx: *mut c_void,
    options: *const treadle_run_options,
) -> treadle_status {
    report(|| {
        // SAFETY: the caller's promises.
        let (graph, (request, epilogue)) =
            unsafe { (graph_of(graph)?, read_request(run_ctx, options)?) };
        let result = graph.run(request)?;
        epilogue(result.as_ref().err().and_then(|stop| stop.node));
        result.map_err(|stop| stop.error)
    })
}

/// Starts a run and returns at once, with a future unless `out` is null. The run is an inter-op
/// task, with the process's count as its T, except that it holds no thread while its only nodes in
/// flight are deferred, on lanes or on I/O threads. A wait that returns its failure names the node.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_graph_launch(
    graph: *mut treadle_graph,
    run_ctx: *mut c_void,
    options: *const treadle_run_options,
    out: Option<&mut MaybeUninit<*mut treadle_future>>,
) -> treadle_status {
    report(|| {
        // SAFETY: the caller's promises.
        let (graph, (request, epilogue)) =
            unsafe { (graph_of(graph)?, read_request(run_ctx, options)?) };
        let epilogue: Epilogue = memory::fallibly(|| Box::new(epilogue))?;
        let future = graphs::launch(Arc::clone(&graph), request, epilogue)?;
        if let Some(out) = out {
            out.write(into_handle(future));
        }
        Ok(())
    })
}

/// Finishes a deferred node with `status`, from any thread, perhaps before its callback has returned.
/// The handle is not valid afterwards. If this ends a launched run, its `destroy` and its future's
/// callback are called here. In a forked child, a parent's node gives TREADLE_ERROR_FORKED.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_pending_finish(
    pending: *mut treadle_pending,
    status: treadle_status,
) -> treadle_status {
    report(|| {
        // SAFETY: a handle points into a run, which lasts until its node has been finished.
        let finish = required(unsafe { pending.cast::<Pending>().as_ref() }, "pending")?.close()?;
        Local::with(|local| finish(local, callback_result(status)));
        Ok(())
    })
}
