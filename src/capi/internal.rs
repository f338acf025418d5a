//! What only adapters need, as `treadle_common::internal` declares it.
//! Arguments are trusted, not checked.

use std::ffi::{CStr, c_char, c_void};
use std::sync::atomic::AtomicU32;

use treadle_common::internal::{
    Context, Items, ItemsPlan, MAX_TEAM, MemberFn, TEAM_IS_FLEXIBLE, TEAM_KEEPS_THREADS,
    TEAM_MAY_SHRINK, TEAM_NEVER_WAITS, TEAM_SPINS, TeamPlan, TeamRoom,
};

use super::convert::Opaque;
use super::status::{report, treadle_status};
use crate::error::CallbackResult;
use crate::log;
use crate::loops::{self, ItemCursor};
use crate::os::{clock, fork, futex};
use crate::scheduler::{
    self, Concurrency, Local, Origin, Pool, Portion, Spin, set_state_destructor,
};
use crate::teams::{Members, OpenTeam, Room, TeamBarrier};

const _: () = assert!(size_of::<Room<CMembers>>() <= size_of::<TeamRoom>());
const _: () = assert!(align_of::<Room<CMembers>>() <= align_of::<TeamRoom>());
const _: () = assert!(MAX_TEAM == crate::settings::MAX_THREADS);

struct CMembers {
    body: MemberFn,
    recalled: MemberFn,
    ctx: Opaque,
}

impl Members for CMembers {
    #[inline]
    fn run(&self, member: u32) -> CallbackResult {
        // SAFETY: the adapter promises that its functions may be called with its context.
        unsafe { (self.body)(self.ctx.get(), member) };
        Ok(())
    }

    fn run_again(&self, member: u32) {
        // SAFETY: as in `run`.
        unsafe { (self.recalled)(self.ctx.get(), member) };
    }
}

#[inline]
fn concurrency(plan: &TeamPlan, local: &Local) -> Concurrency {
    let has = |flag| plan.flags & flag != 0;
    if has(TEAM_NEVER_WAITS) {
        return Concurrency::Never;
    }
    let retries = !has(TEAM_MAY_SHRINK);
    // A team that may shrink has to know now whether its threads can be had.
    if has(TEAM_IS_FLEXIBLE) && retries && !local.in_region() {
        return Concurrency::OnStall;
    }
    let keeps_threads = has(TEAM_KEEPS_THREADS);
    Concurrency::AtStart { keeps_threads, spins: has(TEAM_SPINS), retries }
}

/// The calling thread's context. Its address is the same for the whole life of the thread.
#[unsafe(no_mangle)]
pub extern "C" fn treadle_internal_context() -> *mut Context {
    Local::with(Local::context_address).cast()
}

/// The nearest state that is not null among the callers of the enclosing loops and teams, or null.
#[unsafe(no_mangle)]
pub extern "C" fn treadle_internal_enclosing_state() -> *mut c_void {
    Local::with(|local| local.with_region(|it| it.enclosing_state())).flatten().unwrap_or_default()
}

/// `destroy` gets any state that is not null when its thread or callback ends. A thread calls this
/// before it sets such a state.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_internal_on_state_end(
    destroy: unsafe extern "C" fn(state: *mut c_void),
) {
    set_state_destructor(destroy);
}

/// Starts members 1 and up, and makes the caller member 0 until treadle_internal_team_close. `team` must
/// last until then.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_internal_team_open(
    plan: &TeamPlan,
    team: *mut TeamRoom,
) -> treadle_status {
    let origin = Origin::new(plan.code.addr(), plan.ctx).also_reading(plan.data);
    let members = CMembers { body: plan.body, recalled: plan.recalled, ctx: Opaque::new(plan.ctx) };
    // SAFETY: the adapter promises the memory.
    let open = |local: &Local| unsafe {
        OpenTeam::open(
            local,
            &mut *team.cast(),
            plan.members,
            concurrency(plan, local),
            origin,
            members,
        )
    };
    report(|| Local::with(open))
}

/// Ends member 0, and waits for the others.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_internal_team_close(team: *mut TeamRoom) {
    // SAFETY: the adapter passes the team that this thread opened last, once.
    Local::with(|local| unsafe { OpenTeam::<CMembers>::close(local, team.cast()) })
}

/// For a member: has each member's own thread call `recalled` after its body, even if it has left the
/// team, as far as those threads can be had. The team does not end before those calls have.
#[unsafe(no_mangle)]
pub extern "C" fn treadle_internal_team_recall() {
    Local::with(scheduler::recall);
}

/// A barrier for so many members.
#[unsafe(no_mangle)]
pub extern "C" fn treadle_internal_barrier_new(members: u32) -> *mut c_void {
    Box::into_raw(Box::new(TeamBarrier::new(members))).cast()
}

/// Returns true when every member has called it, or false once the barrier is broken.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_internal_barrier_wait(barrier: *mut c_void, member: u32) -> bool {
    // SAFETY: the adapter passes a barrier that it has not freed.
    unsafe { &*barrier.cast::<TeamBarrier>() }.wait(member).is_ok()
}

/// For a member that will never arrive again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_internal_barrier_break(barrier: *mut c_void) {
    // SAFETY: as above.
    unsafe { &*barrier.cast::<TeamBarrier>() }.break_down();
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_internal_barrier_free(barrier: *mut c_void) {
    // SAFETY: as above, and nobody is using it.
    drop(unsafe { Box::from_raw(barrier.cast::<TeamBarrier>()) });
}

