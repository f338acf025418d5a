//! Allocators and `threadprivate` variables.

use std::ffi::c_void;

use super::Location;
use crate::api;
use crate::memory::{self, Handle, Trait};
use crate::threadprivate::{self, Constructor, Destructor};

/// Older versions of LLVM's `omp.h` declare the handles as variables.
macro_rules! handles {
    ($($name:ident = $value:expr;)*) => {$(
        #[unsafe(no_mangle)]
        static $name: usize = $value;
    )*};
}

handles! {
    omp_null_allocator = 0;
    omp_default_mem_alloc = 1;
    omp_large_cap_mem_alloc = 2;
    omp_const_mem_alloc = 3;
    omp_high_bw_mem_alloc = 4;
    omp_low_lat_mem_alloc = 5;
    omp_cgroup_mem_alloc = 6;
    omp_pteam_mem_alloc = 7;
    omp_thread_mem_alloc = 8;
    kmp_max_mem_alloc = memory::LAST_PREDEFINED;

    omp_default_mem_space = 0;
    omp_large_cap_mem_space = 1;
    omp_const_mem_space = 2;
    omp_high_bw_mem_space = 3;
    omp_low_lat_mem_space = 4;
    omp_cgroup_mem_space = 5;
    omp_null_mem_space = 0;
    kmp_max_mem_space = memory::LAST_PREDEFINED;
}

super::forward! { (_thread: i32)
    __kmpc_init_allocator(space: usize, count: i32, traits: *const Trait) -> Handle = api::omp_init_allocator;
    __kmpc_destroy_allocator(allocator: Handle) = api::omp_destroy_allocator;
    __kmpc_set_default_allocator(allocator: Handle) = api::omp_set_default_allocator;
    __kmpc_get_default_allocator() -> Handle = api::omp_get_default_allocator;
    __kmpc_alloc(size: usize, allocator: Handle) -> *mut c_void = |size, allocator| memory::allocate_or_abort(1, size, allocator);
    __kmpc_aligned_alloc(alignment: usize, size: usize, allocator: Handle) -> *mut c_void = memory::allocate_or_abort;
    __kmpc_calloc(count: usize, size: usize, allocator: Handle) -> *mut c_void = api::omp_calloc;
    __kmpc_realloc(block: *mut c_void, size: usize, new: Handle, old: Handle) -> *mut c_void = api::omp_realloc;
    __kmpc_free(block: *mut c_void, allocator: Handle) = api::omp_free;
}

// The cache that `__kmpc_threadprivate_cached` also gets stays null, so compiled code always calls.
super::forward! { (_location: Location, _thread: i32)
    __kmpc_threadprivate(original: *mut c_void, size: usize) -> *mut c_void = threadprivate::instance;
    __kmpc_threadprivate_cached(original: *mut c_void, size: usize) -> *mut c_void = threadprivate::instance;
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_threadprivate_register(
    _: Location,
    original: *mut c_void,
    construct: Option<Constructor>,
    _unused_copy_constructor: *const c_void,
    destroy: Option<Destructor>,
) {
    threadprivate::register(original, construct, destroy, 1);
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_threadprivate_register_vec(
    _: Location,
    original: *mut c_void,
    construct: Option<Constructor>,
    _unused_copy_constructor: *const c_void,
    destroy: Option<Destructor>,
    length: usize,
) {
    threadprivate::register(original, construct, destroy, length);
}
