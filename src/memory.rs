//! Running out of memory gives a status, not an abort.
//!
//! What grows with a job is allocated with `try_reserve`. For the rest, stable Rust has no `Arc`, `Box`
//! or message that can fail. So when the system refuses a small block it comes from a fixed reserve,
//! and a call that would keep such blocks makes them `fallibly`, which gives them back.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::UnsafeCell;
use std::collections::TryReserveError;
use std::mem::MaybeUninit;
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};

use crate::error::Error;

const BLOCKS: usize = 128;
const BLOCK_SIZE: usize = 4096;

pub const EXHAUSTED: Error = Error::NoMemory(std::borrow::Cow::Borrowed("there is no memory left"));

impl From<TryReserveError> for Error {
    fn from(_: TryReserveError) -> Self {
        EXHAUSTED
    }
}

/// Drops what `make` returns, if the system refused memory meanwhile.
#[inline]
pub fn fallibly<T>(make: impl FnOnce() -> T) -> Result<T, Error> {
    let refusals = REFUSALS.load(Relaxed);
    let made = make();
    if REFUSALS.load(Relaxed) == refusals { Ok(made) } else { Err(EXHAUSTED) }
}

pub fn with_capacity<T>(capacity: usize) -> Result<Vec<T>, Error> {
    let mut list = Vec::new();
    list.try_reserve_exact(capacity)?;
    Ok(list)
}

pub fn filled<T: Clone>(value: T, count: usize) -> Result<Vec<T>, Error> {
    collect(std::iter::repeat_n(value, count))
}

pub fn collect<T>(items: impl Iterator<Item = T>) -> Result<Vec<T>, Error> {
    let mut list = with_capacity(items.size_hint().0)?;
    for item in items {
        push(&mut list, item)?;
    }
    Ok(list)
}

#[inline]
pub fn push<T>(list: &mut Vec<T>, item: T) -> Result<(), Error> {
    list.try_reserve(1)?;
    list.push(item);
    Ok(())
}

/// Counts the small blocks that the system has refused.
static REFUSALS: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone, Copy)]
#[repr(C, align(128))]
struct Block([u8; BLOCK_SIZE]);

/// The shared library's. A Rust program that links the core has its own, and aborts as Rust does.
pub struct Allocator {
    /// Its pages cost nothing until they are used.
    reserve: UnsafeCell<[MaybeUninit<Block>; BLOCKS]>,
    /// A lock for each block, which nobody waits for.
    is_taken: [AtomicBool; BLOCKS],
}

// SAFETY: a block is used only by whoever has taken it.
unsafe impl Sync for Allocator {}

impl Allocator {
    #[allow(clippy::new_without_default, reason = "it is for a static")]
    pub const fn new() -> Self {
        Self {
            reserve: UnsafeCell::new([MaybeUninit::uninit(); BLOCKS]),
            is_taken: [const { AtomicBool::new(false) }; BLOCKS],
        }
    }

    #[cold]
    fn take_block(&self, layout: Layout) -> *mut u8 {
        if layout.size() > BLOCK_SIZE || layout.align() > align_of::<Block>() {
            return ptr::null_mut();
        }
        REFUSALS.fetch_add(1, Relaxed);
        let free = self.is_taken.iter().position(|is_taken| !is_taken.swap(true, Acquire));
        let block = |index| self.reserve.get().cast::<Block>().wrapping_add(index).cast();
        free.map_or(ptr::null_mut(), block)
    }

    /// `None` for the system's memory.
    #[inline]
    fn lock_of(&self, memory: *mut u8) -> Option<&AtomicBool> {
        self.is_taken.get(memory.addr().wrapping_sub(self.reserve.get().addr()) / BLOCK_SIZE)
    }
}

// SAFETY: memory is the system's, or a block that fits the layout and has one user until it is freed.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises.
        let memory = unsafe { System.alloc(layout) };
        if memory.is_null() { self.take_block(layout) } else { memory }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises, and a block has room for the layout.
        unsafe {
            let mut memory = System.alloc_zeroed(layout);
            if memory.is_null() {
                memory = self.take_block(layout);
                ptr::NonNull::new(memory).inspect(|block| block.write_bytes(0, layout.size()));
            }
            memory
        }
    }

    #[inline]
    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        match self.lock_of(memory) {
            Some(is_taken) => is_taken.store(false, Release),
            // SAFETY: the caller's promises.
            None => unsafe { System.dealloc(memory, layout) },
        }
    }

    unsafe fn realloc(&self, old: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's promises, and the two pieces of memory are distinct.
        unsafe {
            if self.lock_of(old).is_none() {
                let grown = System.realloc(old, layout, size);
                if !grown.is_null() {
                    return grown;
                }
            }
            let new = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !new.is_null() {
                new.copy_from_nonoverlapping(old, size.min(layout.size()));
                self.dealloc(old, layout);
            }
            new
        }
    }
}
