//! Loops over indices, and over a slice.

use std::ffi::c_void;
use std::ops::Range;
use std::{ptr, slice};

use crate::failure::{Panics, expect};
use crate::pool::call;

/// Calls `body` on at most [`num_threads`](crate::num_threads) equal parts of `range`.
///
/// This is the split of PyTorch's `at::parallel_for`. It depends on the arguments and that count alone,
/// and [`thread_num`](crate::thread_num) is the part's number. A range of at most `grain` indices is not
/// split, nor is a loop inside a part. One thread may run all the parts, so they must not wait for each
/// other.
///
/// ```
/// use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
///
/// let text = "a shuttle crosses the warp".repeat(1000).into_bytes();
/// let spaces = AtomicUsize::new(0);
/// treadle::parallel_for(0..text.len(), 4096, |range| {
///     spaces.fetch_add(text[range].iter().filter(|&&byte| byte == b' ').count(), Relaxed);
/// });
/// assert_eq!(spaces.into_inner(), 4000);
/// ```
pub fn parallel_for<F: Fn(Range<usize>) + Sync>(range: Range<usize>, grain: usize, body: F) {
    let (job, (begin, end, grain)) = (Loop::new(body), to_c(range, grain));
    // SAFETY: the callback is for this job's type, and has returned everywhere when the loop does.
    job.end(unsafe {
        call!(treadle_parallel_for(begin, end, grain, Some(run_range::<F>), context(&job)))
    });
}

/// Calls `body` on parts of `range` that are rebalanced as the loop runs.
///
/// Prefer it when indices differ in cost, or loops nest. Each index is in one part, and only the last part
/// may be shorter than `grain`. After a panic, the parts that have not started are skipped.
///
/// ```
/// use std::sync::Mutex;
///
/// let primes = Mutex::new(Vec::new());
/// treadle::parallel_for_dynamic(2..1000, 16, |range| {
///     let found: Vec<_> = range.filter(|n| (2..*n).all(|divisor| n % divisor != 0)).collect();
///     primes.lock().unwrap().extend(found);
/// });
/// assert_eq!(primes.into_inner().unwrap().len(), 168);
/// ```
pub fn parallel_for_dynamic<F: Fn(Range<usize>) + Sync>(
    range: Range<usize>,
    grain: usize,
    body: F,
) {
    let (job, (begin, end, grain)) = (Loop::new(body), to_c(range, grain));
    // SAFETY: as in `parallel_for`.
    job.end(unsafe {
        call!(treadle_parallel_for_dynamic(begin, end, grain, Some(run_range::<F>), context(&job)))
    });
}

/// Calls `body` with the index and the items of each of `items.chunks_mut(size)`.
///
/// The chunks are shared out as by [`parallel_for_dynamic`].
///
/// ```
/// let mut image = vec![0_u8; 640 * 200];
/// treadle::parallel_chunks_mut(&mut image, 640, |y, row| row.fill(y as u8));
/// assert_eq!(image[640 * 199], 199);
/// ```
///
/// # Panics
/// If `size` is 0.
pub fn parallel_chunks_mut<T: Send>(
    items: &mut [T],
    size: usize,
    body: impl Fn(usize, &mut [T]) + Sync,
) {
    struct Shared<T>(*mut T);
    // SAFETY: each item is used by one thread.
    unsafe impl<T: Send> Sync for Shared<T> {}

    assert!(size > 0, "treadle: the size of a chunk must not be 0");
    let (length, items) = (items.len(), &Shared(items.as_mut_ptr()));
    parallel_for_dynamic(0..length.div_ceil(size), 1, move |indices| {
        for index in indices {
            let start = index * size;
            // SAFETY: the chunk lies in the borrowed slice, and the loop gives each index out once.
            let chunk =
                unsafe { slice::from_raw_parts_mut(items.0.add(start), size.min(length - start)) };
            body(index, chunk);
        }
    });
}

struct Loop<F> {
    body: F,
    panics: Panics,
}

impl<F> Loop<F> {
    fn new(body: F) -> Self {
        Self { body, panics: Panics::default() }
    }

    fn end(&self, status: i32) {
        self.panics.resume();
        expect(status);
    }
}

unsafe extern "C-unwind" fn run_range<F: Fn(Range<usize>)>(
    job: *mut c_void,
    begin: i64,
    end: i64,
) -> i32 {
    // SAFETY: the context is the caller's job.
    let job = unsafe { &*job.cast::<Loop<F>>() };
    job.panics.status_of(|| (job.body)(from_c(begin, end)))
}

pub(crate) fn context<T>(shared: &T) -> *mut c_void {
    ptr::from_ref(shared).cast_mut().cast()
}

/// Indices start at `i64::MIN`, so that every `usize` has one.
#[inline]
pub(crate) fn to_c(range: Range<usize>, grain: usize) -> (i64, i64, i64) {
    let index = |index| i64::MIN.wrapping_add_unsigned(index as u64);
    (index(range.start), index(range.end), grain.try_into().unwrap_or(i64::MAX))
}

#[inline]
pub(crate) fn from_c(begin: i64, end: i64) -> Range<usize> {
    begin.wrapping_sub(i64::MIN) as usize..end.wrapping_sub(i64::MIN) as usize
}
