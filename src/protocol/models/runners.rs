use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::harness::model_within;
use super::{Data, model, share};
use crate::protocol::Runners;
use crate::protocol::deques::Deques;
use crate::protocol::sync::AtomicU32;

struct World {
    runners: Runners,
    deques: Deques<usize>,
    limit: AtomicU32,
    inputs: [Data; 2],
}

impl World {
    fn new(limit: u32) -> Arc<Self> {
        let (runners, inputs) = Default::default();
        Arc::new(Self {
            runners,
            deques: Deques::new(2, || 0),
            limit: AtomicU32::new(limit),
            inputs,
        })
    }

    fn enlist(&self) -> bool {
        self.runners.enlist(|| self.limit.load(Relaxed), || self.deques.has_items(0).into())
    }

    /// Returns how many items it ran, as the searcher that it may have enlisted.
    fn launch(&self, item: usize) -> u32 {
        self.inputs[item].add(1);
        self.deques.edit(1 + item, |items| items.push_back(item));
        if self.runners.enlist(|| self.limit.load(Relaxed), || 1) { self.serve() } else { 0 }
    }

    fn serve(&self) -> u32 {
        let mut ran = 0;
        loop {
            let victim = self.deques.victims(0, |_| true).next();
            if let Some(item) =
                victim.and_then(|it| self.deques.edit(it.index, |it| it.pop_front()))
            {
                ran += self.inputs[item].get();
            }
            self.runners.leave(0);
            if !self.enlist() {
                return ran;
            }
        }
    }
}

#[test]
fn an_item_is_not_left_to_a_searcher_that_is_leaving() {
    model_within(2, || {
        let world = World::new(1);
        let other = share(&world, |world| world.launch(1));
        assert_eq!(world.launch(0) + other.join().unwrap(), 2);
        assert_eq!(world.runners.count(), 0);
    });
}

#[test]
fn an_item_is_not_left_to_a_runner_that_blocks() {
    model_within(2, || {
        let world = World::new(1);
        world.runners.resume();
        let launcher = share(&world, |world| world.launch(1));
        world.runners.suspend();
        let ran = if world.enlist() { world.serve() } else { 0 };
        assert_eq!(ran + launcher.join().unwrap(), 1);
    });
}

#[test]
fn a_deque_that_fills_as_a_thief_finds_it_empty_stays_listed() {
    model(|| {
        let deques = Arc::new(Deques::new(2, || 0));
        deques.edit(1, |items| items.push_back(()));
        deques.edit(1, |items| items.pop_back());
        let thief = share(&deques, |deques| deques.victims(0, |_| true).count());
        [2, 1].into_iter().for_each(|index| deques.edit(index, |items| items.push_back(())));
        thief.join().unwrap();
        assert_eq!(deques.victims(1, |_| true).map(|it| it.index).collect::<Vec<_>>(), [2, 1]);
    });
}

#[test]
fn runners_keep_to_their_limit() {
    model(|| {
        let runners = Arc::new(Runners::default());
        let other = share(&runners, |runners| runners.enlist(|| 1, || 2));
        assert_ne!(runners.enlist(|| 1, || 2), other.join().unwrap());
    });
}
