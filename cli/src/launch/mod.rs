//! Starts the user's command, on Treadle or on its own runtimes.

#![forbid(unsafe_code)]

mod environment;
mod pools;
pub mod preload;
mod program;
mod supervise;

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::time::SystemTime;

pub use environment::Environment;
pub use preload::preloaded;
pub use program::{find_program, obstacle};
pub use supervise::{Finished, Supervisor};

use crate::installation::{Adapter, Installation};
use crate::outcome::{Failure, Result};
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

#[derive(Default)]
pub struct Options {
    pub threads: Option<u32>,
    pub backend: Option<&'static str>,
    pub without: Vec<Adapter>,
    pub trace: Option<PathBuf>,
    pub summary: bool,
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

    /// Returns only if the command could not be started.
    pub fn become_command(&self, words: &[OsString]) -> Failure {
        warn_of_obstacle(words);
        Failure::cannot_start(&words[0], &command(words, &self.treadle).exec())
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

fn stock_environment(options: &Options) -> Environment {
    let mut environment = Environment::default();
    preload::remove_treadle(&mut environment);
    pools::withdraw_opencv_plugin(&mut environment);
    if let Some(threads) = options.threads {
        pools::size(&mut environment, threads);
        environment.set("OMP_NUM_THREADS", threads.to_string());
        OTHER_COUNTS.into_iter().for_each(|name| environment.remove(name));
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
    if options.summary {
        environment.set("TREADLE_SUMMARY", "1");
    }
    Ok(environment)
}
