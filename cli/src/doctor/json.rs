//! The report as JSON. `docs/command.md` lists the fields.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};
use treadle_readings::summary::CURE_FOR_FAULTS;

use super::survey::{Finding, Verdict};
use super::{Report, Visit};
use crate::installation::VERSION;
use crate::text::unicode;

pub fn render(report: &Report) -> Value {
    let (installation, configuration) = (&report.launcher.installation, &report.configuration);
    let info = configuration.lines.iter().map(|(name, value)| (name.clone(), json!(value)));
    json!({
        "version": VERSION,
        "library_folder": unicode(&installation.folder),
        "adapters": report.launcher.adapters().map(|adapter| adapter.name()).collect::<Vec<_>>(),
        "cores": {
            "usable": configuration.cores,
            "reason": configuration.cores_reason,
            "allowed_cpus": configuration.allowed_cpus,
            "topology": report.topology.as_ref().map(|topology| json!({
                "physical_cores": topology.physical_cores,
                "sockets": topology.sockets,
                "core_kinds": topology.core_kinds,
            })),
        },
        "openmp_threads": configuration.openmp_threads,
        "info": info.collect::<Map<_, _>>(),
        "conflicts": report.conflicts,
        "command": report.visit.as_ref().map(visit),
    })
}

fn visit(visit: &Visit) -> Value {
    let survey = &visit.survey;
    let missing = survey.missing_symbols.iter().map(|missing| {
        json!({"path": unicode(&missing.library), "symbol": missing.symbol, "aborts": missing.aborts})
    });
    let unreadable =
        survey.unreadable.iter().map(|(path, why)| json!({"path": unicode(path), "reason": why}));
    json!({
        "arguments": visit.words.iter().map(unicode).collect::<Vec<_>>(),
        "status": visit.ending.status(),
        "obstacle": visit.obstacle,
        "programs": visit.programs,
        "page_faults": visit.page_faults.as_ref().map(|faults| {
            json!({"count": faults.count, "percent": faults.percent, "cure": CURE_FOR_FAULTS})
        }),
        "runtimes": findings(&survey.runtimes),
        "libraries": findings(&survey.libraries),
        "missing_symbols": missing.collect::<Value>(),
        "unreadable": unreadable.collect::<Value>(),
    })
}

fn findings(findings: &BTreeSet<Finding>) -> Value {
    let one = |finding: &Finding| {
        let (state, reason, advice) = finding.verdict.parts();
        json!({
            "runtime": finding.runtime,
            "path": unicode(&finding.path),
            "state": state,
            "captured": finding.verdict == Verdict::Captured,
            "reason": reason,
            "advice": advice,
        })
    };
    findings.iter().map(one).collect()
}
