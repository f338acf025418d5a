//! Runs OpenBLAS's jobs on Treadle's pool. `include/treadle/openblas.h` is the contract.

#![cfg_attr(test, allow(dead_code))]

// Finding the copies, and deciding on each.
mod config;
mod library;

// Running their jobs.
mod attachment;
mod jobs;
mod scratch;
mod timeout;

// Unit tests have no core to link to.
#[cfg(not(test))]
mod exports;
