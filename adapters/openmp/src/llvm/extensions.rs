//! Intel's `kmp_*` extensions. The pool decides how threads wait, so those settings are only recorded.

use std::ffi::{CStr, c_char, c_void};
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;

use treadle_common::value;

use super::barrier::__kmpc_cancellationpoint;
use super::forward;
use crate::api::{omp_aligned_alloc, omp_alloc, omp_calloc, omp_set_num_threads};
use crate::environment::environment;
use crate::memory::{self, DEFAULT_ALLOCATOR};
use crate::places::mask::{MAX_CPUS, Mask};
use crate::pool;

const SERIAL: i32 = 1;
const TURNAROUND: i32 = 2;
const THROUGHPUT: i32 = 3;

static LIBRARY: AtomicI32 = AtomicI32::new(THROUGHPUT);
static BLOCK_MILLISECONDS: AtomicI32 = AtomicI32::new(200);

fn set_blocktime(milliseconds: i32) {
    BLOCK_MILLISECONDS.store(milliseconds.max(0), Relaxed);
}

fn set_library(mode: i32) {
    LIBRARY.store(mode, Relaxed);
    if mode == SERIAL {
        omp_set_num_threads(1);
    }
}

fn stack_size() -> usize {
    pool::treadle_internal_stack_size(environment().stack_size)
}

/// It only ever raises the size. As on LLVM's runtime, threads that are running keep theirs.
fn set_stack_size(bytes: impl TryInto<usize>) {
    if let Ok(bytes) = bytes.try_into() {
        pool::treadle_internal_stack_size(bytes.min(*value::STACK_SIZES.end()));
    }
}

unsafe fn set_defaults(settings: *const c_char) {
    // SAFETY: the caller passes a C string.
    let settings = unsafe { CStr::from_ptr(settings) };
    pool::warn(&format!("ignoring kmp_set_defaults({settings:?}): use the environment"));
}

forward! { ()
    kmp_set_blocktime(milliseconds: i32) = set_blocktime;
    kmpc_set_blocktime(milliseconds: i32) = set_blocktime;
    kmp_set_blocktime_(milliseconds: &i32) = |&milliseconds| set_blocktime(milliseconds);
    kmp_get_blocktime() -> i32 = || BLOCK_MILLISECONDS.load(Relaxed);
    kmp_get_blocktime_() -> i32 = kmp_get_blocktime;

    kmp_set_library(mode: i32) = set_library;
    kmpc_set_library(mode: i32) = set_library;
    kmp_set_library_(mode: &i32) = |&mode| set_library(mode);
    kmp_set_library_serial() = || set_library(SERIAL);
    kmp_set_library_serial_() = kmp_set_library_serial;
    kmp_set_library_turnaround() = || set_library(TURNAROUND);
    kmp_set_library_turnaround_() = kmp_set_library_turnaround;
    kmp_set_library_throughput() = || set_library(THROUGHPUT);
    kmp_set_library_throughput_() = kmp_set_library_throughput;
    kmp_get_library() -> i32 = || LIBRARY.load(Relaxed);
    kmp_get_library_() -> i32 = kmp_get_library;

    kmp_set_stacksize(bytes: i32) = set_stack_size;
    kmpc_set_stacksize(bytes: i32) = set_stack_size;
    kmp_set_stacksize_(bytes: &i32) = |&bytes| set_stack_size(bytes);
    kmp_set_stacksize_s(bytes: usize) = set_stack_size;
    kmpc_set_stacksize_s(bytes: usize) = set_stack_size;
    kmp_set_stacksize_s_(bytes: &usize) = |&bytes| set_stack_size(bytes);
    kmp_get_stacksize() -> i32 = || stack_size().try_into().unwrap_or(i32::MAX);
    kmp_get_stacksize_() -> i32 = kmp_get_stacksize;
    kmp_get_stacksize_s() -> usize = stack_size;
    kmp_get_stacksize_s_() -> usize = kmp_get_stacksize_s;

    kmp_set_defaults(settings: *const c_char) = set_defaults;
    kmpc_set_defaults(settings: *const c_char) = set_defaults;
    kmp_set_disp_num_buffers() = || ();
    kmp_set_disp_num_buffers_() = || ();
    kmpc_set_disp_num_buffers() = || ();
    kmp_set_warnings_on() = || ();
    kmp_set_warnings_on_() = || ();
    kmp_set_warnings_off() = || ();
    kmp_set_warnings_off_() = || ();

    kmp_malloc(size: usize) -> *mut c_void = |size| omp_alloc(size, DEFAULT_ALLOCATOR);
    kmpc_malloc(size: usize) -> *mut c_void = kmp_malloc;
    kmp_aligned_malloc(size: usize, alignment: usize) -> *mut c_void = |size, alignment| omp_aligned_alloc(alignment, size, DEFAULT_ALLOCATOR);
    kmpc_aligned_malloc(size: usize, alignment: usize) -> *mut c_void = kmp_aligned_malloc;
    kmp_calloc(count: usize, size: usize) -> *mut c_void = |count, size| omp_calloc(count, size, DEFAULT_ALLOCATOR);
    kmpc_calloc(count: usize, size: usize) -> *mut c_void = kmp_calloc;
    kmp_realloc(block: *mut c_void, size: usize) -> *mut c_void = |block, size| memory::reallocate(block, size, DEFAULT_ALLOCATOR);
    kmpc_realloc(block: *mut c_void, size: usize) -> *mut c_void = kmp_realloc;
    kmp_free(block: *mut c_void) = memory::free;
    kmpc_free(block: *mut c_void) = memory::free;
}

