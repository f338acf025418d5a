//! The C surface. Each function checks its arguments, converts them and calls the layer below.
//!
//! Doc comments here become `treadle.h`, the reference manual, and modules appear there in the
//! order below. The header's preamble, in `library/cbindgen.toml`, states the conventions once.

#![allow(non_camel_case_types, clippy::missing_safety_doc)]

mod status;

mod loops;

mod reduce;

mod tasks;

mod teams;

mod lanes;

mod graphs;

mod runs;

mod controls;

mod elastic;

mod backends;

mod hooks;

mod observe;

mod convert;

/// cbindgen:ignore
mod internal;

// For the Rust crate.
pub use {controls::*, elastic::*, graphs::*, loops::*, reduce::*, runs::*, status::*, tasks::*};
