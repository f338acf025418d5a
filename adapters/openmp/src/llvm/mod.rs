//! The entry points that Clang and Intel's compilers emit.

mod atomic;
mod barrier;
mod collapse;
mod critical;
mod error;
mod extensions;
mod intel;
mod loops;
mod memory;
mod microtask;
mod num_threads;
mod ordered;
mod parallel;
mod reduction;
mod routines;
mod schedule;
mod single;
mod task;
mod task_reduction;
mod teams;
mod wide_atomic;

use crate::forward::forward;

/// An `ident_t`: where in the source a call is.
pub type Location = *const std::ffi::c_void;

/// Every thread's global number. Compiled code only hands it back, and the entry points ignore it.
const GLOBAL_THREAD: i32 = 0;
