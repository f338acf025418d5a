//! Teams: jobs whose units are members, which may wait for each other.
//!
//! A team ends with no barrier: each member's thread leaves when its body returns, and the caller waits
//! for them all. A member that then has work for the others has them recalled.

mod barrier;
mod open;

use std::ops::Range;

pub use barrier::{Member, TeamBarrier, run_with_barrier};
pub use open::{OpenTeam, Room};

use crate::error::{CallbackResult, Error};
use crate::observe::{Counter, Kind};
use crate::scheduler::{Concurrency, Cursor, Lead, Local, Origin, Plan, Pool, Portion, Work};

/// What a team's members do.
pub trait Members: Sync {
    fn run(&self, member: u32) -> CallbackResult;

    /// The member has returned, and any failure is on record.
    fn leave(&self, _member: u32) {}

    fn run_again(&self, _member: u32) {}
}

struct Team<M>(M);

impl<M: Members> Work for Team<M> {
    #[inline]
    fn run(&self, cursor: &mut Cursor) {
        while let Some(Range { start: member, .. }) = cursor.take() {
            cursor.span(member, |cursor| cursor.call(member, || self.0.run(member)));
            self.0.leave(member);
            cursor.note_end(member);
        }
    }

    fn run_again(&self, cursor: &mut Cursor) {
        let member = cursor.seat();
        cursor.span(member, |cursor| cursor.call_with(member, |_| self.0.run_again(member)));
    }
}

/// Gets the threads of a team of `size`.
#[inline(always)]
fn assemble(
    local: &Local,
    size: u32,
    concurrency: Concurrency,
    origin: Origin,
) -> Result<(Plan, Lead), Error> {
    let mut plan = Plan {
        kind: Kind::Team,
        origin,
        size: size.into(),
        threads: local.threads(),
        units: size,
        seats: size,
        width: size.min(Pool::get().usable_cores()),
        concurrency,
        portion: Portion::One,
    };
    loop {
        let lead = Lead::new(local, &plan);
        let lead =
            lead.map_err(|why| Error::NoThreads(format!("no team of {size}: {why}").into()))?;
        if plan.concurrency != Concurrency::OnStall || lead.is_watched {
            local.observer.count(Counter::Teams, (size > 1).into());
            return Ok((plan, lead));
        }
        lead.abandon(local);
        plan.concurrency = Concurrency::STRICT;
    }
}
