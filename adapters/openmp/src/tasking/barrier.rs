//! The team's barrier.

use std::ffi::c_void;

use super::wait::{Scope, finish_descendants, help_until};
use super::{is_region_cancelled, team_state};
use crate::protocol::barrier::Barrier;
use crate::region::Task;
use crate::{tsan, worksharing};

/// Returns when every member has arrived and the team's tasks have ended, or the region is cancelled.
#[inline]
pub fn barrier(task: &Task) {
    cancellable_barrier(task);
}

/// As `barrier`, and returns whether the region was cancelled. All members get the same answer: one
/// who knows of a cancellation never arrives, so no barrier opens after it.
#[inline]
pub fn cancellable_barrier(task: &Task) -> bool {
    meet(task, |barrier, member, _| barrier.arrive(member))
}

/// As `barrier`, and folds every member's `value` into the first member's, in a fixed order.
#[inline]
pub fn folding_barrier(task: &Task, value: *mut c_void, fold: impl Fn(*mut c_void, *mut c_void)) {
    meet(task, |barrier, member, key| {
        barrier.arrive_with(member, value, |into, from| {
            tsan::acquire(key);
            fold(into, from);
            tsan::release(key);
        })
    });
}

/// `arrive` also gets the key by which ThreadSanitizer knows this passing of the barrier.
#[inline]
fn meet(task: &Task, arrive: impl FnOnce(&Barrier, u32, *const u8) -> bool) -> bool {
    let (member, state) = (task.member(), team_state(task));
    worksharing::passed_barrier(member);
    if task.tasking.node().is_some() {
        finish_descendants(task);
    }
    if member.tasking.knows_of_cancellation.get() || member.team().size == 1 {
        return member.tasking.knows_of_cancellation.get();
    }
    member.tasking.has_met.set(true);
    let ticket = state.barrier.ticket();
    let key = tsan::generation_key(&state.barrier, ticket.0);
    tsan::release(key);
    if arrive(&state.barrier, member.number, key) {
        state.bell.ring_after_update();
    } else {
        help_until(task, Scope::Team, || {
            state.barrier.has_opened(ticket) || is_region_cancelled(task)
        });
    }
    // The cancellation may have come from beyond this barrier.
    !tsan::acquire_if(state.barrier.has_opened(ticket), key)
}
