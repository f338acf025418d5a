//! The lock-free protocols, and nothing else.
//!
//! Each module opens with its states, owners and orderings, and has a loom model in `models`, which
//! runs this very code through the `sync` facade.

pub mod bell;
pub mod cancellation;
pub mod chain;
pub mod deal;
pub mod dispenser;
pub mod halves;
pub mod lock;
pub mod offspring;
pub mod precedence;
pub mod progress;
mod sync;
pub mod tally;

pub use treadle_common::protocol::{barrier, deques, share};

#[cfg(all(test, loom))]
mod models;
