//! Counters and traces. `docs/tracing.md` says what they show.
//!
//! Each thread has an `observer`, which writes only that thread's `counters`, and keeps its spans on
//! a track of the `recording` while a `trace` is on. A span holds only a key. The `writer` has
//! `names` turn keys into words, and adds `json` to the `destination`. The counters leave the process in
//! a `report`.

mod counters;
mod cpp_names;
mod destination;
mod json;
mod names;
mod observer;
mod recording;
mod report;
mod run;
mod symbols;
mod timesheet;
pub mod trace;
mod writer;

pub use counters::{Counter, Totals};
pub use observer::Observer;
pub use recording::{Kind, Label, OpenSpan};
pub use report::Gauges;
pub use run::at_load;
pub use timesheet::{Mark, Timesheet};

use crate::config;
use crate::os::cancellation;

/// For the monitor, a few times a second while there is work and once after it. Brings the live view,
/// the summary and the trace up to date, so that a process which is killed loses little.
pub fn publish(gauges: Gauges) {
    let mut reporter = report::reporter();
    reporter.gauges = gauges;
    reporter.publish();
    drop(reporter);
    trace::save();
}

/// As `publish`, from a caller: while each has one thread, the monitor has nothing to tick for.
pub fn publish_elastic(share: u32, budget: u32) {
    let mut reporter = report::reporter();
    (reporter.elastic_threads, reporter.gauges.budget) = (share, budget);
    cancellation::held_off(|| reporter.publish());
}

/// For the one thread of a forked child. It must not allocate: the allocator may still be locked.
pub fn after_fork() {
    counters::reset_all();
    trace::after_fork();
}

/// Its messages bypass the log callback, whose owner may be gone by now.
pub fn at_exit() {
    trace::at_exit();
    if config::is_read() {
        summarise_if_set();
    }
}

/// For the shared library, at exit. An unused copy in a Rust program says nothing, as another may have
/// done its work.
pub extern "C" fn summarise_if_unused() {
    if !config::is_read() {
        summarise_if_set();
    }
}

fn summarise_if_set() {
    if config::wants_summary() && !report::reporter().is_summarised {
        summarise();
    }
}

pub fn summarise() {
    cancellation::held_off(|| report::reporter().summarise());
}
