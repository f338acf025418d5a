use std::sync::Arc;

use super::harness::model_within;
use super::{model, share};
use crate::protocol::barrier::Barrier;
use crate::protocol::bell::Bell;
use crate::protocol::cancellation::Cancellation;

/// Returns whether the barrier opened.
fn meet((barrier, bell, cancellation): &(Barrier, Bell, Cancellation), number: u32) -> bool {
    let ticket = barrier.ticket();
    if barrier.arrive(number) {
        bell.ring_after_update();
    }
    bell.wait_until(|| barrier.has_opened(ticket) || cancellation.is_requested());
    barrier.has_opened(ticket)
}

#[test]
fn the_bell_wakes_those_who_wait_at_a_barrier() {
    model(|| {
        let world = Arc::new((Barrier::new(2), Bell::default(), Cancellation::default()));
        let other = share(&world, |world| assert!(meet(world, 1) && meet(world, 1)));
        assert!(meet(&world, 0) && meet(&world, 0));
        other.join().unwrap();
    });
}

#[test]
fn members_agree_on_which_barrier_was_cancelled() {
    model_within(2, || {
        let world = Arc::new((Barrier::new(3), Bell::default(), Cancellation::default()));
        let canceller = share(&world, |world| {
            assert!(meet(world, 1));
            world.2.request(&world.1);
        });
        let bystander = share(&world, |world| assert!(meet(world, 2)));
        assert_eq!([meet(&world, 0), meet(&world, 0)], [true, false]);
        canceller.join().unwrap();
        bystander.join().unwrap();
    });
}
