//! Nests of collapsed loops, which Intel's compilers leave to the runtime. A bound may depend on the
//! variable of an outer loop.

use std::slice;

use super::Location;
use crate::region::Member;
use crate::worksharing::{Space, block};

// `comparison_t`
const AT_MOST: i32 = 0;
const AT_LEAST: i32 = 1;
const NOT_EQUAL: i32 = 2;
const LESS: i32 = 3;
const GREATER: i32 = 4;

/// A `bounds_info_t`. Each bound is a constant, and a factor for the variable of the loop `outer`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Loop {
    /// A `loop_type_t`: 0 to 7 for 8 to 64 bits, where the odd ones are signed.
    bounds_type: u32,
    variable_type: u32,
    comparison: i32,
    outer: u32,
    lower: [u64; 2],
    upper: [u64; 2],
    step: u64,
    count: u64,
}

/// Only the type's own bits of a field are defined.
fn read(bits: u64, kind: u32) -> i128 {
    let unused = 64 - (8 << (kind / 2 % 4));
    if kind % 2 == 1 {
        ((bits << unused) as i64 >> unused).into()
    } else {
        (bits << unused >> unused).into()
    }
}

impl Loop {
    fn step(&self) -> i128 {
        read(self.step, self.bounds_type | 1)
    }

    /// The compiled code expects to find the upper bound inclusive afterwards.
    fn make_inclusive(&mut self) {
        let is_up = self.comparison == LESS || self.comparison == NOT_EQUAL && self.step() > 0;
        if matches!(self.comparison, NOT_EQUAL | LESS | GREATER) {
            let upper = read(self.upper[0], self.bounds_type) + if is_up { -1 } else { 1 };
            (self.upper[0], self.comparison) =
                (upper as u64, if is_up { AT_MOST } else { AT_LEAST });
        }
    }

    /// Its iterations, where the loops around it have the values `around`.
    fn space(&self, around: &[u64]) -> Space {
        let outer = around.get(self.outer as usize).copied().unwrap_or(0);
        let [first, last] = [self.lower, self.upper].map(|[constant, factor]| {
            read(factor.wrapping_mul(outer).wrapping_add(constant), self.bounds_type)
        });
        // An unsigned `< 0` has wrapped on becoming inclusive.
        let has_wrapped = self.comparison == AT_MOST && last == read(u64::MAX, self.bounds_type);
        Space::inclusive(first, if has_wrapped { -1 } else { last }, self.step())
    }

    fn value(&self, space: Space, iteration: u64) -> u64 {
        read(space.value(iteration), self.variable_type) as u64
    }
}

/// Extends `point` to the first or last iteration within `space`, which is part of the next loop's.
fn find_end(nest: &[Loop], space: Space, is_last: bool, point: &mut Vec<u64>) -> bool {
    (0..space.count).any(|tried| {
        let iteration = if is_last { space.count - 1 - tried } else { tried };
        point.push(nest[point.len()].value(space, iteration));
        let inner = nest.get(point.len()).map(|inner| inner.space(point));
        let is_found = inner.is_none_or(|inner| find_end(nest, inner, is_last, point));
        if !is_found {
            point.pop();
        }
        is_found
    })
}

/// Returns the number of iterations of a rectangular nest.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __kmpc_process_loop_nest_rectang(
    _: Location,
    _thread: i32,
    nest: *mut Loop,
    depth: i32,
) -> u64 {
    // SAFETY: the compiler passes this thread's own nest, with its depth.
    unsafe { slice::from_raw_parts_mut(nest, depth as usize) }.iter_mut().fold(1, |total, level| {
        level.make_inclusive();
        level.count = level.space(&[]).count;
        total.wrapping_mul(level.count)
    })
}

/// The variables' values in one iteration of a nest that the function above has counted.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __kmpc_calc_original_ivs_rectang(
    _: Location,
    mut iteration: u64,
    nest: *const Loop,
    values: *mut u64,
    depth: i32,
) {
    // SAFETY: both have `depth` entries.
    let (nest, values) = unsafe {
        (
            slice::from_raw_parts(nest, depth as usize),
            slice::from_raw_parts_mut(values, depth as usize),
        )
    };
    for (level, value) in nest.iter().zip(values).rev() {
        *value = level.value(level.space(&[]), iteration % level.count);
        iteration /= level.count;
    }
}

/// Gives each member a block of the outermost loop, as its first and last iterations of the nest.
/// Returns 0 if it has none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __kmpc_for_collapsed_init(
    _: Location,
    _thread: i32,
    nest: *mut Loop,
    chunk: *mut Loop,
    depth: i32,
    is_last: Option<&mut i32>,
) -> i32 {
    // SAFETY: the compiler passes this thread's own nest, with its depth.
    let nest = unsafe { slice::from_raw_parts_mut(nest, depth as usize) };
    nest.iter_mut().for_each(Loop::make_inclusive);
    let (member, outermost) = (Member::current(), nest[0].space(&[]));
    let own = block(outermost.count, member.number.into(), member.team().size.into());
    let end = |iterations, is_last| {
        let mut point = Vec::new();
        find_end(nest, outermost.part(iterations), is_last, &mut point).then_some(point)
    };
    let ends = end(own.clone(), false).zip(end(own.clone(), true));
    if let Some(is_last) = is_last {
        *is_last = (ends.is_some() && end(own.end..outermost.count, false).is_none()).into();
    }
    let Some((first, last)) = ends else { return 0 };
    for (index, &level) in nest.iter().enumerate() {
        let bounds = Loop { lower: [first[index], 0], upper: [last[index], 0], ..level };
        // SAFETY: the chunk has an entry for each loop.
        unsafe { chunk.add(index).write(bounds) };
    }
    1
}
