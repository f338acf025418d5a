//! The lock-free protocols, and nothing else: no policy, no clock, no pool.
//!
//! Each module opens with its states, owners and orderings, and has a loom model in `models`, which
//! runs this very code through the `sync` facade.

mod advert;
mod alarm;
mod arrivals;
mod breakable;
mod completion;
mod hold;
pub mod lease;
mod parker;
mod published;
mod roll;
mod runners;
pub mod seat;
mod signals;
mod sync;
mod tally;
mod watchers;

#[cfg(all(test, loom))]
mod models;

pub use advert::{Advert, Visit};
pub use alarm::Alarm;
pub use arrivals::Arrivals;
pub use breakable::Breakable;
pub use completion::{Completion, Finished};
pub use hold::Hold;
pub use parker::Parker;
pub use published::Published;
pub use roll::Roll;
pub use runners::Runners;
pub use signals::Signals;
pub use tally::Tally;
use treadle_common::protocol::barrier;
pub use treadle_common::protocol::{deques, share};
pub use watchers::Watchers;
