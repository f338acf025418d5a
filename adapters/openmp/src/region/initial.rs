//! Initial tasks: what code outside any parallel region runs as.

use std::ffi::c_void;
use std::ptr;

use super::{Member, Task, Team};
use crate::environment::Icvs;
use crate::{pool, tasking};

/// A team, with its first member and that member's implicit task. The task comes first, so that a
/// pointer to it is one to the whole.
#[repr(C)]
struct Head {
    task: Task,
    member: Member,
    team: Team,
}

impl Head {
    fn boxed(team: Team) -> *mut Self {
        let head = Box::into_raw(Box::<Self>::new_uninit()).cast::<Self>();
        // SAFETY: the memory is new, and each field is written before the next one reads it.
        unsafe {
            (&raw mut (*head).team).write(team);
            (&raw mut (*head).member).write(Member::new(
                &raw const (*head).team,
                0,
                ptr::null_mut(),
            ));
            (&raw mut (*head).task).write((*head).member.implicit_task());
        }
        head
    }
}

/// Gives the running thread, launched task or chunk its initial task, which the core has destroyed
/// when that ends. A chunk counts as an active region of one, under the task that opened its loop.
#[cold]
pub(super) fn install<'a>() -> &'a Task {
    pool::check_version().unwrap_or_else(|why| pool::fatal(&why));
    // SAFETY: the context is this thread's, and a loop's caller is suspended until its chunks end.
    let (in_region, caller) = unsafe {
        let caller = pool::treadle_internal_enclosing_state().cast::<Task>().as_ref();
        ((*pool::treadle_internal_context()).in_region, caller)
    };
    let icvs = caller.map_or_else(Icvs::initial, |caller| caller.icvs.get());
    // A graph's node takes its caller's settings, but is in no region even if its caller is.
    let mut team = Team::new(caller.filter(|_| in_region), in_region, icvs);
    team.level = team.level.max(team.active_level);
    let head = Head::boxed(team);
    // SAFETY: the head stays alive until the core passes it to `destroy`.
    unsafe {
        pool::treadle_internal_on_state_end(destroy);
        Task::make_current(head.cast());
        &(*head).task
    }
}

/// # Safety
/// The current task came from `install`, or is that of a region under it that was jumped out of.
unsafe extern "C" fn destroy(_: *mut c_void) {
    // SAFETY: by this function's contract.
    unsafe {
        while !Member::current().first_of.is_null() {
            super::close();
        }
        let head = (*pool::treadle_internal_context()).state.cast::<Head>();
        tasking::end_of_body(&(*head).task);
        Task::make_current(ptr::null());
        drop(Box::from_raw(head));
    }
}

/// Runs `body` as a new initial task, at level 0: a target region, or one team of a league.
pub fn as_initial_task<R>(icvs: Icvs, body: impl FnOnce() -> R) -> R {
    let team = Team::new(None, false, icvs);
    let member = Member::new(&team, 0, ptr::null_mut());
    let task = member.implicit_task();
    task.enter(|| {
        let result = body();
        tasking::end_of_body(&task);
        result
    })
}
