//! The lock-free protocols that both the core and the OpenMP runtime use. Their loom models are in
//! those crates, and are built from `harness`.

pub mod barrier;
pub mod deques;
#[cfg(loom)]
pub mod harness;
pub mod share;

/// The real primitives, or loom's.
mod sync {
    #[cfg(not(loom))]
    pub use std::sync::{Mutex, atomic::*};

    #[cfg(loom)]
    pub use {super::harness::primitives::*, loom::sync::Mutex};
}
