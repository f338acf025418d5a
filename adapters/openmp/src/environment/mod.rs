//! OpenMP's internal control variables, and the environment that sets them.
//!
//! `table` lists the variables, and `syntax` parses what is OpenMP's own in their text. `snapshot` says
//! when they are read, and `family` whose defaults apply.

mod family;
mod icvs;
pub mod snapshot;
pub mod syntax;
mod table;
#[cfg(test)]
mod tests;

use std::ffi::OsString;
use std::fmt::Write;

use once_cell::race::OnceBox;
use treadle_common::{cancellation, value};

pub use family::Family;
pub use icvs::{Icvs, RunSchedule, SUPPORTED_LEVELS, ScheduleKind};

use crate::places::{Binding, Place, list};
use crate::pool::{self, MAX_TEAM};

/// What holds for the whole process.
#[derive(Clone, PartialEq, Debug)]
pub struct Environment {
    /// By nesting level. Empty if the count is left to the machine.
    thread_counts: Vec<u32>,
    /// An initial task's, except for the count.
    icvs: Icvs,
    nested: Option<bool>,
    max_active_levels: Option<u8>,
    /// By nesting level; the last holds for all deeper ones.
    bindings: Vec<Binding>,
    /// Empty exactly if threads are not bound. Threads use `places()`.
    pub places_when_read: Vec<Place>,
    pub affinity_format: Vec<u8>,
    pub display_affinity: bool,
    display: &'static str,
    /// `OMP_ALLOCATOR`, if it describes an allocator by its traits.
    allocator: Option<String>,
    pub deterministic_reduction: bool,
    pub cancellation: bool,
    pub max_task_priority: i32,
    /// This and the next are 0 if not set.
    pub num_teams: u32,
    pub teams_thread_limit: u32,
    pub target_offload: Offload,
    pub teams: Teams,
    /// This and the next are 0 if not set.
    pub stack_size: usize,
    least_stack_size: usize,
    /// The core acts on it. It is here to be reported.
    wait_policy: &'static str,
}

/// `TREADLE_OMP_TEAMS`
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Teams {
    Strict,
    Flexible,
}

/// `OMP_TARGET_OFFLOAD`, with the values that LLVM's offloading library expects.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Offload {
    Disabled,
    Default,
    Mandatory,
}

static ENVIRONMENT: OnceBox<Environment> = OnceBox::new();

#[inline]
pub fn environment() -> &'static Environment {
    ENVIRONMENT.get().unwrap_or_else(read_environment)
}

#[cold]
fn read_environment() -> &'static Environment {
    snapshot::take();
    // Asking for the CPUs also has the core read its variables, and give its share of the warnings.
    let (read, warnings) = Environment::read(snapshot::look_up, pool::allowed_cpus());
    // The core may have read them at another time.
    pool::treadle_internal_stack_size(read.stack_size.max(read.least_stack_size));
    // Only the winner of a race speaks, and only once a log callback could call back in.
    if ENVIRONMENT.set(Box::new(read)).is_ok() {
        warnings.iter().for_each(|warning| pool::warn(warning));
        if environment().display != "false" {
            display();
        }
    }
    environment()
}

/// Empty exactly if threads are not bound. They are made at the first region or question about them,
/// as the process may have changed its mask since the variables were read.
pub fn places() -> &'static [Place] {
    if environment().places_when_read.is_empty() {
        return &[];
    }
    static PLACES: OnceBox<Vec<Place>> = OnceBox::new();
    PLACES.get_or_init(|| {
        Box::new(Environment::read(snapshot::look_up, pool::allowed_cpus()).0.places_when_read)
    })
}

/// Prints the initial values, in the specification's form.
pub fn display() {
    let mut shown = environment().clone();
    if shown.thread_counts.is_empty() {
        shown.thread_counts.push(pool::usable_cores());
    }
    shown.stack_size = pool::treadle_internal_stack_size(0);
    let mut text = "\nOPENMP DISPLAY ENVIRONMENT BEGIN\n  _OPENMP = '201511'\n".to_owned();
    for row in table::ROWS {
        _ = writeln!(text, "  {} = '{}'", row.name(), (row.show)(&shown));
    }
    print_to_stderr((text + "OPENMP DISPLAY ENVIRONMENT END\n").as_bytes());
}

/// Takes no lock, unlike `eprint!`, and keeps the text of different threads apart.
pub fn print_to_stderr(text: &[u8]) {
    // SAFETY: the pointer and length are those of `text`.
    let write = || unsafe { libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.len()) };
    cancellation::held_off(write);
}

impl Environment {
    /// Also returns a one-line warning for each ignored value that the core does not warn about.
    pub fn read(lookup: impl Fn(&str) -> Option<OsString>, cpus: &[usize]) -> (Self, Vec<String>) {
        let raw = |name: &str| lookup(name).unwrap_or_default().into_encoded_bytes();
        // The core stops at this variable, before it gets to `OMP_NUM_THREADS`.
        let core_uses_mkl = value::count(&value::clean(&raw("MKL_NUM_THREADS")), MAX_TEAM).is_ok();
        let mut environment = table::defaults();
        let mut warnings = Vec::new();
        for row in table::ROWS {
            let (mut ignored, mut used) = (Vec::new(), format!("the default ({})", row.default));
            for &variable in row.variables {
                let raw = raw(variable);
                let text = value::clean(&raw);
                if text.is_empty() {
                    continue;
                }
                let assignment = format!("{variable}={}", value::quote(&raw));
                let core_warns =
                    row.core_reads && !(variable == "OMP_NUM_THREADS" && core_uses_mkl);
                let given = table::Given { variable, text: &text, raw: &raw, cpus };
                match (row.apply)(&mut environment, given) {
                    Ok(()) => {
                        used = assignment;
                        break;
                    }
                    Err(_) if core_warns => {}
                    Err(problem) => ignored.push(format!("ignoring {assignment}: {problem}")),
                }
            }
            warnings.extend(ignored.iter().map(|why| format!("{why}; using {used}")));
        }
        environment.settle(cpus);
        (environment, warnings)
    }

    /// Works out what depends on more than one variable.
    fn settle(&mut self, cpus: &[usize]) {
        let has_list = self.thread_counts.len() > 1 || self.bindings.len() > 1;
        let levels = if self.nested.unwrap_or(has_list) { SUPPORTED_LEVELS } else { 1 };
        self.icvs.max_active_levels = self.max_active_levels.unwrap_or(levels);

        if self.bindings.is_empty() && !self.places_when_read.is_empty() {
            self.bindings.push(Binding::On);
        }
        let is_llvm = Family::of_process() == Family::Llvm;
        if is_llvm && self.bindings == [Binding::On] {
            self.bindings[0] = Binding::Spread;
        }
        if self.binding_at(0) == Binding::Off {
            self.places_when_read.clear();
        } else if self.places_when_read.is_empty() {
            self.places_when_read =
                if is_llvm { list::cores(cpus) } else { list::hardware_threads(cpus) };
        }
        self.icvs.minds_affinity = self.display_affinity || !self.places_when_read.is_empty();
    }

    /// The policy for the regions that a task at `level` opens.
    pub fn binding_at(&self, level: u32) -> Binding {
        let binding = self.bindings.get(level as usize).or(self.bindings.last());
        binding.copied().unwrap_or(Binding::Off)
    }
}
