//! TVM's parallel launch and barrier, on Treadle's pool.
//!
//! A launch starts as a loop over its tasks, so that it takes the cores that are free or come free. Tasks
//! wait for each other only in the barrier: whoever reaches that starts the rest as a team.

// Unit tests have no core to link to.
#![cfg(not(test))]

mod count;
mod errors;
mod group;
mod launch;
