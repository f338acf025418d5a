//! The threads, and how work reaches them. `docs/architecture.md` has the glossary and a picture.
//!
//! A caller runs a *job* on a *gang*: seats, to which workers stay *leased* from job to job. It starts
//! at once, and waits only for work that has begun. A job that is short of workers goes on the *board*,
//! for *guests*. One *budget* limits optional helpers and spinning, and a *monitor* looks after jobs
//! that last or stall.
//!
//! Each module uses only those above it in this list.

// What threads share.
mod budget;
mod class;
mod thread;

// What a job is, and where it is found.
mod region;

mod gang;
mod plan;

mod board;

// Workers' records, and the whole.
mod worker;

mod pool;

// Each thread's own state.
mod contention;
mod history;

mod local;

mod crew;
mod traits;

mod current;

// Running callbacks, and waiting.
mod callbacks;
mod spin;

mod join;

// A worker's life, and getting workers.
mod idle;

mod recruit;

mod leasing;
mod monitor;

// What the layers above use.
mod acquire;
mod blocking;
mod lead;

mod cursor;

mod beacon;
mod job;

mod lent;

pub use acquire::{acquire_worker, spawn};
pub use beacon::Beacon;
pub use blocking::Waker;
pub use callbacks::Entered;
pub use crew::set_state_destructor;
pub use cursor::Cursor;
pub use history::WORTH_A_WAKE;
pub use job::{Job, Started, Work, fill_seats, recall};
pub use lead::Lead;
pub use lent::run_lent;
pub use local::{Local, Permit};
pub use monitor::{end_all_threads, end_idle_threads};
pub use plan::{Concurrency, Plan, Portion};
pub use pool::Pool;
pub use recruit::{Refusal, warn_of};
pub use region::{Arrival, Origin, OwnerId, Region, Shared};
pub use spin::Spin;

pub use crate::per_process::{PerProcess, lock};
