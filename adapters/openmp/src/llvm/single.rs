//! `single` and `copyprivate`.

use std::ffi::c_void;

use super::Location;
use crate::region::{Member, Task};
use crate::tasking;
use crate::worksharing::single;

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_single(_: Location, _thread: i32) -> i32 {
    single::claim(Member::current()).into()
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_end_single(_: Location, _thread: i32) {}

/// This is also the construct's closing barrier.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __kmpc_copyprivate(
    _: Location,
    _thread: i32,
    _size: usize,
    data: *mut c_void,
    copy: unsafe extern "C" fn(to: *mut c_void, from: *mut c_void),
    ran_the_block: i32,
) {
    let task = Task::current();
    let source = single::broadcast(task, (ran_the_block != 0).then_some(data));
    if ran_the_block == 0 && !source.is_null() {
        // SAFETY: the source's owner waits at the barrier below.
        unsafe { copy(data, source) };
    }
    tasking::barrier(task);
}
