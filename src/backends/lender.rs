//! The one interface between loops and foreign pools. `treadle_backend` is its public face.

use std::ffi::c_void;

use crate::os::{fork, prefetch};

/// As `treadle_loan`. It lies in the loop's job, just before what every helper reads.
#[repr(C)]
pub struct Loan {
    pub help: unsafe extern "C" fn(loan: *const Loan, index: i32),
    pub threads: i32,
    pub max_threads: i32,
}

impl Loan {
    /// Takes part in the loop, if `index` is one that it wants.
    ///
    /// # Safety
    /// `loan` was given to a `RunFn` that has not returned.
    #[inline]
    pub(super) unsafe fn join(loan: *const Self, index: i32) {
        // These misses overlap with the first.
        [128, 192, 256].into_iter().for_each(|offset| prefetch(loan.addr() + offset));
        // SAFETY: by this function's contract.
        unsafe {
            if index < (*loan).threads {
                ((*loan).help)(loan, index);
            }
        }
    }
}

pub type RunFn = unsafe extern "C-unwind" fn(ctx: *mut c_void, loan: *const Loan);

pub struct Lender {
    pub(super) name: String,
    run: RunFn,
    ctx: *mut c_void,
    generation: u32,
}

// SAFETY: `run` may be called with `ctx` on any thread, by the contract of `new`.
unsafe impl Sync for Lender {}

impl Lender {
    /// # Safety
    /// `run` and `ctx` keep the contract of `treadle_backend`.
    pub unsafe fn new(name: String, run: RunFn, ctx: *mut c_void) -> Self {
        Self { name, run, ctx, generation: fork::generation() }
    }

    #[inline]
    pub(super) fn is_inherited(&self) -> bool {
        self.generation != fork::generation()
    }

    /// Returns when every helper that came has left.
    ///
    /// # Safety
    /// Until then, any thread may call the loan's `help` with `loan` and any index.
    #[inline]
    pub unsafe fn lend(&self, loan: *const Loan) {
        // SAFETY: by this function's contract, and that of `new`.
        unsafe { (self.run)(self.ctx, loan) }
    }
}
