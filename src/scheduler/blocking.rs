//! Threads that wait for something other than the pool, and the cores that they give back.

#![forbid(unsafe_code)]

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::local::Local;
use super::pool::Pool;
use super::recruit::Client;
use super::thread::Thread;
use crate::os::clock;

/// Wakes one thread from `Local::park` or `Region::wait_until`. It may outlive the thread.
#[derive(Clone, Copy)]
pub struct Waker(&'static Thread);

impl Waker {
    #[inline]
    pub fn wake(self) {
        self.0.parker.unpark();
    }
}

impl PartialEq for Waker {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Local {
    pub fn waker(&self) -> Waker {
        Waker(self.thread)
    }

    /// May return early.
    pub fn park(&self, timeout: Option<Duration>) {
        self.thread.parker.park(timeout);
    }

    /// Leaves this thread out of the budget during `work`. Its task keeps its permit.
    pub fn without_a_core<R>(&self, pool: &'static Pool, work: impl FnOnce() -> R) -> R {
        let was_counted = self.is_counted.replace(false);
        if was_counted {
            pool.budget.add(-1);
            self.pass_core_on(pool);
        }
        let result = work();
        pool.budget.add(was_counted.into());
        self.is_counted.set(was_counted);
        result
    }

    /// Lends this thread's place in the budget, and its task's permit, to others while it is in `block`.
    pub fn while_blocked<R>(&self, pool: &'static Pool, block: impl FnOnce() -> R) -> R {
        let permit = self.permit();
        permit.inspect(|permit| permit.give_up(self));
        let result = self.without_a_core(pool, block);
        permit.inspect(|permit| permit.take_back());
        result
    }

    /// As `while_blocked`, and a new helper may stand in for this thread. If it holds no core, or
    /// `most` threads are lending theirs, it is a plain call.
    pub fn lending_core<R>(&self, pool: &'static Pool, most: u32, block: impl FnOnce() -> R) -> R {
        let blocked = &pool.budget.blocked;
        let one_more = |count| (count < most).then_some(count + 1);
        if !self.is_counted.get() || blocked.fetch_update(Relaxed, Relaxed, one_more).is_err() {
            return block();
        }
        let result = self.while_blocked(pool, block);
        blocked.fetch_sub(1, Relaxed);
        result
    }

    /// For a thread that has left the budget: calls a worker to a job that is short of helpers.
    pub fn pass_core_on(&self, pool: &'static Pool) {
        if pool.wants_helpers() {
            let class = self.class(clock::now());
            if let Some(gang) = pool.board.wanted().find(|gang| gang.is_of(class)) {
                Client { pool, class, owner: gang.owner() }.call_guest(true);
            }
        }
    }
}
