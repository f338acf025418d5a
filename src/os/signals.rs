//! Which signals a thread blocks.

use std::ffi::c_int;
use std::mem::MaybeUninit;

/// A bit for each of Linux's 64 signals, as at the start of a `sigset_t`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct SignalMask(u64);

const fn bit(signal: c_int) -> u64 {
    1 << (signal - 1)
}

impl SignalMask {
    /// All but those that a thread causes itself, or that a profiler aims at whichever is running.
    pub const ASYNCHRONOUS: Self = Self(
        !(bit(libc::SIGSEGV)
            | bit(libc::SIGBUS)
            | bit(libc::SIGFPE)
            | bit(libc::SIGILL)
            | bit(libc::SIGTRAP)
            | bit(libc::SIGSYS)
            | bit(libc::SIGABRT)
            | bit(libc::SIGPROF)
            | bit(libc::SIGVTALRM)),
    );

    pub fn current() -> Self {
        Self(0).block()
    }

    /// Adds these to the calling thread's mask, and returns the old one.
    pub fn block(self) -> Self {
        self.change(libc::SIG_BLOCK)
    }

    /// Makes this the calling thread's mask.
    pub fn adopt(self) {
        self.change(libc::SIG_SETMASK);
    }

    fn change(self, how: c_int) -> Self {
        let [mut new, mut old] = [MaybeUninit::<libc::sigset_t>::zeroed(); 2];
        // SAFETY: all zero is a valid set, whose first word is aligned and holds these signals.
        unsafe {
            new.as_mut_ptr().cast::<u64>().write(self.0);
            libc::pthread_sigmask(how, new.as_ptr(), old.as_mut_ptr());
            Self(old.as_ptr().cast::<u64>().read())
        }
    }
}
