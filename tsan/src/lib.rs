//! What ThreadSanitizer is told, if the program was built with it.
//!
//! Treadle is not instrumented, so TSan sees none of its synchronisation. Each order that users
//! are promised is therefore announced: a `release` comes before the operation that gives the order,
//! and an `acquire` after the one that takes it. Orders that merely happen, such as those of a
//! queue's lock, are not, since they would hide the program's races.
//!
//! TSan does intercept libc, and would take the library's own allocations and copies for unordered
//! writes. The linker's `--wrap` sends those calls here, where TSan is told to look away.

use std::arch::global_asm;
use std::ffi::{c_char, c_int, c_void};
use std::ptr;

type Edge = unsafe extern "C" fn(key: *const c_void);
type Annotation = unsafe extern "C" fn(file: *const c_char, line: c_int);

/// All null without TSan.
#[repr(C)]
struct Runtime {
    acquire: Option<Edge>,
    release: Option<Edge>,
    ignore_begin: Option<Annotation>,
    ignore_end: Option<Annotation>,
}

// Stable Rust has no weak references.
global_asm!(
    ".pushsection .data.rel.ro.treadle_tsan_runtime, \"aw\"",
    ".balign 32",
    ".globl treadle_tsan_runtime",
    ".hidden treadle_tsan_runtime",
    "treadle_tsan_runtime:",
    ".irp name, __tsan_acquire, __tsan_release, AnnotateIgnoreWritesBegin, AnnotateIgnoreWritesEnd",
    ".weak \\name",
    ".quad \\name",
    ".endr",
    ".popsection",
);

// SAFETY: it is defined above, and only the loader writes it.
unsafe extern "C" {
    #[link_name = "treadle_tsan_runtime"]
    safe static RUNTIME: Runtime;
}

#[inline(always)]
pub fn is_present() -> bool {
    RUNTIME.acquire.is_some()
}

/// Whatever this thread has done comes before what follows any later `acquire` of `key`. A key is
/// only an address: its memory is not touched, and TSan forgets it when that memory is freed.
#[inline(always)]
pub fn release<T>(key: *const T) {
    if is_present() {
        tell(&RUNTIME.release, key.cast());
    }
}

#[inline(always)]
pub fn acquire<T>(key: *const T) {
    if is_present() {
        tell(&RUNTIME.acquire, key.cast());
    }
}

/// Acquires `key` if `condition` holds, and returns that.
#[inline(always)]
pub fn acquire_if<T>(condition: bool, key: *const T) -> bool {
    if condition {
        acquire(key);
    }
    condition
}

/// The key of a barrier's generation. With a single one, a member that woke late would acquire what
/// the others had done since. Two suffice, as nobody is two generations ahead.
#[inline(always)]
pub fn generation_key<T>(barrier: &T, generation: u32) -> *const u8 {
    ptr::from_ref(barrier).cast::<u8>().wrapping_add(generation as usize % 2)
}

#[cold]
#[inline(never)]
fn tell(edge: &Option<Edge>, key: *const c_void) {
    // SAFETY: TSan takes any address of the program's.
    edge.inspect(|edge| unsafe { edge(key) });
}

#[doc(hidden)]
pub fn unseen<R>(call: impl FnOnce() -> R) -> R {
    // SAFETY: both take a place in the source, which may be left out.
    let annotate = |with: Option<Annotation>| with.inspect(|with| unsafe { with(ptr::null(), 0) });
    annotate(RUNTIME.ignore_begin);
    let result = call();
    annotate(RUNTIME.ignore_end);
    result
}

/// For the root of each library that is linked with `--wrap` for the names in `wrapped.txt`.
#[macro_export]
macro_rules! wrap_libc {
    () => {
        mod wrapped_libc {
            use std::ffi::{c_int, c_void};

            $crate::wrap_libc! {
                malloc(size: usize) -> *mut c_void;
                calloc(count: usize, size: usize) -> *mut c_void;
                realloc(block: *mut c_void, size: usize) -> *mut c_void;
                posix_memalign(out: *mut *mut c_void, alignment: usize, size: usize) -> c_int;
                free(block: *mut c_void) -> ();
                memcpy(to: *mut c_void, from: *const c_void, size: usize) -> *mut c_void;
                memmove(to: *mut c_void, from: *const c_void, size: usize) -> *mut c_void;
                memset(to: *mut c_void, byte: c_int, size: usize) -> *mut c_void;
            }
        }
    };
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty;)+) => {$(
        std::arch::global_asm!(concat!(".hidden __wrap_", stringify!($name)));

        #[unsafe(export_name = concat!("__wrap_", stringify!($name)))]
        unsafe extern "C" fn $name($($argument: $type),*) -> $result {
            unsafe extern "C" {
                #[link_name = concat!("__real_", stringify!($name))]
                fn real($($argument: $type),*) -> $result;
            }
            #[cold]
            #[inline(never)]
            unsafe extern "C" fn under_tsan($($argument: $type),*) -> $result {
                // SAFETY: the arguments are the caller's.
                $crate::unseen(|| unsafe { real($($argument),*) })
            }
            // SAFETY: likewise.
            unsafe {
                if $crate::is_present() { under_tsan($($argument),*) } else { real($($argument),*) }
            }
        }
    )+};
}
