//! What a caller asks of a job.

#![forbid(unsafe_code)]

use super::region::Origin;
use crate::observe::Kind;

/// When a job's units must be able to run at once.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Concurrency {
    /// One thread may run them all.
    Never,
    /// They may wait for each other, so they get more threads if they stand still.
    OnStall,
    /// Each has a thread of its own, or the job does not run.
    AtStart {
        /// Each gets the thread that it had in the running thread's or callback's last such job.
        keeps_threads: bool,
        /// They spin on each other and never yield.
        spins: bool,
        /// Whether to keep asking for a thread that the system has refused.
        retries: bool,
    },
}

impl Concurrency {
    pub const STRICT: Self = Self::AtStart { keeps_threads: false, spins: false, retries: true };

    #[inline]
    pub(super) fn is_at_start(self) -> bool {
        matches!(self, Self::AtStart { .. })
    }
}

/// How many units a thread takes at a time. What it has taken cannot be stolen.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Portion {
    One,
    /// A small part of what its share has left.
    Batch,
    /// Likewise, but long enough to be worth taking, and a small part of its whole share.
    Timed,
}

#[derive(Clone, Copy)]
pub struct Plan {
    /// A team's units are its members.
    pub kind: Kind,
    pub origin: Origin,
    /// Jobs from one origin are remembered by this.
    pub size: u64,
    /// The T that callbacks see.
    pub threads: u32,
    /// 1 to `MAX_UNITS`.
    pub units: u32,
    /// The most threads that may take part at once: 1 to `units`.
    pub seats: u32,
    /// The most that may do so by choice: 1 to `seats`.
    pub width: u32,
    pub concurrency: Concurrency,
    pub portion: Portion,
}
