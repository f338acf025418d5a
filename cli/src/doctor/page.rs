//! The report for people.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use treadle_readings::summary::CURE_FOR_FAULTS;

use super::survey::{Survey, Verdict};
use super::topology::cpu_list;
use super::{Report, Visit};
use crate::installation::VERSION;
use crate::text::{self, counted, plain};

const WIDTH: usize = 100;
/// The lines of the core's own description that are settings.
const SETTINGS: [&str; 5] =
    ["backend", "intra-op threads", "inter-op threads", "wait policy", "pinning"];

pub fn render(report: &Report) -> String {
    let mut page = Page::default();
    let adapters: Vec<_> = report.launcher.adapters().map(|adapter| adapter.name()).collect();
    page.line(0, &format!("Treadle {VERSION} in {}", plain(&report.launcher.installation.folder)));
    let adapters = if adapters.is_empty() { "none".to_owned() } else { adapters.join(", ") };
    page.line(2, &format!("adapters: {adapters}"));
    cores(&mut page, report);
    settings(&mut page, report);
    match &report.visit {
        Some(visit) => command(&mut page, visit),
        None => {
            page.heading("To see what Treadle captures in a program: treadle doctor -- COMMAND")
        }
    }
    page.0
}

fn cores(page: &mut Page, report: &Report) {
    let configuration = &report.configuration;
    page.heading("Cores");
    page.line(
        2,
        &format!("usable cores: {} ({})", configuration.cores, configuration.cores_reason),
    );
    page.line(2, &format!("allowed CPUs: {}", cpu_list(&configuration.allowed_cpus)));
    let topology = report.topology.as_ref().map_or("unknown".to_owned(), |topology| {
        let cores = counted(topology.physical_cores, "physical core");
        let kinds = match topology.core_kinds {
            1 => String::new(),
            kinds => format!(" of {kinds} speeds"),
        };
        format!("{cores}{kinds} in {}", counted(topology.sockets, "socket"))
    });
    page.line(2, &format!("topology: {topology}"));
}

fn settings(page: &mut Page, report: &Report) {
    page.heading("Settings");
    for (name, value) in &report.configuration.lines {
        if SETTINGS.contains(&name.as_str()) {
            page.line(2, &format!("{name}: {value}"));
        }
    }
    if let Some(threads) = report.configuration.openmp_threads {
        page.line(2, &format!("OpenMP threads: {threads}"));
    }
    page.heading("Conflicts");
    report.conflicts.iter().for_each(|conflict| page.paragraph(2, "- ", conflict));
    if report.conflicts.is_empty() {
        page.line(2, "none");
    }
}

fn command(page: &mut Page, visit: &Visit) {
    let survey = &visit.survey;
    page.heading("Command");
    page.line(2, &text::command_line(visit.words));
    let programs = counted(visit.programs, "program");
    page.line(2, &format!("It {}; {programs} seen.", visit.ending.describe()));
    if let Some(obstacle) = &visit.obstacle {
        page.paragraph(2, "", &format!("{obstacle}."));
    }
    if let Some(faults) = &visit.page_faults {
        page.paragraph(2, "", &format!("{}. To keep that memory, set:", faults.finding()));
        page.line(4, CURE_FOR_FAULTS);
    }
    for (path, why) in &survey.unreadable {
        page.line(2, &format!("Could not read {}: {why}", plain(path)));
    }
    if survey.runtimes.is_empty() && survey.libraries.is_empty() {
        return page.heading("No threading runtime was seen, so Treadle changes nothing here.");
    }
    page.heading("Runtimes loaded");
    for finding in &survey.runtimes {
        let state = if finding.verdict == Verdict::Captured { "replaced" } else { "own threads" };
        page.line(2, &format!("{:<14}{state:<13}{}", finding.runtime, plain(&finding.path)));
    }
    libraries(page, survey);
    missing_symbols(page, survey);
}

fn libraries(page: &mut Page, survey: &Survey) {
    let mut groups = BTreeMap::<_, Vec<&Path>>::new();
    for finding in &survey.libraries {
        groups.entry((&finding.verdict, finding.runtime)).or_default().push(&finding.path);
    }
    for heading in ["Captured", "Tamed", "Left alone"] {
        page.heading(heading);
        let mut groups = (groups.iter())
            .filter(|((verdict, _), _)| verdict.parts().0.eq_ignore_ascii_case(heading))
            .peekable();
        if groups.peek().is_none() {
            page.line(2, "nothing");
        }
        for ((verdict, runtime), paths) in groups {
            let (_, reason, advice) = verdict.parts();
            page.line(2, &reason.map_or(runtime.to_string(), |why| format!("{runtime}: {why}")));
            paths.iter().for_each(|path| page.line(4, &plain(path)));
            advice.into_iter().for_each(|advice| page.paragraph(4, "-> ", advice));
        }
    }
}

fn missing_symbols(page: &mut Page, survey: &Survey) {
    let mut groups = BTreeMap::<(&PathBuf, bool), Vec<&str>>::new();
    for missing in &survey.missing_symbols {
        groups.entry((&missing.library, missing.aborts)).or_default().push(&missing.symbol);
    }
    page.heading("Imported symbols that Treadle lacks");
    for ((library, aborts), symbols) in &groups {
        let effect = if *aborts { "A call aborts" } else { "A call goes to the other runtime" };
        page.line(2, &plain(library));
        page.paragraph(4, "", &format!("{effect}: {}", symbols.join(", ")));
    }
    if groups.is_empty() {
        page.line(2, "none");
    } else {
        let advice = "If the program calls any of them, leave that adapter out, as with --without \
                      openmp: two runtimes in one region can give wrong results.";
        page.paragraph(2, "-> ", advice);
    }
}

#[derive(Default)]
struct Page(String);

impl Page {
    fn line(&mut self, indent: usize, text: &str) {
        self.0 += &format!("{:indent$}{}\n", "", plain(text));
    }

    fn heading(&mut self, text: &str) {
        self.0.push('\n');
        self.line(0, text);
    }

    fn paragraph(&mut self, indent: usize, bullet: &str, text: &str) {
        let mut line = bullet.to_owned();
        for word in text.split(' ') {
            if line.len() > bullet.len() && indent + line.len() + word.len() > WIDTH {
                self.line(indent, line.trim_end());
                line = " ".repeat(bullet.len());
            }
            line.extend([word, " "]);
        }
        self.line(indent, line.trim_end());
    }
}
