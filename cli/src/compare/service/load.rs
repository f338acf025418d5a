//! Clients that each send a request as soon as the last has been answered.

use std::ffi::OsString;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::thread;
use std::time::{Duration, Instant};

use super::server::Server;
use super::{Halt, Service, Work, request};
use crate::compare::{Plan, output};
use crate::launch::{self, Environment};
use crate::os::process;
use crate::os::signals::Held;
use crate::text;

pub struct Figures {
    /// Requests a second.
    pub throughput: f64,
    /// In seconds.
    pub p50: f64,
    pub p99: f64,
    pub requests: usize,
}

pub struct Clients<'a> {
    pub signals: &'a Held,
    pub plan: &'a Plan,
    pub service: &'a Service,
    /// For the user's load command.
    pub environment: &'a Environment,
}

/// What the clients of one measurement share.
struct Crowd {
    timed_from: Instant,
    is_dismissed: AtomicBool,
    /// The process group of each one's running command, or 0.
    commands: Vec<AtomicU32>,
}

impl Clients<'_> {
    pub fn measure(&self, count: usize, server: &mut Server) -> Result<Figures, Halt> {
        let crowd = &Crowd {
            timed_from: Instant::now() + Duration::from_secs(self.plan.warmup as u64),
            is_dismissed: AtomicBool::new(false),
            commands: (0..count).map(|_| AtomicU32::new(0)).collect(),
        };
        let latencies = thread::scope(|scope| {
            let start = |index| {
                let client = move || self.client(crowd, index).inspect_err(|_| crowd.dismiss());
                let started = thread::Builder::new().spawn_scoped(scope, client);
                started.inspect_err(|_| crowd.dismiss())
            };
            let clients: Vec<_> =
                (0..count).map(start).collect::<Result<_, _>>().map_err(|error| {
                    server
                        .failure(&format!("cannot start {count} clients: {}", text::error(&error)))
                })?;
            server.watch_until(|| clients.iter().all(|it| it.is_finished())).inspect_err(|_| {
                crowd.dismiss();
                server.stop();
            })?;
            let results = clients.into_iter().map(|client| client.join().expect("a panic aborts"));
            results.collect::<Result<Vec<_>, _>>().map_err(|problem| server.failure(&problem))
        })?;
        Ok(Figures::of(&latencies))
    }

    /// Times at least one request, unless it is dismissed.
    fn client(&self, crowd: &Crowd, index: usize) -> Result<Vec<f64>, String> {
        let (agent, mut latencies) = (request::client(self.service.patience), Vec::new());
        let end = crowd.timed_from + self.service.duration;
        while (latencies.is_empty() || Instant::now() < end) && !crowd.is_dismissed.load(SeqCst) {
            let began = Instant::now();
            match &self.service.work {
                Work::Request(request) => request.send(&agent).map_err(|it| it.words)?,
                Work::Command(line) => self.run_command(line, crowd, index)?,
            }
            latencies.extend((began >= crowd.timed_from).then(|| began.elapsed().as_secs_f64()));
        }
        Ok(latencies)
    }

    fn run_command(&self, line: &OsString, crowd: &Crowd, index: usize) -> Result<(), String> {
        let mut command =
            launch::command(&["sh".into(), "-c".into(), line.clone()], self.environment);
        let errors =
            output::redirect(&mut command, self.plan.show_output).map_err(|it| it.message)?;
        self.signals.release_in(command.process_group(0));
        let cannot_run = |error| format!("cannot run the load command: {}", text::error(&error));
        let mut child = command.spawn().map_err(cannot_run)?;
        crowd.commands[index].store(child.id(), SeqCst);
        if crowd.is_dismissed.load(SeqCst) {
            crowd.dismiss();
        }
        let status = child.wait().map_err(cannot_run)?;
        crowd.commands[index].store(0, SeqCst);
        if status.success() || crowd.is_dismissed.load(SeqCst) {
            return Ok(());
        }
        let ending = process::ending(status.into_raw()).describe();
        Err(format!(
            "the load command {ending}{}",
            output::last_words("Its", errors).replacen(' ', ". ", 1)
        ))
    }
}

impl Crowd {
    fn dismiss(&self) {
        self.is_dismissed.store(true, SeqCst);
        let groups = self.commands.iter().map(|group| group.load(SeqCst)).filter(|&it| it != 0);
        groups.for_each(|group| process::send_to_group(group, libc::SIGKILL));
    }
}

impl Figures {
    /// From each client's latencies, of which it has at least one.
    fn of(clients: &[Vec<f64>]) -> Figures {
        let rate = |latencies: &Vec<f64>| latencies.len() as f64 / latencies.iter().sum::<f64>();
        let mut all = clients.concat();
        all.sort_unstable_by(f64::total_cmp);
        let percentile = |percent: usize| all[(all.len() * percent).div_ceil(100) - 1];
        let throughput = clients.iter().map(rate).sum();
        Figures { throughput, p50: percentile(50), p99: percentile(99), requests: all.len() }
    }
}

#[cfg(test)]
mod tests {
    use super::Figures;

    #[test]
    fn clients_rates_add_up_and_percentiles_are_by_nearest_rank() {
        let figures = Figures::of(&[vec![0.25; 4], vec![0.5, 1.5]]);
        assert_eq!((figures.throughput, figures.p50, figures.p99), (5.0, 0.25, 1.5));
        let figures = Figures::of(&[(1..=200).map(f64::from).collect()]);
        assert_eq!((figures.p50, figures.p99, figures.requests), (100.0, 198.0, 200));
    }
}
