//! A job whose need of helpers comes and goes.
//!
//! Such a job leases nobody. It is on the board whenever it has work to spare, where spinning workers
//! see it by themselves, and sleepers are called.
//!
//! The light is a hint. It may stay on until a visitor finds no room, so that a job that has all the
//! workers writes nothing. One that is lost to a race only delays a helper: the job lights it at its
//! next change, and the monitor at its next look.

use super::gang::Gang;
use super::lead::Lead;
use super::local::Local;
use super::monitor;
use super::recruit::Client;
use super::region::{OwnerId, Shared};
use crate::os::{clock, without_unwinding};
use crate::protocol::lease::Rest;

/// Each newcomer calls others in its turn.
const MOST_CALLS: u32 = 2;

#[derive(Clone, Copy)]
pub struct Beacon {
    client: Client,
    gang: &'static Gang,
}

impl Beacon {
    /// Lets guests find `job` during `work`, then waits for them. No copy of the beacon may be used
    /// to change the light after `work`.
    pub fn advertising<R>(local: &Local, job: &impl Shared, work: impl FnOnce(Self) -> R) -> R {
        let lead = Lead::unleased(local, 1, 0, false);
        let Lead { client, gang, round, .. } = lead;
        monitor::summon(client.pool, client.class);
        // SAFETY: the gang is this thread's, the round has no workers, and the advert is closed below.
        unsafe { gang.open(job, round, [0; 2]) };
        let result = without_unwinding(|| work(Self { client, gang }));
        job.region().close(local, gang, || false);
        lead.end(local, clock::now());
        result
    }

    pub fn owner(self) -> OwnerId {
        self.client.owner
    }

    /// Returns whether there is any.
    #[inline]
    pub fn show_room(self, has_room: impl Fn() -> bool) -> bool {
        self.client.pool.board.show_room(self.gang, has_room)
    }

    #[inline]
    pub fn light(self) {
        self.client.pool.board.set_wanted(self.gang, true);
    }

    #[inline]
    pub fn is_lit(self) -> bool {
        self.client.pool.board.is_wanted(self.gang)
    }

    /// Whether another job wants helpers.
    #[inline]
    pub fn has_rival(self) -> bool {
        self.client.pool.board.wanted().any(|gang| gang.index != self.gang.index)
    }

    /// Wakes as many of `helpers` as are not spinning already, if the budget has room.
    pub fn call(self, local: &Local, helpers: impl FnOnce() -> u32) {
        if self.client.pool.budget.room() > 0 {
            let helpers = helpers();
            let spinning =
                self.client.idle_workers(Rest::Spinning).take(helpers as usize).count() as u32;
            self.client.call_guests(local, (helpers - spinning).min(MOST_CALLS));
        }
    }
}
