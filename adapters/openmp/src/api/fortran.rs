//! The Fortran spellings: `name_`, and `name_8_` for a caller with 8-byte integers and logicals.
//! Arguments come by reference, and the lengths of strings after all the others.

use std::ffi::{c_char, c_void};
use std::slice;

use super::*;
use crate::locks::{NestLock, SimpleLock};
use crate::memory::{Handle, Trait};
use crate::places::format;
use crate::region::Task;

/// A number that Fortran passes by reference, as the C function takes it.
fn int(value: &i32) -> i32 {
    *value
}

fn long(value: &i64) -> i32 {
    (*value).clamp(i32::MIN.into(), i32::MAX.into()) as i32
}

/// Exports each C function under its name and `suffix`. `argument: Type => conversion` takes an
/// argument that the C function has in another form.
macro_rules! spell {
    ($suffix:literal: $($name:ident($($argument:ident: $type:ty $(=> $convert:expr)?),*) $(-> $result:ty)?;)*) => {$(
        const _: () = {
            #[unsafe(export_name = concat!(stringify!($name), $suffix))]
            unsafe extern "C" fn spelling($($argument: $type),*) $(-> $result)? {
                $($(let $argument = $convert($argument);)?)*
                #[allow(unused_unsafe)]
                // SAFETY: the contract is the C function's.
                unsafe { $name($($argument),*) }
            }
        };
    )*};
}

spell! { "_":
    omp_get_thread_num() -> i32;
    omp_get_num_threads() -> i32;
    omp_in_parallel() -> i32;
    omp_get_level() -> i32;
    omp_get_active_level() -> i32;
    omp_get_num_teams() -> i32;
    omp_get_team_num() -> i32;
    omp_get_max_threads() -> i32;
    omp_get_num_procs() -> i32;
    omp_get_thread_limit() -> i32;
    omp_get_dynamic() -> i32;
    omp_get_nested() -> i32;
    omp_get_max_active_levels() -> i32;
    omp_get_supported_active_levels() -> i32;
    omp_get_cancellation() -> i32;
    omp_get_max_task_priority() -> i32;
    omp_get_max_teams() -> i32;
    omp_get_teams_thread_limit() -> i32;
    omp_get_wtime() -> f64;
    omp_get_wtick() -> f64;
    omp_set_schedule(kind: &u32 => u32::clone, chunk: &i32 => int);
    omp_get_schedule(kind: *mut u32, chunk: *mut i32);
    omp_pause_resource(kind: &u32 => u32::clone, device: &i32 => int) -> i32;
    omp_pause_resource_all(kind: &u32 => u32::clone) -> i32;

    omp_get_proc_bind() -> i32;
    omp_get_num_places() -> i32;
    omp_get_place_num() -> i32;
    omp_get_partition_num_places() -> i32;
    omp_get_place_proc_ids(place: &i32 => int, cpus: *mut i32);
    omp_get_partition_place_nums(places: *mut i32);

    omp_get_default_device() -> i32;
    omp_get_num_devices() -> i32;
    omp_get_initial_device() -> i32;
    omp_get_device_num() -> i32;
    omp_is_initial_device() -> i32;

    omp_init_lock(lock: *mut SimpleLock);
    omp_init_lock_with_hint(lock: *mut SimpleLock, hint: &u32 => u32::clone);
    omp_destroy_lock(lock: *mut SimpleLock);
    omp_set_lock(lock: &SimpleLock);
    omp_unset_lock(lock: &SimpleLock);
    omp_test_lock(lock: &SimpleLock) -> i32;
    omp_init_nest_lock(lock: *mut *mut NestLock);
    omp_init_nest_lock_with_hint(lock: *mut *mut NestLock, hint: &u32 => u32::clone);
    omp_destroy_nest_lock(lock: &mut Option<Box<NestLock>>);
    omp_set_nest_lock(lock: &&NestLock);
    omp_unset_nest_lock(lock: &&NestLock);
    omp_test_nest_lock(lock: &&NestLock) -> i32;

    omp_init_allocator(space: &usize => usize::clone, count: &i32 => int, traits: *const Trait) -> Handle;
    omp_destroy_allocator(allocator: &Handle => Handle::clone);
    omp_set_default_allocator(allocator: &Handle => Handle::clone);
    omp_get_default_allocator() -> Handle;

    // These take their arguments by value.
    omp_get_memspace_num_resources(space: usize) -> i32;
    omp_get_submemspace(space: usize, count: i32, resources: *const i32) -> usize;
    omp_get_num_interop_properties(object: usize) -> i32;
    omp_get_interop_int(object: usize, property: i32, result: Option<&mut i32>) -> isize;
    omp_get_interop_ptr(object: usize, property: i32, result: Option<&mut i32>) -> *mut c_void;
    omp_control_tool(command: i32, modifier: i32, argument: *mut c_void) -> i32;
}

