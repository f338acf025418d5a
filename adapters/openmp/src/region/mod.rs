//! Parallel regions: teams, their members, and the task that a thread is running.
//!
//! A `Team` lives on the heap with its first member, and each other `Member`, with its implicit `Task`,
//! on its own thread's stack. The running task is found through the core's context, not through thread-local storage,
//! so it follows the core's callbacks: a loop's chunk or a launched task starts with none.

mod grant;
mod initial;
mod parallel;
mod task;
mod team;

pub use grant::Request;
pub use initial::as_initial_task;
pub use parallel::{close, open, parallel};
pub use task::Task;
pub use team::{Member, Team};
