//! Loom models of the protocols. `mutations.txt` shows that each can fail.

mod advert;
mod barrier;
mod claims;
mod completion;
mod encores;
pub mod harness;
mod hold;
mod mailbox;
mod published;
mod resizing;
mod runners;
mod signals;
mod tally;
mod thefts;
mod watchers;

use harness::{Data, model, share};
