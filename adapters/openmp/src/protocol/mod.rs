//! The lock-free protocols, and nothing else.
//!
//! Each module opens with its states, owners and orderings, and has a loom model in `models`, which
//! runs this very code through the `sync` facade.

#[path = "../../../../src/protocol/barrier.rs"]
#[allow(dead_code, reason = "the core makes one for each team")]
pub mod barrier;
pub mod bell;
pub mod cancellation;
pub mod chain;
pub mod deal;
#[path = "../../../../src/protocol/deques.rs"]
#[allow(dead_code, reason = "each of the two crates uses a part")]
pub mod deques;
pub mod dispenser;
pub mod halves;
pub mod lock;
pub mod offspring;
pub mod precedence;
pub mod progress;
#[path = "../../../../src/protocol/share.rs"]
#[allow(dead_code, reason = "the core uses more of it")]
pub mod share;
mod sync;
pub mod tally;

#[cfg(all(test, loom))]
mod models;
