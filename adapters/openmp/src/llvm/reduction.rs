//! The `reduction` clause. Each member is told how to add its values to the originals.
//!
//! As in LLVM's own runtime, a small team does so in order of arrival, which needs no waiting, unless
//! `KMP_DETERMINISTIC_REDUCTION` is set. Otherwise the values are folded in the barrier's tree, so that
//! rounding does not depend on timing.

use std::ffi::c_void;

use super::Location;
use crate::environment::environment;
use crate::locks::RuntimeLock;
use crate::region::Task;
use crate::tasking;

const LARGEST_UNORDERED_TEAM: u32 = 4;

/// A flag of `ident_t`: the compiler has made code for `ADD_ATOMICALLY`.
const HAS_ATOMIC_CODE: u32 = 0x10;

// The answers. Only the member that gets `ADD` calls `__kmpc_end_reduce_nowait`.
const DO_NOTHING: i32 = 0;
const ADD: i32 = 1;
const ADD_ATOMICALLY: i32 = 2;

type Combine = unsafe extern "C" fn(into: *mut c_void, from: *mut c_void);

#[inline]
unsafe fn begin(
    location: Location,
    values: *mut c_void,
    combine: Option<Combine>,
    lock: &RuntimeLock,
    waits: bool,
) -> i32 {
    let task = Task::current();
    let size = task.member().team().size;
    if size == 1 {
        return ADD;
    }
    // A member that has cancelled the region would never bring its values.
    if (size > LARGEST_UNORDERED_TEAM || environment().deterministic_reduction)
        && let Some(combine) = combine.filter(|_| !values.is_null() && !environment().cancellation)
    {
        // SAFETY: the compiler pairs the values with their function.
        return unsafe { fold(task, values, combine, waits) };
    }
    // SAFETY: the flags are an `ident_t`'s second word.
    if !location.is_null() && unsafe { *location.cast::<u32>().add(1) } & HAS_ATOMIC_CODE != 0 {
        return ADD_ATOMICALLY;
    }
    lock.lock();
    task.member().holds_reduction_lock.set(true);
    ADD
}

/// Folds every member's values into the first member's. If the construct `waits`, the others then go on
/// to its own barrier, which the first member reaches in `__kmpc_end_reduce`.
unsafe fn fold(task: &Task, values: *mut c_void, combine: Combine, waits: bool) -> i32 {
    // SAFETY: the caller's function takes these values, whose members are waiting at the barrier.
    tasking::folding_barrier(task, values, |into, from| unsafe { combine(into, from) });
    if task.member().number == 0 {
        return ADD;
    }
    if waits {
        tasking::barrier(task);
    }
    DO_NOTHING
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn __kmpc_reduce_nowait(
    location: Location,
    _thread: i32,
    _count: i32,
    _size: usize,
    values: *mut c_void,
    combine: Option<Combine>,
    lock: &RuntimeLock,
) -> i32 {
    // SAFETY: the arguments are the compiler's.
    unsafe { begin(location, values, combine, lock, false) }
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_end_reduce_nowait(_: Location, _thread: i32, lock: &RuntimeLock) {
    if Task::current().member().holds_reduction_lock.take() {
        lock.unlock();
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn __kmpc_reduce(
    location: Location,
    _thread: i32,
    _count: i32,
    _size: usize,
    values: *mut c_void,
    combine: Option<Combine>,
    lock: &RuntimeLock,
) -> i32 {
    // SAFETY: the arguments are the compiler's.
    unsafe { begin(location, values, combine, lock, true) }
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_end_reduce(location: Location, thread: i32, lock: &RuntimeLock) {
    __kmpc_end_reduce_nowait(location, thread, lock);
    if environment().cancellation {
        tasking::cancellable_barrier(Task::current());
    } else {
        tasking::barrier(Task::current());
    }
}
