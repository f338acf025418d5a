//! The `treadle` command: `docs/command.md`.

// Rust's own start-up would ignore SIGPIPE and reopen closed standard streams, and `treadle run`
// must hand both on as it found them.
#![cfg_attr(not(test), no_main)]

mod arguments;
mod compare;
mod doctor;
mod installation;
mod launch;
mod os;
mod outcome;
mod processes;
mod stats;
mod text;

use arguments::Request;
use launch::Launcher;
use outcome::{Ending, Result};

#[cfg_attr(not(test), unsafe(no_mangle))]
#[cfg_attr(test, allow(dead_code))]
extern "C" fn main() -> std::ffi::c_int {
    match serve() {
        Ok(Ending::Status(status)) => status,
        Ok(Ending::Signal(signal)) => os::signals::die_by(signal),
        Err(failure) => {
            text::tell(&failure.message);
            failure.status
        }
    }
}

fn serve() -> Result<Ending> {
    match arguments::parse(lexopt::Parser::from_env())? {
        Request::Print(text) => text::print(&text).map(|()| Ending::SUCCESS),
        Request::Run(options, command) => Launcher::new(options)?.run(&command),
        Request::Doctor { options, json, command } => {
            doctor::run(&Launcher::new(options)?, &command, json)
        }
        Request::Compare(options, plan) => compare::run(&Launcher::new(options)?, &plan),
        Request::Stats { pid, json, watch } => stats::run(pid, json, watch),
        Request::Inspect(library) => doctor::inspect::answer(library.as_deref()),
        Request::Preload { folder, files } => launch::preload::answer(&folder, &files),
    }
}
