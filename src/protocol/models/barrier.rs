use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use super::harness::model_within;
use super::{Data, share};
use crate::protocol::Breakable;
use crate::protocol::barrier::Barrier;

/// Runs `member` for each number, with one `Data` each. Under loom, two meet at a gate.
fn team(members: u32, preemptions: usize, member: fn(&Breakable, &[Data], u32)) {
    model_within(preemptions, move || {
        let data: Vec<_> = (0..members).map(|_| Data::default()).collect();
        let world = Arc::new((Breakable::new(members), data));
        let start = |number| share(&world, move |(barrier, data)| member(barrier, data, number));
        let others: Vec<_> = (1..members).map(start).collect();
        member(&world.0, &world.1, 0);
        others.into_iter().for_each(|other| other.join().unwrap());
    });
}

fn write_meet_read(barrier: &Breakable, data: &[Data], number: u32) {
    data[number as usize].add(1);
    barrier.wait(number, || false).unwrap();
    assert!(data.iter().all(|value| value.get() == 1));
}

#[test]
fn a_barrier_orders_writes_and_can_be_used_again() {
    team(2, 3, |barrier, data, number| {
        write_meet_read(barrier, data, number);
        barrier.wait(number, || false).unwrap();
        data[number as usize].add(1);
        barrier.break_down();
    });
}

#[test]
fn gates_meet_each_other_and_leaving_afterwards_breaks_nothing() {
    team(3, 2, |barrier, data, number| {
        write_meet_read(barrier, data, number);
        barrier.break_down();
    });
}

#[test]
fn a_member_that_leaves_early_frees_every_gate() {
    fn leave_or_learn_why<const LEAVER: u32>(barrier: &Breakable, data: &[Data], number: u32) {
        if number == LEAVER {
            data[0].add(1);
            barrier.break_down();
        } else {
            assert!(barrier.wait(number, || false).is_err());
            assert_eq!(data[0].get(), 1);
        }
    }
    team(3, 3, leave_or_learn_why::<2>);
    team(3, 3, leave_or_learn_why::<0>);
}

#[test]
fn values_are_folded_in_one_order_whoever_comes_last() {
    fn arrive((barrier, values): &(Barrier, [Data; 3]), member: u32) {
        // SAFETY: the barrier gives back the pointers that it was given, or null if it is faulty.
        let value = |pointer: *mut c_void| unsafe { pointer.cast::<Data>().as_ref() }.unwrap();
        let own = &values[member as usize];
        own.add(member + 1);
        // Appends a digit.
        let fold = |into, from| value(into).add(9 * value(into).get() + value(from).get());
        if barrier.arrive_with(member, ptr::from_ref(own).cast_mut().cast(), fold) {
            assert_eq!(values[0].get(), 123);
        }
    }
    model_within(3, || {
        let world = Arc::new((Barrier::new(3), Default::default()));
        let ticket = world.0.ticket();
        let others = [1, 2].map(|member| share(&world, move |world| arrive(world, member)));
        arrive(&world, 0);
        others.into_iter().for_each(|other| other.join().unwrap());
        assert!(world.0.has_opened(ticket));
    });
}
