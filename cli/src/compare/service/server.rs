//! Starting the server, waiting until it is ready, and stopping all of it.

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::thread;
use std::time::{Duration, Instant};

use super::{Halt, Service, Setup, request};
use crate::compare::{Plan, output};
use crate::os::process;
use crate::os::signals::Held;
use crate::outcome::{Ending, Failure};
use crate::processes::{self, Process};

pub const POLL_EVERY: Duration = Duration::from_millis(20);
/// The server is at rest if it uses at most `AT_REST` hundredths of a second in this time.
const REST_TIME: Duration = Duration::from_millis(100);
const AT_REST: u64 = 2;
const LONGEST_SETTLING: Duration = Duration::from_secs(20);
/// From SIGTERM to SIGKILL.
const GRACE: Duration = Duration::from_secs(30);

/// A process group of its own. Dropping it stops it.
pub struct Server<'a> {
    signals: &'a Held,
    setup: Setup,
    child: Child,
    ending: Option<Ending>,
    errors: Option<File>,
}

impl<'a> Server<'a> {
    pub fn start(
        signals: &'a Held,
        mut command: Command,
        plan: &Plan,
        service: &Service,
        setup: Setup,
    ) -> Result<Server<'a>, Halt> {
        let ask = || service.ready.send(&request::client(service.patience));
        if service.ready.send(&request::client(Duration::from_secs(2))).is_ok() {
            let url = service.ready.url();
            return Err(Failure::new(format!(
                "{url} answers before the server has been started: stop what is there"
            ))
            .into());
        }
        let errors = output::redirect(&mut command, plan.show_output)?;
        signals.release_in(command.process_group(0));
        process::end_with_this_process(&mut command, libc::SIGTERM);
        let child = command
            .spawn()
            .map_err(|error| Failure::cannot_start(command.get_program(), &error))?;
        let (mut server, began) =
            (Server { signals, setup, child, ending: None, errors }, Instant::now());
        while let Err(problem) = server.watch_during(ask)? {
            if problem.is_final {
                return Err(server.failure(&problem.words));
            } else if began.elapsed() > service.patience {
                let seconds = service.patience.as_secs_f64();
                return Err(server.failure(&format!(
                    "the server was not ready within the --timeout of {seconds} s: {}",
                    problem.words
                )));
            }
            thread::sleep(POLL_EVERY);
        }
        server.settle()?;
        Ok(server)
    }

    /// One worker may answer while the others are still loading their models.
    fn settle(&mut self) -> Result<(), Halt> {
        let began = Instant::now();
        loop {
            let before = self.cpu_time();
            self.watch_during(|| thread::sleep(REST_TIME))?;
            if self.cpu_time().abs_diff(before) <= AT_REST || began.elapsed() > LONGEST_SETTLING {
                return Ok(());
            }
        }
    }

    fn members(&self) -> impl Iterator<Item = Process> {
        processes::all().filter(|process| process.group == self.child.id())
    }

    fn cpu_time(&self) -> u64 {
        self.members().map(|process| process.cpu_time).sum()
    }

    /// `work` must end soon after the server does.
    fn watch_during<R: Send>(&mut self, work: impl FnOnce() -> R + Send) -> Result<R, Halt> {
        thread::scope(|scope| {
            let working = scope.spawn(work);
            self.watch_until(|| working.is_finished()).inspect_err(|_| self.stop())?;
            Ok(working.join().expect("a panic aborts"))
        })
    }

    /// Fails if the user asks to stop, or the server ends.
    pub fn watch_until(&mut self, is_over: impl Fn() -> bool) -> Result<(), Halt> {
        loop {
            let was_over = is_over();
            if let Some(signal) = self.signals.take_stop_request() {
                return Err(Halt::Interrupted(signal));
            } else if let Some(ending) = self.reap() {
                return Err(self.failure(&format!("the server {}", ending.describe())));
            } else if was_over {
                return Ok(());
            }
            thread::sleep(POLL_EVERY);
        }
    }

    fn reap(&mut self) -> Option<Ending> {
        let reaped = || Some(process::try_reap(&self.child).ok()??.0);
        self.ending = self.ending.or_else(reaped);
        self.ending
    }

    pub fn failure(&mut self, what: &str) -> Halt {
        let ending = output::last_words("The server's", self.errors.take());
        Failure::new(format!("on {}, {what}.{ending}", self.setup.name())).into()
    }

    /// Another request to stop does not wait for the grace.
    pub fn stop(&mut self) {
        let began = Instant::now();
        let mut signal = Some(libc::SIGTERM);
        while self.reap().is_none() || self.members().next().is_some() {
            if began.elapsed() > GRACE || self.signals.is_stop_requested() {
                signal = Some(libc::SIGKILL);
            }
            signal.take().inspect(|&signal| process::send_to_group(self.child.id(), signal));
            thread::sleep(POLL_EVERY);
        }
    }
}

impl Drop for Server<'_> {
    fn drop(&mut self) {
        self.stop();
    }
}
