//! `parallel`, `masked` and `flush`.

use std::ffi::c_void;
use std::sync::atomic::{Ordering::SeqCst, fence};

use super::microtask::Microtask;
use super::{GLOBAL_THREAD, Location, num_threads};
use crate::region::{self, Member, Request, Task};
use crate::variadic::{Word, export_variadic};

export_variadic!(__kmpc_fork_call => fork_call);

unsafe extern "C" fn fork_call(arguments: *const Word) {
    // SAFETY: the compiler pairs the function with its captures.
    unsafe { fork(Member::current().pushed.take(), Microtask::of_fork(arguments)) }
}

/// `captures` is the body's only argument, or null if it has none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __kmpc_fork_call_if(
    _: Location,
    _count: i32,
    function: *const c_void,
    condition: i32,
    captures: Word,
) {
    let mut request = Member::current().pushed.take();
    if condition == 0 {
        request.num_threads = 1;
        num_threads::forget();
    }
    // SAFETY: as in `fork_call`. A function ignores a surplus argument.
    unsafe { fork(request, Microtask { function, captures: &[captures] }) }
}

#[inline]
unsafe fn fork(request: Request, body: Microtask) {
    let (request, data) =
        (Request { function: body.function, ..request }, body.captures.as_ptr().cast());
    // SAFETY: the caller's function takes its captures.
    let run = move |task: &Task| unsafe { body.run(task.member().number) };
    match num_threads::take() {
        None => region::parallel(request, data, |_| (), run),
        Some(clause) => {
            region::parallel(request, data, |_| (), move |task| clause.around(task, run))
        }
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_push_num_threads(_: Location, _thread: i32, count: i32) {
    let pushed = &Member::current().pushed;
    pushed.set(Request { num_threads: count.max(0) as u32, ..pushed.get() });
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_push_proc_bind(_: Location, _thread: i32, policy: u32) {
    // Values beyond `omp_proc_bind_spread` ask for the default.
    let proc_bind = if policy <= 4 { policy } else { 0 };
    let pushed = &Member::current().pushed;
    pushed.set(Request { proc_bind, ..pushed.get() });
}

/// A region whose `if` clause is false. It uses up the pushed clauses like any other.
#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_serialized_parallel(_: Location, _thread: i32) {
    num_threads::forget();
    region::open(Request { num_threads: 1, ..Member::current().pushed.take() }, |_| ());
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn __kmpc_end_serialized_parallel(_: Location, _thread: i32) {
    // SAFETY: the compiler pairs this call with a start.
    unsafe { region::close() }
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_global_thread_num(_: Location) -> i32 {
    GLOBAL_THREAD
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_bound_thread_num(_: Location) -> i32 {
    Task::existing().map_or(0, |task| task.member().number as i32)
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_bound_num_threads(_: Location) -> i32 {
    Task::existing().map_or(1, |task| task.member().team().size as i32)
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_in_parallel(_: Location) -> i32 {
    (Member::current().team().active_level > 0).into()
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_ok_to_fork(_: Location) -> i32 {
    1
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_begin(_: Location, _flags: i32) {}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_end(_: Location) {}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_master(location: Location, thread: i32) -> i32 {
    __kmpc_masked(location, thread, 0)
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_end_master(_: Location, _thread: i32) {}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_masked(location: Location, _thread: i32, filter: i32) -> i32 {
    (__kmpc_bound_thread_num(location) == filter).into()
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_end_masked(_: Location, _thread: i32) {}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_flush(_: Location) {
    fence(SeqCst);
}
