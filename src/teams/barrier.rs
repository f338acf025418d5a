//! The C API's team: a body, and a barrier that breaks rather than hangs when a member has left.

use super::{Members, Team, assemble};
use crate::error::{CallbackResult, Error, Outcome};
use crate::protocol::Breakable;
use crate::scheduler::{Concurrency, Job, Local, Origin, Spin};

pub struct TeamBarrier(Breakable);

impl TeamBarrier {
    pub fn new(members: u32) -> Self {
        Self(Breakable::new(members))
    }

    pub fn wait(&self, member: u32) -> Outcome {
        Local::with(|local| {
            let mut spin = Spin::for_team(local);
            self.0.wait(member, || spin.keep_on()).map_err(|_| Error::TeamBroken)
        })
    }

    /// A member will never arrive again.
    pub fn break_down(&self) {
        self.0.break_down();
    }
}

pub struct Member<'a> {
    pub number: u32,
    pub barrier: &'a TeamBarrier,
}

pub fn run_with_barrier(
    size: u32,
    origin: Origin,
    body: impl Fn(&Member) -> CallbackResult + Sync,
) -> Outcome {
    let barrier = &TeamBarrier::new(size);
    Local::with(|local| {
        let (plan, lead) = assemble(local, size, Concurrency::STRICT, origin)?;
        Ok(Job::run(local, &plan, lead, Team(WithBarrier { body, barrier }))?)
    })
}

struct WithBarrier<'a, F> {
    body: F,
    barrier: &'a TeamBarrier,
}

impl<F: Fn(&Member) -> CallbackResult + Sync> Members for WithBarrier<'_, F> {
    fn run(&self, number: u32) -> CallbackResult {
        (self.body)(&Member { number, barrier: self.barrier })
    }

    /// So a member's own failure comes before those that its leaving causes.
    fn leave(&self, _: u32) {
        self.barrier.break_down();
    }
}
