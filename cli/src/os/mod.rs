//! The system calls that `std` lacks.

pub mod files;
pub mod process;
pub mod relay;
pub mod signals;
