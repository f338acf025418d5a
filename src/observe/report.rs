//! The process's reading, and where it goes: to a page that `treadle stats` finds, and to the ledger
//! of `treadle run --summary` or else into a summary of its own. Both outlast any way of dying.

#![forbid(unsafe_code)]

use std::fs::{self, File};
use std::path::Path;
use std::sync::{Mutex, MutexGuard};

use treadle_readings::{Field, LEDGER_NAME, LIVE_FOLDER, Reading, summary};

use super::counters::{Counter, Totals};
use super::run;
use crate::os::shared::SharedWords;
use crate::os::{self, fork, process};
use crate::per_process::{PerProcess, lock};
use crate::settings::quote;

/// The pool's present state.
#[derive(Clone, Copy, Default)]
pub struct Gauges {
    /// The threads that ran the widest recent job, or 0 if the pool is idle.
    pub width: u32,
    /// Whether other threads or processes want the pool's cores.
    pub is_contended: bool,
    /// The usable cores.
    pub budget: u32,
}

type Place = Option<SharedWords<{ treadle_readings::WORDS }>>;

#[derive(Default)]
pub(super) struct Reporter {
    pub gauges: Gauges,
    pub elastic_threads: u32,
    pub is_summarised: bool,
    /// This and the next are tried for once.
    live: Option<Place>,
    in_ledger: Option<Place>,
}

static REPORTER: PerProcess<Mutex<Reporter>> = PerProcess::new();

pub(super) fn reporter() -> MutexGuard<'static, Reporter> {
    lock(REPORTER.get().unwrap_or_else(|| REPORTER.init(Mutex::default).0))
}

impl Reporter {
    pub(super) fn publish(&mut self) {
        let reading = self.reading();
        if let Some(page) = self.live.get_or_insert_with(|| SharedWords::nameless(LIVE_FOLDER)) {
            page.store(&reading.0);
        }
        self.enter_in_ledger(&reading);
    }

    /// Returns whether it did.
    fn enter_in_ledger(&mut self, reading: &Reading) -> bool {
        let append = || {
            SharedWords::appended_to(&File::options().read(true).append(true).open(ledger()?).ok()?)
        };
        let place = self.in_ledger.get_or_insert_with(append);
        place.as_ref().inspect(|place| place.store(&reading.0)).is_some()
    }

    fn reading(&self) -> Reading {
        let (totals, usage, mut reading) = (Totals::now(), process::usage(), Reading::default());
        for (field, value) in [
            (Field::Pid, std::process::id().into()),
            (Field::Loops, totals[Counter::Loops]),
            (Field::Teams, totals[Counter::Teams]),
            (Field::Tasks, totals[Counter::Tasks]),
            (Field::GraphRuns, totals[Counter::GraphRuns]),
            (Field::TakenOver, totals[Counter::TakenOver]),
            (Field::Parks, totals[Counter::Parks]),
            (Field::Wakes, totals[Counter::Wakes]),
            (Field::WorkingNs, totals[Counter::Working]),
            (Field::SpinningNs, totals[Counter::Spinning]),
            (Field::ContendedNs, totals[Counter::Contended]),
            (Field::Width, self.gauges.width.into()),
            (Field::Contended, self.gauges.is_contended.into()),
            (Field::Budget, self.gauges.budget.into()),
            (Field::ElasticThreads, self.elastic_threads.into()),
            (Field::RepeatedFaults, usage.page_faults.saturating_sub(usage.peak_pages)),
            (Field::UserNs, usage.user),
            (Field::SystemNs, usage.system),
        ] {
            reading[field] = value;
        }
        reading
    }

    pub(super) fn summarise(&mut self) {
        self.is_summarised = true;
        let reading = self.reading();
        // A shell's subshells would each repeat that they did nothing.
        let has_news = reading.has_work() || fork::generation() == 0;
        if has_news && !(ledger().is_some() && self.enter_in_ledger(&reading)) {
            let (name, pid) = (quote(process::program_name().as_bytes()), reading[Field::Pid]);
            // One write, so that the lines of two processes do not mix.
            os::write_to_stderr(&summary::text(&format!("{name} (pid {pid})"), &reading));
        }
    }
}

/// The ledger is a descriptor of the command's, which may have ended and left its pid to another.
fn ledger() -> Option<&'static Path> {
    let is_ledger = |target: &Path| target.to_string_lossy().contains(LEDGER_NAME);
    run::this().ledger.as_deref().filter(|path| fs::read_link(path).is_ok_and(|it| is_ledger(&it)))
}
