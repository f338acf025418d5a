//! What the environment asks for. `table` lists the variables and `value` parses their text.

#![forbid(unsafe_code)]

mod backend;
mod table;
#[cfg(test)]
mod tests;

use std::ffi::OsString;
use std::path::PathBuf;

pub use backend::Backend;
pub use table::NAME_FILES;
use treadle_common::value;
pub use value::quote;

/// The highest thread count that a variable or a call may ask for.
pub const MAX_THREADS: u32 = 1024;

/// Whether inter-op tasks run on the workers that serve loops.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pools {
    Shared,
    Separate,
}

impl Pools {
    const ALL: [Pools; 2] = [Pools::Shared, Pools::Separate];

    pub fn name(self) -> &'static str {
        match self {
            Pools::Shared => "shared",
            Pools::Separate => "separate",
        }
    }
}

/// How long a thread with nothing to do spins before it sleeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaitPolicy {
    Auto,
    Active,
    Passive,
}

impl WaitPolicy {
    const ALL: [WaitPolicy; 3] = [WaitPolicy::Auto, WaitPolicy::Active, WaitPolicy::Passive];

    pub fn name(self) -> &'static str {
        match self {
            WaitPolicy::Auto => "auto",
            WaitPolicy::Active => "active",
            WaitPolicy::Passive => "passive",
        }
    }
}

/// A value, and the variable that gave it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chosen<T> {
    pub value: T,
    pub variable: &'static str,
}

/// `None` leaves the choice to the build (the backend) or to the machine (the counts and the stack).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    pub backend: Option<Chosen<Backend>>,
    pub num_threads: Option<Chosen<u32>>,
    pub interop_threads: Option<Chosen<u32>>,
    pub pools: Pools,
    pub wait_policy: WaitPolicy,
    pub pin: bool,
    /// In bytes; not always a whole number of pages.
    pub stack_size: Option<usize>,
    pub least_stack_size: usize,
    pub verbose: bool,
    pub trace: Option<PathBuf>,
    pub summary: bool,
}

impl Settings {
    /// Returns the settings, and a one-line warning for each value that was ignored.
    pub fn read(lookup: impl Fn(&str) -> Option<OsString>) -> (Settings, Vec<String>) {
        let mut settings = table::DEFAULTS;
        let mut warnings = Vec::new();
        for row in &table::ROWS {
            let mut ignored = Vec::new();
            let mut used = None;
            for &variable in row.variables {
                let raw = lookup(variable).unwrap_or_default().into_encoded_bytes();
                let text = value::clean(&raw);
                if text.is_empty() {
                    continue;
                }
                let assignment = format!("{variable}={}", value::quote(&raw));
                match (row.apply)(&mut settings, &text, table::Given { variable, raw: &raw }) {
                    Ok(()) => {
                        used = Some(assignment);
                        break;
                    }
                    Err(problem) => ignored.push(format!("ignoring {assignment}: {problem}")),
                }
            }
            let used = used.unwrap_or_else(|| format!("the default ({})", row.default));
            warnings.extend(ignored.iter().map(|why| format!("{why}; using {used}")));
        }
        (settings, warnings)
    }
}
