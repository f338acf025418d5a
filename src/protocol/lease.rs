//! Whom a worker works for, and how others take it without a word from its caller.
//!
//! A worker's `Lease` is one word: the seat that it polls, if any; its `Rest`; `BUSY`; and `ORDERED`.
//! It does not change from job to job, so a caller checks its workers in its own cache.
//!
//! **Reserving.** Whoever wants an idle worker for something else, the worker included, sets `BUSY`
//! by a compare-and-swap. It alone may then give the worker a seat, or write its order. Clearing
//! `BUSY` releases and setting it acquires, so reservations are in order. Taking a worker out of a
//! seat needs none, if the seat is one's own.
//!
//! **A worker that a caller counts on is not taken, and does not sleep.** The caller announces the
//! seats that it wants in its `Engagement`, fences, and then reads their workers' leases. A reserver
//! sets `BUSY`, or a worker its rest, fences, and then reads the engagement. One of the fences comes
//! first. So either the caller sees the change, and does without the worker or wakes it; or the other
//! sees the seat engaged, and undoes its change. A seat is engaged until its door has been left.
//! A reserved worker may still fall asleep, looking at its old seat. So a caller learns the rest of a
//! newcomer from the very update that seats it.
//!
//! **No lost wake-up.** A worker announces its rest by a compare-and-swap that fails once it has an
//! order, and the sender calls `wake` after giving one. Whoever takes a rest out of the word is told
//! so, exactly once, which keeps the pool's count of awake threads exact.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use super::seat::{Door, Round};
use super::sync::{AtomicU32, AtomicU64, UnsafeCell, fence_after_update};

const BUSY: u32 = 1;
const ORDERED: u32 = 1 << 1;
const REST_SHIFT: u32 = 2;
const REST: u32 = 0b11 << REST_SHIFT;
const SEAT_SHIFT: u32 = 4;
const GANG_SHIFT: u32 = 15;
const PLACE: u32 = !0 << SEAT_SHIFT;

/// How an idle worker is waiting.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Rest {
    Spinning = 0,
    Asleep = 1,
    /// Asleep for a while, because another thread wants its core.
    Contended = 2,
}

/// A seat below 2^11, of a gang below 2^16.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Place {
    pub gang: u32,
    pub seat: u32,
}

impl Place {
    #[inline]
    fn bits(self) -> u32 {
        (self.gang + 1) << GANG_SHIFT | self.seat << SEAT_SHIFT
    }
}

/// One reading of a lease.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct State(u32);

impl State {
    #[inline]
    pub fn is_busy(self) -> bool {
        self.0 & BUSY != 0
    }

    /// It has an order, or is carrying one out.
    #[inline]
    pub fn is_ordered(self) -> bool {
        self.0 & ORDERED != 0
    }

    #[inline]
    pub fn rest(self) -> Rest {
        match (self.0 & REST) >> REST_SHIFT {
            0 => Rest::Spinning,
            1 => Rest::Asleep,
            _ => Rest::Contended,
        }
    }

    #[inline]
    pub fn place(self) -> Option<Place> {
        let gang = (self.0 >> GANG_SHIFT).checked_sub(1)?;
        Some(Place { gang, seat: (self.0 & ((1 << GANG_SHIFT) - 1)) >> SEAT_SHIFT })
    }

    #[inline]
    pub fn is_idle_at(self, place: Place) -> bool {
        self.0 & !REST == place.bits()
    }
}

pub struct Lease<T> {
    word: AtomicU32,
    order: UnsafeCell<Option<T>>,
}

// SAFETY: the protocol gives one thread at a time access to the order.
unsafe impl<T: Send> Sync for Lease<T> {}

impl<T: Copy> Lease<T> {
    pub fn new() -> Self {
        Self { word: AtomicU32::new(0), order: UnsafeCell::new(None) }
    }

    #[inline]
    pub fn state(&self) -> State {
        State(self.word.load(Acquire))
    }