/// Confines the calling thread to `count` CPUs, in order, in an array that is never freed. A worker
/// stays there until it works for someone else. Binding it again to the same array costs nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_internal_bind(cpus: *const usize, count: usize) {
    // SAFETY: the adapter promises the array.
    Local::with(|local| local.bind(Some(unsafe { std::slice::from_raw_parts(cpus, count) })));
}

/// Ends the threads that the caller keeps, and any that are idle and nobody's. It waits for no work.
#[unsafe(no_mangle)]
pub extern "C" fn treadle_internal_end_idle_threads() {
    Local::with(scheduler::end_idle_threads);
}

/// A loop whose items may wait for each other. It gets the helpers that a balanced loop would, and
/// one more thread, up to the plan's, whenever it has started no item for some 20 ms.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_internal_run_items(plan: &ItemsPlan) {
    let portion = if plan.in_batches { Portion::Batch } else { Portion::One };
    let origin = Origin::new(plan.code.addr(), plan.ctx).also_reading(plan.data);
    let (body, ctx) = (plan.body, Opaque::new(plan.ctx));
    loops::itemwise(plan.count, plan.threads, portion, origin, move |thread, cursor| {
        // SAFETY: the adapter promises that its function may be called with its context.
        unsafe { body(ctx.get(), thread, std::ptr::from_mut(cursor).cast()) }
    });
}

/// The next items for this thread to run, or an empty range once all have been taken.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_internal_take_items(cursor: *mut c_void) -> Items {
    // SAFETY: the adapter passes the cursor that its running body was given.
    let items = unsafe { &mut *cursor.cast::<ItemCursor>() }.take().unwrap_or_default();
    Items { begin: items.start, end: items.end }
}

/// The lowest of the affinity mask and the container's quota.
#[unsafe(no_mangle)]
pub extern "C" fn treadle_internal_usable_cores() -> u32 {
    Pool::get().usable_cores()
}

/// The CPUs that the calling thread may use when it is not bound. The array is never freed.
#[unsafe(no_mangle)]
pub extern "C" fn treadle_internal_allowed_cpus(count: &mut usize) -> *const usize {
    let cpus = Local::with(Local::allowed_cpus);
    *count = cpus.len();
    cpus.as_ptr()
}

/// Has threads that start from now on get at least `least` bytes of stack. Returns what they get.
#[unsafe(no_mangle)]
pub extern "C" fn treadle_internal_stack_size(least: usize) -> usize {
    crate::config::raise_stack_size(least);
    crate::config::stack_size()
}

/// Rises by one in a forked child.
#[unsafe(no_mangle)]
pub extern "C" fn treadle_internal_fork_generation() -> u32 {
    fork::generation()
}

/// The scheduler's clock, in nanoseconds. It stands still until the pool exists.
#[unsafe(no_mangle)]
pub extern "C" fn treadle_internal_now() -> u64 {
    clock::now()
}

/// Polls `is_ready` by the pool's policy. Returns false when it is time to sleep instead. A wait
/// that `is_for_members` of the caller's team first starts any that have no thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_internal_spin(
    is_for_members: bool,
    is_ready: unsafe extern "C" fn(ctx: *mut c_void) -> bool,
    ctx: *mut c_void,
) -> bool {
    // SAFETY: the adapter promises that `is_ready` may be called with `ctx`.
    let is_ready = || unsafe { is_ready(ctx) };
    Local::with(|local| {
        match is_for_members.then(|| scheduler::fill_seats(local, is_ready)) {
            Some(Ok(true)) => return true,
            // There is no way to go on, or to report it.
            Some(Err(refusal)) => {
                log::warn(&format!("a team's member waits for one that has no thread: {refusal}"));
                std::process::abort();
            }
            _ => {}
        }
        let mut spin = Spin::for_team(local);
        while spin.keep_on() {
            if is_ready() {
                return true;
            }
        }
        false
    })
}

/// Sleeps if `word` holds `expected`. May return early.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_internal_sleep(word: *const u32, expected: u32) {
    // SAFETY: the adapter passes an atomic that outlives the call.
    futex::wait(unsafe { AtomicU32::from_ptr(word.cast_mut()) }, expected, None);
}

/// Wakes up to `threads` of those that sleep on `word`, which may have been freed.
#[unsafe(no_mangle)]
pub extern "C" fn treadle_internal_wake(word: *const u32, threads: i32) {
    futex::wake(word, threads);
}

/// Logs a warning.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_internal_warn(message: *const c_char) {
    // SAFETY: the adapter passes a C string.
    log::warn(&unsafe { CStr::from_ptr(message) }.to_string_lossy());
}

// An array's items have one type, so this compiles only if each function is as adapters declare it.
const _: () = {
    use treadle_common::internal as declared;

    use super::controls::{treadle_get_num_threads, treadle_in_parallel_region, treadle_version};
    use super::elastic::treadle_elastic_follow;
    use super::status::treadle_last_error;

    macro_rules! agree {
        ($($name:ident)*) => { $(_ = [declared::$name, $name];)* };
    }
    agree! {
        treadle_get_num_threads treadle_elastic_follow treadle_in_parallel_region
        treadle_internal_run_items treadle_internal_take_items treadle_internal_context
        treadle_internal_enclosing_state treadle_internal_on_state_end treadle_internal_team_open
        treadle_internal_team_close treadle_internal_team_recall treadle_internal_barrier_new
        treadle_internal_barrier_wait treadle_internal_barrier_break treadle_internal_barrier_free
        treadle_internal_bind treadle_internal_end_idle_threads treadle_internal_usable_cores
        treadle_internal_stack_size treadle_internal_fork_generation treadle_internal_allowed_cpus
        treadle_internal_spin treadle_internal_sleep treadle_internal_wake treadle_internal_warn
        treadle_internal_now treadle_version treadle_last_error
    }
};
