use std::sync::Arc;

use super::{Data, model, share};
use crate::protocol::Arrivals;

type World = (Arrivals, [Data; 2]);

fn end_node((arrivals, outputs): &World, node: usize) -> bool {
    outputs[node].add(1);
    let is_last = arrivals.add(1 + node as u32, 3);
    assert!(!is_last || outputs.iter().all(|output| output.get() > 0));
    is_last
}

#[test]
fn one_predecessor_is_last_and_comes_after_the_others() {
    model(|| {
        let world = Arc::<World>::default();
        for _run in 0..2 {
            let other = share(&world, |world| end_node(world, 0));
            assert_ne!(end_node(&world, 1), other.join().unwrap());
        }
    });
}
