//! Devices and their memory, where the host is the only one.

use std::ffi::{CStr, c_char, c_void};
use std::{ptr, slice};

use libc::EINVAL;

use crate::environment::{Family, Icvs};
use crate::target::{self, HOST, INITIAL_DEVICE, INVALID_DEVICE, is_host};

#[unsafe(no_mangle)]
pub extern "C" fn omp_set_default_device(device: i32) {
    target::set_default_device(device);
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_get_default_device() -> i32 {
    Icvs::current().default_device
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_get_num_devices() -> i32 {
    0
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_get_initial_device() -> i32 {
    HOST
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_get_device_num() -> i32 {
    HOST
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_is_initial_device() -> i32 {
    1
}

const GNU_HOST_UID: &CStr = c"OMP_INITIAL_DEVICE";

/// Without devices, LLVM's runtime takes every number, and every name, for the host's.
#[unsafe(no_mangle)]
pub extern "C" fn omp_get_uid_from_device(device: i32) -> *const c_char {
    match Family::of_process() {
        Family::Llvm => c"HOST".as_ptr(),
        Family::Gnu if is_host(device) => GNU_HOST_UID.as_ptr(),
        Family::Gnu => ptr::null(),
    }
}

pub(super) fn device_from_uid(uid: &[u8]) -> i32 {
    match Family::of_process() {
        Family::Llvm => HOST,
        Family::Gnu if uid == GNU_HOST_UID.to_bytes() => INITIAL_DEVICE,
        Family::Gnu => INVALID_DEVICE,
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn omp_get_device_from_uid(uid: *const c_char) -> i32 {
    // SAFETY: the caller passes null or a C string.
    device_from_uid(if uid.is_null() { b"" } else { unsafe { CStr::from_ptr(uid) }.to_bytes() })
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_target_alloc(size: usize, device: i32) -> *mut c_void {
    // SAFETY: no preconditions.
    if is_host(device) { unsafe { libc::malloc(size) } } else { ptr::null_mut() }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn omp_target_free(block: *mut c_void, device: i32) {
    if is_host(device) {
        // SAFETY: the block is null or came from `omp_target_alloc`.
        unsafe { libc::free(block) }
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_target_is_present(address: *const c_void, device: i32) -> i32 {
    (address.is_null() || is_host(device)).into()
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_target_is_accessible(_: *const c_void, _size: usize, device: i32) -> i32 {
    is_host(device).into()
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_get_mapped_ptr(address: *mut c_void, device: i32) -> *mut c_void {
    if is_host(device) { address } else { ptr::null_mut() }
}

/// The host's memory cannot stand for other memory of the host.
#[unsafe(no_mangle)]
pub extern "C" fn omp_target_associate_ptr(
    _host: *const c_void,
    _on_device: *const c_void,
    _size: usize,
    _offset: usize,
    _device: i32,
) -> i32 {
    EINVAL
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_target_disassociate_ptr(_host: *const c_void, _device: i32) -> i32 {
    EINVAL
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn omp_target_memcpy(
    to: *mut u8,
    from: *const u8,
    size: usize,
    to_offset: usize,
    from_offset: usize,
    to_device: i32,
    from_device: i32,
) -> i32 {
    if !is_host(to_device) || !is_host(from_device) {
        return EINVAL;
    }
    // SAFETY: the caller gives two ranges of `size` bytes.
    unsafe { to.add(to_offset).copy_from(from.add(from_offset), size) };
    0
}

/// With two null arrays, returns how many dimensions are supported.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn omp_target_memcpy_rect(
    to: *mut u8,
    from: *const u8,
    element_size: usize,
    rank: i32,
    volume: *const usize,
    to_offsets: *const usize,
    from_offsets: *const usize,
    to_extents: *const usize,
    from_extents: *const usize,
    to_device: i32,
    from_device: i32,
) -> i32 {
    let on_host = is_host(to_device) && is_host(from_device);
    if to.is_null() && from.is_null() {
        return if on_host { i32::MAX } else { 0 };
    }
    if !on_host || to.is_null() || from.is_null() || rank < 1 {
        return EINVAL;
    }
    let [volume, to_offsets, from_offsets, to_extents, from_extents] =
        [volume, to_offsets, from_offsets, to_extents, from_extents]
            // SAFETY: each has a value per dimension.
            .map(|values| unsafe { slice::from_raw_parts(values, rank as usize) });
    // A row is the volume's extent in the last dimension, where elements are adjacent.
    let last = volume.len() - 1;
    let start_of = |mut row: usize, offsets: &[usize], extents: &[usize]| {
        let (mut start, mut stride) = (offsets[last], extents[last]);
        for dimension in (0..last).rev() {
            start += (offsets[dimension] + row % volume[dimension]) * stride;
            stride *= extents[dimension];
            row /= volume[dimension];
        }
        start * element_size
    };
    for row in 0..volume[..last].iter().product() {
        // SAFETY: the volume lies within both arrays.
        unsafe {
            let source = from.add(start_of(row, from_offsets, from_extents));
            let destination = to.add(start_of(row, to_offsets, to_extents));
            destination.copy_from(source, volume[last] * element_size);
        }
    }
    0
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn omp_target_memset(
    block: *mut u8,
    byte: i32,
    size: usize,
    device: i32,
) -> *mut u8 {
    if is_host(device) && size > 0 {
        // SAFETY: the caller gives `size` bytes.
        unsafe { block.write_bytes(byte as u8, size) };
    }
    block
}
