//! GCC 17's entry points. They exist so that a tool can watch constructs that older versions compile
//! inline or to other calls. There is no tool interface, so the ends and notices have nothing to do,
//! and the arguments that only describe a construct are not read.

use super::barrier::{GOMP_barrier, GOMP_barrier_cancel};
use super::critical::{GOMP_atomic_end, GOMP_atomic_start};
use super::sections::GOMP_single_start;
use super::task_reduction::GOMP_scope_start;
use crate::api::{omp_get_num_teams, omp_get_num_threads, omp_get_team_num, omp_get_thread_num};
use crate::forward::forward;

/// A `_Complex int`: how many divide a static loop, and which of them is asking.
#[repr(C)]
struct Seat {
    of: i32,
    number: i32,
}

forward! { ()
    GOMP_loop_static_worksharing() -> Seat = || Seat { of: omp_get_num_threads(), number: omp_get_thread_num() };
    GOMP_loop_static_worksharing_start() -> Seat = GOMP_loop_static_worksharing;
    GOMP_loop_static_worksharing_dispatch() = || ();
    GOMP_loop_static_worksharing_end() = || ();

    GOMP_distribute_static_worksharing() -> Seat = || Seat { of: omp_get_num_teams(), number: omp_get_team_num() };
    GOMP_distribute_static_worksharing_start() -> Seat = GOMP_distribute_static_worksharing;
    GOMP_distribute_static_worksharing_dispatch() = || ();
    GOMP_distribute_static_worksharing_end() = || ();

    GOMP_has_masked_thread_num(filter: i32) -> bool = |filter| omp_get_thread_num() == filter;
    GOMP_has_masked_thread_num_with_end(filter: i32) -> bool = GOMP_has_masked_thread_num;
    GOMP_masked_end() = || ();

    GOMP_barrier_ext() = GOMP_barrier;
    GOMP_barrier_cancel_ext() -> bool = GOMP_barrier_cancel;
    GOMP_reduction_start() = GOMP_atomic_start;
    GOMP_reduction_end() = GOMP_atomic_end;
    GOMP_single_start_with_end() -> bool = GOMP_single_start;
    GOMP_single_end() = || ();
    GOMP_scope_start_with_end(descriptor: *mut usize) = GOMP_scope_start;
    GOMP_scope_end() = || ();
}
