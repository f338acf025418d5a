//! Loops and reductions. `treadle.h` states their contracts.

mod aten;
mod balanced;
mod itemwise;
mod reduce;
mod split;
mod tiled;
mod values;

pub use aten::aten;
pub use balanced::balanced;
pub use itemwise::{ItemCursor, itemwise};
pub use reduce::{Reducer, reduce_aten, reduce_reproducible};
pub use tiled::{MAX_DIMENSIONS, Tiling, tiled};
pub use values::Value;

use crate::backends::{self, Helpers};
use crate::error::CallbackResult;
use crate::observe::{Counter, Kind, Label};
use crate::scheduler::{
    Concurrency, Job, Lead, Local, Origin, Plan, Pool, Portion, Work, run_lent,
};

/// One call's range and options. Sizes are unsigned, since a range may hold more than `i64::MAX`.
#[derive(Clone, Copy)]
pub struct Loop {
    begin: i64,
    size: u64,
    /// What tells its work from that of other runs: the size, unless the indices stand for blocks.
    weight: u64,
    grain: u64,
    limit: Option<u32>,
    origin: Origin,
}

impl Loop {
    #[inline]
    pub fn new(begin: i64, end: i64, grain: i64, limit: Option<u32>, origin: Origin) -> Self {
        let size = if end > begin { end.abs_diff(begin) } else { 0 };
        Self { begin, size, weight: size, grain: grain.try_into().unwrap_or(0), limit, origin }
    }

    /// The index that lies `offset` into the range, which is at most `size`.
    #[inline]
    fn index(&self, offset: u64) -> i64 {
        self.begin.wrapping_add_unsigned(offset)
    }

    #[inline]
    fn threads(&self, local: &Local) -> u32 {
        local.threads().min(self.limit.unwrap_or(u32::MAX))
    }

    #[inline]
    fn is_too_small_to_split(&self, threads: u32) -> bool {
        self.size <= self.grain.max(1) || threads == 1
    }

    /// Makes the one call of a loop that is not split.
    #[inline]
    fn run_inline<R>(&self, local: &Local, body: impl FnOnce(i64, i64) -> R) -> R {
        let observer = &local.observer;
        observer.count(Counter::Loops, (self.size > 0).into());
        // Inside a region it is a plain call, of which there may be millions.
        let label = || match observer.label_job(self.origin.code) {
            _ if local.in_region() => Label::NONE,
            label => label,
        };
        let call = || local.call_inline(0, self.limit, || body(self.begin, self.index(self.size)));
        observer.time.working(Kind::Loop, || observer.span(Kind::Loop, 0, label, call))
    }

    /// For a job of so many `units`, of which one thread may run all.
    #[inline]
    fn plan(&self, threads: u32, units: u32, portion: Portion) -> Plan {
        let seats = threads.min(units).min(Pool::get().loop_width());
        let Self { origin, weight: size, .. } = *self;
        let concurrency = Concurrency::Never;
        Plan {
            kind: Kind::Loop,
            origin,
            size,
            threads,
            units,
            seats,
            width: seats,
            concurrency,
            portion,
        }
    }
}

/// Runs a loop's job on the backend's helpers.
#[inline]
fn run(local: &Local, mut plan: Plan, work: impl Work) -> CallbackResult {
    local.observer.count(Counter::Loops, 1);
    match backends::helpers() {
        Helpers::Lent(lender) if plan.width > 1 => return run_lent(local, &plan, lender, work),
        Helpers::Workers => {}
        Helpers::Nobody | Helpers::Lent(_) => plan.width = 1,
    }
    let Ok(lead) = Lead::new(local, &plan) else { unreachable!("a loop needs no thread") };
    Job::run(local, &plan, lead, work)
}
