//! Elastic counts: a scope gives its thread a fair share of the free cores, and it keeps that to the end.
//!
//! A kernel that is cut for T threads runs slower on fewer cores than one that is cut for fewer, so the
//! count is chosen before the request starts. `neighbours` finds the cores that other processes leave,
//! `shares` divides them among the open scopes, and `followers` takes the count to other libraries.
//! All of it is under one lock, which a scope takes once at each end.

#![forbid(unsafe_code)]

mod followers;
mod neighbours;
mod shares;
#[cfg(test)]
mod tests;

use std::cell::Cell;
use std::ffi::c_void;
use std::path::Path;
use std::sync::{Mutex, MutexGuard};

pub use followers::{Follower, follow};

use crate::error::{Error, Outcome};
use crate::observe;
use crate::os::clock::{self, MILLISECOND, Nanos};
use crate::os::thread::ExitHook;
use crate::os::{cancellation, fork, process};
use crate::per_process::{PerProcess, lock};
use crate::scheduler::{Local, Pool};
use crate::topology::LoadMeter;
use followers::Lowered;
use neighbours::{Neighbours, Reading};
use shares::Shares;

const REPORT_EVERY: Nanos = 200 * MILLISECOND;
/// While each caller has one thread the monitor sleeps, and so does not follow the quota and the masks.
const LIMITS_EVERY: Nanos = 1_000 * MILLISECOND;

#[derive(Default)]
struct State {
    shares: Shares,
    neighbours: Neighbours,
    meter: Option<LoadMeter>,
    next_limits: Nanos,
    next_report: Nanos,
}

static STATE: PerProcess<Mutex<State>> = PerProcess::new();

fn state() -> MutexGuard<'static, State> {
    lock(STATE.get().unwrap_or_else(|| STATE.init(Mutex::default).0))
}

/// A thread's outermost scope.
#[derive(Clone, Copy)]
struct Scope {
    share: u32,
    /// A forked child inherits the scope, but not the state that counts it.
    generation: u32,
    outer_limit: Option<u32>,
    lowered: Lowered,
}

thread_local! {
    static DEPTH: Cell<u64> = const { Cell::new(0) };
    static SCOPE: Cell<Option<Scope>> = const { Cell::new(None) };
}

/// A thread that ends in a scope must not keep its share.
static AT_THREAD_EXIT: ExitHook = ExitHook::new(give_back_at_exit);

extern "C" fn give_back_at_exit(_: *mut c_void) {
    DEPTH.set(0);
    SCOPE.take().inspect(give_back);
}

pub fn begin(local: &Local) {
    // The count of a region's caller holds for its members.
    if DEPTH.replace(DEPTH.get() + 1) > 0 || local.in_region() {
        return;
    }
    AT_THREAD_EXIT.arm(std::ptr::dangling_mut());
    let share = state().enter(Pool::get());
    let outer_limit = local.replace_limit(Some(local.limit().map_or(share, |it| it.min(share))));
    let (generation, lowered) = (fork::generation(), Lowered::to(share));
    SCOPE.set(Some(Scope { share, generation, outer_limit, lowered }));
}

pub fn end(local: &Local) -> Outcome {
    let depth = DEPTH.get().checked_sub(1);
    DEPTH.set(depth.ok_or(Error::InvalidState("no elastic scope is open on this thread"))?);
    if DEPTH.get() == 0
        && let Some(scope) = SCOPE.take()
    {
        scope.lowered.restore(scope.share);
        local.replace_limit(scope.outer_limit);
        give_back(&scope);
    }
    Ok(())
}

fn give_back(scope: &Scope) {
    if scope.generation == fork::generation() {
        state().leave(Pool::get(), scope.share);
    }
}

impl State {
    fn enter(&mut self, pool: &Pool) -> u32 {
        let (now, callers) = (clock::now(), self.shares.callers());
        self.look_around(pool, now, callers, callers + 1);
        let cores = pool.usable_cores();
        let share = self.shares.enter(now, self.neighbours.free_of(cores));
        if now >= self.next_report {
            self.next_report = now + REPORT_EVERY;
            observe::publish_elastic(share, cores);
        }
        share
    }

    fn leave(&mut self, pool: &Pool, share: u32) {
        let (now, callers) = (clock::now(), self.shares.callers());
        self.look_around(pool, now, callers, callers - 1);
        self.shares.leave(now, self.neighbours.free_of(pool.usable_cores()), share);
    }

    fn look_around(&mut self, pool: &Pool, now: Nanos, callers_before: u32, callers_after: u32) {
        if self.neighbours.wants_reading(now, callers_before > 0, callers_after > 0) {
            cancellation::held_off(|| self.take_reading(pool, now));
        }
    }

    #[cold]
    fn take_reading(&mut self, pool: &Pool, now: Nanos) {
        if now >= self.next_limits {
            self.next_limits = now + LIMITS_EVERY;
            pool.read_limits();
            let meter = Some(LoadMeter::new(Path::new("/"), &pool.cpus_in_use()));
            if meter != self.meter {
                (self.meter, self.neighbours) = (meter, Neighbours::default());
            }
        }
        let load = self.meter.as_ref().map(LoadMeter::read).unwrap_or_default();
        let reading = Reading { at: now, load, own: process::cpu_time() };
        self.neighbours.take_in(reading, pool.usable_cores());
    }
}
