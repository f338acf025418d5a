//! Reductions over any value that may move between threads.
//!
//! The core holds the partial values, each an `Option<T>` whose identity is `None`. It moves them as
//! bytes, as Rust does. No callback reports a failure, so every value reaches `combine` or the result,
//! and is dropped even after a panic.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ops::Range;
use std::ptr;

use crate::failure::{Panics, expect};
use crate::loops::{context, from_c, to_c};
use crate::pool::{call, capi};

/// Calls `map` on each part of [`parallel_for`](crate::parallel_for)'s split, and folds the results from
/// left to right, starting with `identity`.
///
/// `combine` must be associative, and need not be commutative. A floating-point result depends on the thread
/// count. `T` may be aligned to at most 64 bytes.
///
/// ```
/// let letters: Vec<char> = ('a'..='z').collect();
/// let spell = |range: std::ops::Range<usize>| letters[range].iter().collect();
/// let word = treadle::parallel_reduce(0..26, 4, String::new(), spell, |left, right| left + &right);
/// assert_eq!(word, "abcdefghijklmnopqrstuvwxyz");
/// ```
pub fn parallel_reduce<T: Send>(
    range: Range<usize>,
    grain: usize,
    identity: T,
    map: impl Fn(Range<usize>) -> T + Sync,
    combine: impl Fn(T, T) -> T + Sync,
) -> T {
    let (begin, end, grain) = to_c(range, grain);
    // SAFETY: `run` gives the arguments as the C API wants them.
    Reduction::new(map, combine).run(identity, |reduction, job, result| unsafe {
        call!(treadle_parallel_reduce(begin, end, grain, reduction, job, ptr::null(), result))
    })
}

/// As [`parallel_reduce`], with a result whose bits depend on the range and the grain alone.
///
/// `map` gets `grain` indices at a time, and its results are combined in a fixed tree. Choose a grain that is
/// worth a call, such as a few thousand additions.
///
/// ```
/// let terms = |range: std::ops::Range<usize>| range.map(|n| 1.0 / n as f32).sum();
/// let sum = || treadle::parallel_reduce_reproducible(1..1_000_000, 4096, 0.0, terms, |a, b| a + b);
/// assert_eq!(sum(), treadle::with_limit(1, sum));
/// ```
pub fn parallel_reduce_reproducible<T: Send>(
    range: Range<usize>,
    grain: usize,
    identity: T,
    map: impl Fn(Range<usize>) -> T + Sync,
    combine: impl Fn(T, T) -> T + Sync,
) -> T {
    let (begin, end, grain) = to_c(range, grain);
    // SAFETY: as in `parallel_reduce`.
    Reduction::new(map, combine).run(identity, |reduction, job, result| unsafe {
        call!(treadle_parallel_reduce_reproducible(
            begin,
            end,
            grain,
            reduction,
            job,
            ptr::null(),
            result
        ))
    })
}

struct Reduction<T, M, C> {
    map: M,
    combine: C,
    panics: Panics,
    value: PhantomData<T>,
}

impl<T, M: Fn(Range<usize>) -> T, C: Fn(T, T) -> T> Reduction<T, M, C> {
    fn new(map: M, combine: C) -> Self {
        const { assert!(align_of::<T>() <= 64, "box a value that is aligned to more than 64 bytes") };
        Self { map, combine, panics: Panics::default(), value: PhantomData }
    }

    fn run(
        self,
        identity: T,
        reduce: impl FnOnce(*const capi::treadle_reduction, *mut c_void, *mut c_void) -> i32,
    ) -> T {
        let (nothing, mut result) = (None::<T>, None::<T>);
        let reduction = capi::treadle_reduction {
            size: size_of::<capi::treadle_reduction>(),
            value_size: size_of::<Option<T>>(),
            identity: context(&nothing),
            reduce: Some(Self::map),
            combine: Some(Self::combine),
        };
        let status = reduce(&reduction, context(&self), (&raw mut result).cast());
        self.panics.resume();
        expect(status);
        result.into_iter().fold(identity, self.combine)
    }

    unsafe extern "C-unwind" fn map(
        job: *mut c_void,
        begin: i64,
        end: i64,
        to: *mut c_void,
    ) -> i32 {
        // SAFETY: the context is the caller's job, and the value is a copy of the identity.
        let (job, to) = unsafe { (&*job.cast::<Self>(), &mut *to.cast::<Option<T>>()) };
        if !job.panics.any() {
            *to = job.panics.catch(|| (job.map)(from_c(begin, end)));
        }
        capi::TREADLE_OK
    }

    unsafe extern "C-unwind" fn combine(
        job: *mut c_void,
        left: *mut c_void,
        right: *const c_void,
    ) -> i32 {
        // SAFETY: the context is the caller's job. The core uses a value no more once it has been `right`.
        let (job, left, right) = unsafe {
            (&*job.cast::<Self>(), &mut *left.cast::<Option<T>>(), right.cast::<Option<T>>().read())
        };
        // After a panic a value is missing, and its neighbours must not be joined.
        let join = || match (left.take(), right) {
            _ if job.panics.any() => None,
            (Some(left), Some(right)) => Some((job.combine)(left, right)),
            (left, right) => left.or(right),
        };
        *left = job.panics.catch(join).flatten();
        capi::TREADLE_OK
    }
}
