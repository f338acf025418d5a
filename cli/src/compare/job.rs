//! Timing a command that ends by itself.

use std::fs::File;
use std::time::Instant;

use super::{Plan, job_report as report, output};
use crate::launch::{self, Finished, Launcher, Supervisor};
use crate::outcome::{Ending, Failure, Result};
use crate::text;

pub const DEFAULT_RUNS: usize = 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Stock,
    Treadle,
}

impl Side {
    pub fn name(self) -> &'static str {
        match self {
            Side::Stock => "stock",
            Side::Treadle => "Treadle",
        }
    }
}

/// One run on each side, back to back, in seconds by `Side`.
#[derive(Default)]
pub struct Pair {
    pub wall: [f64; 2],
    pub cpu: [f64; 2],
}

pub fn run(launcher: &Launcher, plan: &Plan) -> Result<Ending> {
    launch::warn_of_obstacle(&plan.command);
    let (supervisor, start) = (Supervisor::new(), Instant::now());
    let rounds = plan.warmup + plan.runs;
    let (mut pairs, mut stock_has_passed) = (Vec::new(), false);
    for round in 0..rounds {
        // Neither side always follows the other, so drift and warm caches favour neither.
        let mut order = [Side::Stock, Side::Treadle];
        order.rotate_left(round % 2);
        let mut pair = Pair::default();
        for (place, side) in order.into_iter().enumerate() {
            announce(plan, round, side);
            let (finished, errors) = run_once(&supervisor, launcher, plan, side)
                .inspect_err(|_| text::print_to_stderr("\n"))?;
            if let Some(signal) = finished.interruption {
                text::print_to_stderr("interrupted\n");
                report::print(plan, &pairs)?;
                return Ok(Ending::Signal(signal));
            }
            if finished.ending != Ending::SUCCESS {
                text::print_to_stderr("failed\n");
                return Err(failure(side, stock_has_passed, finished.ending, errors));
            }
            stock_has_passed |= side == Side::Stock;
            pair.wall[side as usize] = finished.wall.as_secs_f64();
            pair.cpu[side as usize] = finished.cpu.as_secs_f64();

            let done = (2 * round + place + 1) as f64;
            let left = start.elapsed().as_secs_f64() / done * (2.0 * rounds as f64 - done);
            let wall = report::seconds(pair.wall[side as usize]);
            text::print_to_stderr(&format!("{wall:>10}   about {left:.0} s left\n"));
        }
        if round >= plan.warmup {
            pairs.push(pair);
        }
    }
    report::print(plan, &pairs).map(|()| Ending::SUCCESS)
}

/// Starts a line of progress, which the run's result will end.
fn announce(plan: &Plan, round: usize, side: Side) {
    let stage = match round.checked_sub(plan.warmup) {
        Some(run) => format!("run {}/{}", run + 1, plan.runs),
        None => format!("warm-up {}/{}", round + 1, plan.warmup),
    };
    let end = if plan.show_output { "\n" } else { "" };
    text::print_to_stderr(&format!("{stage:<12} {:<8}{end}", side.name()));
}

/// Also returns the run's standard error, unless that was shown.
fn run_once(
    supervisor: &Supervisor,
    launcher: &Launcher,
    plan: &Plan,
    side: Side,
) -> Result<(Finished, Option<File>)> {
    let environment = if side == Side::Stock { &launcher.stock } else { &launcher.treadle };
    let mut command = launch::command(&plan.command, environment);
    let errors = output::redirect(&mut command, plan.show_output)?;
    Ok((supervisor.run(command)?, errors))
}

fn failure(side: Side, stock_has_passed: bool, ending: Ending, errors: Option<File>) -> Failure {
    let mut message = format!("on {}, the command {}.", side.name(), ending.describe());
    message += &output::last_words("Its", errors);
    if side == Side::Treadle && stock_has_passed {
        message += "\nIt passed on stock. If it can be run twice, try 'treadle doctor' on it, and \
                    --without to find the adapter at fault.";
    }
    Failure { status: ending.status(), message }
}
