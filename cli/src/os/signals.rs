//! Signals. They are blocked and waited for, so there is no handler.

use std::ffi::CStr;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::{mem, ptr};

const STOP_REQUESTS: [i32; 4] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT];

pub enum Event {
    ChildChanged,
    /// A terminal sends its signals to the children as well.
    StopRequested {
        signal: i32,
        by_terminal: bool,
    },
}

/// While it lives, requests to stop wait for [`Held::next`].
pub struct Held {
    signals: libc::sigset_t,
    earlier_mask: libc::sigset_t,
}

impl Held {
    pub fn new() -> Held {
        // As under nohup, what was ignored stays so.
        let heeded = STOP_REQUESTS.into_iter().filter(|&signal| !is_ignored(signal));
        let signals = set_of(heeded.chain([libc::SIGCHLD]));
        keep_child_statuses();
        Held { signals, earlier_mask: block(&signals) }
    }

    /// Has `command` start with the mask from before.
    pub fn release_in(&self, command: &mut Command) {
        start_with_mask(command, self.earlier_mask);
    }

    pub fn next(&self) -> Event {
        // SAFETY: zeros are a valid `siginfo_t`.
        let mut info: libc::siginfo_t = unsafe { mem::zeroed() };
        // SAFETY: the set is initialised.
        match unsafe { libc::sigwaitinfo(&self.signals, &mut info) } {
            // It fails only when this process has been stopped and continued.
            -1 | libc::SIGCHLD => Event::ChildChanged,
            signal => Event::StopRequested { signal, by_terminal: info.si_code == libc::SI_KERNEL },
        }
    }

    /// Leaves the request waiting.
    pub fn is_stop_requested(&self) -> bool {
        let mut pending = set_of([]);
        // SAFETY: the set is initialised, and the numbers are signals.
        unsafe {
            libc::sigpending(&mut pending);
            STOP_REQUESTS.iter().any(|&signal| libc::sigismember(&pending, signal) == 1)
        }
    }

    /// Takes a request to stop, if one is waiting.
    pub fn take_stop_request(&self) -> Option<i32> {
        let no_time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the set is initialised, and the details may go nowhere.
        let take = || unsafe { libc::sigtimedwait(&self.signals, ptr::null_mut(), &no_time) };
        std::iter::repeat_with(take).find(|&signal| signal != libc::SIGCHLD).filter(|&s| s > 0)
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        set_mask(&self.earlier_mask);
    }
}

/// Returns the mask from before.
pub(super) fn block(signals: &libc::sigset_t) -> libc::sigset_t {
    let mut earlier = set_of([]);
    // SAFETY: the sets are initialised.
    unsafe { libc::sigprocmask(libc::SIG_BLOCK, signals, &mut earlier) };
    earlier
}

pub(super) fn start_with_mask(command: &mut Command, mask: libc::sigset_t) {
    // SAFETY: `set_mask` is async-signal-safe.
    unsafe {
        command.pre_exec(move || {
            set_mask(&mask);
            Ok(())
        })
    };
}

/// Children leave no status if whoever started this process ignored SIGCHLD.
pub fn keep_child_statuses() {
    // SAFETY: no preconditions.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
}

/// `Command` resets SIGPIPE, though whoever started this process may have ignored it.
pub fn keep_sigpipe_in(command: &mut Command) {
    let action = if is_ignored(libc::SIGPIPE) { libc::SIG_IGN } else { libc::SIG_DFL };
    // SAFETY: `signal` is async-signal-safe.
    unsafe {
        command.pre_exec(move || {
            libc::signal(libc::SIGPIPE, action);
            Ok(())
        })
    };
}

/// A shell stops its loop only for a command that died by the signal. Returns the status to exit
/// with, should this process survive it.
pub fn die_by(signal: i32) -> i32 {
    // SAFETY: the set is initialised.
    unsafe {
        // A core of this process would replace the command's.
        libc::prctl(libc::PR_SET_DUMPABLE, 0 as libc::c_ulong);
        libc::signal(signal, libc::SIG_DFL);
        libc::sigprocmask(libc::SIG_UNBLOCK, &set_of([signal]), ptr::null_mut());
        libc::raise(signal);
    }
    128 + signal
}

pub fn name(signal: i32) -> String {
    // SAFETY: glibc gives a C string for any number, and this is the only thread.
    unsafe { CStr::from_ptr(libc::strsignal(signal)) }.to_string_lossy().into_owned()
}

fn is_ignored(signal: i32) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and with no new action the call only reads.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

fn set_mask(mask: &libc::sigset_t) {
    // SAFETY: the set is initialised.
    unsafe { libc::sigprocmask(libc::SIG_SETMASK, mask, ptr::null_mut()) };
}

pub(super) fn set_of(signals: impl IntoIterator<Item = i32>) -> libc::sigset_t {
    // SAFETY: zeros are the empty set.
    let mut set = unsafe { mem::zeroed() };
    for signal in signals {
        // SAFETY: the set is initialised.
        unsafe { libc::sigaddset(&mut set, signal) };
    }
    set
}
