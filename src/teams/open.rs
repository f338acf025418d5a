//! A team whose member 0 is the code between two calls.
//!
//! It is on the heap, so its members are safe even if the caller never comes back: `pthread_exit` may
//! end that thread in mid-team.

use std::cell::Cell;
use std::mem::MaybeUninit;

use super::{Members, Team, assemble};
use crate::error::Error;
use crate::observe::{Kind, OpenSpan};
use crate::scheduler::{Concurrency, Entered, Job, Local, Origin, Started};

pub struct OpenTeam<M> {
    job: Job<Team<M>>,
    caller: Cell<Option<(Started, Entered, Option<OpenSpan>)>>,
}

/// Room for a team, which its caller may keep between teams.
pub type Room<M> = MaybeUninit<OpenTeam<M>>;

impl<M: Members> OpenTeam<M> {
    /// Starts members 1 and up, and leaves the caller in member 0's context.
    ///
    /// # Safety
    /// If this succeeds, `room` is not touched or freed until `close` has returned.
    #[inline]
    pub unsafe fn open(
        local: &Local,
        room: &mut Room<M>,
        size: u32,
        concurrency: Concurrency,
        origin: Origin,
        members: M,
    ) -> Result<(), Error> {
        let (plan, lead) = assemble(local, size, concurrency, origin)?;
        let job = Job::new(local, &plan, &lead, Team(members));
        let team = &*room.write(Self { job, caller: Cell::new(None) });
        let region = team.job.region();
        // SAFETY: by this function's contract.
        let (mut started, entered) =
            unsafe { (team.job.start(local, lead), region.enter(local, 0)) };
        started.keep_first_unit();
        team.caller.set(Some((started, entered, local.observer.open_span(|| region.label))));
        Ok(())
    }

    /// Ends member 0, and waits for the others.
    ///
    /// # Safety
    /// `room` holds the innermost team that this thread has opened and not closed.
    #[inline]
    pub unsafe fn close(local: &Local, room: *mut Room<M>) {
        // SAFETY: by this function's contract.
        let team = unsafe { (*room).assume_init_ref() };
        let (started, entered, span) = team.caller.take().expect("the team has started");
        local.observer.close_span(span, Kind::Team, 0);
        entered.leave(local);
        // SAFETY: `open` started it, and nobody borrows the team once it has finished.
        unsafe {
            _ = team.job.finish(local, started);
            (*room).assume_init_drop();
        }
    }
}
