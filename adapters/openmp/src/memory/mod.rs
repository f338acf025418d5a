//! Allocators. Every memory space is the ordinary heap; alignment, pool size, fallback and
//! pinning are honoured.

mod text;

use std::ffi::c_void;
use std::ops::RangeInclusive;
use std::ptr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

pub use text::{allocator_from_text, name_of};

use crate::environment::{Family, Icvs};
use crate::pool;

/// An `omp_allocator_handle_t`: null, a predefined allocator's number, or an `Allocator`'s address.
pub type Handle = usize;

pub const NULL_ALLOCATOR: Handle = 0;
pub const DEFAULT_ALLOCATOR: Handle = 1;
/// LLVM's runtime keeps every number up to this one for predefined allocators.
pub const LAST_PREDEFINED: Handle = 1024;

/// The standard ones, with either number for the default, and then LLVM's and GCC's own.
const MEMORY_SPACES: [RangeInclusive<usize>; 3] = [0..=5, 99..=102, 200..=200];
/// `ompx_gnu_pinned_mem_alloc`
const PINNED_ALLOCATOR: Handle = 200;

/// An `omp_alloctrait_t`.
#[repr(C)]
pub struct Trait {
    key: u32,
    value: usize,
}

// `omp_alloctrait_key_t`
const SYNC_HINT: u32 = 1;
const ALIGNMENT: u32 = 2;
const ACCESS: u32 = 3;
const POOL_SIZE: u32 = 4;
const FALLBACK: u32 = 5;
const FALLBACK_DATA: u32 = 6;
const PINNED: u32 = 7;
const PARTITION: u32 = 8;
/// This and the next are the first and last of those about devices.
const PIN_DEVICE: u32 = 9;
const PART_SIZE: u32 = 14;

// `omp_alloctrait_value_t`
const DEFAULT_VALUE: usize = usize::MAX;
const FALL_BACK_TO_DEFAULT: usize = 11;
const FALL_BACK_TO_NULL: usize = 12;
const FALL_BACK_TO_ABORT: usize = 13;
const FALL_BACK_TO_ALLOCATOR: usize = 14;

struct Allocator {
    alignment: usize,
    /// Counts the bytes that were asked for, without padding.
    pool_size: Option<usize>,
    used: AtomicUsize,
    fallback: usize,
    fallback_allocator: Handle,
    is_pinned: bool,
}

/// Lies just before each block. Its alignment is `malloc`'s.
#[repr(align(16))]
struct Header {
    start: *mut c_void,
    size: usize,
    allocator: Handle,
    /// The bytes from `start` that are a locked mapping of their own, or 0 for a block of the heap.
    mapped: usize,
}

impl Allocator {
    const fn with_fallback(fallback: usize) -> Self {
        let (used, fallback_allocator) = (AtomicUsize::new(0), NULL_ALLOCATOR);
        Self { alignment: 1, pool_size: None, used, fallback, fallback_allocator, is_pinned: false }
    }

    /// # Safety
    /// The handle has not been destroyed.
    unsafe fn of<'a>(handle: Handle) -> &'a Self {
        static PREDEFINED: Allocator = Allocator::with_fallback(FALL_BACK_TO_NULL);
        static PINNING: Allocator =
            Allocator { is_pinned: true, ..Allocator::with_fallback(FALL_BACK_TO_NULL) };
        match handle {
            PINNED_ALLOCATOR => &PINNING,
            ..=LAST_PREDEFINED => &PREDEFINED,
            // SAFETY: by this function's contract.
            _ => unsafe { &*(handle as *const Self) },
        }
    }

    /// `credit` bytes of the pool are about to be released.
    fn reserve(&self, size: usize, credit: usize) -> bool {
        self.pool_size.is_none_or(|limit| {
            let add = |used: usize| used.checked_add(size).filter(|total| total - credit <= limit);
            self.used.fetch_update(Relaxed, Relaxed, add).is_ok()
        })
    }

    fn release(&self, size: usize) {
        if self.pool_size.is_some() {
            self.used.fetch_sub(size, Relaxed);
        }
    }
}

/// `None` if the traits are invalid.
pub fn new_allocator(memory_space: usize, traits: &[Trait]) -> Option<Handle> {
    let mut new = Allocator::with_fallback(FALL_BACK_TO_DEFAULT);
    for &Trait { key, value } in traits {
        match (key, value) {
            (SYNC_HINT..=PARTITION, DEFAULT_VALUE) | (PIN_DEVICE..=PART_SIZE, _) => {}
            (SYNC_HINT, 3..=6) | (ACCESS, 7..=10 | 19..=22) | (PARTITION, 15..=18) => {}
            // LLVM's runtime locks nothing, so its programs do not mind `ulimit -l`.
            (PINNED, 0 | 1) => new.is_pinned = value == 1 && Family::of_process() == Family::Gnu,
            (ALIGNMENT, _) if value.is_power_of_two() => new.alignment = value,
            (POOL_SIZE, _) => new.pool_size = Some(value),
            (FALLBACK, FALL_BACK_TO_DEFAULT..=FALL_BACK_TO_ALLOCATOR) => new.fallback = value,
            (FALLBACK_DATA, _) => new.fallback_allocator = value,
            _ => return None,
        }
    }
    let lacks_fallback = new.fallback == FALL_BACK_TO_ALLOCATOR && new.fallback_allocator == 0;
    (MEMORY_SPACES.iter().any(|spaces| spaces.contains(&memory_space)) && !lacks_fallback)
        .then(|| Box::into_raw(new.into()) as Handle)
}

