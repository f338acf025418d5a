//! OpenMP 6.0's memory of devices. There are none, so these answer as LLVM's runtime does without one.

use std::ffi::c_void;

use crate::memory::{Handle, NULL_ALLOCATOR};

const NULL_SPACE: usize = 0;

/// Exports functions whose answer is the same for any arguments: no space, allocator, pointer or size.
macro_rules! nothing {
    ($result:ty = $value:expr; $($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> $result {
            $value
        }
    )*};
}

nothing! { usize = NULL_SPACE;
    omp_get_device_memspace omp_get_device_memspace_
    omp_get_devices_memspace omp_get_devices_memspace_
    omp_get_device_and_host_memspace omp_get_device_and_host_memspace_
    omp_get_devices_and_host_memspace omp_get_devices_and_host_memspace_
    omp_get_devices_all_memspace omp_get_devices_all_memspace_
    omp_get_dyn_gprivate_memspace
}

nothing! { Handle = NULL_ALLOCATOR;
    omp_get_device_allocator omp_get_device_allocator_
    omp_get_devices_allocator omp_get_devices_allocator_
    omp_get_device_and_host_allocator omp_get_device_and_host_allocator_
    omp_get_devices_and_host_allocator omp_get_devices_and_host_allocator_
    omp_get_devices_all_allocator omp_get_devices_all_allocator_
}

nothing! { *mut c_void = std::ptr::null_mut(); omp_get_dyn_gprivate_ptr omp_get_dyn_gprivate_nofb_ptr }
nothing! { usize = 0; omp_get_dyn_gprivate_size }

/// Every space is the one heap.
#[unsafe(no_mangle)]
pub extern "C" fn omp_get_memspace_num_resources(space: usize) -> i32 {
    (space != NULL_SPACE).into()
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_get_submemspace(space: usize, _count: i32, _resources: *const i32) -> usize {
    space
}
