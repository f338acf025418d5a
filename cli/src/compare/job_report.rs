//! A job's comparison, for people and as JSON.

use serde_json::{Value, json};

use super::Plan;
use super::job::{Pair, Side};
use super::statistics::{Ratio, Spread};
use crate::outcome::Result;
use crate::text;

/// Wall time or CPU time.
struct Measure {
    name: &'static str,
    /// By `Side`.
    samples: [Vec<f64>; 2],
    ratio: Ratio,
}

pub fn print(plan: &Plan, pairs: &[Pair]) -> Result<()> {
    if pairs.len() < 2 {
        text::tell("fewer than two pairs of runs have finished, so there is nothing to report");
        return Ok(());
    }
    let wall = Measure::new("Wall time", pairs, |pair| pair.wall);
    let cpu = Measure::new("CPU time", pairs, |pair| pair.cpu);
    if plan.json {
        return text::print_json(&json!({
            "command": plan.command.iter().map(text::unicode).collect::<Vec<_>>(),
            "runs": pairs.len(),
            "interrupted": pairs.len() < plan.runs,
            "wall": wall.json(),
            "cpu": cpu.json(),
        }));
    }
    let mut page = format!(
        "\n{}\n{} runs on each side\n\n{:<20}{:>10}{:>12}{:>12}{:>12}\n",
        text::command_line(&plan.command),
        pairs.len(),
        "",
        "mean",
        "std. dev.",
        "min",
        "max"
    );
    page += &[wall.rows(), cpu.rows(), "\n".into(), wall.verdict(), cpu.verdict()].concat();
    if wall.ratio.is_within_noise() {
        page += "More --runs narrow the interval. 'treadle doctor' shows whether anything was captured.\n";
    }
    text::print(&page)
}

pub fn seconds(time: f64) -> String {
    if time < 1.0 { format!("{:.1} ms", time * 1e3) } else { format!("{time:.3} s") }
}

impl Measure {
    fn new(name: &'static str, pairs: &[Pair], times: fn(&Pair) -> [f64; 2]) -> Measure {
        let samples: [Vec<f64>; 2] = [Side::Stock, Side::Treadle]
            .map(|side| pairs.iter().map(|pair| times(pair)[side as usize]).collect());
        Measure { name, ratio: Ratio::of(&samples[0], &samples[1]), samples }
    }

    fn rows(&self) -> String {
        let row = |title: &str, side: Side| {
            let Spread { mean, deviation, min, max } = Spread::of(&self.samples[side as usize]);
            let [mean, deviation, min, max] = [mean, deviation, min, max].map(seconds);
            format!("{title:<11}{:<9}{mean:>10}{deviation:>12}{min:>12}{max:>12}\n", side.name())
        };
        row(self.name, Side::Stock) + &row("", Side::Treadle)
    }

    fn verdict(&self) -> String {
        let Ratio { estimate, low, high } = self.ratio;
        let finding = match estimate {
            _ if self.ratio.is_within_noise() => "the difference is within noise".to_owned(),
            ..1.0 => format!("{:.1}% less on Treadle", (1.0 - estimate) * 100.0),
            _ => format!("{:.1}% more on Treadle", (estimate - 1.0) * 100.0),
        };
        format!(
            "{}: {finding} ({estimate:.3}x stock's; 95% interval {low:.3} to {high:.3}).\n",
            self.name
        )
    }

    fn json(&self) -> Value {
        let [stock, treadle] = self.samples.each_ref().map(|samples| {
            let Spread { mean, deviation, min, max } = Spread::of(samples);
            json!({"mean": mean, "deviation": deviation, "min": min, "max": max, "samples": samples})
        });
        json!({
            "stock": stock,
            "treadle": treadle,
            "ratio": self.ratio.estimate,
            "interval": [self.ratio.low, self.ratio.high],
            "within_noise": self.ratio.is_within_noise(),
        })
    }
}
