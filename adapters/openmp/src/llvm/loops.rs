//! Loops, and `sections`, which Clang compiles as a static loop. Bounds are inclusive.

use super::Location;
use super::schedule::Code;
use crate::league::League;
use crate::region::{Member, Task};
use crate::worksharing::{Space, block, loops, nth_chunk};

/// Which of those that divide a loop is asking.
#[derive(Clone, Copy)]
struct Seat {
    number: u64,
    of: u64,
}

impl Seat {
    fn in_team(member: &Member) -> Self {
        Self { number: member.number.into(), of: member.team().size.into() }
    }

    fn in_league() -> Self {
        let league = League::of(Task::current());
        Self { number: league.number.into(), of: league.size.into() }
    }

    /// The seat's part of a static loop. A `chunk` of 0 asks for one block.
    #[inline]
    fn part(self, space: Space, chunk: u64) -> Part {
        let count = space.count;
        let (first, stride, has_final) = if chunk == 0 {
            let block = block(count, self.number, self.of);
            (block.clone(), count - block.start, block.end == count)
        } else {
            let first = nth_chunk(count, self.number, chunk);
            // A stride beyond the loop's end could overflow the compiled code's variable.
            let stride = chunk.saturating_mul(self.of).min(count - first.start);
            (first, stride, count.saturating_sub(1) / chunk % self.of == self.number)
        };
        let has_final = has_final && !first.is_empty();
        Part { first: space.part(first), stride: space.distance(stride.max(1)), has_final }
    }
}

struct Part {
    /// The first chunk. An empty one lies just past the loop's end.
    first: Space,
    /// From each chunk to the next.
    stride: u64,
    has_final: bool,
}

/// Where the compiled code wants a part. It may pass null for the flag and the stride.
struct Outputs<'a, T, S> {
    is_last: Option<&'a mut i32>,
    lower: &'a mut T,
    upper: &'a mut T,
    stride: Option<&'a mut S>,
}

impl<T: Index, S: Index> Outputs<'_, T, S> {
    /// Gives the caller what `divide` makes of the loop. An empty one keeps its bounds: only the
    /// compiler knows which others its code would take for empty.
    #[inline]
    fn divide(self, step: S, divide: impl FnOnce(Space) -> Part) {
        let space = space(*self.lower, *self.upper, step);
        if space.count == 0 {
            return self.write_rest(false, space.distance(1));
        }
        self.write(divide(space));
    }

    #[inline]
    fn write(self, Part { first, stride, has_final }: Part) {
        (*self.lower, *self.upper) = bounds(first);
        self.write_rest(has_final, stride);
    }

    #[inline]
    fn write_rest(self, has_final: bool, stride: u64) {
        if let Some(is_last) = self.is_last {
            *is_last = has_final.into();
        }
        if let Some(output) = self.stride {
            *output = S::wrap(stride);
        }
    }
}

/// LLVM's IR builder, and so flang, counts from 0 to one less than the trip count, in an unsigned type.
/// For an empty loop that is the type's whole range.
#[inline]
fn space<T: Index>(lower: T, upper: T, step: impl Index) -> Space {
    let (lower, upper, step): (i128, i128, i128) = (lower.into(), upper.into(), step.into());
    let has_wrapped = lower == 0 && step == 1 && upper == T::wrap(u64::MAX).into();
    Space::inclusive(lower, if has_wrapped { -1 } else { upper }, step)
}

#[inline]
fn bounds<T: Index>(values: Space) -> (T, T) {
    let (lower, upper) = (values.value(0), values.value(values.count.wrapping_sub(1)));
    let (lower, upper) = (T::wrap(lower), T::wrap(upper));
    // Past the end of a loop that reaches its type's limit, an empty range wraps into a full one.
    let is_up = values.distance(1) as i64 > 0;
    if values.count == 0 && (lower.into() < upper.into()) == is_up {
        return (upper, lower);
    }
    (lower, upper)
}

trait Index: Copy + Into<i128> {
    fn wrap(value: u64) -> Self;
}

#[inline]
fn static_part(code: Code, space: Space, chunk: i128) -> Part {
    let task = Task::current();
    let seat = if code.is_distribute() { Seat::in_league() } else { Seat::in_team(task.member()) };
    seat.part(space, code.schedule(task, chunk, space.count).chunk)
}

fn dispatch(code: Code, space: Space, chunk: i128) {
    let task = Task::current();
    let schedule = code.schedule(task, chunk, space.count);
    loops::begin(task.member(), space, schedule, code.is_ordered(), None);
}

