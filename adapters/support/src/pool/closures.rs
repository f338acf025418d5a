//! Teams and loops over closures, for the TVM and OpenBLAS adapters.

use std::cell::UnsafeCell;
use std::ffi::{CStr, c_void};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use super::*;

fn team_plan<F: Fn(u32) + Sync>(members: u32, data: *const c_void, body: &F) -> TeamPlan {
    unsafe extern "C" fn member<F: Fn(u32)>(body: *mut c_void, member: u32) {
        // SAFETY: it is the plan's closure, which outlives the team.
        unsafe { (*body.cast::<F>())(member) }
    }
    extern "C" fn never_recalled(_: *mut c_void, _: u32) {}

    debug_assert!((1..=MAX_TEAM).contains(&members));
    let ctx = std::ptr::from_ref(body).cast_mut().cast();
    let code = member::<F> as *const c_void;
    TeamPlan { members, flags: 0, body: member::<F>, recalled: never_recalled, ctx, code, data }
}

fn outcome(status: i32) -> Result<(), String> {
    match status {
        0 => Ok(()),
        // SAFETY: the message is a C string, which lasts until this thread's next error.
        _ => Err(unsafe { CStr::from_ptr(treadle_last_error()) }.to_string_lossy().into_owned()),
    }
}

/// Calls `body` with each member's number, for members that spin on each other. `data` is what they
/// all read first, to prefetch. On an error, which says why, no member has run.
#[inline]
pub fn run_team(
    members: u32,
    data: *const c_void,
    body: &(impl Fn(u32) + Sync),
) -> Result<(), String> {
    let plan = TeamPlan { flags: TEAM_SPINS, ..team_plan(members, data, body) };
    let mut team = TeamRoom::EMPTY;
    // SAFETY: the closure may be called from any thread, and the room stays until the team is closed.
    unsafe {
        outcome(treadle_internal_team_open(&plan, &raw mut team))?;
        body(0);
        treadle_internal_team_close(&raw mut team);
    }
    Ok(())
}

/// A team whose member 0 is the caller, until it drops this and waits for the others.
pub struct OpenTeam<'a> {
    team: Box<UnsafeCell<TeamRoom>>,
    _body: Box<dyn Fn(u32) + Sync + 'a>,
}

impl<'a> OpenTeam<'a> {
    /// Starts members 1 and up.
    ///
    /// # Safety
    /// The team is dropped within the callback that opened it, after any that was opened later.
    pub unsafe fn new(members: u32, body: impl Fn(u32) + Sync + 'a) -> Result<Self, String> {
        let (body, team) = (Box::new(body), Box::new(UnsafeCell::new(TeamRoom::EMPTY)));
        let plan = team_plan(members, std::ptr::null(), &*body);
        // SAFETY: the closure and the room are kept until the team is closed.
        outcome(unsafe { treadle_internal_team_open(&plan, team.get()) })?;
        Ok(Self { team, _body: body })
    }
}

impl Drop for OpenTeam<'_> {
    fn drop(&mut self) {
        // SAFETY: as `new` requires.
        unsafe { treadle_internal_team_close(self.team.get()) }
    }
}

/// The core's barrier, which can be broken.
pub struct Barrier(*mut c_void);

// SAFETY: the core's barrier is for many threads.
unsafe impl Send for Barrier {}
// SAFETY: as for `Send`.
unsafe impl Sync for Barrier {}

impl Barrier {
    pub fn new(members: u32) -> Self {
        Self(treadle_internal_barrier_new(members))
    }

    /// Returns true when every member has called it, or false once it is broken.
    pub fn wait(&self, member: u32) -> bool {
        // SAFETY: it is freed only by `drop`.
        unsafe { treadle_internal_barrier_wait(self.0, member) }
    }

    pub fn break_down(&self) {
        // SAFETY: as in `wait`.
        unsafe { treadle_internal_barrier_break(self.0) }
    }
}

impl Drop for Barrier {
    fn drop(&mut self) {
        // SAFETY: nobody is using it.
        unsafe { treadle_internal_barrier_free(self.0) }
    }
}

/// Whether the caller is a task or a graph's node, and outside any loop or team.
#[inline]
pub fn is_in_task_or_node() -> bool {
    // SAFETY: the record is the calling thread's own.
    let context = unsafe { &*treadle_internal_context() };
    context.in_callback && !context.in_region
}

/// Calls `body` with each number below `count`, from 1 to `MAX_TEAM`, on the caller and on threads
/// that are or come free. The loop's cost is remembered by `code`, and `data` is prefetched.
#[inline]
pub fn run_items<F: Fn(u32) + Sync>(
    count: u32,
    code: *const c_void,
    data: *const c_void,
    body: &F,
) {
    unsafe extern "C-unwind" fn take_part<F: Fn(u32)>(
        body: *mut c_void,
        _: u32,
        cursor: *mut c_void,
    ) {
        loop {
            // SAFETY: the cursor is this call's own, and the closure outlives the loop.
            let (items, body) =
                unsafe { (treadle_internal_take_items(cursor), &*body.cast::<F>()) };
            if items.begin >= items.end {
                return;
            }
            (items.begin as u32..items.end as u32).for_each(body);
        }
    }
    let (ctx, body) = (std::ptr::from_ref(body).cast_mut().cast(), take_part::<F>);
    let (count, threads) = (count.into(), count);
    let plan = ItemsPlan { count, threads, in_batches: false, body, ctx, code, data };
    // SAFETY: the closure may be called from any thread.
    unsafe { treadle_internal_run_items(&plan) }
}

/// A value under a lock, for whose changes threads wait by the pool's policy.
#[derive(Default)]
pub struct Monitor<T> {
    value: Mutex<T>,
    changed: Condvar,
}

impl<T> Monitor<T> {
    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.value.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Locks the value once `is_ready` holds. Whoever makes it hold must `notify`.
    pub fn lock_when(&self, is_ready: impl Fn(&T) -> bool) -> MutexGuard<'_, T> {
        spin(Awaited::Holder, || self.value.try_lock().is_ok_and(|value| is_ready(&value)));
        let ready = self.changed.wait_while(self.lock(), |value| !is_ready(value));
        ready.unwrap_or_else(PoisonError::into_inner)
    }

    /// This is a system call.
    pub fn notify(&self) {
        self.changed.notify_all();
    }
}
