//! Graphs of operators, built once and run for each request.

use std::ffi::{CString, c_void};
use std::mem::MaybeUninit;
use std::ptr;
use std::sync::Arc;

use crate::failure::{Error, Panics, check, expect};
use crate::loops::context;
use crate::pool::{call, capi};

/// Nodes that run side by side wherever the result is that of running them in the order of their adding.
///
/// Each node names the variables that it reads and writes, by any numbers. It runs after each earlier node
/// that writes one of them, or reads one that it writes. Its loops go parallel. One thread may run all the
/// nodes, so they must not wait for each other.
///
/// A run hands every node its `Request`, and several threads may run a graph at once.
///
/// ```
/// use std::sync::OnceLock;
///
/// let mut graph = treadle::Graph::<[OnceLock<f32>; 4]>::new();
/// graph.add("left", &[0], &[1], |x| _ = x[1].set(x[0].wait() * 2.0))?;
/// graph.add("right", &[0], &[2], |x| _ = x[2].set(x[0].wait() + 1.0))?;
/// graph.add("sum", &[1, 2], &[3], |x| _ = x[3].set(x[1].wait() + x[2].wait()))?;
///
/// let values = [3.0.into(), OnceLock::new(), OnceLock::new(), OnceLock::new()];
/// graph.run(&values)?;
/// assert_eq!(values[3].get(), Some(&10.0));
/// # Ok::<(), treadle::Error>(())
/// ```
pub struct Graph<'nodes, Request = ()> {
    handle: Handle,
    /// Not boxes, whose moves would end the core's pointers to them.
    bodies: Vec<Arc<Body<'nodes, Request>>>,
}

type Body<'nodes, Request> = dyn Fn(&Request) + Send + Sync + 'nodes;

/// A node of the graph that gave it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node(u32);

impl<'nodes, Request: Sync> Graph<'nodes, Request> {
    /// An empty graph.
    pub fn new() -> Self {
        let mut handle = MaybeUninit::uninit();
        // SAFETY: a call that succeeds gives a handle.
        unsafe {
            expect(call!(treadle_graph_new(Some(&mut handle))));
            Self { handle: Handle(handle.assume_init()), bodies: Vec::new() }
        }
    }

    /// Adds a node, whose name is for traces and messages.
    ///
    /// # Errors
    /// If the graph has run, or the name has a null character.
    pub fn add<F: Fn(&Request) + Send + Sync + 'nodes>(
        &mut self,
        name: &str,
        reads: &[u64],
        writes: &[u64],
        body: F,
    ) -> Result<Node, Error> {
        let name =
            CString::new(name).map_err(|_| Error(format!("{name:?} has a null character")))?;
        let options = capi::treadle_node_options {
            size: size_of::<capi::treadle_node_options>(),
            reads: reads.as_ptr(),
            read_count: reads.len(),
            writes: writes.as_ptr(),
            write_count: writes.len(),
            // SAFETY: zero is each option's default.
            ..unsafe { std::mem::zeroed() }
        };
        let (body, mut id) = (Arc::new(body), MaybeUninit::uninit());
        let (graph, name, state) = (self.handle.0, name.as_ptr(), context::<F>(&body));
        // SAFETY: no other call uses the graph, which keeps the body. A call that succeeds gives an id.
        unsafe {
            let run: capi::treadle_node_fn = Some(run_node::<Request, F>);
            check(call!(treadle_graph_add(graph, name, run, state, &options, Some(&mut id))))?;
            self.bodies.push(body);
            Ok(Node(id.assume_init()))
        }
    }

    /// Has `after` wait for `before`, for state that no variable stands for.
    ///
    /// # Errors
    /// If the graph has run, or has no such node.
    pub fn add_edge(&mut self, before: Node, after: Node) -> Result<(), Error> {
        // SAFETY: no other call uses the graph.
        check(unsafe { call!(treadle_graph_add_edge(self.handle.0, before.0, after.0)) })
    }

    /// Runs each node once. After a panic no other node starts, and the graph can run again.
    ///
    /// # Errors
    /// If the edges form a cycle. The message names its nodes.
    pub fn run(&self, request: &Request) -> Result<(), Error> {
        let run = Run { request, panics: Panics::default() };
        // SAFETY: every node was added for this type of run, and has returned when the run does.
        let status = unsafe { call!(treadle_graph_run(self.handle.0, context(&run), ptr::null())) };
        run.panics.resume();
        check(status)
    }
}

impl<Request: Sync> Default for Graph<'_, Request> {
    fn default() -> Self {
        Self::new()
    }
}

struct Run<'a, Request> {
    request: &'a Request,
    panics: Panics,
}

unsafe extern "C-unwind" fn run_node<Request, F: Fn(&Request)>(
    body: *mut c_void,
    run: *mut c_void,
) -> i32 {
    // SAFETY: these are the contexts that `add` and `run` gave.
    let (body, run) = unsafe { (&*body.cast::<F>(), &*run.cast::<Run<Request>>()) };
    run.panics.status_of(|| body(run.request))
}

struct Handle(*mut capi::treadle_graph);

// SAFETY: any thread may use a graph, and the calls that must not overlap take `&mut`.
unsafe impl Send for Handle {}
// SAFETY: likewise.
unsafe impl Sync for Handle {}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: the graph is live, and is not used again.
        unsafe { call!(treadle_graph_free(self.0)) };
    }
}
