//! What GCC's loop entry points have in common. `loop_table` has the entry points themselves.

use std::ffi::{c_long, c_ulonglong, c_void};
use std::ptr;

use super::Outlined;
use super::parallel::request;
use super::task_reduction::register_for_workshare;
use crate::environment::ScheduleKind::{self, Dynamic, Guided, Static};
use crate::region::{self, Member, Task};
use crate::worksharing::doacross::{self, Dimension};
use crate::worksharing::{Schedule, Space, loops};
use crate::{pool, tasking};

/// A `schedule` clause without its chunk size. No kind stands for `runtime`.
#[derive(Clone, Copy)]
pub struct Clause {
    pub kind: Option<ScheduleKind>,
    pub monotonic: bool,
}

impl Clause {
    /// From the argument of `GOMP_loop_start` and its kin.
    pub fn decode(code: c_long) -> Self {
        const MONOTONIC: c_long = 1 << 31;
        let kind = match code & (MONOTONIC - 1) {
            0 | 4 => None,
            1 => Some(Static),
            2 => Some(Dynamic),
            3 => Some(Guided),
            _ => pool::fatal(&format!("GOMP_loop_start: schedule {code} is not supported")),
        };
        Self { kind, monotonic: code & MONOTONIC != 0 }
    }
}

/// A loop, as its start call describes it.
#[derive(Clone, Copy)]
pub struct Start {
    space: Space,
    clause: Clause,
    chunk: i128,
    is_ordered: bool,
}

impl Start {
    #[inline]
    pub fn new(space: Space, clause: Clause, chunk: impl Into<i128>, is_ordered: bool) -> Self {
        Self { space, clause, chunk: chunk.into(), is_ordered }
    }

    #[inline]
    pub fn begin(self, task: &Task, scratch: Option<usize>) -> *mut c_void {
        let schedule = Schedule::new(task, self.clause.kind, self.chunk, self.clause.monotonic);
        loops::begin(task.member(), self.space, schedule, self.is_ordered, scratch)
    }

    /// The body of a combined region.
    unsafe fn then(self, body: Outlined, data: *mut c_void) -> impl Fn(&Task) + Copy {
        move |task| {
            self.begin(task, None);
            // SAFETY: the caller pairs the body with its data.
            unsafe { body(data) }
        }
    }

    /// Begins the loop, and gets its first chunk unless `first` is null.
    ///
    /// # Safety
    /// As for `next` and `Extras`.
    pub unsafe fn run(self, first: *mut u64, end: *mut u64, extras: Extras) -> bool {
        let task = Task::current();
        // SAFETY: by this function's contract.
        unsafe {
            let scratch = self.begin(task, extras.memory.as_ref().map(|bytes| bytes.addr()));
            if !extras.memory.is_null() {
                *extras.memory = scratch;
            }
            if !extras.reductions.is_null() {
                register_for_workshare(task, extras.reductions);
            }
            first.is_null() || next(task.member(), first, end)
        }
    }
}

/// Runs a region whose members are already in a loop.
///
/// # Safety
/// `body` takes `data`.
pub unsafe fn parallel(start: Start, body: Outlined, data: *mut c_void, threads: u32, flags: u32) {
    // SAFETY: by this function's contract.
    region::parallel(request(body, threads, flags), data, |_| (), unsafe {
        start.then(body, data)
    });
}

/// As `parallel`, but the caller goes on as member 0, until `GOMP_parallel_end`.
pub unsafe fn open(start: Start, body: Outlined, data: *mut c_void, threads: u32) {
    // SAFETY: as in `parallel`.
    region::open(request(body, threads, 0), unsafe { start.then(body, data) });
    start.begin(Task::current(), None);
}

/// The last arguments of the newer start calls. Each is null or valid.
pub struct Extras {
    /// The member's descriptor of the task reductions.
    pub reductions: *mut usize,
    /// Holds a size, and gets that much shared memory: for scans and conditional `lastprivate`.
    pub memory: *mut *mut c_void,
}

impl Extras {
    pub const NONE: Self = Self { reductions: ptr::null_mut(), memory: ptr::null_mut() };
}

#[inline]
pub fn signed(first: c_long, end: c_long, step: c_long) -> Space {
    Space::new(first.into(), end.into(), step.into())
}

/// The step of a loop that counts down comes in two's complement.
#[inline]
pub fn unsigned(is_up: bool, first: c_ulonglong, end: c_ulonglong, step: c_ulonglong) -> Space {
    let step = if is_up { step.into() } else { -i128::from(step.wrapping_neg()) };
    Space::new(first.into(), end.into(), step)
}

/// Begins a doacross nest, and returns its outermost loop, which is the one that is shared out.
///
/// # Safety
/// `counts` has `depth` values, and at least one.
pub unsafe fn nest(depth: u32, counts: *const u64) -> Space {
    // SAFETY: by this function's contract.
    let counts = unsafe { std::slice::from_raw_parts(counts, depth as usize) };
    let dimensions = counts.iter().map(|&count| Dimension { first: 0, step: 1, count });
    doacross::begin(Member::current(), dimensions);
    Space::new(0, counts[0].into(), 1)
}

/// # Safety
/// `first` and `end` can be written.
#[inline(always)]
pub unsafe fn next(member: &Member, first: *mut u64, end: *mut u64) -> bool {
    let Some(loops::Chunk { values, .. }) = loops::next(member) else { return false };
    // SAFETY: by this function's contract.
    unsafe { (*first, *end) = (values.value(0), values.value(values.count)) };
    true
}

#[unsafe(no_mangle)]
pub extern "C" fn GOMP_loop_end_nowait() {
    doacross::end(Member::current());
}

#[unsafe(no_mangle)]
pub extern "C" fn GOMP_loop_end() {
    let task = Task::current();
    doacross::end(task.member());
    tasking::barrier(task);
}

#[unsafe(no_mangle)]
pub extern "C" fn GOMP_loop_end_cancel() -> bool {
    let task = Task::current();
    doacross::end(task.member());
    tasking::cancellable_barrier(task)
}
