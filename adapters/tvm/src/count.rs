//! How many tasks a launch gets if it leaves that to the runtime.
//!
//! One a thread, as a rule. But a task or a node runs beside others, so its helpers come late, and the
//! last would start a whole share as the caller ends its own. There a kernel gets smaller tasks, once
//! it has shown that it has no barrier, which would need a thread for each.

#![forbid(unsafe_code)]

use std::cell::Cell;
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use treadle_adapter::pool::{self, MAX_TEAM};
use treadle_common::value;

const VARIABLE: &str = "TVM_NUM_THREADS";
/// A thread idles for at most one task at the end of a launch: this fraction of its share.
const TASKS_PER_THREAD_BESIDE_OTHERS: u32 = 8;
const REMEMBERED_KERNELS: usize = 251;

thread_local! {
    /// Kernels whose last launch from this thread ended without a barrier, by their addresses.
    static INDEPENDENT: [Cell<usize>; REMEMBERED_KERNELS] =
        const { [const { Cell::new(0) }; REMEMBERED_KERNELS] };
}

pub fn default_tasks(kernel: usize) -> u32 {
    if pool::treadle_in_parallel_region() {
        return 1;
    }
    let threads = pool::treadle_get_num_threads() as u32;
    let is_independent = || INDEPENDENT.with(|all| all[kernel % all.len()].get() == kernel);
    let splits_finely = threads > 1 && pool::is_in_task_or_node() && is_independent();
    cap().min(threads * if splits_finely { TASKS_PER_THREAD_BESIDE_OTHERS } else { 1 })
}

pub fn remember(kernel: usize, is_independent: bool) {
    INDEPENDENT.with(|all| all[kernel % all.len()].set(if is_independent { kernel } else { 0 }));
}

/// Read at the first launch. Threads that race there do not wait, so a fork strands nothing.
fn cap() -> u32 {
    static CAP: AtomicU32 = AtomicU32::new(0);
    if CAP.load(Relaxed) == 0 {
        let asked = read_cap();
        if CAP.swap(*asked.as_ref().unwrap_or(&MAX_TEAM), Relaxed) == 0 {
            _ = asked.inspect_err(|warning| pool::warn(warning));
        }
    }
    CAP.load(Relaxed)
}

#[cold]
fn read_cap() -> Result<u32, String> {
    let raw = std::env::var_os(VARIABLE).unwrap_or_default();
    match &*value::clean(raw.as_bytes()) {
        "" => Ok(MAX_TEAM),
        text => value::count(text, MAX_TEAM).map_err(|problem| {
            format!("ignoring {VARIABLE}={}: {problem}", value::quote(raw.as_bytes()))
        }),
    }
}
