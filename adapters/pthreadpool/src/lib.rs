//! The pthreadpool API on Treadle's pool. Threads, waiting and the budget are the core's.
//!
//! Each row of the table in `entry_points` describes a `grid` of tiles, and hands it to the one loop
//! in `run`. A `pool` is only a count.

#![allow(clippy::missing_safety_doc)]

mod denormals;
mod entry_points;
mod grid;
mod pool;
mod run;
