//! This process's identity and machine, and its children's ends.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::Duration;
use std::{io, mem};

use crate::outcome::Ending;

/// The real user and group.
pub fn identity() -> (u32, u32) {
    // SAFETY: no preconditions.
    unsafe { (libc::getuid(), libc::getgid()) }
}

pub fn send(child: &Child, signal: i32) {
    // SAFETY: no preconditions.
    unsafe { libc::kill(child.id() as libc::pid_t, signal) };
}

pub fn send_to_group(group: u32, signal: i32) {
    // SAFETY: no preconditions.
    unsafe { libc::killpg(group as libc::pid_t, signal) };
}

/// Has the command get `signal` if this process is killed. Start it from the main thread.
pub fn end_with_this_process(command: &mut Command, signal: i32) {
    // SAFETY: `prctl` is async-signal-safe.
    unsafe {
        command.pre_exec(move || {
            libc::prctl(libc::PR_SET_PDEATHSIG, signal as libc::c_ulong);
            Ok(())
        })
    };
}

/// From the status that `wait` gives.
pub fn ending(status: i32) -> Ending {
    if libc::WIFSIGNALED(status) {
        Ending::Signal(libc::WTERMSIG(status))
    } else {
        Ending::Status(libc::WEXITSTATUS(status))
    }
}

/// If the child has ended: how, and the CPU time of it and of the descendants that it waited for.
pub fn try_reap(child: &Child) -> io::Result<Option<(Ending, Duration)>> {
    let mut status = 0;
    // SAFETY: zeros are a valid `rusage`.
    let mut usage: libc::rusage = unsafe { mem::zeroed() };
    // SAFETY: both pointers are to locals.
    match unsafe { libc::wait4(child.id() as libc::pid_t, &mut status, libc::WNOHANG, &mut usage) }
    {
        -1 => return Err(io::Error::last_os_error()),
        0 => return Ok(None),
        _ => {}
    }
    let span = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    Ok(Some((ending(status), span(usage.ru_utime) + span(usage.ru_stime))))
}

/// The machine's, whichever this process may use.
pub fn online_cpus() -> usize {
    // SAFETY: no preconditions.
    unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }.max(1) as usize
}
