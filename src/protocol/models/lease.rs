use std::sync::Arc;

use super::{Data, model, share};
use crate::protocol::Parker;
use crate::protocol::lease::{Engagement, Lease, Place, Rest};
use crate::protocol::seat::{Door, Round};

const PLACE: Place = Place { gang: 0, seat: 1 };

struct World {
    lease: Lease<u32>,
    engagement: Engagement,
    door: Door,
    parker: Parker,
    data: Data,
}

impl World {
    /// Its worker is idle in its seat.
    fn new() -> Arc<Self> {
        let (engagement, door, parker, data) = Default::default();
        let lease = Lease::new();
        lease.reserve(lease.state()).unwrap().release_to(PLACE);
        Arc::new(Self { lease, engagement, door, parker, data })
    }

    fn engage(&self) {
        self.engagement.announce(Round::default().next().with(2, false));
    }

    fn is_engaged(&self) -> bool {
        self.engagement.covers(PLACE.seat, &self.door)
    }
}

#[test]
fn a_worker_that_a_caller_counts_on_is_not_taken() {
    model(|| {
        let world = World::new();
        let rival = share(&world, |world| {
            let _kept = world.lease.reserve(world.lease.state()).unwrap();
            !world.is_engaged()
        });
        world.engage();
        let is_counted_on = world.lease.state().is_idle_at(PLACE);
        assert!(!(rival.join().unwrap() && is_counted_on));
    });
}

#[test]
fn a_worker_that_a_caller_counts_on_does_not_sleep_unseen() {
    model(|| {
        let world = World::new();
        let worker = share(&world, |world| {
            world.lease.rest(world.lease.state(), Rest::Asleep) && !world.is_engaged()
        });
        world.engage();
        let seems_awake = world.lease.state().rest() == Rest::Spinning;
        assert!(!(worker.join().unwrap() && seems_awake));
    });
}

#[test]
fn a_worker_that_is_being_seated_does_not_sleep_unseen() {
    model(|| {
        let world = World::new();
        world.lease.evict(PLACE);
        let worker = share(&world, |world| {
            let state = world.lease.state();
            world.lease.rest(state, Rest::Asleep)
                && !(state.place().is_some() && world.is_engaged())
        });
        world.engage();
        let lease = &world.lease;
        let reservation = std::iter::repeat_with(|| lease.reserve(lease.state())).flatten().next();
        let seems_awake = reservation.unwrap().release_to(PLACE) == Rest::Spinning;
        assert!(!(worker.join().unwrap() && seems_awake));
    });
}

#[test]
fn a_worker_that_is_falling_asleep_gets_its_order() {
    model(|| {
        let world = World::new();
        let worker = share(&world, |World { lease, parker, data, .. }| {
            loop {
                // SAFETY: this is the worker, and there is one order.
                if let Some((order, reservation)) = unsafe { lease.take_order() } {
                    assert_eq!(order, data.get());
                    return reservation.release();
                }
                if lease.rest(lease.state(), Rest::Asleep) {
                    while lease.state().rest() != Rest::Spinning {
                        parker.park(None);
                    }
                }
            }
        });
        let World { lease, parker, data, .. } = &*world;
        let reservation = std::iter::repeat_with(|| lease.reserve(lease.state())).flatten().next();
        data.add(7);
        reservation.unwrap().order(7);
        if lease.wake() != Rest::Spinning {
            parker.unpark();
        }
        worker.join().unwrap();
    });
}

#[test]
fn reservations_come_one_after_another() {
    fn reserve(world: &World, is_moved: bool) {
        if let Some(reservation) = world.lease.reserve(world.lease.state()) {
            world.data.add(1);
            if is_moved {
                reservation.release_to(Place { seat: 2, ..PLACE });
            } else {
                reservation.release();
            }
        }
    }
    model(|| {
        let world = World::new();
        let rival = share(&world, |world| reserve(world, true));
        reserve(&world, false);
        rival.join().unwrap();
        assert!(world.data.get() > 0);
    });
}

#[test]
fn an_eviction_spares_a_new_lease() {
    const NEW: Place = Place { gang: 1, seat: 1 };
    model(|| {
        let world = World::new();
        let reservation = world.lease.reserve(world.lease.state()).unwrap();
        let caller = share(&world, |world| world.lease.evict(PLACE));
        reservation.release_to(NEW);
        caller.join().unwrap();
        assert!(world.lease.state().is_idle_at(NEW));
    });
}

#[test]
fn a_rest_is_ended_once() {
    model(|| {
        let world = World::new();
        assert!(world.lease.rest(world.lease.state(), Rest::Asleep));
        let rival = share(&world, |world| world.lease.wake());
        assert_ne!(world.lease.wake(), rival.join().unwrap());
    });
}
