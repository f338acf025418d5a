//! `treadle doctor`: the machine, the settings, and what Treadle captures in a command.
//!
//! `inspect` asks the installed libraries. With a command, `watch` records what it loads, `binary`
//! reads those files for the signs in `catalogue` and `pools`, and `survey` judges them.

mod binary;
mod catalogue;
mod conflicts;
pub mod inspect;
mod json;
mod page;
mod pools;
mod survey;
mod topology;
mod watch;

use std::ffi::OsString;

use treadle_readings::summary::CostlyFaults;

use crate::launch::{self, Launcher};
use crate::outcome::{Ending, Result};
use crate::text;

struct Report<'a> {
    launcher: &'a Launcher,
    configuration: inspect::Configuration,
    topology: Option<topology::Topology>,
    conflicts: Vec<String>,
    visit: Option<Visit<'a>>,
}

/// What was seen of the command.
struct Visit<'a> {
    words: &'a [OsString],
    ending: Ending,
    /// Why nothing in its own process could be seen or captured.
    obstacle: Option<String>,
    programs: usize,
    page_faults: Option<CostlyFaults>,
    survey: survey::Survey,
}

pub fn run(launcher: &Launcher, words: &[OsString], json: bool) -> Result<Ending> {
    let configuration = inspect::configuration(launcher)?;
    let mut report = Report {
        launcher,
        topology: topology::Topology::of(&configuration.allowed_cpus),
        conflicts: conflicts::find(launcher, &configuration),
        configuration,
        visit: None,
    };
    let mut own_ending = Ending::SUCCESS;
    if let Some(program) = words.first() {
        let watch::Watched { finished, processes, records, counters } =
            watch::watch(launcher, words)?;
        own_ending =
            finished.interruption.map_or(Ending::Status(finished.ending.status()), Ending::Signal);
        report.visit = Some(Visit {
            words,
            ending: finished.ending,
            obstacle: launch::obstacle(program),
            programs: processes.len(),
            page_faults: CostlyFaults::of(&counters),
            survey: survey::survey(launcher, &processes, &records),
        });
    }
    if json {
        text::print_json(&json::render(&report))?;
    } else {
        text::print(&page::render(&report))?;
    }
    Ok(own_ending)
}
