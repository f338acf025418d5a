//! How many threads a region gets.

use std::ffi::{CStr, c_void};
use std::sync::atomic::Ordering::Relaxed;

use super::{Task, Team};
use crate::environment::{Icvs, Teams, environment};
use crate::loading::counts;
use crate::pool::{self, MAX_TEAM};

/// A region's clauses, and where it comes from.
#[derive(Clone, Copy, Default)]
pub struct Request {
    /// 0 if there is no `num_threads` clause.
    pub num_threads: u32,
    /// An `omp_proc_bind_t`, or 0 if there is no clause.
    pub proc_bind: u32,
    /// The function that the compiler made of its body.
    pub function: *const c_void,
}

/// The threads that OpenMP's rules allow a region. Dropping it gives them back to the thread limit.
pub(super) struct Grant<'a> {
    pub parent: &'a Task,
    /// Those of the region's implicit tasks.
    pub icvs: Icvs,
    size: u32,
    /// The initial team whose limit the threads count against, if there is a limit.
    counted_in: Option<&'a Team>,
}

impl<'a> Grant<'a> {
    #[inline]
    pub fn new(parent: &'a Task, request: Request) -> Self {
        let (icvs, outer) = (parent.icvs.get(), parent.member().team());
        let mut size = if request.num_threads == 0 {
            counts::for_region(icvs, request.function)
        } else {
            request.num_threads
        };
        if outer.active_level >= icvs.max_active_levels.into() {
            size = 1;
        } else if icvs.dynamic {
            size = size.min(MAX_TEAM);
        }
        let is_limited = size > 1 && icvs.thread_limit < i32::MAX as u32;
        let counted_in = is_limited.then(|| outer.ancestry().last()).flatten();
        if let Some(initial) = counted_in {
            let wanted = size - 1;
            _ = initial.extra_threads.fetch_update(Relaxed, Relaxed, |extra| {
                size = 1 + wanted.min((icvs.thread_limit - 1).saturating_sub(extra));
                Some(extra + size - 1)
            });
        }
        if size > MAX_TEAM {
            pool::fatal(&format!("a team of {size} threads is over the limit of {MAX_TEAM}"));
        }
        let icvs = icvs.for_region(outer.level + 1, request.proc_bind);
        Self { parent, icvs, size, counted_in }
    }

    /// Calls `start` with a size and the core's flags until it succeeds. Only a dynamic team shrinks:
    /// programs that ask for a size give wrong answers with any other.
    #[inline]
    pub fn try_sizes(&self, mut start: impl FnMut(u32, u32) -> bool) {
        // A thread that is bound to one member's place cannot run another.
        let is_flexible = environment().teams == Teams::Flexible && !self.icvs.minds_affinity;
        let sharing = if is_flexible { pool::TEAM_IS_FLEXIBLE } else { pool::TEAM_KEEPS_THREADS };
        let flags = sharing | if self.icvs.dynamic { pool::TEAM_MAY_SHRINK } else { 0 };
        let mut size = self.size;
        while !start(size, flags) {
            if !self.icvs.dynamic {
                // SAFETY: the core's message is a C string.
                pool::fatal(
                    &unsafe { CStr::from_ptr(pool::treadle_last_error()) }.to_string_lossy(),
                );
            }
            size = size * 3 / 4;
        }
    }
}

impl Drop for Grant<'_> {
    #[inline]
    fn drop(&mut self) {
        self.counted_in
            .inspect(|initial| _ = initial.extra_threads.fetch_sub(self.size - 1, Relaxed));
    }
}
