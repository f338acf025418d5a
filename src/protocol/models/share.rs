use std::sync::Arc;

use super::{model, share};
use crate::protocol::share::{Share, victims};

#[test]
fn each_unit_is_taken_or_stolen_once_though_nobody_filled_the_shares() {
    fn serve(shares: &[Share; 2], seat: u32) -> Vec<u32> {
        let dealt = |seat: u32| shares[seat as usize].dealt(2, move || 3 * seat..3);
        let mut units = Vec::new();
        loop {
            units.extend(
                std::iter::from_fn(|| dealt(seat).take(|_| 1)).flat_map(|(units, _)| units),
            );
            match victims(seat, 2).find_map(|victim| dealt(victim).steal()) {
                Some(stolen) => dealt(seat).refill(stolen),
                None => return units,
            }
        }
    }
    model(|| {
        let shares = Arc::new([Share::default(), Share::default()]);
        // What an earlier job left.
        shares[1].dealt(1, || 0..0).refill(7..9);
        let thief = share(&shares, |shares| serve(shares, 1));
        let mut units = [serve(&shares, 0), thief.join().unwrap()].concat();
        units.sort_unstable();
        assert_eq!(units, [0, 1, 2]);
    });
}
