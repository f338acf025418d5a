//! Loom models of the protocols. `mutations.txt` shows that each can fail.

mod advert;
mod alarm;
mod arrivals;
mod barrier;
mod completion;
mod hold;
mod lease;
mod published;
mod roll;
mod runners;
mod seat;
mod share;
mod signals;
mod tally;
mod watchers;

use treadle_common::protocol::harness::{self, Data, model, share};
