//! Opening a parallel region.

use std::ffi::c_void;
use std::ptr;

use super::grant::{Grant, Request};
use super::{Member, Task, Team};
use crate::pool::{self, TeamPlan};
use crate::{places, tasking};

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
    let parent = Task::current();
    let grant = Grant::new(parent, request);
    grant.try_sizes(request, |size, flags| {
        let region = Region { body, team: grant.team(size) };
        prepare(&region.team);
        if size == 1 {
            region.run_member(ptr::null(), 0);
            return true;
        }
        let plan = region.plan(size, flags, request.function, data);
        // SAFETY: the region outlives the call, and its members share only what is meant for that.
        unsafe { pool::treadle_internal_team_run(&plan) == 0 }
    });
}

/// The core prefetches its first two cache lines.
#[repr(C)]
struct Region<B> {
    body: B,
    team: Team,
}

impl<B: Fn(&Task)> Region<B> {
    #[inline]
    fn plan(&self, members: u32, flags: u32, code: *const c_void, data: *const c_void) -> TeamPlan {
        unsafe extern "C" fn body<B: Fn(&Task)>(
            region: *mut c_void,
            threads: *const c_void,
            number: u32,
        ) {
            // SAFETY: the context is the region, which outlives its members.
            unsafe { &*region.cast::<Region<B>>() }.run_member(threads, number);
        }
        unsafe extern "C" fn encore<B>(region: *mut c_void, threads: *const c_void, number: u32) {
            // SAFETY: as above.
            let member = Member::new(
                unsafe { &raw const (*region.cast::<Region<B>>()).team },
                number,
                threads,
            );
            let task = member.implicit_task();
            task.enter(|| {
                let _bound = places::bind(&task);
                tasking::encore(&task);
            });
        }
        let ctx = ptr::from_ref(self).cast_mut().cast();
        TeamPlan { members, flags, body: body::<B>, encore: encore::<B>, ctx, code, data }
    }

    #[inline]
    fn run_member(&self, threads: *const c_void, number: u32) {
        let member = Member::new(&self.team, number, threads);
        let task = member.implicit_task();
        task.enter(|| {
            let _bound = places::bind(&task);
            (self.body)(&task);
            tasking::end_of_body(&task);
        });
    }
}

type BoxedBody = Box<dyn Fn(&Task)>;

/// A region whose first member is the code between `open` and `close`.
#[repr(C)]
struct OpenRegion {
    task: Task,
    member: Member,
    region: Region<BoxedBody>,
    grant: Grant<'static>,
    bound: Option<places::Bound>,
}

/// As `parallel`, but the caller goes on as member 0, until it calls `close`.
pub fn open(request: Request, prepare: impl Fn(&Team), body: impl Fn(&Task) + Copy + 'static) {
    let grant = Grant::new(Task::current(), request);
    let open = Box::into_raw(Box::<OpenRegion>::new_uninit()).cast::<OpenRegion>();
    let mut threads = ptr::null();
    // SAFETY: each field is written before it is read, and the box stays until `close`.
    unsafe {
        let region = &raw mut (*open).region;
        grant.try_sizes(request, |size, flags| {
            region.write(Region { body: Box::new(body), team: grant.team(size) });
            prepare(&(*region).team);
            let plan = (*region).plan(size, flags, request.function, ptr::null());
            let is_open = size == 1 || pool::treadle_internal_team_open(&plan, &mut threads) == 0;
            if !is_open {
                region.drop_in_place();
            }
            is_open
        });
        (&raw mut (*open).grant).write(grant);
        (&raw mut (*open).member).write(Member::new(&raw const (*region).team, 0, threads));
        (&raw mut (*open).task).write((*open).member.implicit_task());
        Task::make_current(open.cast());
        (&raw mut (*open).bound).write(places::bind(&(*open).task));
    }
}

/// # Safety
/// The current task is the one that `open` made.
pub unsafe fn close() {
    // SAFETY: the task is the first field of its box, which is freed after the last member has ended.
    unsafe {
        let open = (*pool::treadle_internal_context()).state.cast::<OpenRegion>();
        tasking::end_of_body(&(*open).task);
        Task::make_current(ptr::null());
        let threads = (*open).member.threads();
        if !threads.is_null() {
            pool::treadle_internal_team_close(threads);
        }
        Task::make_current((*open).grant.parent);
        drop(Box::from_raw(open));
    }
}
