//! Schedules, and the arithmetic of static ones.

use std::ops::Range;

use crate::environment::ScheduleKind;
use crate::region::Task;

#[derive(Clone, Copy)]
pub struct Schedule {
    pub kind: ScheduleKind,
    /// 0 for the kind's default.
    pub chunk: u64,
    /// Whether each member must get its chunks in rising order.
    pub monotonic: bool,
}

impl Schedule {
    /// No `kind` stands for `schedule(runtime)`. A chunk size below 1 stands for the default.
    #[inline]
    pub fn new(task: &Task, kind: Option<ScheduleKind>, chunk: i128, monotonic: bool) -> Self {
        let Some(kind) = kind else {
            let set = task.icvs.get().schedule();
            let chunk = if set.kind == ScheduleKind::Auto { 0 } else { set.chunk.into() };
            return Self { kind: set.kind, chunk, monotonic: monotonic || set.monotonic };
        };
        Self { kind, chunk: chunk.max(0) as u64, monotonic }
    }
}

/// One of `parts` even blocks of `count` iterations. The longer ones come first, as in GCC's inline
/// code and in LLVM's runtime.
#[inline]
pub fn block(count: u64, part: u64, parts: u64) -> Range<u64> {
    let (length, longer) = (count / parts, count % parts);
    let start = part * length + part.min(longer);
    start..start + length + u64::from(part < longer)
}

/// Empty if `count` iterations have no such chunk.
#[inline]
pub fn nth_chunk(count: u64, number: u64, length: u64) -> Range<u64> {
    let start = number.saturating_mul(length).min(count);
    start..start + length.min(count - start)
}
