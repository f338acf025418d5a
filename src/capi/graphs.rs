//! Describing a graph, and looking at it.

use std::ffi::{c_char, c_void};
use std::mem::{ManuallyDrop, MaybeUninit};
use std::sync::Arc;

use super::convert::{self, Extensible, invalid, required};
use super::lanes::{treadle_lane, venue};
use super::status::{report, treadle_status};
use super::tasks::treadle_destroy_fn;
use crate::error::{Error, Outcome};
use crate::graphs::{Body, Description, Graph, MAX_NODES, Pending};
use crate::hooks::Token;
use crate::memory;

/// The most nodes in a graph. Its reads, writes and explicit edges may number 2^30 in all.
pub const TREADLE_MAX_NODES: u32 = 16777216;
const _: () = assert!(TREADLE_MAX_NODES == MAX_NODES);

/// Nodes, in *program order*: the order in which they were added. A node runs after each earlier one
/// that writes a variable that it reads or writes, or reads one that it writes. So a run's result
/// is that of running the nodes in program order.
///
/// A call that adds to a graph must not overlap any other call on it. Once it is built, it takes no
/// more nodes or edges, and any number of threads may run it at once. It stays valid in a forked
/// child.
pub struct treadle_graph;

/// A deferred node that has started in one run.
pub struct treadle_pending;

/// A node, with its own context and the run's. It is not in a region, so its loops go parallel. It
/// may launch tasks and wait for them, and run graphs.
pub type treadle_node_fn =
    Option<unsafe extern "C-unwind" fn(ctx: *mut c_void, run_ctx: *mut c_void) -> i32>;

/// Starts a node that finishes later, and holds no thread meanwhile. It must see to it that
/// treadle_pending_finish is called with `pending` exactly once, also if it fails.
pub type treadle_deferred_fn = Option<
    unsafe extern "C-unwind" fn(
        ctx: *mut c_void,
        run_ctx: *mut c_void,
        pending: *mut treadle_pending,
    ),
>;

/// Options for one node. The arrays are copied.
#[repr(C)]
pub struct treadle_node_options {
    /// sizeof(treadle_node_options)
    pub size: usize,
    /// The variables that the node reads. Any number may stand for a variable, such as an address.
    pub reads: *const u64,
    /// How many `reads` there are.
    pub read_count: usize,
    /// The variables that it writes, and may also read.
    pub writes: *const u64,
    /// How many `writes` there are.
    pub write_count: usize,
    /// About how many nanoseconds it takes, if not 0. Measured times replace this.
    pub cost: i64,
    /// Called once with the node's context, when the graph is gone. Not called when the node is
    /// refused.
    pub destroy: treadle_destroy_fn,
    /// If not null, the node runs on this lane's thread. The graph keeps the lane alive.
    pub lane: *mut treadle_lane,
    /// If not 0, the node mostly waits: it runs on an I/O thread, and takes no core. Not with `lane`.
    pub io: i32,
    /// Must be 0.
    pub reserved: i32,
}

// SAFETY: `repr(C)`, with the size first and only integers and nullable pointers after it.
unsafe impl Extensible for treadle_node_options {
    const NAME: &str = "treadle_node_options";
}

/// # Safety
/// `graph` is null or a handle that is not freed while the result is in use.
#[inline]
pub(super) unsafe fn graph_of(
    graph: *mut treadle_graph,
) -> Result<ManuallyDrop<Arc<Graph>>, Error> {
    let graph = required((!graph.is_null()).then_some(graph), "the graph")?;
    // SAFETY: a handle is a counted reference to its graph, which this only borrows.
    Ok(ManuallyDrop::new(unsafe { Arc::from_raw(graph.cast::<Graph>()) }))
}

/// # Safety
/// As for `graph_of`, and no other call is using the graph unless it is built.
unsafe fn change(graph: *mut treadle_graph, how: impl FnOnce(&mut Graph) -> Outcome) -> Outcome {
    // SAFETY: by this function's contract.
    let mut graph = unsafe { graph_of(graph) }?;
    let unbuilt = if graph.is_built() { None } else { Arc::get_mut(&mut graph) };
    how(unbuilt
        .ok_or(Error::InvalidState("the graph is built, and takes no more nodes or edges"))?)
}