    /// Fails unless `seen` is idle and current. The seat may still be engaged: look afterwards.
    #[inline]
    pub fn reserve(&self, seen: State) -> Option<Reservation<'_, T>> {
        let reserve = || self.word.compare_exchange(seen.0, seen.0 | BUSY, SeqCst, Relaxed).is_ok();
        (!seen.is_busy() && reserve()).then(|| {
            fence_after_update();
            Reservation(self)
        })
    }

    /// For the caller whose seat `place` is: ends the lease, if it is still that one.
    pub fn evict(&self, place: Place) {
        let evicted = |word| (word & PLACE == place.bits()).then_some(word & !PLACE);
        _ = self.word.fetch_update(Relaxed, Relaxed, evicted);
    }

    /// For the worker. Fails if the word has changed. Its seat may be engaged: look afterwards.
    pub fn rest(&self, seen: State, rest: Rest) -> bool {
        let resting = seen.0 & !REST | (rest as u32) << REST_SHIFT;
        let is_resting = !seen.is_ordered()
            && self.word.compare_exchange(seen.0, resting, SeqCst, Relaxed).is_ok();
        fence_after_update();
        is_resting
    }

    /// Returns the rest that the worker was in: unless it was spinning, unpark it.
    #[inline]
    pub fn wake(&self) -> Rest {
        let awake = |word| (word & REST != 0).then_some(word & !REST);
        self.word
            .fetch_update(Release, Relaxed, awake)
            .map_or(Rest::Spinning, |old| State(old).rest())
    }

    /// The order, if there is one, and the reservation that came with it.
    ///
    /// # Safety
    /// Only the worker calls it, and not while it has the last order's reservation.
    #[inline]
    pub unsafe fn take_order(&self) -> Option<(T, Reservation<'_, T>)> {
        // SAFETY: nobody writes the order until the worker ends this reservation.
        let order = || self.order.with(|order| unsafe { *order });
        Some((self.state().is_ordered().then(order)??, Reservation(self)))
    }
}

/// The sole right to a worker. Dropping it leaves the worker busy for good.
#[must_use]
pub struct Reservation<'a, T>(&'a Lease<T>);

impl<T> Reservation<'_, T> {
    /// Leaves the worker idle, in the seat that it has.
    #[inline]
    pub fn release(self) {
        self.0.word.fetch_and(!(BUSY | ORDERED), Release);
    }

    /// Leaves the worker idle, in a new seat. Returns its rest at that moment.
    #[inline]
    pub fn release_to(self, place: Place) -> Rest {
        let old = self.0.word.fetch_update(Release, Relaxed, |it| Some(it & REST | place.bits()));
        old.map_or(Rest::Spinning, |old| State(old).rest())
    }

    /// Passes the reservation to the worker. Call `wake` next.
    #[inline]
    pub fn order(self, order: T) {
        // SAFETY: this is the only reservation, and the worker reads only after the flag is set.
        self.0.order.with_mut(|slot| unsafe { *slot = Some(order) });
        self.0.word.fetch_or(ORDERED, Release);
    }
}

/// The round that a caller is preparing or running, whose width is 0 in between.
#[derive(Default)]
pub struct Engagement(AtomicU64);

impl Engagement {
    /// For the caller, before it reads the leases of the round's seats.
    #[inline]
    pub fn announce(&self, round: Round) {
        self.0.swap(round.0, SeqCst);
        fence_after_update();
    }

    /// For the caller: the same round, with fewer seats.
    #[inline]
    pub fn narrow(&self, round: Round) {
        self.0.store(round.0, Release);
    }

    #[inline]
    pub fn round(&self) -> Round {
        Round(self.0.load(Acquire))
    }

    /// Whether the caller may be counting on the worker of `seat`, whose door that is.
    #[inline]
    pub fn covers(&self, seat: u32, door: &Door) -> bool {
        let round = self.round();
        (1..round.width()).contains(&seat) && !door.presence(round).has_left()
    }
}
