//! Loops whose members ask for one chunk at a time. `sections` is such a loop too.

use std::ffi::c_void;
use std::ops::Range;

use super::construct::{Construct, Scratch};
use super::{Schedule, Space, block, nth_chunk, ordered};
use crate::environment::ScheduleKind;
use crate::pool;
use crate::protocol::deal::Deal;
use crate::protocol::dispenser::Dispenser;
use crate::protocol::progress::Turn;
use crate::protocol::share::MAX_UNITS;
use crate::region::Member;

/// With fewer chunks per member, dealing them out costs more cache misses than a counter does.
const CHUNKS_WORTH_DEALING: u64 = 8;

#[derive(Clone, Copy, Default, PartialEq)]
enum Method {
    /// One block for each member.
    #[default]
    Blocks,
    /// Chunks go round the members.
    Cyclic,
    /// `taken` counts chunks.
    Counted,
    Dealt,
    /// `taken` counts chunks, which shrink.
    Guided,
}

#[derive(Default)]
#[repr(C)]
pub(super) struct Loop {
    space: Space,
    chunk: u64,
    method: Method,
    is_ordered: bool,
    deal: Deal,
    /// Keeps what is written per chunk off the lines above. Alignment would slow the allocation.
    gap: [u64; 16],
    taken: Dispenser,
    pub turn: Turn,
}

pub struct Chunk {
    pub values: Space,
    /// Whether it has the loop's last iteration.
    pub is_final: bool,
}

/// Starts the member's next loop. Returns `scratch` bytes, if asked for, that are zeroed and shared
/// by the members until they start another.
#[inline]
pub fn begin(
    member: &Member,
    space: Space,
    mut schedule: Schedule,
    is_ordered: bool,
    scratch: Option<usize>,
) -> *mut c_void {
    let members = member.team().size;
    // Clang marks doacross loops as nonmonotonic, though their iterations wait for earlier ones.
    schedule.monotonic |= is_ordered || member.work.doacross.borrow().is_some();
    member.work.next_chunk.set(member.number.into());
    member.work.after_guided.take();
    let construct = Construct::enter(member, |construct| {
        construct.work.reset(space, schedule, members);
        construct.work.is_ordered = is_ordered && members > 1;
        construct.scratch = scratch.map(Scratch::new).unwrap_or_default();
    });
    scratch.map_or(std::ptr::null_mut(), |_| construct.scratch.0)
}

/// The member's next chunk of the loop that it began last.
#[inline(always)]
pub fn next(member: &Member) -> Option<Chunk> {
    let Some(Construct { work, .. }) = Construct::current(member) else {
        pool::fatal("a thread asked for iterations outside any loop");
    };
    // Dynamic loops ask most often, so their paths are short.
    let iterations = if work.method == Method::Dealt {
        let start = u64::from(work.deal.take(member.number)?) * work.chunk;
        start..start + work.chunk.min(work.space.count - start)
    } else if work.is_ordered {
        work.take_ordered(member)
    } else if work.method == Method::Counted {
        work.take_counted()
    } else {
        work.take(member)
    };
    let is_final = iterations.end == work.space.count;
    (!iterations.is_empty()).then(|| Chunk { values: work.space.part(iterations), is_final })
}

impl Loop {
    pub fn with_capacity(members: u32) -> Self {
        Self { deal: Deal::with_capacity(members), ..Self::default() }
    }

    fn reset(&mut self, space: Space, schedule: Schedule, members: u32) {
        self.space = space;
        self.chunk = schedule.chunk.max(1);
        (self.taken, self.turn) = Default::default();
        self.method = match schedule.kind {
            ScheduleKind::Static | ScheduleKind::Auto if schedule.chunk == 0 => Method::Blocks,
            ScheduleKind::Static | ScheduleKind::Auto => Method::Cyclic,
            ScheduleKind::Guided if members == 1 => Method::Blocks,
            ScheduleKind::Guided => Method::Guided,
            ScheduleKind::Dynamic if members == 1 => Method::Cyclic,
            ScheduleKind::Dynamic => {
                let chunks = space.count.div_ceil(self.chunk);
                let worth_dealing = CHUNKS_WORTH_DEALING * u64::from(members)..=MAX_UNITS.into();
                if !schedule.monotonic && worth_dealing.contains(&chunks) {
                    self.deal.reset(chunks as u32, members);
                    Method::Dealt
                } else {
                    Method::Counted
                }
            }
        };
    }

    /// For monotonic loops. Empty once the member has no more to do.
    #[inline(never)]
    fn take(&self, member: &Member) -> Range<u64> {
        let (count, members) = (self.space.count, u64::from(member.team().size));
        let own = &member.work.next_chunk;
        let number = own.replace(own.get().saturating_add(members));
        match self.method {
            Method::Blocks if number < members => block(count, number, members),
            Method::Blocks => 0..0,
            Method::Cyclic => nth_chunk(count, number, self.chunk),
            Method::Counted => self.take_counted(),
            Method::Guided => self.take_guided(member, members),
            Method::Dealt => unreachable!("a dealt loop is not monotonic"),
        }
    }

    #[inline(always)]
    fn take_counted(&self) -> Range<u64> {
        nth_chunk(self.space.count, self.taken.take_one(), self.chunk)
    }

    #[inline(never)]
    fn take_ordered(&self, member: &Member) -> Range<u64> {
        ordered::between_chunks(member, &self.turn, || self.take(member))
    }

    /// A chunk is half of an even share of what is left, so that a slow first one can be made up for.
    /// Each member works out where the others' lie: a compare-and-swap of the start would be retried
    /// by every member for each other one.
    fn take_guided(&self, member: &Member, members: u64) -> Range<u64> {
        let end_of = |start| {
            let left: u64 = self.space.count - start;
            start + left.div_ceil(2 * members).max(self.chunk).min(left)
        };
        let (number, (known, start)) = (self.taken.take_one(), member.work.after_guided.get());
        let start = (known..number).fold(start, |start, _| end_of(start));
        member.work.after_guided.set((number + 1, end_of(start)));
        start..end_of(start)
    }
}