/// # Safety
/// Nothing uses the handle, or a block from it, afterwards.
pub unsafe fn destroy_allocator(handle: Handle) {
    if handle > LAST_PREDEFINED {
        // SAFETY: it came from `new_allocator`.
        drop(unsafe { Box::from_raw(handle as *mut Allocator) });
    }
}

/// Null if `size` is 0, or the allocator and its fallbacks fail.
///
/// # Safety
/// The handle has not been destroyed.
pub unsafe fn allocate(alignment: usize, size: usize, handle: Handle) -> *mut c_void {
    let handle = if handle == NULL_ALLOCATOR { Icvs::current().default_allocator } else { handle };
    // SAFETY: by this function's contract.
    unsafe { allocate_replacing(None, alignment, size, handle) }
}

unsafe fn allocate_replacing(
    old: Option<&Header>,
    mut alignment: usize,
    size: usize,
    mut handle: Handle,
) -> *mut c_void {
    while size > 0 && handle != NULL_ALLOCATOR {
        // SAFETY: the caller's handle is valid, and with it those of its fallbacks.
        let allocator = unsafe { Allocator::of(handle) };
        alignment = alignment.max(allocator.alignment);
        let credit = old.filter(|old| old.allocator == handle).map_or(0, |old| old.size);
        if allocator.reserve(size, credit) {
            match new_block(alignment, size, handle, allocator.is_pinned) {
                Some(block) => return block,
                None => allocator.release(size),
            }
        }
        handle = match allocator.fallback {
            FALL_BACK_TO_DEFAULT => DEFAULT_ALLOCATOR,
            FALL_BACK_TO_ALLOCATOR => allocator.fallback_allocator,
            FALL_BACK_TO_ABORT => out_of_memory(size),
            _ => NULL_ALLOCATOR,
        };
    }
    ptr::null_mut()
}

fn new_block(
    alignment: usize,
    size: usize,
    allocator: Handle,
    is_pinned: bool,
) -> Option<*mut c_void> {
    let alignment = alignment.max(align_of::<Header>()).checked_next_power_of_two()?;
    let total = size.checked_add(size_of::<Header>() + alignment)?;
    // SAFETY: `total` has room for the header, the padding and the block.
    unsafe {
        let start = if is_pinned {
            map_and_lock(total)?
        } else {
            ptr::NonNull::new(libc::malloc(total))?.as_ptr()
        };
        let mapped = if is_pinned { total } else { 0 };
        let earliest = start.byte_add(size_of::<Header>());
        let block = earliest.map_addr(|address| address.next_multiple_of(alignment));
        block.cast::<Header>().sub(1).write(Header { start, size, allocator, mapped });
        Some(block)
    }
}

/// Pages of its own, as unlocking a page unlocks it for every block there.
fn map_and_lock(size: usize) -> Option<*mut c_void> {
    let (access, kind) =
        (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: the mapping is new, and nobody else has its address.
    unsafe {
        let start = libc::mmap(ptr::null_mut(), size, access, kind, -1, 0);
        if start != libc::MAP_FAILED && libc::mlock(start, size) != 0 {
            libc::munmap(start, size);
            return None;
        }
        (start != libc::MAP_FAILED).then_some(start)
    }
}

/// For variables in `allocate` clauses and directives, which have no way to fail.
///
/// # Safety
/// As for `allocate`.
pub unsafe fn allocate_or_abort(alignment: usize, size: usize, handle: Handle) -> *mut c_void {
    // SAFETY: by this function's contract.
    let block = unsafe { allocate(alignment, size, handle) };
    if block.is_null() && size > 0 { out_of_memory(size) } else { block }
}

fn out_of_memory(size: usize) -> ! {
    pool::fatal(&format!("an allocator could not provide {size} bytes"))
}

/// A null handle stands for the block's own allocator. On failure the old block stays.
///
/// # Safety
/// As for `allocate` and `free`.
pub unsafe fn reallocate(block: *mut c_void, size: usize, handle: Handle) -> *mut c_void {
    // SAFETY: by this function's contract; the copy is within both blocks.
    unsafe {
        if block.is_null() {
            return allocate(1, size, handle);
        }
        let old = block.cast::<Header>().sub(1).read();
        let handle = if handle == NULL_ALLOCATOR { old.allocator } else { handle };
        let new = allocate_replacing(Some(&old), 1, size, handle);
        if !new.is_null() {
            new.copy_from_nonoverlapping(block, size.min(old.size));
        }
        if !new.is_null() || size == 0 {
            free(block);
        }
        new
    }
}

/// # Safety
/// The block is null, or came from this module and has not been freed.
pub unsafe fn free(block: *mut c_void) {
    if !block.is_null() {
        // SAFETY: by this function's contract.
        unsafe {
            let header = block.cast::<Header>().sub(1).read();
            Allocator::of(header.allocator).release(header.size);
            match header.mapped {
                0 => libc::free(header.start),
                size => _ = libc::munmap(header.start, size),
            }
        }
    }
}
