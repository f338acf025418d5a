//! OpenMP 6.0's forms of `num_threads`: a count per nesting level, and `strict`. Also `thread_limit`.

use std::cell::Cell;
use std::ffi::c_char;
use std::{ptr, slice};

use super::Location;
use super::error::__kmpc_error;
use super::parallel::__kmpc_push_num_threads;
use crate::environment::Icvs;
use crate::pool::MAX_TEAM;
use crate::region::Task;

/// What a clause says beyond its first count. The pointers last until its region ends.
#[derive(Clone, Copy)]
pub struct Clause {
    /// The counts for the regions inside, outermost first.
    inner: *const [i32],
    strict: Option<Strict>,
}

#[derive(Clone, Copy)]
struct Strict {
    count: u32,
    severity: i32,
    message: *const c_char,
}

thread_local! {
    /// For the region that is about to open.
    static PUSHED: Cell<Option<Clause>> = const { Cell::new(None) };
    /// What is left of the list of the region that the thread is in.
    static INHERITED: Cell<Option<*const [i32]>> = const { Cell::new(None) };
}

#[inline]
pub fn take() -> Option<Clause> {
    PUSHED.take().or_else(|| INHERITED.get().map(|inner| Clause { inner, strict: None }))
}

/// For a region that is not to be parallel.
pub fn forget() {
    PUSHED.set(None);
}

impl Clause {
    /// Runs a member's part of the clause's region.
    #[cold]
    pub fn around(self, task: &Task, run: impl Fn(&Task)) {
        let (member, team, icvs) = (task.member(), task.member().team(), task.icvs.get());
        // Like LLVM's runtime, this objects to a limit, but not to nesting that is off or a dynamic team.
        if let Some(Strict { count, severity, message }) = self.strict
            && member.number == 0
            && team.size < count
            && !icvs.dynamic
            && team.active_level - u32::from(team.size > 1) < icvs.max_active_levels.into()
        {
            let unmet = c"a region cannot have the threads that num_threads(strict) asks for";
            let message = if message.is_null() { unmet.as_ptr() } else { message };
            // SAFETY: the message is a C string.
            unsafe { __kmpc_error(ptr::null(), severity, message) };
        }
        // SAFETY: the list is in the frame of the region's caller.
        let next = unsafe { &*self.inner }.split_first().map(|(&count, inner)| {
            Icvs::change_current(|icvs| icvs.set_count(count.clamp(1, MAX_TEAM as i32) as u32));
            ptr::from_ref(inner)
        });
        let outer = INHERITED.replace(next);
        run(task);
        INHERITED.set(outer);
    }
}

/// `strict` is a severity and a message.
fn push(count: i32, inner: &[i32], strict: Option<(i32, *const c_char)>) {
    __kmpc_push_num_threads(ptr::null(), 0, count);
    let strict =
        strict.map(|(severity, message)| Strict { count: count.max(0) as u32, severity, message });
    let inner = INHERITED.get().filter(|_| inner.is_empty()).unwrap_or(inner);
    PUSHED.set(Some(Clause { inner, strict }));
}

unsafe fn push_list(length: u32, counts: *const i32, strict: Option<(i32, *const c_char)>) {
    // SAFETY: the compiler passes a list with its length.
    if let [count, inner @ ..] = unsafe { slice::from_raw_parts(counts, length as usize) } {
        push(*count, inner, strict);
    }
}

super::forward! { (_location: Location, _thread: i32)
    __kmpc_push_num_threads_list(length: u32, counts: *const i32) = |length, counts| push_list(length, counts, None);
    __kmpc_push_num_threads_list_strict(length: u32, counts: *const i32, severity: i32, message: *const c_char) =
        |length, counts, severity, message| push_list(length, counts, Some((severity, message)));
    __kmpc_push_num_threads_strict(count: i32, severity: i32, message: *const c_char) =
        |count, severity, message| push(count, &[], Some((severity, message)));
}

/// The clause of a `target` construct, whose task is the current one.
#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_set_thread_limit(_: Location, _thread: i32, limit: i32) {
    if limit > 0 {
        Icvs::change_current(|icvs| icvs.thread_limit = limit as u32);
    }
}
