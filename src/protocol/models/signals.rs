use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use loom::sync::Mutex;

use super::{Data, model, share};
use crate::protocol::sync::AtomicU32;
use crate::protocol::{Parker, Signals};

#[derive(Default)]
struct State {
    ready_nodes: u32,
    driver_is_idle: bool,
}

type World = (Mutex<State>, Signals, Parker);

fn make_a_node_ready((state, signals, parker): &World) {
    let mut state = state.lock().unwrap();
    state.ready_nodes += 1;
    if std::mem::take(&mut state.driver_is_idle) {
        signals.summon_driver();
        drop(state);
        parker.unpark();
    }
}

#[test]
fn the_driver_misses_no_summons() {
    model(|| {
        let world = Arc::<World>::default();
        let others = [(); 2].map(|()| share(&world, make_a_node_ready));
        let (state, signals, parker) = &*world;
        loop {
            let mut state = state.lock().unwrap();
            if state.ready_nodes == 2 {
                break;
            }
            state.driver_is_idle = true;
            signals.excuse_driver();
            drop(state);
            while !signals.is_driver_summoned() {
                parker.park(None);
            }
        }
        others.into_iter().for_each(|other| other.join().unwrap());
    });
}

#[test]
fn a_node_made_ready_without_the_lock_is_seen_or_gets_a_summons() {
    model(|| {
        let world = Arc::<(Signals, AtomicU32)>::default();
        let helper = share(&world, |(signals, ready_nodes)| {
            ready_nodes.store(1, Relaxed);
            signals.may_driver_miss_them()
        });
        world.0.excuse_driver();
        let is_seen = world.1.load(Relaxed) == 1;
        assert!(helper.join().unwrap() || is_seen);
    });
}

#[test]
fn the_door_admits_no_more_than_it_may_and_closes_after_the_last() {
    model(|| {
        let world = Arc::<(Signals, Data)>::default();
        world.0.open();
        let helpers = [(); 2].map(|()| {
            share(&world, |(signals, output)| {
                if signals.enter(1) {
                    output.add(1);
                }
                signals.leave()
            })
        });
        let is_closed = world.0.try_close();
        let seen = is_closed.then(|| world.1.get());
        let was_told = helpers.map(|helper| helper.join().unwrap()).contains(&true);
        assert!(seen.map_or(was_told, |seen| seen == world.1.get()));
    });
}
