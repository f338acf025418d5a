//! Task graphs. `treadle.h` states their contracts, and `docs/architecture.md` how they are met.
//!
//! Nodes are added to a `draft`. Building derives its `edges` and makes a `plan`, which never changes
//! but for its `profile` of times. A run that has nothing to share goes through the nodes `in_order`.
//! Any other is a `run`. Its `counts` say when a node is ready. It then waits in the `shards` for a
//! `taker`, which is the run's `driver` or a helper, or goes `elsewhere`. What needs the run's lock is
//! its `progress`. A run with a future is a `launch`.

mod counts;
mod dot;
mod dot_text;
mod draft;
mod driver;
mod edges;
mod elsewhere;
mod in_order;
mod launch;
mod marks;
mod plan;
mod precedence;
mod profile;
mod progress;
mod ready;
mod run;
mod shards;
mod taker;
mod terms;

use std::sync::Arc;

use crossbeam_utils::atomic::AtomicCell;
use draft::Draft;
pub use draft::{Body, Description, MAX_NODES};
pub use elsewhere::Pending;
pub use launch::{Epilogue, launch};
use once_cell::race::OnceBox;
use plan::Plan;
use run::Run;
use terms::Terms;
pub use terms::{Mode, Request};

use crate::error::{Error, Outcome};
use crate::memory;
use crate::observe::{Counter, Kind};
use crate::os::tsan;
use crate::scheduler::Local;

/// A node's number, which is its place in program order.
pub type NodeId = u32;

/// The most runs whose memory is kept for later ones.
const SPARE_RUNS: usize = 128;

/// Why a run did not get to its end, and at which node, unless it was cancelled.
pub struct Stop {
    pub error: Error,
    pub node: Option<NodeId>,
}

/// It has no lock, so that a fork cannot strand it.
pub struct Graph {
    draft: Arc<Draft>,
    plan: OnceBox<Arc<Plan>>,
    spare_runs: [AtomicCell<Option<Arc<Run>>>; SPARE_RUNS],
}

impl Graph {
    pub fn new() -> Self {
        let spare_runs = std::array::from_fn(|_| AtomicCell::new(None));
        Self { draft: Arc::default(), plan: OnceBox::new(), spare_runs }
    }

    /// Whoever is last to do so destroys the nodes' contexts.
    pub fn let_go(self: Arc<Self>) {
        tsan::release(Arc::as_ptr(&self));
    }

    pub fn is_built(&self) -> bool {
        self.plan.get().is_some()
    }

    /// Only until the graph is built.
    pub fn draft(&mut self) -> &mut Draft {
        Arc::get_mut(&mut self.draft).expect("only a plan shares the draft")
    }

    /// Threads that race may each make a plan, and all use the first.
    #[inline]
    fn plan(&self) -> Result<&Arc<Plan>, Error> {
        self.plan.get_or_try_init(|| {
            let plan = Plan::new(Arc::clone(&self.draft))?;
            memory::fallibly(|| Box::new(Arc::new(plan)))
        })
    }

    pub fn build(&self) -> Outcome {
        self.plan().map(drop)
    }

    pub fn to_dot(&self) -> Result<String, Error> {
        dot::write(self.plan()?)
    }

    /// The outer error is a refusal: no node has run.
    pub fn run(&self, request: Request) -> Result<Result<(), Stop>, Error> {
        Local::with(|local| self.run_on(local, request))
    }

    #[inline]
    fn run_on(&self, local: &Local, request: Request) -> Result<Result<(), Stop>, Error> {
        let plan = self.plan()?;
        let terms = Terms::new(plan, request, local.threads());
        let run = (!terms.is_in_order).then(|| self.take_run(plan)).transpose()?;
        local.observer.count(Counter::GraphRuns, 1);
        let stopwatch = local.observer.time.start(Kind::Node);
        let result = if let Some(run) = run {
            run.begin(terms, None);
            driver::drive(local, &run, &terms, false);
            let result = run.lock().end();
            run.marks.catch_up();
            run.release_hooked();
            self.keep_run(run);
            result
        } else {
            in_order::run(local, plan, &terms, 0, || false).map(drop)
        };
        local.observer.time.stop(stopwatch);
        plan.learn_from(&terms, result.is_ok());
        Ok(result)
    }

    fn take_run(&self, plan: &Arc<Plan>) -> Result<Arc<Run>, Error> {
        let mut spares = self.spare_runs.iter().filter_map(AtomicCell::take);
        spares.find(|run| !run.is_inherited()).map_or_else(|| Run::new(plan), Ok)
    }

    /// It goes first in line, as the likeliest to be in a cache.
    fn keep_run(&self, run: Arc<Run>) {
        _ = self.spare_runs.iter().try_fold(run, |run, slot| slot.swap(Some(run)));
    }
}

/// Not the draft's, which a thread may still be letting go of after a run has ended.
impl Drop for Graph {
    fn drop(&mut self) {
        tsan::acquire(self);
        for (destroy, context) in self.draft.owned_contexts() {
            // SAFETY: the graph's author promised that this may be called once, and no run is left.
            unsafe { destroy(context.0) };
        }
    }
}

const _: () = assert!(AtomicCell::<Option<Arc<Run>>>::is_lock_free());
