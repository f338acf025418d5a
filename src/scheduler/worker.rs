//! A worker's record, and taking a worker that is idle.
//!
//! The list of records only grows, and is read without a lock. A record outlives its thread: it is
//! then *retired*, and the next thread to start takes it over.

#![forbid(unsafe_code)]

use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use super::board::Board;
use super::budget::Budget;
use super::class::Class;
use super::gang::Gang;
use super::region::OwnerId;
use super::thread::Thread;
use crate::os::signals::SignalMask;
use crate::protocol::lease::{Lease, Place, Reservation, Rest, State};

/// Work that nobody waits for.
#[derive(Clone, Copy)]
pub enum Order {
    Call(fn(), SignalMask),
    /// Help the job of this gang, which cannot go on without it.
    Help(&'static Gang),
    Exit,
}

#[repr(C, align(128))]
pub struct Worker {
    pub lease: Lease<Order>,
    /// Whose work it may do. Only whoever has reserved it makes that narrower.
    owner: AtomicUsize,
    class: AtomicUsize,
    pub index: u32,
    pub thread: Thread,
    pub asleep_since: AtomicU64,
    /// And so is no helper.
    pub has_own_work: AtomicBool,
}

impl Worker {
    pub fn retired(index: u32) -> Self {
        let (class, thread, asleep_since, has_own_work) = Default::default();
        Self {
            lease: Lease::new(),
            owner: OwnerId::RETIRED.0.into(),
            class,
            index,
            thread,
            asleep_since,
            has_own_work,
        }
    }

    #[inline]
    pub fn owner(&self) -> OwnerId {
        OwnerId(self.owner.load(Acquire))
    }

    pub fn is_retired(&self) -> bool {
        self.owner() == OwnerId::RETIRED
    }

    /// Whether a thread or task keeps it between teams.
    pub fn is_kept(&self) -> bool {
        !matches!(self.owner(), OwnerId::ANYONE | OwnerId::TASKS | OwnerId::RETIRED)
    }

    pub fn is_in_pool(&self) -> bool {
        matches!(self.owner(), OwnerId::ANYONE | OwnerId::TASKS)
    }

    /// Returns it to the pool, if `owner` still keeps it.
    pub fn dismiss(&self, owner: OwnerId) {
        _ = self.owner.compare_exchange(owner.0, OwnerId::ANYONE.0, SeqCst, Relaxed);
    }

    #[inline]
    pub fn is_of(&self, class: &Class) -> bool {
        self.class.load(Relaxed) == ptr::from_ref(class).addr()
    }

    /// Whether its thread's priority or CPUs have changed. It makes a few system calls.
    pub fn is_unlike(&self, class: &Class) -> bool {
        self.thread.id().is_some_and(|id| !class.describes(id, self.thread.is_bound.load(Relaxed)))
    }

    /// Whether it may work for `client`. One that is kept has to, even if its owner has changed class.
    #[inline]
    pub fn serves(&self, client: OwnerId, class: &Class) -> bool {
        self.owner().serves(client) && (self.is_of(class) || self.is_kept())
    }

    /// Takes it out of its rest. Returns whether it had one.
    #[inline]
    pub fn wake(&self, budget: &Budget) -> bool {
        let rest = self.lease.wake();
        if rest == Rest::Asleep {
            budget.add(1);
        }
        if rest != Rest::Spinning {
            self.thread.parker.unpark();
        }
        rest != Rest::Spinning
    }

    /// Reserves it if it is idle, no job is counting on it, and it `suits`. `own` is a gang whose
    /// engagement is the calling thread's own.
    #[inline]
    pub fn reserve(
        &'static self,
        board: &Board,
        own: Option<&Gang>,
        suits: impl Fn(State) -> bool,
    ) -> Option<Reserved> {
        let is_engaged =
            |place: Place| own.is_none_or(|own| own.index != place.gang) && board.is_engaged(place);
        let is_free = |state: State| suits(state) && !state.place().is_some_and(is_engaged);
        loop {
            let state = self.lease.state();
            if state.is_busy() || !is_free(state) {
                return None;
            }
            if let Some(reservation) = self.lease.reserve(state) {
                if is_free(state) {
                    return Some(Reserved { worker: self, reservation });
                }
                reservation.release();
            }
        }
    }

    /// Has its thread end, if it could be reserved and `suits`. Returns whether it could.
    pub fn retire_if(
        &'static self,
        board: &Board,
        budget: &Budget,
        suits: impl Fn(State) -> bool,
    ) -> bool {
        let reserved = self.reserve(board, None, |state| !self.is_retired() && suits(state));
        reserved.map(|reserved| reserved.order(budget, Order::Exit)).is_some()
    }

    /// Reserves a retired record, for a thread that is about to start.
    pub fn revive(&'static self, class: &Class) -> Reserved {
        self.class.store(ptr::from_ref(class).addr(), Relaxed);
        loop {
            // One who saw it before it retired may be about to find that out.
            if let Some(reservation) = self.lease.reserve(self.lease.state()) {
                return Reserved { worker: self, reservation };
            }
            crate::os::thread::yield_core();
        }
    }
}

/// A worker that waits for this thread's word.
#[must_use]
pub struct Reserved {
    pub(super) worker: &'static Worker,
    pub(super) reservation: Reservation<'static, Order>,
}

impl Reserved {
    pub fn release(self) {
        self.reservation.release();
    }

    pub(super) fn set_owner(&self, owner: OwnerId) {
        self.worker.owner.store(owner.0, Release);
    }

    pub(super) fn order(self, budget: &Budget, order: Order) {
        match order {
            Order::Call(..) => self.worker.has_own_work.store(true, Relaxed),
            Order::Help(..) => {}
            Order::Exit => {
                // Or its last caller could count on the record's next thread.
                self.worker.lease.state().place().inspect(|&place| self.worker.lease.evict(place));
                self.set_owner(OwnerId::RETIRED);
            }
        }
        self.reservation.order(order);
        self.worker.wake(budget);
    }
}
