//! Places and the affinity format.

use std::ffi::{CStr, c_char};
use std::ops::Range;

use super::omp_get_level;
use crate::environment::{Family, environment, places};
use crate::places::{Placement, format};
use crate::pool;
use crate::region::Task;

#[unsafe(no_mangle)]
pub extern "C" fn omp_get_proc_bind() -> i32 {
    environment().binding_at(omp_get_level() as u32) as i32
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_get_num_places() -> i32 {
    places().len().max(has_implied_place().into()) as i32
}

/// Where nothing is bound, LLVM's runtime still reports one place, which has every CPU.
fn has_implied_place() -> bool {
    places().is_empty() && Family::of_process() == Family::Llvm
}

pub(super) fn cpus_of(place: i32) -> impl ExactSizeIterator<Item = usize> {
    match place {
        0 if has_implied_place() => pool::allowed_cpus().to_vec(),
        _ => places().get(place as usize).cloned().unwrap_or_default(),
    }
    .into_iter()
}

fn placement() -> Option<Placement> {
    let implied = || has_implied_place().then_some(Placement { place: 0, partition: 0..1 });
    Placement::of(Task::current()).or_else(implied)
}

pub(super) fn partition() -> Range<usize> {
    placement().map_or(0..0, |placement| placement.partition)
}

/// # Safety
/// `out` has room for all the numbers.
pub(super) unsafe fn write_all<T: From<i32>>(numbers: impl Iterator<Item = usize>, out: *mut T) {
    // SAFETY: by this function's contract.
    numbers.enumerate().for_each(|(i, number)| unsafe { out.add(i).write((number as i32).into()) });
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_get_place_num_procs(place: i32) -> i32 {
    cpus_of(place).len() as i32
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn omp_get_place_proc_ids(place: i32, cpus: *mut i32) {
    // SAFETY: the caller has asked how many there are.
    unsafe { write_all(cpus_of(place), cpus) }
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_get_place_num() -> i32 {
    placement().map_or(-1, |placement| placement.place as i32)
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_get_partition_num_places() -> i32 {
    partition().len() as i32
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn omp_get_partition_place_nums(places: *mut i32) {
    // SAFETY: the caller has asked how many there are.
    unsafe { write_all(partition(), places) }
}

/// # Safety
/// `text` is null or a C string.
unsafe fn bytes<'a>(text: *const c_char) -> &'a [u8] {
    // SAFETY: by this function's contract.
    if text.is_null() { b"" } else { unsafe { CStr::from_ptr(text) }.to_bytes() }
}

/// As `snprintf`.
///
/// # Safety
/// `buffer` is null, or has `size` bytes.
unsafe fn copy_out(text: &[u8], buffer: *mut c_char, size: usize) -> usize {
    if size > 0 && !buffer.is_null() {
        let length = text.len().min(size - 1);
        // SAFETY: by this function's contract.
        unsafe {
            buffer.copy_from_nonoverlapping(text.as_ptr().cast(), length);
            buffer.add(length).write(0);
        }
    }
    text.len()
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn omp_set_affinity_format(text: *const c_char) {
    // SAFETY: the contract is the specification's.
    format::set(unsafe { bytes(text) });
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn omp_get_affinity_format(buffer: *mut c_char, size: usize) -> usize {
    // SAFETY: the contract is the specification's.
    unsafe { copy_out(&format::get(), buffer, size) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn omp_display_affinity(text: *const c_char) {
    // SAFETY: the contract is the specification's.
    format::display(Task::current(), unsafe { bytes(text) });
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn omp_capture_affinity(
    buffer: *mut c_char,
    size: usize,
    text: *const c_char,
) -> usize {
    // SAFETY: the contract is the specification's.
    unsafe { copy_out(&format::capture(Task::current(), bytes(text)), buffer, size) }
}
