//! What ties this process to the others that were started with it.

#![forbid(unsafe_code)]

use std::env;
use std::path::PathBuf;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use once_cell::race::OnceBox;
use treadle_readings::{LEDGER_VARIABLE, RUN_VARIABLE};

use crate::{config, os};

/// The same in every forked child.
static LOADED_AT: AtomicU64 = AtomicU64::new(0);
static RUN: OnceBox<Run> = OnceBox::new();

pub(super) struct Run {
    pub id: u64,
    /// Where `treadle run` gathers the summary.
    pub ledger: Option<PathBuf>,
}

pub fn at_load() {
    LOADED_AT.store(os::ticks(), Relaxed);
}

/// First called on one of the program's threads: on another, it could meet a `setenv`.
pub(super) fn this() -> &'static Run {
    RUN.get_or_init(|| {
        let id = env::var(RUN_VARIABLE).ok().and_then(|id| id.parse().ok());
        let ledger = env::var_os(LEDGER_VARIABLE)
            .filter(|_| config::wants_summary() && !os::process::is_privileged());
        Box::new(Run { id: id.unwrap_or(LOADED_AT.load(Relaxed)), ledger: ledger.map(Into::into) })
    })
}
