//! What adapters use of `treadle.h` and `treadle_internal.h`.

#![allow(dead_code, reason = "each adapter uses a part")]

#[path = "../src/os/cancellation.rs"]
pub mod cancellation;

use std::ffi::{CStr, CString, c_char, c_void};
use std::fs::File;
use std::io::Write;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::os::fd::FromRawFd;

pub const MAX_TEAM: u32 = 1024;

/// The caller keeps its threads, member by member, between the teams that it opens outside any region.
pub const TEAM_KEEPS_THREADS: u32 = 1;
/// The caller runs members that nobody has started, once it has finished its own.
pub const TEAM_IS_FLEXIBLE: u32 = 2;
/// If a thread is refused, fail at once: the caller will settle for a smaller team.
pub const TEAM_MAY_SHRINK: u32 = 4;
/// The members spin on each other by their own means.
pub const TEAM_SPINS: u32 = 8;

/// Where the core keeps an open team.
#[repr(C, align(128))]
pub struct TeamRoom(MaybeUninit<[u8; 1024]>);

impl TeamRoom {
    pub const EMPTY: Self = Self(MaybeUninit::uninit());
}

/// The front of the core's record of what the running callback sees.
#[repr(C)]
pub struct Context {
    /// The adapter's own. It starts null in each thread, task, chunk and team member.
    pub state: *mut c_void,
    pub in_region: bool,
    /// Also true in a task or a graph's node, which is in no region.
    pub in_callback: bool,
}

pub type MemberFn = unsafe extern "C" fn(ctx: *mut c_void, member: u32);

#[repr(C)]
pub struct TeamPlan {
    pub members: u32,
    pub flags: u32,
    pub body: MemberFn,
    /// Run by each member that can be had after `treadle_internal_team_recall`, once its body is over.
    pub recalled: MemberFn,
    pub ctx: *mut c_void,
    /// The program's own function, by which the team is remembered and traced.
    pub code: *const c_void,
    /// More data that every member will read, to prefetch.
    pub data: *const c_void,
}

#[repr(C)]
pub struct ItemsPlan {
    pub count: u64,
    pub threads: u32,
    pub in_batches: bool,
    pub body: unsafe extern "C-unwind" fn(ctx: *mut c_void, thread: u32, cursor: *mut c_void),
    pub ctx: *mut c_void,
    pub code: *const c_void,
    pub data: *const c_void,
}

#[repr(C)]
pub struct Items {
    pub begin: u64,
    pub end: u64,
}

unsafe extern "C" {
    pub safe fn treadle_get_num_threads() -> i32;
    pub safe fn treadle_elastic_follow(
        get: extern "C" fn() -> i32,
        set: extern "C" fn(i32) -> i32,
    ) -> i32;
    pub safe fn treadle_in_parallel_region() -> bool;
    pub fn treadle_internal_run_items(plan: *const ItemsPlan);
    pub fn treadle_internal_take_items(cursor: *mut c_void) -> Items;
    pub safe fn treadle_internal_context() -> *mut Context;
    /// The nearest state that is not null among the callers of the enclosing loops and teams.
    pub safe fn treadle_internal_enclosing_state() -> *mut c_void;
    /// `destroy` gets any state that is not null when its thread or callback ends.
    pub fn treadle_internal_on_state_end(destroy: unsafe extern "C" fn(*mut c_void));
    /// Starts members 1 and up, and makes the caller member 0 until `treadle_internal_team_close`.
    pub fn treadle_internal_team_open(plan: *const TeamPlan, team: *mut TeamRoom) -> i32;
    pub fn treadle_internal_team_close(team: *mut TeamRoom);
    pub safe fn treadle_internal_team_recall();
    pub safe fn treadle_internal_barrier_new(members: u32) -> *mut c_void;
    pub fn treadle_internal_barrier_wait(barrier: *mut c_void, member: u32) -> bool;
    pub fn treadle_internal_barrier_break(barrier: *mut c_void);
    pub fn treadle_internal_barrier_free(barrier: *mut c_void);
    pub fn treadle_internal_bind(cpus: *const usize, count: usize);
    pub safe fn treadle_internal_end_idle_threads();
    pub safe fn treadle_internal_usable_cores() -> u32;
    /// Raises the stack of new threads to `least` bytes, and returns its size.
    pub safe fn treadle_internal_stack_size(least: usize) -> usize;
    pub safe fn treadle_internal_fork_generation() -> u32;
    pub fn treadle_internal_allowed_cpus(count: *mut usize) -> *const usize;
    fn treadle_internal_spin(
        is_for_members: bool,
        is_ready: unsafe extern "C" fn(*mut c_void) -> bool,
        ctx: *mut c_void,
    ) -> bool;
    pub fn treadle_internal_sleep(word: *const u32, expected: u32);
    pub fn treadle_internal_wake(word: *const u32, threads: i32);
    fn treadle_internal_warn(message: *const c_char);
    safe fn treadle_version() -> *const c_char;
    pub safe fn treadle_last_error() -> *const c_char;
}

/// The internal services may change in any release, so the two libraries must be of the same one.
pub fn check_version() -> Result<(), String> {
    // SAFETY: the core's version is a C string.
    let core = unsafe { CStr::from_ptr(treadle_version()) }.to_string_lossy();
    match (env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION")) {
        (_, own) if own == core => Ok(()),
        (adapter, own) => Err(format!("{adapter} {own} cannot run on libtreadle.so {core}")),
    }
}

/// Whom a wait is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Awaited {
    /// Perhaps one that has not started, and so needs a thread now.
    Members,
    /// A thread that is running already, such as a lock's holder.
    Holder,
}

/// Polls `is_ready` by the pool's policy. Returns false when it is time to `sleep` instead.
#[inline]
pub fn spin<F: FnMut() -> bool>(awaited: Awaited, mut is_ready: F) -> bool {
    unsafe extern "C" fn poll<F: FnMut() -> bool>(is_ready: *mut c_void) -> bool {
        // SAFETY: it is the closure below, which only this thread calls.
        unsafe { (*is_ready.cast::<F>())() }
    }
    // SAFETY: the closure outlives the call.
    is_ready()
        || unsafe {
            treadle_internal_spin(
                awaited == Awaited::Members,
                poll::<F>,
                (&raw mut is_ready).cast(),
            )
        }
}

/// Goes to the program's log callback, or else to standard error.
#[cold]
pub fn warn(message: &str) {
    let message = CString::new(message.replace('\0', "\\0")).unwrap_or_default();
    // SAFETY: it is a C string.
    unsafe { treadle_internal_warn(message.as_ptr()) }
}

/// For what a foreign API gives no way to report. Going on would give a wrong answer.
#[cold]
pub fn fatal(message: &str) -> ! {
    let line = format!("treadle: {message}\n");
    // Not through `stderr()`, whose lock a fork can strand.
    // SAFETY: the descriptor is never closed here.
    let mut stderr = ManuallyDrop::new(unsafe { File::from_raw_fd(2) });
    _ = cancellation::held_off(|| stderr.write_all(line.as_bytes()));
    std::process::abort()
}
