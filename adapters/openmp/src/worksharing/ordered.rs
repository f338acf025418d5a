//! `ordered` regions. The turn goes from chunk to chunk, since a member runs its chunk in order.

use std::cell::Cell;
use std::ops::Range;

use once_cell::race::OnceBox;

use super::construct::Construct;
use crate::protocol::progress::{Bells, Turn};
use crate::region::Member;

/// Enough that a turn wakes about one member of the widest team.
#[inline]
pub(super) fn bells() -> &'static Bells {
    static BELLS: OnceBox<Bells> = OnceBox::new();
    BELLS.get_or_init(|| Box::new(Bells::new(1024)))
}

/// The member's chunk of an ordered loop.
#[derive(Default)]
pub(super) struct Chunk {
    start: Cell<u64>,
    end: Cell<u64>,
    /// An iteration runs at most one region. Zero once the turn has been passed on.
    regions_left: Cell<u64>,
}

/// Passes the turn on, if iterations that skipped their region have kept it, and takes a new chunk.
pub(super) fn between_chunks(
    member: &Member,
    turn: &Turn,
    take: impl FnOnce() -> Range<u64>,
) -> Range<u64> {
    let chunk = &member.work.ordered;
    if chunk.regions_left.get() > 0 {
        turn.wait_for(chunk.start.get(), bells());
        turn.pass_to(chunk.end.get(), bells());
    }
    let iterations = take();
    chunk.start.set(iterations.start);
    chunk.end.set(iterations.end);
    chunk.regions_left.set(iterations.end - iterations.start);
    iterations
}

pub fn enter(member: &Member) {
    if let Some(turn) = pending_turn(member) {
        turn.wait_for(member.work.ordered.start.get(), bells());
    }
}

pub fn leave(member: &Member) {
    let chunk = &member.work.ordered;
    if let Some(turn) = pending_turn(member)
        && chunk.regions_left.replace(chunk.regions_left.get() - 1) == 1
    {
        turn.pass_to(chunk.end.get(), bells());
    }
}

/// There is none in a team of one, or outside an ordered loop.
fn pending_turn(member: &Member) -> Option<&Turn> {
    let construct = Construct::current(member)?;
    (member.work.ordered.regions_left.get() > 0).then_some(&construct.work.turn)
}
