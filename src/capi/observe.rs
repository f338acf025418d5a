//! Counters and traces.

use std::ffi::{OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::ptr;

use super::convert::{self, invalid, required};
use super::status::{report, treadle_status};
use crate::observe::{Counter, Totals, trace};

/// Totals for the process, threads that have ended included. A forked child starts from zero.
///
/// The times are estimates, summed over threads. Each stretch is added when it ends.
#[repr(C)]
pub struct treadle_stats {
    /// sizeof(treadle_stats), set by the caller.
    pub size: usize,
    /// Loops and reductions that were not empty, split or not.
    pub loops: u64,
    /// Teams of two or more, OpenMP's parallel regions included.
    pub teams: u64,
    /// Tasks that have started.
    pub tasks: u64,
    /// Runs of graphs that have started.
    pub graph_runs: u64,
    /// Parts of loops, and members of flexible OpenMP teams, that were meant for a helper but were
    /// taken over because it had not come.
    pub taken_over: u64,
    /// How often a thread went to sleep in Treadle.
    pub parks: u64,
    /// How often a thread made a system call to wake sleepers.
    pub wakes: u64,
    /// Time in loops, teams, tasks and nodes, less the waiting in Treadle meanwhile.
    pub working_ns: u64,
    /// Time spent polling, for work or for other threads.
    pub spinning_ns: u64,
    /// Time for which a waiting thread gave its core to another thread, or a worker kept off a core
    /// that another was using.
    pub contended_ns: u64,
}

/// The size at which `treadle_stats` was first released.
const FIRST_STATS_SIZE: usize = 88;
/// A larger `size` is an uninitialised one.
const LARGEST_STATS_SIZE: usize = 1024;

/// Fills in `stats`, whose `size` the caller has set. Fields that this library does not know get 0.
/// It takes no lock and starts no thread. The counters are read one by one while work goes on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_get_stats(stats: *mut treadle_stats) -> treadle_status {
    report(|| {
        // SAFETY: the caller passes null or a struct that starts with its size.
        let size = *required(unsafe { stats.cast::<usize>().as_ref() }, "stats")?;
        if !(FIRST_STATS_SIZE..=LARGEST_STATS_SIZE).contains(&size) {
            let advice = "set it to sizeof(treadle_stats)";
            return Err(invalid(format_args!("treadle_stats.size is {size}; {advice}")));
        }
        let totals = Totals::now();
        let known = treadle_stats {
            size,
            loops: totals[Counter::Loops],
            teams: totals[Counter::Teams],
            tasks: totals[Counter::Tasks],
            graph_runs: totals[Counter::GraphRuns],
            taken_over: totals[Counter::TakenOver],
            parks: totals[Counter::Parks],
            wakes: totals[Counter::Wakes],
            working_ns: totals[Counter::Working],
            spinning_ns: totals[Counter::Spinning],
            contended_ns: totals[Counter::Contended],
        };
        let shared = size.min(size_of::<treadle_stats>());
        // SAFETY: the caller's struct has `size` bytes.
        unsafe {
            stats.cast::<u8>().write_bytes(0, size);
            ptr::copy_nonoverlapping((&raw const known).cast::<u8>(), stats.cast(), shared);
        }
        Ok(())
    })
}

/// Starts recording a timeline of every thread's loops, teams, tasks and nodes, as TREADLE_TRACE does.
/// It replaces the file at `path` with JSON that Perfetto opens, and adds to that as work goes on,
/// until treadle_trace_stop or exit. A forked child goes on in a file of its own, with its pid before
/// the extension.
///
/// Gives TREADLE_ERROR_INVALID_ARGUMENT if the file cannot be written, and
/// TREADLE_ERROR_INVALID_STATE if a trace is on already, TREADLE_TRACE's included.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_trace_start(path: *const c_char) -> treadle_status {
    report(|| {
        // SAFETY: the caller passes null or a C string.
        let path = unsafe { convert::text(path, "the trace's path") }?;
        trace::start(OsStr::from_bytes(path.to_bytes()).as_ref())
    })
}

/// Ends the trace, whether treadle_trace_start or TREADLE_TRACE began it, and completes its file. Work
/// that is still running has no span. Without it, _exit and exec lose the last moments' spans.
///
/// Gives TREADLE_ERROR_INVALID_STATE if no trace is on. If the file cannot be written, the trace ends
/// all the same, with TREADLE_ERROR_INVALID_ARGUMENT.
#[unsafe(no_mangle)]
pub extern "C" fn treadle_trace_stop() -> treadle_status {
    report(trace::stop)
}

/// Prints the summary of TREADLE_SUMMARY now, whether or not that is set, and not again at exit. Call it
/// before _exit or exec. Under `treadle run --summary`, it goes into that command's summary instead.
#[unsafe(no_mangle)]
pub extern "C" fn treadle_summarise() {
    crate::observe::summarise();
}
