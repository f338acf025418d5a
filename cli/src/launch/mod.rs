//! Starts the user's command, on Treadle or on its own runtimes.

#![forbid(unsafe_code)]

mod environment;
mod ledger;
mod pools;
pub mod preload;
mod program;
mod summary;
mod supervise;

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::time::SystemTime;

pub use environment::Environment;
pub use ledger::Ledger;
pub use preload::preloaded;
pub use program::{find_program, obstacle};
pub use supervise::{Finished, Supervisor};

use crate::installation::{Adapter, Installation};
use crate::outcome::{Ending, Failure, Result};
use crate::{os, text};

/// Each would win over `OMP_NUM_THREADS` in some library. Setting that one alone lets a launcher
/// inside the command, such as joblib, still give its workers a count of their own.
pub const OTHER_COUNTS: [&str; 5] = [
    "TREADLE_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "GOTO_NUM_THREADS",
    "TVM_NUM_THREADS",
];

/// Read by the hooks in Python.
pub const ELASTIC: &str = "TREADLE_ELASTIC";

#[derive(Default)]
pub struct Options {
    pub threads: Option<u32>,
    pub backend: Option<&'static str>,
    pub without: Vec<Adapter>,
    pub trace: Option<PathBuf>,
    pub summary: bool,
    pub elastic: bool,
}

pub struct Launcher {
    pub installation: Installation,
    pub options: Options,
    /// Without Treadle, even if this process is under `treadle run`.
    pub stock: Environment,
    pub treadle: Environment,
}

impl Launcher {
    pub fn new(options: Options) -> Result<Launcher> {
        let installation = Installation::find()?;
        let stock = stock_environment(&options);
        let treadle = treadle_environment(stock.clone(), &installation, &options)?;
        Ok(Launcher { installation, options, stock, treadle })
    }

    /// Those that are preloaded.
    pub fn adapters(&self) -> impl Iterator<Item = Adapter> {
        let built = self.installation.adapters.iter().map(|&(adapter, _)| adapter);
        built.filter(|adapter| !self.options.without.contains(adapter))
    }

    /// The command takes over this process, unless a summary is to be printed after it.
    pub fn run(&self, words: &[OsString]) -> Result<Ending> {
        warn_of_obstacle(words);
        let mut environment = self.treadle.clone();
        // Without a ledger, each process prints its own.
        match summary::is_wanted(self).then(|| Ledger::for_summaries_in(&mut environment)) {
            Some(Ok(ledger)) => summary::run(words, &environment, ledger),
            _ => Err(Failure::cannot_start(&words[0], &command(words, &environment).exec())),
        }
    }
}

pub fn command(words: &[OsString], environment: &Environment) -> Command {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    environment.apply_to(&mut command);
    os::signals::keep_sigpipe_in(&mut command);
    command
}

pub fn warn_of_obstacle(words: &[OsString]) {
    if let Some(obstacle) = obstacle(&words[0]) {
        text::tell(&format!("warning: {obstacle}"));
    }
}

pub fn set_threads(environment: &mut Environment, threads: u32) {
    environment.set("OMP_NUM_THREADS", threads.to_string());
    OTHER_COUNTS.into_iter().for_each(|name| environment.remove(name));
}

fn stock_environment(options: &Options) -> Environment {
    let mut environment = Environment::default();
    preload::remove_treadle(&mut environment);
    pools::withdraw_opencv_plugin(&mut environment);
    if let Some(threads) = options.threads {
        pools::size(&mut environment, threads);
        set_threads(&mut environment, threads);
    }
    environment
}

fn treadle_environment(
    mut environment: Environment,
    installation: &Installation,
    options: &Options,
) -> Result<Environment> {
    let mut files = Vec::new();
    for (adapter, file) in &installation.adapters {
        if options.without.contains(adapter) {
            continue;
        }
        files.push(file.as_str());
    }
    // Named outright, or another version in LD_LIBRARY_PATH would be put under these adapters.
    files.push(&installation.core);
    preload::add(&mut environment, &installation.folder, &files)?;
    pools::offer_opencv_the_plugin(&mut environment, installation);
    pools::confine_onnx_runtime(&mut environment);

    if let Some(backend) = options.backend {
        environment.set("TREADLE_THREADING", backend);
    }
    if let Some(file) = &options.trace {
        environment.set("TREADLE_TRACE", file);
    }
    if environment.setting("TREADLE_TRACE").is_some() {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        environment.set(treadle_readings::RUN_VARIABLE, (now.as_nanos() as u64).to_string());
    }
    if options.elastic {
        environment.set(ELASTIC, "1");
    }
    if options.summary {
        environment.set("TREADLE_SUMMARY", "1");
    }
    Ok(environment)
}
