//! The compiler's `sched_type` codes.

use crate::environment::ScheduleKind::{Dynamic, Guided, Static};
use crate::pool;
use crate::region::Task;
use crate::worksharing::Schedule;

const MONOTONIC: i32 = 1 << 29;
const NONMONOTONIC: i32 = 1 << 30;

/// The low five bits name the schedule. The next three say unordered, ordered and unmerged.
#[derive(Clone, Copy)]
pub struct Code(pub i32);

impl Code {
    fn plain(self) -> i32 {
        self.0 & !(MONOTONIC | NONMONOTONIC)
    }

    /// Whether the loop is divided among the teams of a league.
    pub fn is_distribute(self) -> bool {
        matches!(self.plain(), 91 | 92)
    }

    pub fn is_ordered(self) -> bool {
        self.0 & 64 != 0 && !self.is_distribute()
    }

    /// For a loop of `count` iterations.
    #[inline]
    pub fn schedule(self, task: &Task, chunk: i128, count: u64) -> Schedule {
        let chunk = chunk.max(1);
        let even = || i128::from(count.div_ceil(task.member().team().size.into()).max(1));
        let (kind, chunk) = match self.0 & 31 {
            1 | 27 => (Some(Static), chunk),
            2 | 9 | 28 => (Some(Static), 0),
            // Greedy: all blocks but the last are equal.
            8 => (Some(Static), even()),
            // `simd:static`: likewise, rounded to the vector's width as LLVM's runtime rounds.
            13 => (Some(Static), ((even() + chunk - 1) & !(chunk - 1)).max(even())),
            3 | 12 => (Some(Dynamic), chunk),
            4 | 6 | 7 | 10 | 11 | 14 => (Some(Guided), chunk),
            5 | 15 if task.icvs.get().run_schedule.is_none() => (Some(Static), 0),
            5 | 15 => (None, 0),
            _ => pool::fatal(&format!("loop schedule {} is not supported", self.plain())),
        };
        Schedule::new(task, kind, chunk, self.0 & NONMONOTONIC == 0)
    }
}