/// A `kmp_affinity_mask_t`.
type MaskHandle = Option<Box<Mask>>;

/// The result of `access`, or -1 if there is no such mask or CPU.
fn with_cpu(cpu: i32, mask: &mut MaskHandle, access: fn(&mut Mask, usize) -> i32) -> i32 {
    let cpu = usize::try_from(cpu).ok().filter(|&cpu| cpu < MAX_CPUS);
    mask.as_mut().zip(cpu).map_or(-1, |(mask, cpu)| access(mask, cpu))
}

/// -2 says that the process may not use the CPU.
fn change<const IS_IN: bool>(mask: &mut Mask, cpu: usize) -> i32 {
    if !pool::allowed_cpus().contains(&cpu) {
        return -2;
    }
    mask.set(cpu, IS_IN);
    0
}

fn get_affinity(mask: &mut MaskHandle) -> i32 {
    mask.as_mut().map(|mask| **mask = Mask::of_this_thread()).map_or(-1, |()| 0)
}

/// Like `sched_setaffinity`, this lasts until the program undoes it.
fn set_affinity(mask: &MaskHandle) -> i32 {
    if mask.as_deref().is_some_and(Mask::confine_this_thread) { 0 } else { -1 }
}

forward! { ()
    kmp_create_affinity_mask(mask: *mut MaskHandle) = |out: *mut MaskHandle| out.write(Some(Mask::of(&[]).into()));
    kmp_destroy_affinity_mask(mask: &mut MaskHandle) = |mask: &mut MaskHandle| *mask = None;
    kmp_get_affinity(mask: &mut MaskHandle) -> i32 = get_affinity;
    kmp_set_affinity(mask: &MaskHandle) -> i32 = set_affinity;
    kmp_set_thread_affinity_mask_initial() -> i32 = || set_affinity(&Some(Mask::of(pool::allowed_cpus()).into()));
    kmp_get_affinity_max_proc() -> i32 = || pool::allowed_cpus().last().map_or(0, |&cpu| cpu as i32 + 1);
    kmp_set_affinity_mask_proc(cpu: i32, mask: &mut MaskHandle) -> i32 = |cpu, mask| with_cpu(cpu, mask, change::<true>);
    kmp_unset_affinity_mask_proc(cpu: i32, mask: &mut MaskHandle) -> i32 = |cpu, mask| with_cpu(cpu, mask, change::<false>);
    kmp_get_affinity_mask_proc(cpu: i32, mask: &mut MaskHandle) -> i32 = |cpu, mask| with_cpu(cpu, mask, |mask, cpu| mask.has(cpu).into());
    kmpc_set_affinity_mask_proc(cpu: i32, mask: &mut MaskHandle) -> i32 = kmp_set_affinity_mask_proc;
    kmpc_unset_affinity_mask_proc(cpu: i32, mask: &mut MaskHandle) -> i32 = kmp_unset_affinity_mask_proc;
    kmpc_get_affinity_mask_proc(cpu: i32, mask: &mut MaskHandle) -> i32 = kmp_get_affinity_mask_proc;
}

// Fortran's spellings, which take every argument by reference.
forward! { ()
    kmp_malloc_(size: &usize) -> *mut c_void = |&size| kmp_malloc(size);
    kmp_aligned_malloc_(size: &usize, alignment: &usize) -> *mut c_void = |&size, &alignment| kmp_aligned_malloc(size, alignment);
    kmp_calloc_(count: &usize, size: &usize) -> *mut c_void = |&count, &size| kmp_calloc(count, size);
    kmp_realloc_(block: &*mut c_void, size: &usize) -> *mut c_void = |&block, &size| kmp_realloc(block, size);
    kmp_free_(block: &*mut c_void) = |&block| kmp_free(block);
    kmp_create_affinity_mask_(mask: *mut MaskHandle) = kmp_create_affinity_mask;
    kmp_destroy_affinity_mask_(mask: &mut MaskHandle) = kmp_destroy_affinity_mask;
    kmp_get_affinity_(mask: &mut MaskHandle) -> i32 = kmp_get_affinity;
    kmp_set_affinity_(mask: &MaskHandle) -> i32 = kmp_set_affinity;
    kmp_get_affinity_max_proc_() -> i32 = kmp_get_affinity_max_proc;
    kmp_set_affinity_mask_proc_(cpu: &i32, mask: &mut MaskHandle) -> i32 = |&cpu, mask| kmp_set_affinity_mask_proc(cpu, mask);
    kmp_unset_affinity_mask_proc_(cpu: &i32, mask: &mut MaskHandle) -> i32 = |&cpu, mask| kmp_unset_affinity_mask_proc(cpu, mask);
    kmp_get_affinity_mask_proc_(cpu: &i32, mask: &mut MaskHandle) -> i32 = |&cpu, mask| kmp_get_affinity_mask_proc(cpu, mask);
    kmp_set_defaults_() = || pool::warn("ignoring kmp_set_defaults: use the environment");

    kmp_get_cancellation_status(kind: i32) -> i32 = |kind| __kmpc_cancellationpoint(std::ptr::null(), 0, kind);
    kmp_get_cancellation_status_(kind: &i32) -> i32 = |&kind| kmp_get_cancellation_status(kind);
}
