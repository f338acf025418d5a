//! One CPU thread pool for a whole process.
//!
//! ```
//! #![forbid(unsafe_code)]
//!
//! let mut squares = vec![0_u64; 100_000];
//! treadle::parallel_chunks_mut(&mut squares, 1000, |index, chunk| {
//!     for (square, i) in chunk.iter_mut().zip(1000 * index as u64..) {
//!         *square = i * i;
//!     }
//! });
//! let sum = |range: std::ops::Range<usize>| squares[range].iter().sum::<u64>();
//! assert_eq!(treadle::parallel_reduce(0..100_000, 1000, 0, sum, |a, b| a + b), 333_328_333_350_000);
//! ```
//!
//! | Work | Use |
//! |---|---|
//! | Loops | [`parallel_for`], [`parallel_for_dynamic`], [`parallel_chunks_mut`] |
//! | Reductions | [`parallel_reduce`], [`parallel_reduce_reproducible`] |
//! | Tasks | [`join`], [`scope`] |
//! | Operators that depend on each other | [`Graph`] |
//! | Thread counts | [`with_limit`], [`elastic`], [`set_num_threads`] |
//!
//! Closures may borrow. A panic in one reaches the caller, once all the work that had started has ended.
//! A waiting thread runs only the work that it waits for, so it may hold a lock meanwhile.
//!
//! At its first call the crate looks for a Treadle in the process, such as that of `treadle run` or of
//! another Rust extension, and uses that pool. Otherwise it starts its own.

#![warn(missing_docs)]

mod counts;
mod failure;
mod graph;
mod loops;
mod pool;
mod reduce;
mod tasks;

pub use counts::{
    elastic, in_parallel_region, num_threads, set_num_threads, thread_num, with_limit,
};
pub use failure::Error;
pub use graph::{Graph, Node};
pub use loops::{parallel_chunks_mut, parallel_for, parallel_for_dynamic};
pub use reduce::{parallel_reduce, parallel_reduce_reproducible};
pub use tasks::{Scope, Task, join, scope};
