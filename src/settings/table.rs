//! The one list of settings. It drives the reading, and a test renders it into `docs/settings.md`.

use super::{Backend, Chosen, MAX_THREADS, Pools, Settings, WaitPolicy, value};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

pub const DEFAULTS: Settings = Settings {
    backend: None,
    num_threads: None,
    interop_threads: None,
    pools: Pools::Shared,
    wait_policy: WaitPolicy::Auto,
    pin: false,
    stack_size: None,
    least_stack_size: 0,
    verbose: false,
    trace: None,
    summary: false,
};

/// The variables that name a file or a library. A privileged program ignores them.
pub const NAME_FILES: [&str; 1] = ["TREADLE_TRACE"];

/// Where a value came from, and its bytes before cleaning.
pub struct Given<'a> {
    pub variable: &'static str,
    pub raw: &'a [u8],
}

pub struct Row {
    /// The first that has a valid value wins.
    pub variables: &'static [&'static str],
    pub default: &'static str,
    #[cfg(test)]
    pub doc: &'static str,
    /// Stores a variable's cleaned text, or says what is wrong with it and stores nothing.
    pub apply: fn(&mut Settings, text: &str, Given) -> Result<(), String>,
}

pub const ROWS: [Row; 11] = [
    Row {
        variables: &["TREADLE_THREADING", "ATEN_THREADING"],
        default: "the backend chosen at build time",
        #[cfg(test)]
        doc: "The [backend](backends.md), which lends helpers to loops: `NATIVE`, `SERIAL`, \
              `MOBILE`, `OMP` or `TBB`.",
        apply: |settings, text, Given { variable, .. }| {
            let value = value::choice(text, &Backend::ALL, Backend::name)?;
            settings.backend = Some(Chosen { value, variable });
            Ok(())
        },
    },
    Row {
        variables: &["TREADLE_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS"],
        default: "the usable cores",
        #[cfg(test)]
        doc: "Threads for a loop, its caller included: 1 to 1024.",
        apply: |settings, text, Given { variable, .. }| {
            let value = value::count(text, MAX_THREADS)?;
            settings.num_threads = Some(Chosen { value, variable });
            Ok(())
        },
    },
    Row {
        variables: &["TREADLE_NUM_INTEROP_THREADS"],
        default: "the usable cores",
        #[cfg(test)]
        doc: "Tasks from `launch` that run at once: 1 to 1024.",
        apply: |settings, text, Given { variable, .. }| {
            let value = value::count(text, MAX_THREADS)?;
            settings.interop_threads = Some(Chosen { value, variable });
            Ok(())
        },
    },
    Row {
        variables: &["TREADLE_POOLS"],
        default: "shared",
        #[cfg(test)]
        doc: "`shared`: tasks and loops use the same workers. `separate`: tasks from `launch` \
              have threads of their own.",
        apply: |settings, text, _| {
            value::choice(text, &Pools::ALL, Pools::name).map(|pools| settings.pools = pools)
        },
    },
    Row {
        variables: &["TREADLE_WAIT_POLICY", "OMP_WAIT_POLICY"],
        default: "auto",
        #[cfg(test)]
        doc: "How idle threads wait. `auto`: learn the gaps between loops, spin through short \
              ones and sleep otherwise. `active`: spin for up to 200 ms, still giving way on a \
              contended core. `passive`: sleep at once.",
        apply: |settings, text, _| {
            value::choice(text, &WaitPolicy::ALL, WaitPolicy::name)
                .map(|policy| settings.wait_policy = policy)
        },
    },
    Row {
        variables: &["TREADLE_PIN"],
        default: "off",
        #[cfg(test)]
        doc: "Boolean. Pins workers, never callers, to CPUs within the affinity mask.",
        apply: |settings, text, _| value::boolean(text).map(|on| settings.pin = on),
    },
    Row {
        variables: &["TREADLE_STACK_SIZE", "OMP_STACKSIZE", "GOMP_STACKSIZE"],
        default: "the larger of 8 MiB and `ulimit -s`",
        #[cfg(test)]
        doc: "Each worker's stack: at least 128 KiB. A bare number is KiB. \
              `ulimit -s unlimited` counts as 64 MiB, unless `ulimit -v` is set.",
        apply: |settings, text, _| {
            value::stack_size(text).map(|bytes| settings.stack_size = Some(bytes))
        },
    },
    Row {
        variables: &["KMP_STACKSIZE"],
        default: "the size above",
        #[cfg(test)]
        doc: "Raises that size, but never lowers it. A bare number is bytes.",
        apply: |settings, text, _| {
            value::least_stack_size(text).map(|bytes| settings.least_stack_size = bytes)
        },
    },
    Row {
        variables: &["TREADLE_VERBOSE"],
        default: "off",
        #[cfg(test)]
        doc: "Boolean. Logs the configuration at first use.",
        apply: |settings, text, _| value::boolean(text).map(|on| settings.verbose = on),
    },
    Row {
        variables: &["TREADLE_TRACE"],
        default: "off",
        #[cfg(test)]
        doc: "A file to write a [timeline](tracing.md) to. Privileged programs ignore it.",
        apply: |settings, text, Given { raw, .. }| {
            settings.trace = match value::boolean(text) {
                Ok(true) => return Err("expected the name of a file".to_owned()),
                Ok(false) => None,
                Err(_) => Some(OsStr::from_bytes(raw.trim_ascii()).into()),
            };
            Ok(())
        },
    },
    Row {
        variables: &["TREADLE_SUMMARY"],
        default: "off",
        #[cfg(test)]
        doc: "Boolean. Prints the [counters](tracing.md) on standard error at exit.",
        apply: |settings, text, _| value::boolean(text).map(|on| settings.summary = on),
    },
];
