//! The balanced loop: the range is cut into units of a grain, which threads take several at a time.

#![forbid(unsafe_code)]

use super::Loop;
use super::split::Pieces;
use crate::error::CallbackResult;
use crate::protocol::share::MAX_UNITS;
use crate::scheduler::{Cursor, Local, Portion, Work};

#[inline]
pub fn balanced(range: &Loop, body: impl Fn(i64, i64) -> CallbackResult + Sync) -> CallbackResult {
    if range.size == 0 {
        return Ok(());
    }
    Local::with(|local| {
        let threads = range.threads(local);
        if range.is_too_small_to_split(threads) || local.is_nested_too_deeply() {
            return range.run_inline(local, body);
        }
        share(range, local, threads, body)
    })
}

/// Out of line, since a job takes a kilobyte of stack and an inline call must not.
#[inline(never)]
fn share(
    range: &Loop,
    local: &Local,
    threads: u32,
    body: impl Fn(i64, i64) -> CallbackResult + Sync,
) -> CallbackResult {
    let piece = range.grain.max(range.size.div_ceil(MAX_UNITS.into()));
    let pieces = Pieces { begin: range.begin, size: range.size, piece };
    let plan = range.plan(threads, pieces.count() as u32, Portion::Timed);
    super::run(local, plan, Ranges { pieces, body })
}

struct Ranges<F> {
    pieces: Pieces,
    body: F,
}

impl<F: Fn(i64, i64) -> CallbackResult + Sync> Work for Ranges<F> {
    #[inline]
    fn run(&self, cursor: &mut Cursor) {
        let (id, Some(first)) = (cursor.seat(), cursor.take()) else { return };
        cursor.span(id, |cursor| {
            let mut next = Some(first);
            while let Some(units) = next {
                let [begin, end] =
                    [units.start, units.end].map(|it| self.pieces.start_of(it.into()));
                if !cursor.job_has_failed() {
                    cursor.call(id, || (self.body)(begin, end));
                }
                next = cursor.take();
            }
        });
    }
}
