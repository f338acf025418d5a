//! The `allocate` clause, and Fortran's `allocators` directive.

use std::collections::BTreeSet;
use std::ffi::c_void;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::locks::Guarded;
use crate::memory::{self, Handle};

#[unsafe(no_mangle)]
pub unsafe extern "C" fn GOMP_alloc(
    alignment: usize,
    size: usize,
    allocator: Handle,
) -> *mut c_void {
    // SAFETY: the program names a valid allocator.
    unsafe { memory::allocate_or_abort(alignment, size, allocator) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn GOMP_free(block: *mut c_void, _allocator: Handle) {
    // SAFETY: the compiler pairs this call with an allocation.
    unsafe { memory::free(block) }
}

/// The blocks from Fortran's `allocators` directive. A `deallocate` anywhere may be given one.
static FORTRAN_BLOCKS: Guarded<BTreeSet<usize>> = Guarded::new(BTreeSet::new());
static HAS_FORTRAN_BLOCKS: AtomicBool = AtomicBool::new(false);

#[unsafe(no_mangle)]
pub extern "C" fn GOMP_add_alloc(block: *mut c_void) {
    extern "C" fn before_fork() {
        FORTRAN_BLOCKS.hold();
    }
    /// The child finds the lock free.
    extern "C" fn in_parent() {
        FORTRAN_BLOCKS.release();
    }
    if !HAS_FORTRAN_BLOCKS.load(Relaxed) && !HAS_FORTRAN_BLOCKS.swap(true, Relaxed) {
        // SAFETY: the library is never unloaded, so the handlers stay valid.
        unsafe { libc::pthread_atfork(Some(before_fork), Some(in_parent), None) };
    }
    if !block.is_null() {
        FORTRAN_BLOCKS.with(|blocks| blocks.insert(block.addr()));
    }
}

/// The caller is about to free or move the block, so this also forgets it.
#[unsafe(no_mangle)]
pub extern "C" fn GOMP_is_alloc(block: *mut c_void) -> bool {
    HAS_FORTRAN_BLOCKS.load(Relaxed) && FORTRAN_BLOCKS.with(|blocks| blocks.remove(&block.addr()))
}
