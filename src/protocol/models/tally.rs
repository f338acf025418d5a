use std::sync::Arc;

use super::{Data, model, share};
use crate::protocol::Tally;

#[test]
fn settled_tallies_mean_that_work_and_what_it_launched_have_finished() {
    for (parent, child) in [(0, 1), (1, 0), (0, 0)] {
        model(move || {
            let world = Arc::<([Tally; 2], [Data; 2])>::default();
            world.0[parent].launch();
            let shared = Arc::clone(&world);
            let launcher = share(&world, move |(tallies, data)| {
                tallies[child].launch();
                let launched = share(&shared, move |(tallies, data)| {
                    data[1].add(1);
                    tallies[parent].finish();
                });
                data[0].add(1);
                tallies[parent].finish();
                launched
            });
            let (tallies, data) = &*world;
            if Tally::are_settled(tallies.iter()) {
                assert_eq!(data.each_ref().map(Data::get), [1, 1]);
            }
            launcher.join().unwrap().join().unwrap();
            assert!(Tally::are_settled(tallies.iter()));
        });
    }
}

#[test]
fn launches_from_several_threads_are_all_counted() {
    fn launch_and_finish(tally: &Tally) {
        tally.launch();
        tally.finish();
    }
    model(|| {
        let tally = Arc::<Tally>::default();
        let other = share(&tally, launch_and_finish);
        launch_and_finish(&tally);
        other.join().unwrap();
        assert!(Tally::are_settled([&*tally].into_iter()));
    });
}