spell! { "_8_":
    omp_set_schedule(kind: &u32 => u32::clone, chunk: &i64 => long);
    omp_init_allocator(space: &usize => usize::clone, count: &i64 => long, traits: *const Trait) -> Handle;
}

/// Both spellings of functions of one integer or logical.
macro_rules! spell_both {
    ($($name:ident $(-> $result:ty)?;)*) => {
        spell! { "_": $($name(value: &i32 => int) $(-> $result)?;)* }
        spell! { "_8_": $($name(value: &i64 => long) $(-> $result)?;)* }
    };
}

spell_both! {
    omp_set_num_threads;
    omp_set_dynamic;
    omp_set_nested;
    omp_set_max_active_levels;
    omp_set_num_teams;
    omp_set_teams_thread_limit;
    omp_set_default_device;
    omp_display_env;
    omp_get_ancestor_thread_num -> i32;
    omp_get_team_size -> i32;
    omp_get_place_num_procs -> i32;
}

#[unsafe(no_mangle)]
unsafe extern "C" fn omp_get_schedule_8_(kind: *mut u32, chunk: *mut i64) {
    let mut narrow = 0;
    // SAFETY: the caller gives two variables to write.
    unsafe {
        omp_get_schedule(kind, &mut narrow);
        chunk.write(narrow.into());
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn omp_get_place_proc_ids_8_(place: &i64, cpus: *mut i64) {
    // SAFETY: the caller has asked how many there are.
    unsafe { affinity::write_all(affinity::cpus_of(long(place)), cpus) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn omp_get_partition_place_nums_8_(places: *mut i64) {
    // SAFETY: the caller has asked how many there are.
    unsafe { affinity::write_all(affinity::partition(), places) }
}

/// # Safety
/// `text` has `length` bytes.
unsafe fn bytes<'a>(text: *const u8, length: usize) -> &'a [u8] {
    // SAFETY: by this function's contract. An empty string may have no address.
    if length == 0 { b"" } else { unsafe { slice::from_raw_parts(text, length) } }
}

/// Cuts the text off or pads it with blanks, and returns its full length.
///
/// # Safety
/// `buffer` has `size` bytes.
unsafe fn copy_out(mut text: Vec<u8>, buffer: *mut u8, size: usize) -> i32 {
    let length = text.len();
    text.resize(size, b' ');
    // SAFETY: by this function's contract.
    unsafe { buffer.copy_from_nonoverlapping(text.as_ptr(), size) };
    length as i32
}

#[unsafe(no_mangle)]
unsafe extern "C" fn omp_set_affinity_format_(text: *const u8, length: usize) {
    // SAFETY: the compiler passes the string's length.
    format::set(unsafe { bytes(text, length) });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn omp_get_affinity_format_(buffer: *mut u8, size: usize) -> i32 {
    // SAFETY: the compiler passes the string's length.
    unsafe { copy_out(format::get(), buffer, size) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn omp_display_affinity_(text: *const u8, length: usize) {
    // SAFETY: the compiler passes the string's length.
    format::display(Task::current(), unsafe { bytes(text, length) });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn omp_capture_affinity_(
    buffer: *mut u8,
    text: *const u8,
    size: usize,
    length: usize,
) -> i32 {
    // SAFETY: the compiler passes the strings' lengths.
    unsafe { copy_out(format::capture(Task::current(), bytes(text, length)), buffer, size) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn omp_get_device_from_uid_(uid: *const u8, length: usize) -> i32 {
    // SAFETY: the compiler passes the string's length.
    devices::device_from_uid(unsafe { bytes(uid, length) })
}

/// Functions that give gfortran a pointer to text. It passes where to put that and its length first,
/// and the arguments by value.
macro_rules! texts {
    ($($spelling:ident($($argument:ident: $type:ty),*) = $text:expr;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $spelling(text: &mut *const c_char, length: &mut usize, $($argument: $type),*) {
            *text = $text;
            // SAFETY: it is null or a C string.
            *length = if text.is_null() { 0 } else { unsafe { libc::strlen(*text) } };
        }
    )*};
}

texts! {
    omp_get_uid_from_device_(device: i32) = omp_get_uid_from_device(device);
    omp_get_uid_from_device_8_(device: i64) = omp_get_uid_from_device(long(&device));
    omp_get_interop_str_(object: usize, property: i32, result: Option<&mut i32>) = omp_get_interop_str(object, property, result);
    omp_get_interop_name_(object: usize, property: i32) = omp_get_interop_name(object, property);
    omp_get_interop_type_desc_(object: usize, property: i32) = omp_get_interop_type_desc(object, property);
    omp_get_interop_rc_desc_(object: usize, result: i32) = omp_get_interop_rc_desc(object, result);
}
