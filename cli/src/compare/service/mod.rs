//! `treadle compare --url`: a server's throughput and latency on each runtime.

mod load;
mod report;
mod request;
mod server;

use std::ffi::OsString;
use std::time::Duration;

pub use request::Request;

use super::Plan;
use crate::launch::{self, Environment, Launcher};
use crate::os::signals::Held;
use crate::outcome::{Ending, Failure, Result};
use crate::text;
use load::Figures;
use server::Server;

pub const DEFAULT_RUNS: usize = 3;

pub struct Service {
    /// Succeeds once the server is ready.
    pub ready: Request,
    pub work: Work,
    /// The numbers of clients to try.
    pub clients: Vec<usize>,
    pub duration: Duration,
    pub patience: Duration,
}

/// What each client does, again and again.
pub enum Work {
    Request(Request),
    /// A line for the shell.
    Command(OsString),
}

#[derive(Clone, Copy, PartialEq)]
enum Setup {
    Stock,
    OneThread,
    Passive,
    Treadle,
    Elastic,
}

impl Setup {
    const ALL: [Setup; 5] =
        [Setup::Stock, Setup::OneThread, Setup::Passive, Setup::Treadle, Setup::Elastic];

    fn name(self) -> &'static str {
        ["stock", "one thread", "passive waiting", "Treadle", "elastic Treadle"][self as usize]
    }

    /// In JSON.
    fn key(self) -> &'static str {
        ["stock", "one_thread", "passive", "treadle", "elastic"][self as usize]
    }

    fn is_treadle(self) -> bool {
        matches!(self, Setup::Treadle | Setup::Elastic)
    }

    fn environment(self, launcher: &Launcher) -> Environment {
        let mut environment =
            if self.is_treadle() { &launcher.treadle } else { &launcher.stock }.clone();
        environment.remove(launch::ELASTIC);
        match self {
            Setup::Stock | Setup::Treadle => {}
            Setup::OneThread => launch::set_threads(&mut environment, 1),
            Setup::Passive => environment.set("OMP_WAIT_POLICY", "passive"),
            Setup::Elastic => environment.set(launch::ELASTIC, "1"),
        }
        environment
    }
}

/// One start of the server in each set-up: by `Setup`, then by the number of clients.
type Round = [Vec<Figures>; 5];

/// Why a measurement did not finish.
enum Halt {
    Interrupted(i32),
    Failed(Failure),
}

impl From<Failure> for Halt {
    fn from(failure: Failure) -> Halt {
        Halt::Failed(failure)
    }
}

pub fn run(launcher: &Launcher, plan: &Plan, service: &Service) -> Result<Ending> {
    launch::warn_of_obstacle(&plan.command);
    let (signals, mut rounds) = (Held::new(), Vec::new());
    for number in 0..plan.runs {
        let (mut order, mut round) = (Setup::ALL, Round::default());
        order.rotate_left(number % Setup::ALL.len());
        for setup in order {
            let title = format!("run {}/{}", number + 1, plan.runs);
            let end = if plan.show_output { "\n" } else { "" };
            text::print_to_stderr(&format!("{title:<12} {:<16}{end}", setup.name()));
            match measure(&signals, launcher, plan, service, setup) {
                Ok(figures) => round[setup as usize] = figures,
                Err(Halt::Failed(failure)) => {
                    text::print_to_stderr("failed\n");
                    return Err(failure);
                }
                Err(Halt::Interrupted(signal)) => {
                    text::print_to_stderr("interrupted\n");
                    return report::print(plan, service, &rounds).map(|()| Ending::Signal(signal));
                }
            }
            let rates = round[setup as usize].iter().map(|it| format!("{:>10.1}/s", it.throughput));
            text::print_to_stderr(&(rates.collect::<String>() + "\n"));
        }
        rounds.push(round);
    }
    report::print(plan, service, &rounds).map(|()| Ending::SUCCESS)
}

fn measure(
    signals: &Held,
    launcher: &Launcher,
    plan: &Plan,
    service: &Service,
    setup: Setup,
) -> std::result::Result<Vec<Figures>, Halt> {
    let command = launch::command(&plan.command, &setup.environment(launcher));
    let mut server = Server::start(signals, command, plan, service, setup)?;
    let clients = load::Clients { signals, plan, service, environment: &launcher.stock };
    service.clients.iter().map(|&count| clients.measure(count, &mut server)).collect()
}
