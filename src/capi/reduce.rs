//! Reductions over values of any size.

use std::ffi::c_void;

use super::convert::{self, Extensible, Opaque, invalid, required};
use super::loops::{limit_of, treadle_loop_options};
use super::status::{report, treadle_status};
use crate::error::{CallbackResult, Outcome, callback_result};
use crate::loops::{self, Loop, Reducer};
use crate::scheduler::{Local, Origin};

/// Adds the indices from `begin` up to but excluding `end` to `value`, which starts as a copy of the
/// identity.
pub type treadle_reduce_fn = Option<
    unsafe extern "C-unwind" fn(ctx: *mut c_void, begin: i64, end: i64, value: *mut c_void) -> i32,
>;

/// Sets `left` to the combination of `left` and `right`, which covers the indices after `left`'s.
pub type treadle_combine_fn = Option<
    unsafe extern "C-unwind" fn(ctx: *mut c_void, left: *mut c_void, right: *const c_void) -> i32,
>;

/// What a reduction computes. Values are copied as bytes. Those that Treadle passes to the
/// callbacks are aligned to 64 bytes.
#[repr(C)]
pub struct treadle_reduction {
    /// sizeof(treadle_reduction)
    pub size: usize,
    /// The size of a value in bytes, at least 1.
    pub value_size: usize,
    /// The value that changes nothing when combined with another.
    pub identity: *const c_void,
    /// Reduces one range.
    pub reduce: treadle_reduce_fn,
    /// Joins two values. It must be associative, and need not be commutative.
    pub combine: treadle_combine_fn,
}

// SAFETY: `repr(C)`, with the size first and only integers and nullable pointers after it.
unsafe impl Extensible for treadle_reduction {
    const NAME: &str = "treadle_reduction";
}

/// ATen's reduction: reduces each chunk of treadle_parallel_for's split, then folds the values on
/// the caller, left to right from the identity. A loop that is not split gives its one value as it
/// is, and an empty one gives the identity. Floating-point results depend on T.
///
/// `result` receives `value_size` bytes, and may be the identity's own memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_parallel_reduce(
    begin: i64,
    end: i64,
    grain: i64,
    reduction: *const treadle_reduction,
    ctx: *mut c_void,
    options: *const treadle_loop_options,
    result: *mut c_void,
) -> treadle_status {
    let range = (begin, end, grain);
    // SAFETY: the caller's promises.
    report(|| unsafe { run(loops::reduce_aten, range, reduction, ctx, options, result) })
}

/// A reduction whose bits depend on the range and the grain alone: not on T, the backend, nesting
/// or the load.
///
/// The range is cut into leaves of max(grain, 1) indices, the last of which may be short, and each
/// leaf is reduced from the identity. Neighbouring leaves are combined in pairs (0 with 1, 2 with
/// 3, ...), then neighbouring pairs, and so on; an odd one at the end moves up unchanged. Choose a
/// grain that is worth a call, such as a few thousand additions. Both callbacks may run on any
/// thread, with ids and failures as in treadle_parallel_for_dynamic. Memory is bounded by T and the
/// depth of the tree.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_parallel_reduce_reproducible(
    begin: i64,
    end: i64,
    grain: i64,
    reduction: *const treadle_reduction,
    ctx: *mut c_void,
    options: *const treadle_loop_options,
    result: *mut c_void,
) -> treadle_status {
    let range = (begin, end, grain);
    // SAFETY: the caller's promises.
    report(|| unsafe { run(loops::reduce_reproducible, range, reduction, ctx, options, result) })
}

struct CReducer {
    value_size: usize,
    identity: Opaque,
    result: Opaque,
    ctx: Opaque,
    reduce: unsafe extern "C-unwind" fn(*mut c_void, i64, i64, *mut c_void) -> i32,
    combine: unsafe extern "C-unwind" fn(*mut c_void, *mut c_void, *const c_void) -> i32,
}

// Each block relies on the promises made to `run`, and on `Reducer`'s: a value has `value_size` bytes.
impl Reducer for CReducer {
    fn value_size(&self) -> usize {
        self.value_size
    }

    fn set_to_identity(&self, value: &mut loops::Value) {
        let identity = self.identity.get();
        // SAFETY: both have `value_size` bytes, and `value` is Treadle's own memory.
        unsafe { identity.copy_to_nonoverlapping(value.as_mut_ptr().cast(), self.value_size) }
    }

    fn reduce(&self, begin: i64, end: i64, value: &mut loops::Value) -> CallbackResult {
        // SAFETY: the callback is given its context and a value.
        callback_result(unsafe {
            (self.reduce)(self.ctx.get(), begin, end, value.as_mut_ptr().cast())
        })
    }

    fn combine(&self, left: &mut loops::Value, right: &loops::Value) -> CallbackResult {
        let (left, right) = (left.as_mut_ptr().cast(), right.as_ptr().cast());
        // SAFETY: the callback is given its context and two values.
        callback_result(unsafe { (self.combine)(self.ctx.get(), left, right) })
    }

    fn deliver(&self, value: &loops::Value) {
        // SAFETY: both have `value_size` bytes, and `value` is Treadle's own memory.
        unsafe {
            self.result.get().copy_from_nonoverlapping(value.as_ptr().cast(), self.value_size)
        }
    }
}

/// # Safety
/// The pointers are null or as the header describes them.
unsafe fn run(
    algorithm: fn(&Loop, &Local, &CReducer) -> Outcome,
    (begin, end, grain): (i64, i64, i64),
    reduction: *const treadle_reduction,
    ctx: *mut c_void,
    options: *const treadle_loop_options,
    result: *mut c_void,
) -> Outcome {
    let not_null = |pointer: *mut c_void, name| {
        required((!pointer.is_null()).then_some(Opaque::new(pointer)), name)
    };
    not_null(reduction.cast_mut().cast(), "the reduction")?;
    // SAFETY: by this function's contract.
    let (reduction, limit) = unsafe { (convert::options(reduction)?, limit_of(options)?) };
    if reduction.value_size == 0 {
        return Err(invalid(format_args!("treadle_reduction.value_size is 0")));
    }
    let reducer = CReducer {
        value_size: reduction.value_size,
        identity: not_null(reduction.identity.cast_mut(), "treadle_reduction.identity")?,
        result: not_null(result, "result")?,
        ctx: Opaque::new(ctx),
        reduce: required(reduction.reduce, "treadle_reduction.reduce")?,
        combine: required(reduction.combine, "treadle_reduction.combine")?,
    };
    let origin = Origin::new(reducer.reduce as usize, ctx);
    Local::with(|local| algorithm(&Loop::new(begin, end, grain, limit, origin), local, &reducer))
}
