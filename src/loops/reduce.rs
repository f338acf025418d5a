//! The two reductions: ATen's, and one whose tree does not depend on the threads.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::aten::Split;
use super::split::Pieces;
use super::values::{Line, Value, lines_per_value, with_values};
use super::{Loop, balanced};
use crate::disjoint::Disjoint;
use crate::error::{CallbackResult, Outcome};
use crate::scheduler::Local;

/// Subtrees for each thread, at the most: enough to balance, and few enough to bound memory.
const BLOCKS_PER_THREAD: u64 = 16;

/// A reduction's callbacks. Each value that they get has room for `value_size` bytes.
pub trait Reducer: Sync {
    fn value_size(&self) -> usize;
    fn set_to_identity(&self, value: &mut Value);
    fn reduce(&self, begin: i64, end: i64, value: &mut Value) -> CallbackResult;
    fn combine(&self, left: &mut Value, right: &Value) -> CallbackResult;
    /// Hands the result to the caller.
    fn deliver(&self, value: &Value);
}

fn reduce_range(reducer: &impl Reducer, begin: i64, end: i64, value: &mut Value) -> CallbackResult {
    reducer.set_to_identity(value);
    if begin < end { reducer.reduce(begin, end, value) } else { Ok(()) }
}

/// For a range that is empty or not split.
fn reduce_inline(range: &Loop, local: &Local, reducer: &impl Reducer) -> Outcome {
    with_values(1, reducer.value_size(), |value| {
        range.run_inline(local, |begin, end| reduce_range(reducer, begin, end, value))?;
        reducer.deliver(value);
        Ok(())
    })?
}

pub fn reduce_aten(range: &Loop, local: &Local, reducer: &impl Reducer) -> Outcome {
    let Some(split) = Split::of(range, local) else { return reduce_inline(range, local, reducer) };
    let lines = lines_per_value(reducer.value_size());
    with_values(1 + split.count as usize, reducer.value_size(), |values| {
        let (total, partials) = values.split_at_mut(lines);
        let shared = Disjoint::new(partials);
        split.run(range, local, |chunk, begin, end| {
            // SAFETY: each chunk runs once.
            let value = unsafe { shared.part(nth(chunk as usize, lines)) };
            reduce_range(reducer, begin, end, value)
        })?;
        reducer.set_to_identity(total);
        for partial in partials.chunks(lines) {
            local.call_inline(0, range.limit, || reducer.combine(total, partial))?;
        }
        reducer.deliver(total);
        Ok(())
    })?
}

fn nth(index: usize, lines: usize) -> Range<usize> {
    index * lines..(index + 1) * lines
}

/// Threads take *blocks* of a power of two of leaves. Whatever that power is, each block is a whole
/// subtree of the one tree, so T changes who computes a node and never what it is.
pub fn reduce_reproducible(range: &Loop, local: &Local, reducer: &impl Reducer) -> Outcome {
    let leaves = Pieces { begin: range.begin, size: range.size, piece: range.grain.max(1) };
    let leaf_count = leaves.count();
    if leaf_count <= 1 {
        return reduce_inline(range, local, reducer);
    }
    let threads = range.threads(local);
    let block = leaf_count.div_ceil(BLOCKS_PER_THREAD * u64::from(threads)).next_power_of_two();
    let blocks = leaf_count.div_ceil(block) as usize;
    let depth = block.ilog2() as usize;
    let lines = lines_per_value(reducer.value_size());
    let tree = Tree { reducer, leaves, lines, failed: AtomicBool::new(false) };

    with_values(blocks + threads as usize * depth, reducer.value_size(), |values| {
        let (results, scratch) = values.split_at_mut(blocks * lines);
        let (shared_results, scratch) = (Disjoint::new(results), Disjoint::new(scratch));
        balanced(&Loop { begin: 0, size: blocks as u64, grain: 1, ..*range }, |first, end| {
            Local::with(|local| {
                // SAFETY: one callback of a balanced loop at a time holds an id.
                let scratch = unsafe { scratch.part(nth(local.id() as usize, depth * lines)) };
                (first as u64..end as u64).try_for_each(|number| {
                    // SAFETY: each block is in one range.
                    let value = unsafe { shared_results.part(nth(number as usize, lines)) };
                    let first_leaf = number * block;
                    let count = block.min(leaf_count - first_leaf);
                    tree.reduce(local, first_leaf, count, value, scratch)
                })
            })
        })?;
        tree.combine_blocks(local, range.limit, results)?;
        reducer.deliver(&results[..lines]);
        Ok(())
    })?
}

struct Tree<'a, R> {
    reducer: &'a R,
    leaves: Pieces,
    lines: usize,
    failed: AtomicBool,
}

/// How many of a node's `count` leaves, at least 2, lie under its left child.
fn left_of(count: u64) -> u64 {
    1 << (count - 1).ilog2()
}

impl<R: Reducer> Tree<'_, R> {
    /// `scratch` has a value for each level below this node. After a failure anywhere, `value` is
    /// left unset and no callback sees it.
    fn reduce(
        &self,
        local: &Local,
        first: u64,
        count: u64,
        value: &mut Value,
        scratch: &mut [Line],
    ) -> CallbackResult {
        if self.failed.load(Relaxed) {
            return Ok(());
        }
        if count == 1 {
            let (begin, end) = (self.leaves.start_of(first), self.leaves.start_of(first + 1));
            return self.call(local, || reduce_range(self.reducer, begin, end, value));
        }
        let left = left_of(count);
        self.reduce(local, first, left, value, scratch)?;
        let (right, scratch) = scratch.split_at_mut(self.lines);
        self.reduce(local, first + left, count - left, right, scratch)?;
        self.call(local, || self.reducer.combine(value, right))
    }

    #[inline]
    fn call(&self, local: &Local, callback: impl FnOnce() -> CallbackResult) -> CallbackResult {
        if self.failed.load(Relaxed) {
            return Ok(());
        }
        local
            .call_inline(local.id(), None, callback)
            .inspect_err(|_| self.failed.store(true, Relaxed))
    }

    /// Leaves the result in the first value.
    fn combine_blocks(
        &self,
        local: &Local,
        limit: Option<u32>,
        values: &mut [Line],
    ) -> CallbackResult {
        let count = values.len() / self.lines;
        if count == 1 {
            return Ok(());
        }
        let (left, right) = values.split_at_mut(left_of(count as u64) as usize * self.lines);
        self.combine_blocks(local, limit, left)?;
        self.combine_blocks(local, limit, right)?;
        let (left, right) = (&mut left[..self.lines], &right[..self.lines]);
        local.call_inline(0, limit, || self.reducer.combine(left, right))
    }
}
