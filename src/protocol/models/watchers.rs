use std::sync::Arc;

use super::{Data, model, share};
use crate::protocol::{Completion, Parker, Watchers};

struct World {
    completion: Completion<u32, ()>,
    watchers: Watchers<()>,
    parker: Parker,
    data: Data,
}

#[test]
fn a_watcher_wakes_also_when_its_lane_has_woken_it_before() {
    model(|| {
        let (completion, watchers) = (Completion::new(), Watchers::new());
        let (parker, data) = Default::default();
        let world = Arc::new(World { completion, watchers, parker, data });
        let watcher = share(&world, |world| {
            while world.watchers.enlist(&world.completion, |list| list.push(())).is_some() {
                world.parker.park(None);
            }
            assert_eq!(world.completion.result(), Some(7));
            assert_eq!(world.data.get(), 1);
        });
        world.parker.unpark();
        world.data.add(1);
        // SAFETY: it is called once.
        let finished = unsafe { world.completion.finish(7) };
        world.watchers.take(&finished).into_iter().for_each(|()| world.parker.unpark());
        watcher.join().unwrap();
    });
}
