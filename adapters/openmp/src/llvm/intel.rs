//! Forms of the constructs that only Intel's compilers, or LLVM's offloading library, ask for.

use std::ffi::c_void;
use std::ptr;

use super::task::{__kmpc_omp_task, Record};
use super::{Location, forward};
use crate::api::{omp_get_level, omp_get_max_threads, omp_get_num_threads};
use crate::environment::ScheduleKind::Dynamic;
use crate::region::{Member, Task};
use crate::tasking;
use crate::worksharing::{Schedule, Space, loops, single};

/// A barrier after which the first member is told to run a block.
fn barrier_then_first() -> bool {
    let task = Task::current();
    tasking::barrier(task);
    task.member().number == 0
}

/// The others wait until the first has called `__kmpc_end_barrier_master`.
#[unsafe(no_mangle)]
extern "C" fn __kmpc_barrier_master(_: Location, _thread: i32) -> i32 {
    let is_first = barrier_then_first();
    if !is_first {
        tasking::barrier(Task::current());
    }
    is_first.into()
}

/// The count comes only with each request, and a number beyond it says that none is left.
fn begin_sections() -> i32 {
    let schedule = Schedule { kind: Dynamic, chunk: 1, monotonic: true };
    loops::begin(Member::current(), Space::new(0, i32::MAX.into(), 1), schedule, false, None);
    1
}

fn next_section(count: i32) -> i32 {
    loops::next(Member::current()).map_or(count, |chunk| chunk.values.value(0) as i32)
}

forward! { (_location: Location, _thread: i32)
    __kmpc_end_barrier_master() = || tasking::barrier(Task::current());
    __kmpc_barrier_master_nowait() -> i32 = || barrier_then_first().into();
    __kmpc_copyprivate_light(data: *mut c_void) -> *mut c_void =
        |data: *mut c_void| single::broadcast(Task::current(), (!data.is_null()).then_some(data));
    __kmpc_sections_init() -> i32 = begin_sections;
    __kmpc_next_section(count: i32) -> i32 = next_section;
    __kmpc_end_sections() = || ();
    __kmpc_scope() = || ();
    __kmpc_end_scope() = || ();
    __kmpc_pop_num_threads() = || ();
    __kmpc_omp_task_parts(record: *mut Record) -> i32 = |record| __kmpc_omp_task(ptr::null(), 0, record);
}

// Only a debug build of LLVM's runtime numbers its tasks, and only offloading has handles.
forward! { ()
    __kmpc_get_taskid() -> u64 = || 0;
    __kmpc_get_parent_taskid() -> u64 = || 0;
    __kmpc_global_num_threads() -> i32 = || omp_get_num_threads().max(omp_get_max_threads());
    kmp_get_num_known_threads() -> i32 = __kmpc_global_num_threads;
    kmp_get_num_known_threads_() -> i32 = __kmpc_global_num_threads;
    __kmpc_omp_has_task_team() -> bool = || omp_get_level() > 0;
    __kmpc_omp_get_target_async_handle_ptr() -> *mut c_void = ptr::null_mut;
}
