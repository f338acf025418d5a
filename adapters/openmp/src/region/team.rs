//! A team and its members.

use std::cell::Cell;
use std::sync::atomic::AtomicU32;

use super::parallel::Region;
use super::{Request, Task};
use crate::environment::Icvs;
use crate::league::League;
use crate::{pool, tasking, worksharing};

/// It serves one region after another. The fields that every member reads come first.
#[repr(C, align(64))]
pub struct Team {
    pub size: u32,
    /// Enclosing regions, this one included; and those of them that have more than one member.
    pub level: u32,
    pub active_level: u32,
    /// What each implicit task starts with.
    pub(super) icvs: Icvs,
    /// The task that opened the region. Null for an initial task's team.
    pub(super) parent: *const Task,
    /// Only in an initial task's team: the threads at work under it beside its own, if limited.
    pub(super) extra_threads: AtomicU32,
    pub tasking: tasking::TeamState,
    pub work: worksharing::TeamState,
    /// Only in an initial task's team, and changed only while it has no region open.
    pub league: Cell<League>,
}

impl Team {
    /// A team of one.
    pub(super) fn new(parent: Option<&Task>, is_active: bool, icvs: Icvs) -> Self {
        let (level, active_level) = Self::levels_under(parent, is_active);
        Self {
            size: 1,
            level,
            active_level,
            icvs,
            parent: parent.map_or(std::ptr::null(), std::ptr::from_ref),
            extra_threads: AtomicU32::new(0),
            league: Cell::new(League::ALONE),
            tasking: tasking::TeamState::default(),
            work: worksharing::TeamState::default(),
        }
    }

    #[inline]
    fn levels_under(parent: Option<&Task>, is_active: bool) -> (u32, u32) {
        let outer = parent.map(|task| task.member().team());
        let (level, active_level) = outer.map_or((0, 0), |it| (it.level + 1, it.active_level));
        (level, active_level + u32::from(is_active))
    }

    /// Makes a new or cleared team ready for a region. It allocates what the members will need, since
    /// a worker's first call of the allocator reserves an arena of 64 MiB.
    #[inline]
    pub(super) fn renew(&mut self, size: u32, parent: &Task, icvs: Icvs) {
        (self.size, self.parent, self.icvs) = (size, parent, icvs);
        (self.level, self.active_level) = Self::levels_under(Some(parent), size > 1);
        if size > 1 {
            self.tasking.reserve(size);
            self.work.reserve(size);
        }
    }

    /// When every member has left.
    #[inline]
    pub(super) fn clear(&mut self) {
        self.tasking.clear();
        self.work.clear();
    }

    /// The task that opened the region. It may belong to another thread.
    #[inline]
    pub fn parent(&self) -> Option<&Task> {
        // SAFETY: that task is suspended until the region ends.
        unsafe { self.parent.as_ref() }
    }

    /// This team and those around it, innermost first.
    pub fn ancestry(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |team| team.parent().map(|task| task.member().team()))
    }
}

/// One thread's place in a team. Only that thread uses it.
pub struct Member {
    team: *const Team,
    pub number: u32,
    /// The region that it has opened, if it is the first member. Else null.
    pub(super) first_of: *mut Region,
    /// The last that was opened under it.
    pub(super) spare_region: Cell<Option<Box<Region>>>,
    pub tasking: tasking::MemberState,
    pub work: worksharing::MemberState,
    /// The clauses of the region that is about to open, which Clang passes ahead of it.
    pub pushed: Cell<Request>,
    pub holds_reduction_lock: Cell<bool>,
}

impl Member {
    /// `team` outlives the member.
    #[inline]
    pub(super) fn new(team: *const Team, number: u32, first_of: *mut Region) -> Self {
        let (tasking, work, pushed) = Default::default();
        Self {
            team,
            number,
            first_of,
            spare_region: Cell::new(None),
            tasking,
            work,
            pushed,
            holds_reduction_lock: Cell::new(false),
        }
    }

    #[inline]
    pub fn current<'a>() -> &'a Self {
        Task::current().member()
    }

    #[inline]
    pub fn team(&self) -> &Team {
        // SAFETY: by the contract of `new`.
        unsafe { &*self.team }
    }

    #[inline]
    pub(super) fn implicit_task(&self) -> Task {
        Task::new(self, self.team().icvs, tasking::TaskState::implicit())
    }

    /// A region ends with no barrier: each member leaves when its body returns. This has the others
    /// call `tasking::help_producers` once their bodies have returned, even if they have left. It is best
    /// effort, may be repeated, and the region does not end until those calls have returned.
    pub fn recall_team(&self) {
        if self.team().size > 1 {
            pool::treadle_internal_team_recall();
        }
    }
}
