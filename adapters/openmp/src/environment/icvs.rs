//! The control variables that each task has its own copy of.

use super::{Binding, Family, environment};
use crate::pool;
use crate::region::Task;

/// The highest `max_active_levels`.
pub const SUPPORTED_LEVELS: u8 = u8::MAX;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum ScheduleKind {
    Static,
    Dynamic,
    Guided,
    Auto,
}

impl ScheduleKind {
    /// In the order of the discriminants, which are one less than `omp_sched_t`'s.
    pub const ALL: [Self; 4] = [Self::Static, Self::Dynamic, Self::Guided, Self::Auto];

    pub(super) fn name(self) -> &'static str {
        ["static", "dynamic", "guided", "auto"][self as usize]
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(C, packed(2))]
pub struct RunSchedule {
    pub kind: ScheduleKind,
    pub monotonic: bool,
    /// 0 for the kind's default.
    pub chunk: u32,
}

/// Every member of every region copies these, so they stay small.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Icvs {
    pub num_threads: u32,
    /// Nothing but `OMP_NUM_THREADS` has set the count, so a library may have a default of its own.
    pub has_default_count: bool,
    pub thread_limit: u32,
    pub max_active_levels: u8,
    pub dynamic: bool,
    /// `None` if nothing has set it.
    pub run_schedule: Option<RunSchedule>,
    /// How the members of the task's own team were given their places.
    pub team_binding: Binding,
    /// Whether those members have anything to do about affinity when they start.
    pub minds_affinity: bool,
    pub default_device: i32,
    pub default_allocator: usize,
}

const _: () = assert!(size_of::<Icvs>() <= 32);

impl Icvs {
    /// Those of an initial task.
    #[inline]
    pub fn initial() -> Self {
        let environment = environment();
        let count = environment.thread_counts.first().copied();
        Self { num_threads: count.unwrap_or_else(pool::usable_cores), ..environment.icvs }
    }

    /// Those of the running task. Where there is none yet, this makes none.
    #[inline]
    pub fn current() -> Self {
        // SAFETY: a state is a task, and a loop's caller is suspended until its chunks end.
        let enclosing =
            || unsafe { pool::treadle_internal_enclosing_state().cast::<Task>().as_ref() };
        Task::existing().or_else(enclosing).map_or_else(Self::initial, |task| task.icvs.get())
    }

    pub fn change_current(change: impl FnOnce(&mut Self)) {
        let task = Task::current();
        let mut icvs = task.icvs.get();
        change(&mut icvs);
        task.icvs.set(icvs);
    }

    #[inline]
    pub fn set_count(&mut self, count: u32) {
        (self.num_threads, self.has_default_count) = (count, false);
    }

    #[inline]
    pub fn schedule(self) -> RunSchedule {
        self.run_schedule.unwrap_or_else(|| Family::of_process().schedule())
    }

    /// Those of the implicit tasks of a region at `level`, 1 being the outermost. `proc_bind` is the
    /// region's clause, or 0.
    #[inline]
    pub fn for_region(mut self, level: u32, proc_bind: u32) -> Self {
        let environment = environment();
        if let Some(&count) = environment.thread_counts.get(level as usize) {
            self.set_count(count);
        }
        if self.minds_affinity {
            self.team_binding = environment.binding_at(level - 1).with_clause(proc_bind);
        }
        self
    }
}
