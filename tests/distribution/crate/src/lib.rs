//! An extension that uses the crate. test_crate.py writes the manifest.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

#[unsafe(no_mangle)]
pub extern "C" fn count_in_a_loop() -> usize {
    let count = AtomicUsize::new(0);
    treadle::parallel_for(0..1000, 1, |range| _ = count.fetch_add(range.len(), Relaxed));
    count.into_inner()
}
