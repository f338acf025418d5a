//! ATen's loop: one unit per chunk of a split that never depends on the load.

#![forbid(unsafe_code)]

use std::ops::Range;

use super::Loop;
use super::split::Pieces;
use crate::error::CallbackResult;
use crate::scheduler::{Cursor, Local, Portion, Work};

#[inline]
pub fn aten(range: &Loop, body: impl Fn(i64, i64) -> CallbackResult + Sync) -> CallbackResult {
    if range.size == 0 {
        return Ok(());
    }
    Local::with(|local| match Split::of(range, local) {
        Some(split) => split.run(range, local, move |_, begin, end| body(begin, end)),
        None => range.run_inline(local, body),
    })
}

pub(super) struct Split {
    chunks: Pieces,
    pub count: u32,
    threads: u32,
}

impl Split {
    /// `None` if the loop is to run inline.
    #[inline]
    pub fn of(range: &Loop, local: &Local) -> Option<Self> {
        let threads = range.threads(local);
        if local.in_region() || range.is_too_small_to_split(threads) {
            return None;
        }
        let chunks = Pieces::aten(range.begin, range.size, range.grain, threads);
        Some(Self { chunks, count: chunks.count() as u32, threads })
    }

    /// Calls `body` once with each chunk's number and bounds.
    #[inline]
    pub fn run(
        &self,
        range: &Loop,
        local: &Local,
        body: impl Fn(u32, i64, i64) -> CallbackResult + Sync,
    ) -> CallbackResult {
        let plan = range.plan(self.threads, self.count, Portion::One);
        super::run(local, plan, Chunks { chunks: self.chunks, body })
    }
}

struct Chunks<F> {
    chunks: Pieces,
    body: F,
}

impl<F: Fn(u32, i64, i64) -> CallbackResult + Sync> Work for Chunks<F> {
    #[inline]
    fn run(&self, cursor: &mut Cursor) {
        while let Some(Range { start: id, .. }) = cursor.take() {
            let [begin, end] = [id, id + 1].map(|chunk| self.chunks.start_of(chunk.into()));
            cursor.span(id, |cursor| cursor.call(id, || (self.body)(id, begin, end)));
        }
    }
}