/// The entry points for loop variables of type `$index`, whose steps are of type `$step`.
macro_rules! entry_points {
    ($suffix:literal, $index:ty, $step:ty) => {
        impl Index for $index {
            #[inline]
            fn wrap(value: u64) -> Self {
                value as Self
            }
        }

        const _: () = {
            #[unsafe(export_name = concat!("__kmpc_for_static_init_", $suffix))]
            extern "C" fn for_static_init(
                _: Location,
                _thread: i32,
                code: i32,
                is_last: Option<&mut i32>,
                lower: &mut $index,
                upper: &mut $index,
                stride: Option<&mut $step>,
                step: $step,
                chunk: $step,
            ) {
                let outputs = Outputs { is_last, lower, upper, stride };
                outputs.divide(step, |space| static_part(Code(code), space, chunk.into()));
            }

            /// `distribute parallel for`: a block for the team, divided among its members.
            #[unsafe(export_name = concat!("__kmpc_dist_for_static_init_", $suffix))]
            extern "C" fn dist_for_static_init(
                _: Location,
                _thread: i32,
                code: i32,
                is_last: Option<&mut i32>,
                lower: &mut $index,
                upper: &mut $index,
                team_upper: &mut $index,
                stride: Option<&mut $step>,
                step: $step,
                chunk: $step,
            ) {
                *team_upper = *upper;
                Outputs { is_last, lower, upper, stride }.divide(step, |space| {
                    let team = Seat::in_league().part(space, 0);
                    *team_upper = bounds(team.first).1;
                    let part = static_part(Code(code), team.first, chunk.into());
                    Part { has_final: part.has_final && team.has_final, ..part }
                });
            }

            #[unsafe(export_name = concat!("__kmpc_team_static_init_", $suffix))]
            extern "C" fn team_static_init(
                _: Location,
                _thread: i32,
                is_last: Option<&mut i32>,
                lower: &mut $index,
                upper: &mut $index,
                stride: Option<&mut $step>,
                step: $step,
                chunk: $step,
            ) {
                let outputs = Outputs { is_last, lower, upper, stride };
                outputs.divide(step, |space| Seat::in_league().part(space, chunk.max(1) as u64));
            }

            #[unsafe(export_name = concat!("__kmpc_dispatch_init_", $suffix))]
            extern "C" fn dispatch_init(
                _: Location,
                _thread: i32,
                code: i32,
                lower: $index,
                upper: $index,
                step: $step,
                chunk: $step,
            ) {
                dispatch(Code(code), space(lower, upper, step), chunk.into());
            }

            #[unsafe(export_name = concat!("__kmpc_dist_dispatch_init_", $suffix))]
            extern "C" fn dist_dispatch_init(
                _: Location,
                _thread: i32,
                code: i32,
                is_last: Option<&mut i32>,
                lower: $index,
                upper: $index,
                step: $step,
                chunk: $step,
            ) {
                let team = Seat::in_league().part(space(lower, upper, step), 0);
                if let Some(is_last) = is_last {
                    *is_last = team.has_final.into();
                }
                dispatch(Code(code), team.first, chunk.into());
            }

            /// Writes nothing when there is no chunk, as `is_last` is read after the loop.
            #[unsafe(export_name = concat!("__kmpc_dispatch_next_", $suffix))]
            extern "C" fn dispatch_next(
                _: Location,
                _thread: i32,
                is_last: Option<&mut i32>,
                lower: &mut $index,
                upper: &mut $index,
                stride: Option<&mut $step>,
            ) -> i32 {
                let Some(chunk) = loops::next(Member::current()) else { return 0 };
                let (first, has_final) = (chunk.values, chunk.is_final);
                let part = Part { first, stride: first.distance(1), has_final };
                Outputs { is_last, lower, upper, stride }.write(part);
                1
            }

            /// The end of an ordered loop's iteration. The turn moves by chunks, so it is not needed.
            #[unsafe(export_name = concat!("__kmpc_dispatch_fini_", $suffix))]
            extern "C" fn dispatch_fini(_: Location, _thread: i32) {}
        };
    };
}

entry_points!("4", i32, i32);
entry_points!("4u", u32, i32);
entry_points!("8", i64, i64);
entry_points!("8u", u64, i64);

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_for_static_fini(_: Location, _thread: i32) {}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_dispatch_deinit(_: Location, _thread: i32) {}
