//! What is fixed for the length of one run, and the call of a node on those terms.

use super::draft::Body;
use super::plan::Plan;
use super::ready::Ready;
use super::{NodeId, Pending};
use crate::error::{CallbackResult, callback_result};
use crate::hooks::Token;
use crate::observe::{Kind, Label};
use crate::os::FpMode;
use crate::os::clock::{self, Nanos};
use crate::scheduler::{Local, Pool, Region};

/// The budget is the limit, and it lets helpers stand in for nodes that block.
pub const ANY_HELPERS: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Automatic,
    Sequential,
    Parallel,
}

/// What the caller asks for.
#[derive(Clone, Copy)]
pub struct Request {
    pub context: Token,
    pub mode: Mode,
    pub cap: Option<u32>,
    pub priority: i64,
}

#[derive(Clone, Copy)]
pub struct Terms {
    pub pool: &'static Pool,
    pub request: Request,
    /// The T that nodes see.
    pub threads: u32,
    /// The most threads that may help the driver, besides stand-ins for blocking stretches.
    pub helpers: u32,
    /// It goes on the board.
    pub is_open: bool,
    /// One thread runs the nodes, in the plan's order.
    pub is_in_order: bool,
    pub is_timed: bool,
    pub may_wake: bool,
    pub fp_mode: FpMode,
    pub started: Nanos,
}

impl Terms {
    #[inline]
    pub fn new(plan: &Plan, request: Request, threads: u32) -> Self {
        let (pool, profile, started) = (Pool::get(), &plan.profile, clock::now());
        let width = threads.min(pool.num_threads());
        let is_shared = match request.mode {
            Mode::Automatic => profile.is_worth_sharing(),
            Mode::Sequential => false,
            Mode::Parallel => true,
        };
        let helpers = match width {
            _ if !is_shared || width == 1 => 0,
            _ if width >= pool.usable_cores() => ANY_HELPERS,
            _ => width - 1,
        };
        let is_timed = profile.should_time_run();
        // One thread needs stand-ins only if its nodes block, and the timed runs find that out.
        let is_open = helpers > 0 || (is_shared && (is_timed || profile.has_stretches()));
        Self {
            pool,
            request,
            threads,
            helpers,
            is_open,
            is_in_order: !is_open && plan.is_plain(),
            is_timed,
            may_wake: request.mode == Mode::Parallel || profile.is_worth_a_wake(started),
            fp_mode: FpMode::current(),
            started,
        }
    }

    /// Whether each node needs a place, which is taken under the run's lock.
    #[inline]
    pub fn is_capped(&self) -> bool {
        self.request.cap.is_some() || self.request.mode == Mode::Sequential
    }

    /// Where `node` stands among those that are ready.
    #[inline]
    pub fn standing(&self, plan: &Plan, node: NodeId) -> Ready {
        let is_ranked = self.request.mode != Mode::Sequential;
        Ready::new(node, if is_ranked { plan.profile.rank(node) } else { 0 })
    }

    #[inline]
    pub fn with_region<R>(&self, local: &Local, work: impl FnOnce(&Region) -> R) -> R {
        Region::with_transparent(local, self.threads, work)
    }

    /// Calls a node, on a thread that has joined `region`. `pendings` is by `deferred_index`.
    #[inline(always)]
    pub fn call(
        &self,
        local: &Local,
        region: &Region,
        plan: &Plan,
        pendings: &[Pending],
        id: NodeId,
    ) -> CallbackResult {
        let node = plan.draft.node(id);
        let (context, run_context) = (node.context.0, self.request.context.0);
        let started = self.is_timed.then(clock::now);
        let span = local.observer.open_span(|| label(local, plan, id));
        let result = region.call(local, 0, || match node.body {
            Body::Plain(body) => {
                // SAFETY: the graph's author and the run's caller promise that it may be so called.
                let result = callback_result(unsafe { body(context, run_context) });
                if let (Some(started), Ok(())) = (started, result) {
                    plan.profile.record(id, started);
                }
                result
            }
            Body::Deferred(body) => {
                let pending = &pendings[node.deferred_index as usize];
                pending.open(started);
                // SAFETY: likewise. The run, which owns `pending`, lasts until that is finished.
                unsafe { body(context, run_context, pending) };
                Ok(())
            }
        });
        local.observer.close_span(span, Kind::Node, 0);
        result
    }
}

#[cold]
fn label(local: &Local, plan: &Plan, id: NodeId) -> Label {
    let callback = match plan.draft.node(id).body {
        Body::Plain(body) => body as usize,
        Body::Deferred(body) => body as usize,
    };
    local.observer.label_work(plan.draft.name(id), callback)
}
