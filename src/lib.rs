//! Treadle: one CPU thread pool for a whole process. `docs/architecture.md` is the map.
//!
//! Each layer uses only those above it in this list.

// The system, and what can be learnt from it.
mod os;
mod settings;
mod topology;

// Lock-free building blocks.
mod disjoint;
mod per_process;
mod protocol;

// Memory that may run out.
mod memory;
mod priority_queue;

// Process-wide choices.
mod config;
mod error;
mod hooks;
mod log;
mod rules;

// What the layers below report about themselves.
mod observe;

// Other pools, which lend helpers.
mod backends;

// Threads, and the handing out of work.
mod scheduler;

// Threads apart from the workers.
mod lanes;

// The kinds of work.
mod loops;
mod tasks;
mod teams;

// Work that is made of the others.
mod graphs;

// Choosing a count for each request.
mod elastic;

// What programs call.
pub mod capi;
mod info;
mod lifecycle;

pub use memory::Allocator;
pub use observe::summarise_if_unused;
pub use os::library::loaded as loaded_libraries;
