//! `treadle compare`: measures a command on its own runtimes and on Treadle. A `job` ends by itself,
//! and is timed. A `service` is put under load.

#![forbid(unsafe_code)]

mod job;
mod job_report;
mod output;
pub mod service;
mod statistics;

use std::ffi::OsString;

use crate::launch::Launcher;
use crate::outcome::{Ending, Result};

pub use job::DEFAULT_RUNS;

pub struct Plan {
    pub command: Vec<OsString>,
    /// On each side.
    pub runs: usize,
    /// For a job, runs on each side. For a service, seconds before each measurement.
    pub warmup: usize,
    pub show_output: bool,
    pub json: bool,
    pub service: Option<service::Service>,
}

pub fn run(launcher: &Launcher, plan: &Plan) -> Result<Ending> {
    match &plan.service {
        Some(service) => service::run(launcher, plan, service),
        None => job::run(launcher, plan),
    }
}
