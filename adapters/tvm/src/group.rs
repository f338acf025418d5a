//! What the tasks of one launch share: the barrier, and the first failure.

#![forbid(unsafe_code)]

use std::sync::OnceLock;

use treadle_adapter::pool::Barrier;

use crate::errors::Error;

pub struct Group {
    tasks: u32,
    /// Most launches never need it.
    barrier: OnceLock<Barrier>,
    failure: OnceLock<Error>,
}

impl Group {
    pub fn new(tasks: u32) -> Self {
        Self { tasks, barrier: OnceLock::new(), failure: OnceLock::new() }
    }

    pub fn barrier(&self) -> &Barrier {
        self.barrier.get_or_init(|| Barrier::new(self.tasks))
    }

    /// The first is kept, which is never one that a broken barrier caused.
    pub fn fail(&self, error: Error) {
        _ = self.failure.set(error);
        self.barrier().break_down();
    }

    /// False after a failure, which may have come before a barrier.
    pub fn ended_without_barrier(&self) -> bool {
        self.barrier.get().is_none()
    }

    pub fn into_result(self) -> Result<(), Error> {
        self.failure.into_inner().map_or(Ok(()), Err)
    }
}
