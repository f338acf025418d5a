//! Standing in for a child: what is sent to this process goes to it.

use std::process::Command;
use std::{io, mem, ptr};

use super::{process, signals};
use crate::outcome::Ending;

/// Signals stay blocked afterwards, so that a late one cannot cut a report short.
pub fn run(mut command: Command) -> io::Result<Ending> {
    // Ctrl-Z must stop this process too, or the shell would go on waiting.
    let relayed = signals::set_of((1..=libc::SIGRTMAX()).filter(|&signal| signal != libc::SIGTSTP));
    signals::keep_child_statuses();
    signals::start_with_mask(&mut command, signals::block(&relayed));
    process::end_with_this_process(&mut command, libc::SIGKILL);
    let child = command.spawn()?.id() as libc::pid_t;
    loop {
        let mut status = 0;
        // SAFETY: the set is initialised, zeros are a valid `siginfo_t`, and the pointers are to locals.
        unsafe {
            // A container's first process inherits its orphans, so this takes any child.
            match libc::waitpid(-1, &mut status, libc::WNOHANG) {
                -1 => return Err(io::Error::last_os_error()),
                0 => {}
                ended if ended == child => return Ok(process::ending(status)),
                _ => continue,
            }
            let mut info: libc::siginfo_t = mem::zeroed();
            let signal = libc::sigwaitinfo(&relayed, ptr::from_mut(&mut info));
            // A terminal signals the whole group, but tells only the session's leader of a hang-up.
            let by_terminal = info.si_code == libc::SI_KERNEL;
            match signal {
                -1 | libc::SIGCHLD => {}
                libc::SIGTTIN | libc::SIGTTOU if by_terminal => _ = libc::raise(libc::SIGSTOP),
                libc::SIGINT | libc::SIGQUIT | libc::SIGWINCH if by_terminal => {}
                _ => _ = libc::kill(child, signal),
            }
        }
    }
}
