//! Runs OpenBLAS's jobs on Treadle's pool. `include/treadle/openblas.h` is the contract.

#![cfg_attr(test, allow(dead_code))]

// Finding the copies, and deciding on each.
mod config;
#[path = "../../elf.rs"]
mod elf;
mod library;
#[path = "../../loader.rs"]
mod loader;

// Running their jobs.
mod attachment;
mod jobs;
#[path = "../../pool.rs"]
mod pool;
mod scratch;
mod timeout;
#[path = "../../treadle.rs"]
mod treadle;

// Unit tests have no core to link to.
#[cfg(not(test))]
mod exports;
