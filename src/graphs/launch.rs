//! A run with a future. Inter-op tasks drive it, one after another: each ends when the workers have
//! nothing to do for the run, and whoever finds it more to do launches the next.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::run::{Driver, Locked, Run};
use super::terms::{Request, Terms};
use super::{Graph, NodeId, Stop, driver, in_order};
use crate::error::Error;
use crate::observe::Counter;
use crate::scheduler::{Local, Pool};
use crate::tasks::{self, Body, Future, Producer, Promise, Task};

/// Called with the node that failed, if one did, just before the future is ready.
pub type Epilogue = Box<dyn FnOnce(Option<NodeId>) + Send>;

/// It keeps its graph and its run alive until it is completed.
pub struct Launch {
    graph: Arc<Graph>,
    run: Arc<Run>,
    promise: Promise,
    epilogue: Epilogue,
    /// The latest driver that is known. It may have started, or ended.
    driver: Option<Arc<Task>>,
    drivers_launched: u64,
    /// How far a run in order has got, until it is over.
    cursor: Option<usize>,
}

impl Launch {
    fn is_for(&self, future: &Task) -> bool {
        ptr::eq(Arc::as_ptr(self.promise.task()), future)
    }
}

pub fn launch(graph: Arc<Graph>, request: Request, epilogue: Epilogue) -> Result<Future, Error> {
    let plan = graph.plan()?;
    let terms = Terms::new(plan, request, Pool::get().num_threads());
    let run = graph.take_run(plan)?;
    let promise = Promise::new(Arc::downgrade(&run) as _)?;
    let future = Future::new(Arc::clone(promise.task()));
    let launch = Launch {
        graph,
        run: Arc::clone(&run),
        promise,
        epilogue,
        driver: None,
        drivers_launched: 0,
        cursor: terms.is_in_order.then_some(0),
    };
    run.begin(terms, Some(launch));
    Local::with(|local| {
        local.observer.count(Counter::GraphRuns, 1);
        run.step_down(local);
    });
    Ok(future)
}

impl Run {
    /// For the driver, or whoever acts for it.
    fn step_down(&self, local: &Local) {
        let mut state = self.lock();
        state.driver = Driver::Absent;
        self.flags.is_pausing.store(false, Relaxed);
        self.settle(local, state);
    }

    /// For a run without a driver that has nodes for the workers, or seems to be over.
    #[inline(never)]
    pub fn resume(&self, local: &Local, mut state: Locked) {
        let is_over = self.is_over(&state);
        let is_stopped = self.is_stopped();
        let Some(launch) = &mut state.launch else { return };
        if is_over && (launch.cursor.is_none() || is_stopped) {
            return Self::complete(local, state);
        }
        launch.drivers_launched += 1;
        let (future, number) = (Arc::clone(launch.promise.task()), launch.drivers_launched);
        let priority = state.terms().request.priority;
        state.driver = Driver::Busy;
        drop(state);

        let body =
            Body { run: drive, destroy: None, context: ptr::from_ref(self).cast_mut().cast() };
        // SAFETY: a run is not completed while it has a driver, and its launch keeps it alive.
        let task = unsafe { tasks::launch_unhooked(body, priority) };
        let mut state = self.lock();
        let task = match task {
            Ok(task) => task,
            Err(error) => {
                self.stop(&mut state, Stop { error, node: None });
                drop(state);
                return self.step_down(local);
            }
        };
        if let Some(launch) = &mut state.launch
            && launch.is_for(&future)
            && launch.drivers_launched == number
        {
            launch.driver = Some(Arc::clone(&task));
            // A cancellation that came meanwhile did not know of this driver.
            if self.is_stopped() {
                drop(state);
                self.recall(local, &task);
            }
        }
    }

    /// For a run that has stopped, whose future a queued driver would keep waiting for nothing.
    fn recall(&self, local: &Local, driver: &Arc<Task>) {
        if driver.cancel() {
            self.step_down(local);
        }
    }

    fn drive_as_task(&self, local: &Local) {
        let state = self.lock();
        let terms = *state.terms();
        let cursor = state.launch.as_ref().and_then(|launch| launch.cursor);
        drop(state);
        // The task itself has the mode of whichever thread happened to launch it.
        terms.fp_mode.adopt();
        self.with_hooked(|| match cursor {
            Some(first) => self.drive_in_order(local, &terms, first),
            None => driver::drive(local, self, &terms, true),
        });
        self.step_down(local);
    }

    fn drive_in_order(&self, local: &Local, terms: &Terms, first: usize) {
        if self.is_stopped() {
            return;
        }
        self.marks.catch_up();
        let should_pause = || self.is_stopped() || tasks::is_waiting_above(terms.request.priority);
        let reached = in_order::run(local, &self.plan, terms, first, should_pause);
        let mut state = self.lock();
        match reached {
            Ok(index) => {
                let launch = state.launch.as_mut().expect("a run with a driver is not completed");
                launch.cursor = (index < self.plan.order.len()).then_some(index);
            }
            Err(failure) => _ = self.stop(&mut state, failure),
        }
    }

    fn complete(local: &Local, mut state: Locked) {
        let launch = state.launch.take().expect("only a launched run is completed");
        let Launch { graph, run, promise, epilogue, .. } = launch;
        let (terms, result) = (*state.terms(), state.end());
        drop(state);
        run.marks.catch_up();
        run.plan.learn_from(&terms, result.is_ok());
        tasks::unnested(local, move |local| {
            local.call_inline(local.id(), None, || {
                run.release_hooked();
                graph.keep_run(run);
                epilogue(result.as_ref().err().and_then(|stop| stop.node));
                graph.let_go();
            });
            promise.keep(local, result.map_err(|stop| stop.error));
        });
    }
}

/// # Safety
/// `run` is a run that is waiting for this driver.
unsafe extern "C-unwind" fn drive(run: *mut c_void) -> i32 {
    // SAFETY: by this function's contract. A reference of its own lets the driver complete the run.
    let run = unsafe { &*run.cast::<Run>() }.shared();
    Local::with(|local| run.drive_as_task(local));
    0
}

impl Producer for Run {
    fn cancel(&self, local: &Local, future: &Task) -> bool {
        let mut state = self.lock();
        let Some(launch) = state.launch.as_ref().filter(|launch| launch.is_for(future)) else {
            return false;
        };
        let driver = launch.driver.clone();
        if !self.stop(&mut state, Stop { error: Error::Cancelled, node: None }) {
            return false;
        }
        self.settle(local, state);
        if let Some(driver) = driver {
            self.recall(local, &driver);
        }
        true
    }

    fn next_step(&self, future: &Task) -> Option<Arc<Task>> {
        self.lock().launch.as_ref().filter(|launch| launch.is_for(future))?.driver.clone()
    }
}
