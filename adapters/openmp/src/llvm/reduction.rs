//! The `reduction` clause. Each member is told how to add its values to the originals.
//!
//! As in LLVM's own runtime, a small team does so in order of arrival, which needs no waiting. A larger
//! one folds its values in a binary tree, so that rounding does not depend on timing.

use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

use smallvec::{SmallVec, smallvec};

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

/// A member's values, in a list from `Team::partial_results`.
struct Partial {
    number: u32,
    values: *mut c_void,
    next: *const Partial,
}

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
    if size > LARGEST_UNORDERED_TEAM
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

/// Folds every member's values into the first member's. One barrier publishes the list, and a second
/// keeps the values alive until they have been read. If the construct `waits`, the second is also its
/// own, and the first member gets there only in `__kmpc_end_reduce`.
unsafe fn fold(task: &Task, values: *mut c_void, combine: Combine, waits: bool) -> i32 {
    let (team, number) = (task.member().team(), task.member().number);
    let mut own = Partial { number, values, next: ptr::null() };
    let own = &raw mut own;
    // SAFETY: nobody follows the list before the barrier.
    unsafe { (*own).next = team.partial_results.swap(own.cast(), Relaxed).cast() };
    tasking::barrier(task);
    if number != 0 {
        tasking::barrier(task);
        return DO_NOTHING;
    }

    let size = team.size as usize;
    let mut all: SmallVec<[_; 64]> = smallvec![ptr::null_mut(); size];
    let mut next =
        team.partial_results.swap(ptr::null_mut(), Relaxed).cast_const().cast::<Partial>();
    // SAFETY: the other members are waiting at the second barrier.
    while let Some(partial) = unsafe { next.as_ref() } {
        (all[partial.number as usize], next) = (partial.values, partial.next);
    }
    for distance in (0..).map(|level| 1 << level).take_while(|&distance| distance < size) {
        for left in (0..size - distance).step_by(2 * distance) {
            // SAFETY: as above, and the caller's function takes these values.
            unsafe { combine(all[left], all[left + distance]) };
        }
    }
    if !waits {
        tasking::barrier(task);
    }
    ADD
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
