use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use super::harness::model_within;
use super::{Data, model, share};
use crate::protocol::bell::Bell;
use crate::protocol::deques::{Deques, SHARED};
use crate::protocol::halves::Halves;
use crate::protocol::precedence::{Blockers, Outcome};
use crate::protocol::sync::fence;

#[test]
fn a_member_that_is_falling_asleep_is_called_for_each_task() {
    model_within(2, || {
        let world = Arc::new((Deques::new(1, || 0), Bell::default(), <[Data; 2]>::default()));
        let producer = share(&world, |(deques, bell, inputs)| {
            for (task, input) in inputs.iter().enumerate() {
                input.add(1);
                deques.edit(SHARED, |tasks| tasks.push_back(task));
                fence(SeqCst);
                bell.call_one();
            }
        });
        let (deques, bell, inputs) = &*world;
        let mut total = 0;
        while total < 2 {
            if bell.sleep_unless(&mut || deques.glimpse(SHARED).length > 0) {
                total += deques.edit(SHARED, VecDeque::pop_front).map_or(0, |it| inputs[it].get());
            }
        }
        producer.join().unwrap();
    });
}

#[test]
fn a_task_is_ready_once_and_sees_the_work_of_its_predecessors() {
    struct World {
        outcomes: [Outcome<()>; 2],
        work: [Data; 2],
        blockers: Blockers,
    }

    impl World {
        /// Returns how many times it ran the successor.
        fn unblock(&self) -> usize {
            let is_ready = self.blockers.remove_one();
            assert!(!is_ready || self.work.iter().all(|work| work.get() == 1));
            is_ready.into()
        }
    }

    model(|| {
        let (outcomes, work) = Default::default();
        let world = Arc::new(World { outcomes, work, blockers: Blockers::held_by_spawner() });
        let predecessors = [0, 1].map(|task| {
            share(&world, move |world| {
                world.work[task].add(1);
                world.outcomes[task].finish().into_iter().map(|()| world.unblock()).sum::<usize>()
            })
        });
        world.outcomes.iter().for_each(|outcome| outcome.block((), &world.blockers));
        let runs = world.unblock();
        assert_eq!(predecessors.into_iter().fold(runs, |runs, it| runs + it.join().unwrap()), 1);
    });
}

#[test]
fn the_later_of_a_body_and_its_event_completes_the_task() {
    fn end((halves, work): &(Halves, [Data; 2]), half: usize) -> bool {
        work[half].add(1);
        let is_complete = halves.end_one();
        assert!(!is_complete || work[1 - half].get() == 1);
        is_complete
    }
    model(|| {
        let world = Arc::default();
        let event = share(&world, |world| end(world, 1));
        assert_ne!(end(&world, 0), event.join().unwrap());
    });
}
