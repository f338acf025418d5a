use std::iter::repeat_with;
use std::sync::Arc;

use super::{Data, model, share};
use crate::protocol::chain::{Chain, Place};
use crate::protocol::deal::Deal;
use crate::protocol::dispenser::Dispenser;
use crate::protocol::progress::{Bells, Posts, Turn};
use crate::protocol::tally::{Mark, Tally};

#[test]
fn members_agree_on_each_value_while_nodes_are_reused() {
    /// Freeing it counts as a write.
    #[derive(Default)]
    struct Value(Data);

    impl Drop for Value {
        fn drop(&mut self) {
            if !std::thread::panicking() {
                self.0.add(0);
            }
        }
    }

    fn walk(chain: &Chain<Value>, member: u32, steps: u32) -> Vec<u32> {
        let place = Place::default();
        let step = |step| {
            let fill = |value: &mut Value| value.0.add(10 * step + member);
            // SAFETY: there are two places, and the value is read at once.
            unsafe { chain.advance(&place, 2, fill) }.0.get()
        };
        (1..=steps).map(step).collect()
    }
    for other_steps in [1, 3] {
        model(move || {
            let mut chain = Chain::default();
            chain.stock_with(Value::default());
            let chain = Arc::new(chain);
            let other = share(&chain, move |chain| walk(chain, 1, other_steps));
            assert!(walk(&chain, 0, 3).starts_with(&other.join().unwrap()));
        });
    }
}

#[test]
fn each_chunk_is_taken_once_and_none_after_the_final_one() {
    fn drain(deal: &Deal, member: u32) -> Vec<u32> {
        let chunks: Vec<_> = std::iter::from_fn(|| deal.take(member)).collect();
        assert!(!chunks.contains(&5) || chunks.last() == Some(&5));
        chunks
    }
    model(|| {
        let mut deal = Deal::with_capacity(3);
        // The third member never comes.
        deal.reset(6, 3);
        let deal = Arc::new(deal);
        let other = share(&deal, |deal| drain(deal, 1));
        let mut chunks = [drain(&deal, 0), other.join().unwrap()].concat();
        chunks.sort_unstable();
        assert_eq!(chunks, [0, 1, 2, 3, 4, 5]);
    });
}

#[test]
fn turns_order_their_regions() {
    fn run((turn, data, bells): &(Turn, Data, Bells), iteration: u32) {
        turn.wait_for(iteration.into(), bells);
        assert_eq!(data.get(), iteration);
        data.add(1);
        turn.pass_to((iteration + 1).into(), bells);
    }
    model(|| {
        let shared = Arc::new((Turn::default(), Data::default(), Bells::new(1)));
        let other = share(&shared, |shared| run(shared, 1));
        run(&shared, 0);
        run(&shared, 2);
        other.join().unwrap();
    });
}

#[test]
fn a_post_releases_its_iteration() {
    model(|| {
        let shared =
            Arc::new((Posts::new(Box::new([Default::default()])), Data::default(), Bells::new(1)));
        let other = share(&shared, |(posts, data, bells)| {
            data.add(1);
            posts.post(1, bells);
        });
        shared.0.post(0, &shared.2);
        shared.0.wait_for(1, &shared.2);
        assert_eq!(shared.1.get(), 1);
        other.join().unwrap();
    });
}

#[test]
fn each_single_has_one_winner() {
    fn claims(tally: &Tally) -> [bool; 3] {
        let mark = Mark::default();
        [(); 3].map(|()| tally.claim(&mark))
    }
    model(|| {
        let tally = Arc::default();
        let other = share(&tally, claims);
        assert_eq!(claims(&tally).map(|won| !won), other.join().unwrap());
    });
}

#[test]
fn a_monotonic_loop_hands_out_each_iteration_once_and_in_order() {
    fn drain(dispenser: &Dispenser) -> Vec<u64> {
        repeat_with(|| dispenser.take_one()).take_while(|&next| next < 4).collect()
    }
    model(|| {
        let dispenser = Arc::default();
        let other = share(&dispenser, drain);
        let taken = [drain(&dispenser), other.join().unwrap()];
        assert!(taken.iter().all(|own| own.is_sorted()));
        let mut all = taken.concat();
        all.sort_unstable();
        assert_eq!(all, [0, 1, 2, 3]);
    });
}
