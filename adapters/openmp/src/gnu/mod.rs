//! The entry points that GCC emits.

mod barrier;
mod critical;
mod error;
mod loop_table;
mod loops;
mod memory;
mod ordered;
mod parallel;
mod sections;
mod target;
pub(crate) mod task;
pub(crate) mod task_reduction;
mod taskloop;
mod teams;
mod tool_variants;

use std::ffi::c_void;

/// The body of a region or task, and its one argument.
pub type Outlined = unsafe extern "C" fn(data: *mut c_void);
