//! Rayon's loop and fork, and the crate's, for the benchmarks in C++.

use rayon::prelude::*;

/// The context is a pointer, which Rust would not share as one.
type Body = extern "C" fn(context: usize, begin: i64, end: i64) -> i32;
type Half = extern "C" fn(context: usize) -> i32;

#[unsafe(no_mangle)]
pub extern "C" fn rayon_start(threads: usize) {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build_global().expect("rayon starts");
}

/// Rayon splits the range for as long as that feeds its thieves.
#[unsafe(no_mangle)]
pub extern "C" fn rayon_for_range(n: i64, body: Body, context: usize) {
    rayon::iter::split(0..n, |range| match range.start.midpoint(range.end) {
        middle if middle > range.start => (range.start..middle, Some(middle..range.end)),
        _ => (range, None),
    })
    .for_each(|range| _ = body(context, range.start, range.end));
}

#[unsafe(no_mangle)]
pub extern "C" fn rayon_twice(half: Half, context: usize) {
    rayon::join(|| half(context), || half(context));
}

#[cfg(feature = "treadle")]
#[unsafe(no_mangle)]
pub extern "C" fn crate_for_range(n: i64, body: Body, context: usize) {
    treadle::parallel_for_dynamic(0..n as usize, 1, |range| {
        body(context, range.start as i64, range.end as i64);
    });
}

#[cfg(feature = "treadle")]
#[unsafe(no_mangle)]
pub extern "C" fn crate_twice(half: Half, context: usize) {
    treadle::join(|| half(context), || half(context));
}
