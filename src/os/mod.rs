//! Every system call and processor-specific instruction. Linux only, on x86-64 and aarch64.

pub mod affinity;
pub mod clock;
pub mod code;
mod cpu;
pub mod file;
pub mod fork;
pub mod futex;
pub mod library;
pub mod process;
pub mod shared;
pub mod signals;
pub mod stack;
pub mod stack_limit;
pub mod stock_binding;
pub mod thread;
pub use treadle_common::cancellation;
pub use treadle_tsan as tsan;

pub use cpu::{FpMode, prefetch, prefetch_to_write, ticks};

/// Aborts if `work` panics, before any frame that other threads borrow is left. Cargo ignores this
/// workspace's `panic = "abort"` in a program that depends on the crate.
#[inline(always)]
pub fn without_unwinding<R>(work: impl FnOnce() -> R) -> R {
    struct Abort;
    impl Drop for Abort {
        fn drop(&mut self) {
            std::process::abort();
        }
    }
    let guard = Abort;
    let result = work();
    std::mem::forget(guard);
    result
}

/// Bypasses `std::io::stderr`, whose lock a fork can leave held.
pub fn write_to_stderr(text: &str) {
    // SAFETY: the pointer and length are those of `text`. A failure has nowhere to be reported.
    let write = || unsafe { libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.len()) };
    cancellation::held_off(write);
}
