//! Loading the library, and shutting the pool down. At exit it only writes what was asked for.

use crate::error::{Error, Outcome};
use crate::scheduler::{self, Local, Pool};
use crate::{lanes, observe, os, tasks};

// SAFETY: the loader calls each entry of this section once, and `at_load` needs no arguments.
#[unsafe(link_section = ".init_array")]
#[used]
static AT_LOAD: extern "C" fn() = at_load;

/// Runs before every other library's constructor, libc's included. Starts no thread. A sanitizer has
/// not started either, so it must call nothing that one intercepts, not even `memset`.
extern "C" fn at_load() {
    os::affinity::save_mask_at_load();
    observe::at_load();
    os::fork::watch(after_fork);
    os::futex::watch(&Local::SLEEP_WATCHER);
}

extern "C" fn after_fork() {
    observe::after_fork();
    Local::after_fork();
}

// SAFETY: as for `AT_LOAD`.
#[unsafe(link_section = ".fini_array")]
#[used]
static AT_EXIT: extern "C" fn() = at_exit;

/// The library is never unloaded, so this runs at exit, after the program's own handlers.
extern "C" fn at_exit() {
    observe::at_exit();
    os::thread::at_exit();
}

pub fn shut_down(local: &Local) -> Outcome {
    if local.in_callback() {
        return Err(Error::InvalidState("treadle_shutdown was called inside a callback"));
    }
    tasks::wait_for_all();
    lanes::retire_threads();
    scheduler::end_all_threads(Pool::get());
    Ok(())
}