/// # Safety
/// The arguments are as the header describes them.
unsafe fn add(
    graph: *mut treadle_graph,
    name: *const c_char,
    body: Option<Body>,
    ctx: *mut c_void,
    options: *const treadle_node_options,
    id: Option<&mut MaybeUninit<u32>>,
) -> Outcome {
    // SAFETY: by this function's contract.
    unsafe {
        let options = convert::options(options)?;
        let negative = |_| invalid(format_args!("the node's cost is {}", options.cost));
        let node = Description {
            name: &convert::text(name, "the node's name")?.to_string_lossy(),
            body: required(body, "the node's body")?,
            context: Token(ctx),
            destroy: options.destroy,
            reads: convert::list(options.reads, options.read_count, "reads")?,
            writes: convert::list(options.writes, options.write_count, "writes")?,
            cost: options.cost.try_into().map_err(negative)?,
            venue: venue(options.lane, options.io, options.reserved)?,
        };
        change(graph, |graph| {
            let added = graph.draft().add(node)?;
            if let Some(id) = id {
                id.write(added);
            }
            Ok(())
        })
    }
}

/// Makes an empty graph.
#[unsafe(no_mangle)]
pub extern "C" fn treadle_graph_new(
    out: Option<&mut MaybeUninit<*mut treadle_graph>>,
) -> treadle_status {
    report(|| {
        let (out, graph) = (required(out, "out")?, memory::fallibly(|| Arc::new(Graph::new()))?);
        out.write(Arc::into_raw(graph).cast_mut().cast());
        Ok(())
    })
}

/// Frees the handle; null is allowed. No other call may be using it. Runs that were launched go on,
/// and the graph is gone before the last one's future is ready.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_graph_free(graph: *mut treadle_graph) {
    // SAFETY: a handle is freed once.
    _ = unsafe { graph_of(graph) }.map(ManuallyDrop::into_inner).map(Graph::let_go);
}

/// Adds a node. Its name is copied, and need not be unique. Nodes are numbered from 0 in program
/// order, and this one's number goes to `id`, unless that is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_graph_add(
    graph: *mut treadle_graph,
    name: *const c_char,
    body: treadle_node_fn,
    ctx: *mut c_void,
    options: *const treadle_node_options,
    id: Option<&mut MaybeUninit<u32>>,
) -> treadle_status {
    // SAFETY: the caller's promises.
    report(|| unsafe { add(graph, name, body.map(Body::Plain), ctx, options, id) })
}

/// treadle_graph_add, for a node that ends when `start` has returned and it has been finished.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_graph_add_deferred(
    graph: *mut treadle_graph,
    name: *const c_char,
    start: treadle_deferred_fn,
    ctx: *mut c_void,
    options: *const treadle_node_options,
    id: Option<&mut MaybeUninit<u32>>,
) -> treadle_status {
    type Start = unsafe extern "C-unwind" fn(*mut c_void, *mut c_void, *const Pending);
    // SAFETY: the caller's promises. The two types of function differ only in a pointer's target.
    report(|| unsafe {
        let start = std::mem::transmute::<treadle_deferred_fn, Option<Start>>(start);
        add(graph, name, start.map(Body::Deferred), ctx, options, id)
    })
}

/// Has node `after` wait for node `before`, for state that no variable stands for. An edge may
/// point against program order, which then gives way to it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_graph_add_edge(
    graph: *mut treadle_graph,
    before: u32,
    after: u32,
) -> treadle_status {
    // SAFETY: the caller's promises.
    report(|| unsafe { change(graph, |graph| graph.draft().add_edge(before, after)) })
}

/// Works out the graph's edges, unless that has been done. A run or an export does it too. A cycle
/// is refused with TREADLE_ERROR_INVALID_ARGUMENT, and treadle_last_error() names its nodes (the
/// first 100).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_graph_build(graph: *mut treadle_graph) -> treadle_status {
    // SAFETY: the caller promises a live graph.
    report(|| unsafe { graph_of(graph) }?.build())
}

/// Writes the graph in Graphviz's DOT language, with each node's measured time or else its cost, and
/// the critical path in red. As snprintf, it writes at most `size` bytes with the terminator, and
/// `buffer` may be null. The whole text's length goes to `length`, unless that is null. Runs
/// change the times, and so the length.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_graph_to_dot(
    graph: *mut treadle_graph,
    buffer: *mut c_char,
    size: usize,
    length: Option<&mut MaybeUninit<usize>>,
) -> treadle_status {
    report(|| {
        // SAFETY: the caller promises a live graph, and `size` bytes.
        let whole = unsafe { convert::write_text(&graph_of(graph)?.to_dot()?, buffer, size) };
        if let Some(length) = length {
            length.write(whole);
        }
        Ok(())
    })
}
