//! What adapters use of `libtreadle.so`. The `treadle_internal_*` part is locked to one version, and is
//! outside the promise of compatibility. `src/capi/internal.rs` says what each of its functions does,
//! and fails to compile if one differs from its declaration here.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;

pub const MAX_TEAM: u32 = 1024;

/// The front of the record of what the running callback sees.
#[repr(C)]
pub struct Context {
    /// The adapter's own. It starts null in each thread, task, chunk and team member.
    pub state: *mut c_void,
    pub in_region: bool,
    /// Also true in a task or a graph's node, which is in no region.
    pub in_callback: bool,
}

/// Outside any region, the running thread or callback keeps its threads, member by member, between the
/// teams that it opens. It gives them back when its state ends, so it must have one.
pub const TEAM_KEEPS_THREADS: u32 = 1;
/// A thread that has finished its member runs members that nobody has started. Those get threads of
/// their own as soon as a member waits in treadle_internal_spin, or after a few milliseconds.
pub const TEAM_IS_FLEXIBLE: u32 = 2;
/// If a thread is refused, fail at once: the caller will settle for a smaller team.
pub const TEAM_MAY_SHRINK: u32 = 4;
/// The members spin on each other by their own means, so their threads stay awake between teams.
pub const TEAM_SPINS: u32 = 8;
/// The members never wait for each other, so they get the threads that a loop would. Opening cannot fail.
pub const TEAM_NEVER_WAITS: u32 = 16;

pub type MemberFn = unsafe extern "C" fn(ctx: *mut c_void, member: u32);

#[repr(C)]
pub struct TeamPlan {
    /// 1 to `MAX_TEAM`.
    pub members: u32,
    pub flags: u32,
    pub body: MemberFn,
    /// See treadle_internal_team_recall.
    pub recalled: MemberFn,
    pub ctx: *mut c_void,
    /// The program's own function, by which the team is remembered and traced.
    pub code: *const c_void,
    /// More data that every member will read, to prefetch.
    pub data: *const c_void,
}

/// One thread's part of an itemwise loop. It calls treadle_internal_take_items with `cursor`, and
/// runs what that gives, until it gives nothing. No two threads of a loop have the same `thread`.
pub type ItemsFn = unsafe extern "C-unwind" fn(ctx: *mut c_void, thread: u32, cursor: *mut c_void);

#[repr(C)]
pub struct ItemsPlan {
    /// At least 1.
    pub count: u64,
    /// The most threads that may take part: 1 to `MAX_TEAM`.
    pub threads: u32,
    /// Whether a thread may take several items at once.
    pub in_batches: bool,
    pub body: ItemsFn,
    pub ctx: *mut c_void,
    /// The address of the program's own callback, by which the loop's cost is remembered.
    pub code: *const c_void,
    /// More data that every thread will read, to prefetch.
    pub data: *const c_void,
}

#[repr(C)]
pub struct Items {
    pub begin: u64,
    pub end: u64,
}

/// Where the core keeps an open team.
#[repr(C, align(128))]
pub struct TeamRoom(MaybeUninit<[u8; 1024]>);

impl TeamRoom {
    pub const EMPTY: Self = Self(MaybeUninit::uninit());
}

unsafe extern "C" {
    pub safe fn treadle_get_num_threads() -> i32;
    pub safe fn treadle_elastic_follow(
        get: Option<extern "C" fn() -> i32>,
        set: Option<extern "C" fn(i32) -> i32>,
    ) -> i32;
    pub safe fn treadle_in_parallel_region() -> bool;
    pub fn treadle_internal_run_items(plan: &ItemsPlan);
    pub fn treadle_internal_take_items(cursor: *mut c_void) -> Items;
    pub safe fn treadle_internal_context() -> *mut Context;
    pub safe fn treadle_internal_enclosing_state() -> *mut c_void;
    pub fn treadle_internal_on_state_end(destroy: unsafe extern "C" fn(*mut c_void));
    pub fn treadle_internal_team_open(plan: &TeamPlan, team: *mut TeamRoom) -> i32;
    pub fn treadle_internal_team_close(team: *mut TeamRoom);
    pub safe fn treadle_internal_team_recall();
    pub safe fn treadle_internal_barrier_new(members: u32) -> *mut c_void;
    pub fn treadle_internal_barrier_wait(barrier: *mut c_void, member: u32) -> bool;
    pub fn treadle_internal_barrier_break(barrier: *mut c_void);
    pub fn treadle_internal_barrier_free(barrier: *mut c_void);
    pub fn treadle_internal_bind(cpus: *const usize, count: usize);
    pub safe fn treadle_internal_end_idle_threads();
    pub safe fn treadle_internal_usable_cores() -> u32;
    pub safe fn treadle_internal_stack_size(least: usize) -> usize;
    pub safe fn treadle_internal_fork_generation() -> u32;
    pub safe fn treadle_internal_now() -> u64;
    pub safe fn treadle_internal_allowed_cpus(count: &mut usize) -> *const usize;
    pub fn treadle_internal_spin(
        is_for_members: bool,
        is_ready: unsafe extern "C" fn(*mut c_void) -> bool,
        ctx: *mut c_void,
    ) -> bool;
    pub fn treadle_internal_sleep(word: *const u32, expected: u32);
    pub safe fn treadle_internal_wake(word: *const u32, threads: i32);
    pub fn treadle_internal_warn(message: *const c_char);
    pub safe fn treadle_version() -> *const c_char;
    pub safe fn treadle_last_error() -> *const c_char;
}
