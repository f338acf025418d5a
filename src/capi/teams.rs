//! Teams: members that run at once and may wait for each other.

use std::ffi::c_void;

use super::convert::{Opaque, required, thread_count};
use super::status::{report, treadle_status};
use crate::error::callback_result;
use crate::observe::{Counter, Totals};
use crate::scheduler::Origin;
use crate::teams::{self, Member};

/// One member's handle on its team. Only that member may use it, until it returns.
pub struct treadle_team;

/// One of a team's `members`; `member` counts from 0.
pub type treadle_member_fn = Option<
    unsafe extern "C-unwind" fn(
        ctx: *mut c_void,
        team: *mut treadle_team,
        member: i32,
        members: i32,
    ) -> i32,
>;

/// Runs `body` on exactly `members` threads at once (1 to TREADLE_MAX_THREADS), whatever T, the
/// cores and the load, so members may spin on each other. Member 0 is the caller. Teams may be
/// opened inside any callback.
///
/// Each member is in a region, and treadle_get_thread_num() is its number, which may reach past T.
/// Returns when all have returned, with the first failure or TREADLE_OK. A team is never shrunk: if
/// the system refuses a thread for about a second, no member runs and the result is
/// TREADLE_ERROR_NO_THREADS.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_team_run(
    members: i32,
    body: treadle_member_fn,
    ctx: *mut c_void,
) -> treadle_status {
    report(|| {
        let body = required(body, "the team's body")?;
        let size = thread_count(members, "the number of members")?;
        let origin = Origin::new(body as usize, ctx);
        let ctx = Opaque::new(ctx);
        teams::run_with_barrier(size, origin, |member| {
            let handle = std::ptr::from_ref(member).cast_mut().cast();
            // SAFETY: the caller promises that `body` may be called with `ctx`.
            callback_result(unsafe { body(ctx.get(), handle, member.number as i32, members) })
        })
    })
}

/// Returns when every member has called it, and makes their earlier writes visible. If a member has
/// returned instead, it gives TREADLE_ERROR_TEAM_BROKEN rather than wait for ever: return that.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_team_barrier(team: *mut treadle_team) -> treadle_status {
    // SAFETY: a handle points to the `Member` that `treadle_team_run` lent to the running body.
    let member = unsafe { team.cast::<Member>().as_ref() };
    report(|| required(member, "the team").and_then(|member| member.barrier.wait(member.number)))
}

/// How many teams of two or more this process has started, OpenMP's parallel regions included. It
/// shows whether a library's regions run on Treadle.
#[unsafe(no_mangle)]
pub extern "C" fn treadle_get_teams_started() -> u64 {
    Totals::now()[Counter::Teams]
}
