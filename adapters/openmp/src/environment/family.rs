//! Which stock runtime the program was built for. Where the two differ, Treadle follows that one.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use super::{RunSchedule, ScheduleKind};

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Family {
    Gnu = 1,
    /// LLVM's runtime, and Intel's.
    Llvm = 2,
}

static PRESENT: AtomicU8 = AtomicU8::new(0);

impl Family {
    /// Its runtime has been loaded, or code that only its runtime can serve.
    pub fn note(self) {
        PRESENT.fetch_or(self as u8, Relaxed);
    }

    /// For what does not show who is asking. A process that has both counts as GNU's.
    #[inline]
    pub fn of_process() -> Self {
        if Self::Llvm.is_alone() { Self::Llvm } else { Self::Gnu }
    }

    /// Whether the process has this one and not the other.
    pub fn is_alone(self) -> bool {
        PRESENT.load(Relaxed) == self as u8
    }

    /// For `schedule(runtime)`, if nothing has set one.
    pub fn schedule(self) -> RunSchedule {
        match self {
            Self::Gnu => RunSchedule { kind: ScheduleKind::Dynamic, monotonic: false, chunk: 1 },
            Self::Llvm => RunSchedule { kind: ScheduleKind::Static, monotonic: false, chunk: 0 },
        }
    }

    pub fn affinity_format(self) -> &'static str {
        match self {
            Self::Gnu => "level %L thread %i affinity %A",
            Self::Llvm => "OMP: pid %P tid %i thread %n bound to OS proc set {%A}",
        }
    }
}
