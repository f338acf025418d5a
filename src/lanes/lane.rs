//! A lane: what it was made from, and its station in the present process.

#![forbid(unsafe_code)]

use std::sync::Arc;
use std::sync::mpsc::{SyncSender, sync_channel};

use super::station::{Errand, Station, Urgency};
use super::{Quoted, registry};
use crate::error::{CallbackResult, Error, Outcome};
use crate::log;
use crate::os::{fork, tsan};
use crate::scheduler::{Local, Pool};

pub type StartHook = Box<dyn Fn() -> CallbackResult + Send + Sync>;

pub struct Spec {
    pub name: String,
    /// Empty if the lane is not pinned.
    pub cpus: Vec<usize>,
    pub start: StartHook,
}

impl Spec {
    /// Makes the calling thread fit to serve the lane.
    pub(super) fn prepare_thread(&self, local: &Local, pool: &'static Pool) -> Outcome {
        let name = Quoted(&self.name);
        let mut cpus = pool.cpus_in_use();
        cpus.retain(|cpu| self.cpus.contains(cpu));
        if !cpus.is_empty() {
            local.pin(&cpus);
        } else if !self.cpus.is_empty() {
            log::warn(&format!("lane {name} is not pinned: the process may use none of its CPUs"));
        }
        local.call_task(pool, false, None, &self.start).map_err(|code| {
            let message = format!("the start hook of lane {name} failed with status {code}");
            Error::Attributed(code, message.into())
        })
    }
}

/// The hook owns the lane's context, which is destroyed after all its holders have let go.
impl Drop for Spec {
    fn drop(&mut self) {
        tsan::acquire(self);
    }
}

/// Its thread ends once this is dropped and its queue is empty.
pub struct Lane {
    spec: Arc<Spec>,
    /// The station in the process that made the lane. A forked child must not lock it.
    first: Arc<Station>,
    fork_generation: u32,
}

impl Lane {
    /// Returns when the thread has run the start hook.
    pub fn start(local: &Local, spec: Spec) -> Result<Arc<Self>, Error> {
        let spec = Arc::new(spec);
        let first = registry::get().add_lane(&spec);
        let lane = Self { spec, first, fork_generation: fork::generation() };
        let (sender, receiver) = sync_channel(1);
        lane.first.submit(local, Arc::new(Greeting(sender)), 0, Urgency::default())?;
        let answer = local.while_blocked(Pool::get(), || receiver.recv());
        tsan::acquire(Arc::as_ptr(&lane.first));
        answer.expect("an errand is run or refused").map(|()| Arc::new(lane))
    }

    pub fn let_go(self: Arc<Self>) {
        tsan::release(Arc::as_ptr(&self.spec));
    }

    pub fn name(&self) -> &str {
        &self.spec.name
    }

    pub(super) fn station(&self) -> Arc<Station> {
        if self.fork_generation == fork::generation() {
            Arc::clone(&self.first)
        } else {
            registry::get().inherit_lane(&self.spec)
        }
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        if self.fork_generation == fork::generation() {
            self.first.close();
        } else if let Some(station) = registry::get().forget_lane(&self.spec) {
            station.close();
        }
    }
}

/// A new lane's first errand, which tells how its thread's start went.
struct Greeting(SyncSender<Outcome>);

impl Errand for Greeting {
    fn run(self: Arc<Self>, _: &Local, _: u64, _: &Station) {
        _ = self.0.send(Ok(()));
    }

    fn refuse(self: Arc<Self>, _: &Local, _: u64, cause: Error) {
        _ = self.0.send(Err(cause));
    }
}
