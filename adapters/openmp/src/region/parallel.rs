//! Opening and closing a parallel region.
//!
//! A region is on the heap, so it stays whole if its first member never comes back: `pthread_exit` may
//! end that thread, and interpreters jump out of regions of one. The member that opened it keeps it for
//! its next, which then allocates nothing.

use std::ffi::c_void;
use std::mem::{MaybeUninit, offset_of};
use std::ptr;

use super::grant::{Grant, Request};
use super::{Member, Task, Team};
use crate::pool::{self, TeamPlan, TeamRoom};
use crate::{places, tasking};

#[repr(C)]
pub(super) struct Region {
    /// The body lies at the end of this, so that the core prefetches the start of the team with it.
    body: MaybeUninit<[usize; 16]>,
    team: Team,
    /// While it is open.
    first: MaybeUninit<First>,
    threads: TeamRoom,
}

struct First {
    task: Task,
    member: Member,
    grant: Grant<'static>,
}

/// Runs `body` once on each member of a new team, as its implicit task. `prepare` sees the team before
/// any member starts; it is called again, on a smaller team, if a dynamic one cannot get its threads.
/// `data` is what the body will read first.
#[inline]
pub fn parallel<B: Fn(&Task) + Copy>(
    request: Request,
    data: *const c_void,
    prepare: impl Fn(&Team),
    body: B,
) {
    // SAFETY: the region is closed here, and nothing else uses its first member's task.
    unsafe {
        let region = Region::open(request, data, prepare, body);
        body(&(*region).first.assume_init_ref().task);
        Region::close(region);
    }
}

/// As `parallel`, but the caller goes on as member 0, until it calls `close`.
pub fn open(request: Request, body: impl Fn(&Task) + Copy + 'static) {
    // SAFETY: the body borrows nothing.
    unsafe { Region::open(request, ptr::null(), |_| (), body) };
}

/// # Safety
/// The current task is the implicit one of a region's first member.
pub unsafe fn close() {
    // SAFETY: by this function's contract.
    unsafe { Region::close(Member::current().first_of) }
}

impl Region {
    #[cold]
    fn new(team: Team) -> Box<Self> {
        Box::new(Self {
            body: MaybeUninit::uninit(),
            team,
            first: MaybeUninit::uninit(),
            threads: TeamRoom::EMPTY,
        })
    }

    /// Leaves the first member's task as the current one.
    ///
    /// # Safety
    /// What `body` borrows lasts until the region is closed.
    #[inline]
    unsafe fn open<B: Fn(&Task) + Copy>(
        request: Request,
        data: *const c_void,
        prepare: impl Fn(&Team),
        body: B,
    ) -> *mut Self {
        const {
            assert!(
                size_of::<B>() <= offset_of!(Self, team) && align_of::<B>() <= align_of::<Team>()
            )
        };
        let grant = Grant::new(Task::current(), request);
        let spare = grant.parent.member().spare_region.take();
        let region =
            Box::into_raw(spare.unwrap_or_else(|| Self::new(Team::new(None, false, grant.icvs))));
        // SAFETY: nobody else has the region until its team starts, and then they only share the body and
        // the team. Each field of `first` is written before the next reads it.
        unsafe {
            let team = &raw mut (*region).team;
            let ctx = team.cast::<B>().sub(1);
            ctx.write(body);
            grant.try_sizes(|members, flags| {
                (*team).renew(members, grant.parent, grant.icvs);
                prepare(&*team);
                let (body, recalled, code) =
                    (run_member::<B>, recall_member::<B>, request.function);
                let plan = TeamPlan { members, flags, body, recalled, ctx: ctx.cast(), code, data };
                members == 1
                    || pool::treadle_internal_team_open(&plan, &raw mut (*region).threads) == 0
            });
            let first = (*region).first.as_mut_ptr();
            (&raw mut (*first).grant).write(grant);
            (&raw mut (*first).member).write(Member::new(team, 0, region));
            (&raw mut (*first).task).write((*first).member.implicit_task());
            Task::make_current(&raw const (*first).task);
            places::bind(&(*first).task);
        }
        region
    }

    /// # Safety
    /// This thread has opened the region, and any that it opened later are closed or abandoned.
    #[inline]
    unsafe fn close(region: *mut Self) {
        // SAFETY: by this function's contract. Once the team has been closed, nobody else has the region.
        unsafe {
            let first = (*region).first.as_mut_ptr();
            Task::make_current(&raw const (*first).task);
            tasking::end_of_body(&(*first).task);
            if (*region).team.size > 1 {
                Task::make_current(ptr::null());
                pool::treadle_internal_team_close(&raw mut (*region).threads);
            }
            let parent = (*first).grant.parent;
            Task::make_current(parent);
            first.drop_in_place();
            (*region).team.clear();
            parent.member().spare_region.set(Some(Box::from_raw(region)));
        }
    }
}

/// # Safety
/// `body` is that of an open region, and of type `B`.
unsafe extern "C" fn run_member<B: Fn(&Task)>(body: *mut c_void, number: u32) {
    // SAFETY: by this function's contract.
    unsafe {
        as_member(body.cast::<B>(), number, |task| {
            (*body.cast::<B>())(task);
            tasking::end_of_body(task);
        });
    }
}

/// # Safety
/// As for `run_member`.
unsafe extern "C" fn recall_member<B>(body: *mut c_void, number: u32) {
    // SAFETY: by this function's contract.
    unsafe { as_member(body.cast::<B>(), number, tasking::help_producers) }
}

/// # Safety
/// `body` is that of an open region, whose team follows it.
#[inline]
unsafe fn as_member<B>(body: *const B, number: u32, work: impl FnOnce(&Task)) {
    // SAFETY: by this function's contract.
    let member = Member::new(unsafe { body.add(1) }.cast(), number, ptr::null_mut());
    let task = member.implicit_task();
    task.enter(|| {
        places::bind(&task);
        work(&task);
    });
}
