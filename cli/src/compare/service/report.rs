//! The comparison of a server's set-ups, for people and as JSON.

use serde_json::{Map, Value, json};

use super::load::Figures;
use super::{Round, Service, Setup};
use crate::compare::Plan;
use crate::compare::statistics::{Ratio, Spread};
use crate::outcome::Result;
use crate::text;

/// With fewer in a run, its p99 is its slowest request.
const ENOUGH_FOR_P99: usize = 100;

struct Measure {
    key: &'static str,
    heading: &'static str,
    /// For the heading's unit.
    scale: f64,
    more_is_better: bool,
    of: fn(&Figures) -> f64,
}

const MEASURES: [Measure; 3] = [
    Measure {
        key: "throughput",
        heading: "requests/s",
        scale: 1.0,
        more_is_better: true,
        of: |it| it.throughput,
    },
    Measure { key: "p50", heading: "p50, ms", scale: 1e3, more_is_better: false, of: |it| it.p50 },
    Measure { key: "p99", heading: "p99, ms", scale: 1e3, more_is_better: false, of: |it| it.p99 },
];

/// One measure at one number of clients: by `Setup`, then by run.
struct Column<'a> {
    measure: &'a Measure,
    samples: [Vec<f64>; 5],
}

/// The better of Treadle's set-ups against the best of the others.
struct Verdict {
    ours: Setup,
    theirs: Setup,
    ratio: Ratio,
    is_ahead: bool,
}

pub fn print(plan: &Plan, service: &Service, rounds: &[Round]) -> Result<()> {
    if rounds.len() < 2 {
        text::tell("fewer than two rounds of runs have finished, so there is nothing to report");
        return Ok(());
    }
    let loads = service.clients.iter().enumerate().map(|(load, &clients)| {
        (clients, MEASURES.each_ref().map(|measure| Column::new(measure, rounds, load)))
    });
    if plan.json {
        let loads = loads.map(|(clients, columns)| {
            let columns = columns.iter().map(|column| (column.measure.key.into(), column.json()));
            Value::from_iter(columns.chain([("clients".to_owned(), json!(clients))]))
        });
        return text::print_json(&json!({
            "command": plan.command.iter().map(text::unicode).collect::<Vec<_>>(),
            "runs": rounds.len(),
            "interrupted": rounds.len() < plan.runs,
            "loads": loads.collect::<Value>(),
        }));
    }
    let command = text::command_line(&plan.command);
    let mut page =
        format!("\n{command}\nMeans of {} runs, with their 95% intervals\n", rounds.len());
    page.extend(loads.map(|(clients, columns)| table(clients, &columns)));
    if rounds.iter().flatten().flatten().any(|figures| figures.requests < ENOUGH_FOR_P99) {
        page += "\nSome runs had under 100 requests, so their p99 is their slowest: try a longer --duration.\n";
    }
    text::print(&page)
}

fn table(clients: usize, columns: &[Column; 3]) -> String {
    let row = |title: &str, cells: [String; 3]| {
        format!("{title:<17}{}\n", cells.map(|cell| format!("{cell:>20}")).concat())
    };
    let headings = columns.each_ref().map(|column| column.measure.heading.to_owned());
    let mut table = format!("\n{}", row(&text::counted(clients, "client"), headings));
    table.extend(
        Setup::ALL.map(|setup| row(setup.name(), columns.each_ref().map(|it| it.cell(setup)))),
    );
    table.extend(columns.iter().map(Column::sentence));
    table
}

impl<'a> Column<'a> {
    fn new(measure: &'a Measure, rounds: &[Round], load: usize) -> Column<'a> {
        let samples = Setup::ALL
            .map(|setup| rounds.iter().map(|it| (measure.of)(&it[setup as usize][load])).collect());
        Column { measure, samples }
    }

    fn mean_and_margin(&self, setup: Setup) -> (f64, f64) {
        let samples = &self.samples[setup as usize];
        let spread = Spread::of(samples);
        (spread.mean, spread.margin(samples.len()))
    }

    fn cell(&self, setup: Setup) -> String {
        let (mean, margin) = self.mean_and_margin(setup);
        let value = mean * self.measure.scale;
        let decimals = if value < 10.0 { 2 } else { 1 };
        format!("{value:.decimals$} ±{:>3.0}%", 100.0 * margin / mean)
    }

    fn verdict(&self) -> Verdict {
        let sign = if self.measure.more_is_better { 1.0 } else { -1.0 };
        let merit = |setup: &Setup| sign * self.mean_and_margin(*setup).0;
        let [ours, theirs] = [true, false].map(|is_treadle| {
            let setups = Setup::ALL.into_iter().filter(|setup| setup.is_treadle() == is_treadle);
            setups.max_by(|a, b| merit(a).total_cmp(&merit(b))).expect("there are both kinds")
        });
        let ratio = Ratio::of(&self.samples[theirs as usize], &self.samples[ours as usize]);
        Verdict { ours, theirs, is_ahead: sign * (ratio.estimate - 1.0) > 0.0, ratio }
    }

    fn sentence(&self) -> String {
        let Verdict { ours, theirs, ratio, is_ahead } = self.verdict();
        let (ours, theirs, Ratio { estimate, low, high }) = (ours.name(), theirs.name(), &ratio);
        let finding = match (is_ahead, ratio.is_within_noise()) {
            (true, false) => format!("{ours} is the best"),
            (true, true) => format!("{ours} leads, within noise"),
            (false, true) => format!("{theirs} leads Treadle, within noise"),
            (false, false) => format!("Treadle is not the best: {theirs} is"),
        };
        let key = self.measure.key;
        format!(
            "  {key}: {finding} ({ours} over {theirs}: {estimate:.2}x, from {low:.2} to {high:.2}).\n"
        )
    }

    fn json(&self) -> Value {
        let setups = Setup::ALL.map(|setup| {
            let ((mean, margin), samples) =
                (self.mean_and_margin(setup), &self.samples[setup as usize]);
            let interval = [(mean - margin).max(0.0), mean + margin];
            (
                setup.key().to_owned(),
                json!({"mean": mean, "interval": interval, "samples": samples}),
            )
        });
        let Verdict { ours, theirs, ratio, is_ahead } = self.verdict();
        json!({
            "setups": Map::from_iter(setups),
            "best": if is_ahead { ours } else { theirs }.key(),
            "compared": [ours.key(), theirs.key()],
            "ratio": ratio.estimate,
            "interval": [ratio.low, ratio.high],
            "within_noise": ratio.is_within_noise(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sentence(measure: usize, means: [f64; 5], swing: f64) -> String {
        let mut samples = means.map(|mean| vec![mean; 3]);
        samples[3..]
            .iter_mut()
            .for_each(|runs| (runs[0], runs[1]) = (runs[0] + swing, runs[1] - swing));
        Column { measure: &MEASURES[measure], samples }.sentence()
    }

    #[test]
    fn it_says_who_is_best() {
        let means = [30.0, 50.0, 35.0, 28.0, 40.0];
        let lost = "Treadle is not the best: one thread is (elastic Treadle over one thread: 0.80x";
        assert!(sentence(0, means, 0.1).contains(lost));
        assert!(sentence(0, means, 20.0).contains("one thread leads Treadle, within noise"));
        assert!(
            sentence(2, means, 0.1).contains("p99: Treadle is the best (Treadle over stock: 0.93x")
        );
        assert!(sentence(2, means, 5.0).contains("p99: Treadle leads, within noise"));
    }
}
