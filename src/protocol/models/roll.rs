use std::sync::Arc;

use super::{Data, model, share};
use crate::protocol::Roll;

#[test]
fn a_reader_finds_every_counted_entry_whole() {
    fn entry(value: u32) -> Data {
        let data = Data::default();
        data.add(value);
        data
    }
    model(|| {
        let roll = Arc::new(Roll::with_capacity(2));
        let writer = share(&roll, |roll| [1, 2, 3].map(|value| roll.push(|| entry(value))));
        for index in 0..roll.len() {
            assert_eq!(roll.get(index).get(), index as u32 + 1);
        }
        assert_eq!(writer.join().unwrap(), [true, true, false]);
    });
}
