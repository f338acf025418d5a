//! Loom models of the protocols. `mutations.txt` shows that each can fail.

mod barrier;
mod lock;
mod offspring;
mod tasks;
mod worksharing;

use treadle_common::protocol::harness::{self, Data, model, share};
