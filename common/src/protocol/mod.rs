//! The lock-free protocols that both the core and the OpenMP runtime use. Their loom models are in
//! those crates, and are built from `harness`.

pub mod barrier;
pub mod deques;
#[cfg(loom)]
pub mod harness;
pub mod share;
pub mod sync;
