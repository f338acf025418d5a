//! Settings that contradict each other or the machine, or that Treadle ignores.

use std::collections::BTreeSet;

use treadle_common::value;

use super::catalogue::INTERFACES;
use super::inspect::Configuration;
use crate::installation::{self, Adapter};
use crate::launch::{self, Environment, Launcher, OTHER_COUNTS};
use crate::text;

/// Treadle reads the first of a pair, if it is set, in place of the second.
const OVERRIDES: [(&str, &str); 3] = [
    ("TREADLE_THREADING", "ATEN_THREADING"),
    ("TREADLE_WAIT_POLICY", "OMP_WAIT_POLICY"),
    ("TREADLE_STACK_SIZE", "OMP_STACKSIZE"),
];

/// The stock runtimes' own variables that Treadle reads too.
const HONOURED: [&str; 5] = [
    "GOMP_CPU_AFFINITY",
    "GOMP_STACKSIZE",
    "KMP_AFFINITY",
    "KMP_DETERMINISTIC_REDUCTION",
    "KMP_STACKSIZE",
];

/// What does the job of some of the others.
const REPLACEMENTS: [(&str, &str); 6] = [
    ("GOMP_SPINCOUNT", "TREADLE_WAIT_POLICY"),
    ("KMP_ALL_THREADS", "OMP_THREAD_LIMIT"),
    ("KMP_BLOCKTIME", "TREADLE_WAIT_POLICY"),
    ("KMP_HW_SUBSET", "taskset"),
    ("KMP_LIBRARY", "TREADLE_WAIT_POLICY"),
    ("KMP_SETTINGS", "OMP_DISPLAY_ENV"),
];

/// Each is a sentence or two: what is wrong, and what to do.
pub fn find(launcher: &Launcher, configuration: &Configuration) -> Vec<String> {
    let environment = &launcher.treadle;
    let mut found = configuration.warnings.clone();
    found.extend(counts(environment, configuration));
    found.extend(waiting_and_binding(environment));
    for (first, second) in OVERRIDES {
        if let (Some(a), Some(b)) = (environment.setting(first), environment.setting(second))
            && !a.eq_ignore_ascii_case(&b)
        {
            found.push(format!("{first}={a} overrides {second}={b} in Treadle."));
        }
    }
    if !launcher.options.without.contains(&Adapter::OpenMp) {
        found.extend(stock_openmp_tuning(environment));
    }
    found
}

fn count(environment: &Environment, name: &str) -> Option<u32> {
    value::count(&environment.setting(name)?, u32::MAX).ok()
}

fn counts(environment: &Environment, configuration: &Configuration) -> Vec<String> {
    let names = std::iter::once("OMP_NUM_THREADS").chain(OTHER_COUNTS);
    let counts: Vec<_> = names.filter_map(|name| Some((name, count(environment, name)?))).collect();
    let (mut found, cores) = (Vec::new(), configuration.cores);
    if counts.iter().any(|&(_, count)| count != counts[0].1) {
        let all: Vec<_> = counts.iter().map(|(name, count)| format!("{name}={count}")).collect();
        found.push(format!(
            "Thread counts disagree: {}. Each library reads a different one first; keep \
             OMP_NUM_THREADS alone unless that is meant.",
            all.join(", ")
        ));
    }
    for (name, count) in counts.into_iter().filter(|&(_, count)| count > cores) {
        found.push(format!(
            "{name}={count} is more than the {}, so threads will wait for each other. Unset it.",
            text::counted(cores as usize, "usable core")
        ));
    }
    if let (Some(limit), Some(threads)) =
        (count(environment, "OMP_THREAD_LIMIT"), configuration.openmp_threads)
        && u64::from(limit) < threads
    {
        found.push(format!(
            "OMP_THREAD_LIMIT={limit} shrinks teams of {threads}, and some libraries then hang or \
             give wrong results. Set OMP_NUM_THREADS={limit} instead."
        ));
    }
    found
}

fn waiting_and_binding(environment: &Environment) -> Vec<String> {
    let mut found = Vec::new();
    let first_set = |names: &[&'static str]| {
        names.iter().find_map(|&name| Some((name, environment.setting(name)?)))
    };
    if let Some((name, policy)) = first_set(&["TREADLE_WAIT_POLICY", "OMP_WAIT_POLICY"])
        && policy.eq_ignore_ascii_case("active")
    {
        found.push(format!(
            "{name}={policy} keeps idle threads spinning, which uses up cores and CPU quotas. Unset \
             it, and Treadle spins only where that pays."
        ));
    }
    if environment.setting("TREADLE_PIN").is_some_and(|text| value::boolean(&text) == Ok(true))
        && let Some((name, binding)) =
            first_set(&["OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY"])
        && value::boolean(&binding) != Ok(false)
        && !["none", "disabled"].iter().any(|off| binding.to_ascii_lowercase().contains(off))
    {
        found.push(format!("TREADLE_PIN and {name}={binding} both place threads. Keep one."));
    }
    let (name, short) = ("OPENBLAS_THREAD_TIMEOUT", 4);
    if let Some(timeout) = count(environment, name)
        && timeout > short
    {
        found.push(format!(
            "{name}={timeout} keeps OpenBLAS's own threads spinning beside Treadle's. Unset it."
        ));
    }
    if environment.setting("MKL_THREADING_LAYER").is_some_and(|l| l.eq_ignore_ascii_case("tbb")) {
        found.push("MKL_THREADING_LAYER=TBB puts MKL on a pool of its own. Unset it.".to_owned());
    }
    found
}

fn stock_openmp_tuning(environment: &Environment) -> Vec<String> {
    let names = std::env::vars_os().map(|(name, _)| text::unicode(&name));
    let is_ignored = |name: &String| {
        (name.starts_with("KMP_") || name.starts_with("GOMP_")) && !HONOURED.contains(&&**name)
    };
    let ignored =
        names.filter(is_ignored).collect::<BTreeSet<_>>().into_iter().filter_map(|name| {
            let value = environment.setting(&name)?;
            let instead = REPLACEMENTS.iter().find(|(known, _)| *known == name);
            let advice = instead.map(|(_, instead)| format!(" Use {instead}.")).unwrap_or_default();
            Some(format!("{name}={value} has no effect on Treadle.{advice}"))
        });
    let openmp = INTERFACES.iter().filter(|interface| interface.adapter == Adapter::OpenMp);
    let is_runtime = |stem: &str| openmp.clone().any(|interface| interface.stems.contains(&stem));
    let runtimes = launch::preloaded(environment).into_iter();
    let displaced = runtimes.filter(|path| is_runtime(installation::stem(path))).map(|path| {
        let path = text::unicode(path);
        format!(
            "LD_PRELOAD names {path}, which Treadle displaces. To keep it, pass --without openmp."
        )
    });
    ignored.chain(displaced).collect()
}
