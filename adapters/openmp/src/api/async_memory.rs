//! Copying and filling as a deferred task, after the dependences in a list of depend objects.

use std::{ptr, slice};

use libc::EINVAL;

use super::{omp_target_memcpy, omp_target_memcpy_rect, omp_target_memset};
use crate::environment::Family;
use crate::gnu::task::spawn_closure;
use crate::target::{HOST, is_host};

/// One of GCC's depend objects: an address, and a kind from 1 to 5.
type GnuObject = [usize; 2];

/// A `kmp_depend_info_t`. LLVM's depend object points to a list of them, after one with their count.
#[repr(C)]
struct LlvmDependence {
    address: usize,
    _length: usize,
    flags: u8,
}

impl LlvmDependence {
    fn as_gnu(&self) -> GnuObject {
        const IN: usize = 1;
        const INOUT: usize = 3;
        const INOUTSET: usize = 5;
        match self.flags & 0x8f {
            0x80.. => [0, INOUT],
            1 => [self.address, IN],
            8 => [self.address, INOUTSET],
            _ => [self.address, INOUT],
        }
    }
}

/// # Safety
/// `list` has `count` depend objects, of either compiler's.
unsafe fn spawn(count: i32, list: *const usize, work: impl FnOnce() + 'static) {
    // SAFETY: by this function's contract. In a process that has both families, a kind settles it.
    unsafe {
        let objects: Vec<GnuObject> = if count <= 0 || list.is_null() {
            Vec::new()
        } else if Family::of_process() == Family::Gnu && (1..=5).contains(&*list.add(1)) {
            slice::from_raw_parts(list.cast(), count as usize).to_vec()
        } else {
            let lists =
                slice::from_raw_parts(list.cast::<*const LlvmDependence>(), count as usize).iter();
            let all =
                lists.flat_map(|&first| slice::from_raw_parts(first, (*first.sub(1)).address));
            all.map(LlvmDependence::as_gnu).collect()
        };
        let mut array = vec![0, objects.len(), 0, 0, 0];
        array.extend(objects.iter().map(|object| ptr::from_ref(object).expose_provenance()));
        spawn_closure(array.as_ptr(), work);
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn omp_target_memcpy_async(
    to: *mut u8,
    from: *const u8,
    size: usize,
    to_offset: usize,
    from_offset: usize,
    to_device: i32,
    from_device: i32,
    count: i32,
    depend: *const usize,
) -> i32 {
    if !is_host(to_device) || !is_host(from_device) {
        return EINVAL;
    }
    // SAFETY: the program keeps both ranges until the task has run.
    unsafe {
        spawn(count, depend, move || {
            _ = omp_target_memcpy(to, from, size, to_offset, from_offset, HOST, HOST)
        });
    }
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn omp_target_memcpy_rect_async(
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
    count: i32,
    depend: *const usize,
) -> i32 {
    let shape = [volume, to_offsets, from_offsets, to_extents, from_extents];
    // SAFETY: the contract is the same, and the program keeps both arrays until the task has run.
    unsafe {
        let copy = move |[a, b, c, d, e]: [*const usize; 5], to_device, from_device| {
            omp_target_memcpy_rect(
                to,
                from,
                element_size,
                rank,
                a,
                b,
                c,
                d,
                e,
                to_device,
                from_device,
            )
        };
        // A question or a mistake gets its answer at once.
        if to.is_null()
            || from.is_null()
            || rank < 1
            || !is_host(to_device)
            || !is_host(from_device)
        {
            return copy(shape, to_device, from_device);
        }
        let shape = shape.map(|values| slice::from_raw_parts(values, rank as usize).to_vec());
        spawn(count, depend, move || _ = copy(shape.each_ref().map(Vec::as_ptr), HOST, HOST));
    }
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn omp_target_memset_async(
    block: *mut u8,
    byte: i32,
    size: usize,
    device: i32,
    count: i32,
    depend: *const usize,
) -> *mut u8 {
    if is_host(device) {
        // SAFETY: the program keeps the block until the task has run.
        unsafe { spawn(count, depend, move || _ = omp_target_memset(block, byte, size, HOST)) };
    }
    block
}
