//! The lock-free protocols, and nothing else: no policy, no clock, no pool.
//!
//! Each module opens with its states, owners and orderings, and has a loom model in `models`, which
//! runs this very code through the `sync` facade.

mod advert;
mod barrier;
mod completion;
pub mod deques;
mod encores;
mod hold;
pub mod mailbox;
mod parker;
mod published;
mod roll;
mod runners;
mod share;
mod signals;
mod sync;
mod tally;
mod thefts;
mod vacancies;
mod watchers;

#[cfg(all(test, loom))]
mod models;

pub use advert::{Advert, Posted, Visit};
pub use barrier::Barrier;
pub use completion::{Completion, Finished};
pub use encores::Encores;
pub use hold::Hold;
pub use parker::Parker;
pub use published::Published;
pub use roll::Roll;
pub use runners::Runners;
pub use share::Share;
pub use signals::Signals;
pub use tally::Tally;
pub use thefts::Thefts;
use vacancies::Vacancies;
pub use watchers::Watchers;

/// Vacancies for the widest job.
pub type Seats = Vacancies<{ crate::settings::MAX_THREADS.div_ceil(64) as usize }>;
