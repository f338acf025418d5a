//! The itemwise loop, for callers whose items may wait for each other. It gets the helpers that any
//! other loop would, and more if it stands still.

#![forbid(unsafe_code)]

use std::ops::Range;

use super::Loop;
use crate::protocol::share::MAX_UNITS;
use crate::scheduler::{Concurrency, Cursor, Local, Origin, Plan, Portion, Work};

/// Calls `body` on each thread that takes part, with a number below `threads` that no other has
/// meanwhile. It must take items from its cursor until there are none. Neither count is 0.
#[inline]
pub fn itemwise(
    count: u64,
    threads: u32,
    portion: Portion,
    origin: Origin,
    body: impl Fn(u32, &mut ItemCursor) + Sync,
) {
    let range = Loop { begin: 0, size: count, weight: count, grain: 1, limit: None, origin };
    let unit = count.div_ceil(MAX_UNITS.into());
    let units = count.div_ceil(unit) as u32;
    Local::with(|local| {
        let (plan, seats) = (range.plan(range.threads(local), units, portion), threads.min(units));
        let plan =
            Plan { seats, width: plan.width.min(seats), concurrency: Concurrency::OnStall, ..plan };
        // The body has no way to fail.
        _ = super::run(local, plan, Itemwise { count, unit, body });
    });
}

struct Itemwise<F> {
    count: u64,
    /// The items in a unit: one, unless there are more than `MAX_UNITS`.
    unit: u64,
    body: F,
}

pub struct ItemCursor<'a, 'job> {
    units: &'a mut Cursor<'job>,
    count: u64,
    unit: u64,
}

impl ItemCursor<'_, '_> {
    /// The next items to run, or `None` when this thread's part is over.
    #[inline]
    pub fn take(&mut self) -> Option<Range<u64>> {
        let units = self.units.take()?;
        let end = u64::from(units.end).saturating_mul(self.unit).min(self.count);
        Some(u64::from(units.start) * self.unit..end)
    }
}

impl<F: Fn(u32, &mut ItemCursor) + Sync> Work for Itemwise<F> {
    #[inline]
    fn run(&self, cursor: &mut Cursor) {
        let (id, count, unit) = (cursor.seat(), self.count, self.unit);
        cursor.span(id, |cursor| {
            cursor.call_with(id, |units| (self.body)(id, &mut ItemCursor { units, count, unit }));
        });
    }
}
