//! `treadle run --summary`: one summary for all of a command's processes, however they end.
//!
//! Something must outlive them to print it, so here the command is a child.

use std::ffi::OsString;

use treadle_common::value;
use treadle_readings::{LEDGER_VARIABLE, Reading, summary};

use super::{Environment, Launcher, Ledger};
use crate::outcome::{Ending, Failure, Result};
use crate::{os, text};

/// An outer `treadle run` gathers what was not asked for anew.
pub fn is_wanted(launcher: &Launcher) -> bool {
    let is_set = launcher
        .treadle
        .setting("TREADLE_SUMMARY")
        .is_some_and(|it| value::boolean(&it) == Ok(true));
    launcher.options.summary || (is_set && launcher.treadle.get(LEDGER_VARIABLE).is_none())
}

pub fn run(words: &[OsString], environment: &Environment, ledger: Ledger) -> Result<Ending> {
    let ending = os::relay::run(super::command(words, environment))
        .map_err(|error| Failure::cannot_start(&words[0], &error))?;
    let (readings, name) = (ledger.readings(), text::quoted(&words[0]));
    let who = match readings.iter().filter(|reading| reading.has_work()).count() {
        0 => name,
        working => format!("{name} ({} with parallel work)", text::counted(working, "process")),
    };
    match readings.is_empty() {
        true => text::tell(&format!("summary of {who}: no process reported any parallel work")),
        false => text::print_to_stderr(&summary::text(&who, &Reading::sum(&readings))),
    }
    Ok(ending)
}
