//! Reading and setting the control variables; the clock; pausing.

use std::ffi::c_void;
use std::sync::atomic::Ordering::Relaxed;

use super::{omp_get_active_level, omp_get_level};
use crate::environment::{self, Icvs, RunSchedule, SUPPORTED_LEVELS, ScheduleKind, environment};
use crate::pool::{self, MAX_TEAM};
use crate::{league, target};

/// `omp_sched_monotonic`
const MONOTONIC: u32 = 1 << 31;

#[unsafe(no_mangle)]
pub extern "C" fn omp_set_num_threads(count: i32) {
    Icvs::change_current(|icvs| icvs.set_count(count.clamp(1, MAX_TEAM as i32) as u32));
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_get_max_threads() -> i32 {
    Icvs::current().num_threads as i32
}

/// Libraries size their teams by this, so it honours a container's quota.
#[unsafe(no_mangle)]
pub extern "C" fn omp_get_num_procs() -> i32 {
    pool::usable_cores() as i32
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_get_thread_limit() -> i32 {
    Icvs::current().thread_limit as i32
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_set_dynamic(is_on: i32) {
    Icvs::change_current(|icvs| icvs.dynamic = is_on != 0);
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_get_dynamic() -> i32 {
    Icvs::current().dynamic.into()
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_set_nested(is_on: i32) {
    let levels = if is_on != 0 { i32::MAX } else { omp_get_max_active_levels().min(1) };
    omp_set_max_active_levels(levels);
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_get_nested() -> i32 {
    let levels = omp_get_max_active_levels();
    (levels > 1 && levels > omp_get_active_level()).into()
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_set_max_active_levels(levels: i32) {
    if levels >= 0 {
        let levels = levels.try_into().unwrap_or(SUPPORTED_LEVELS);
        Icvs::change_current(|icvs| icvs.max_active_levels = levels);
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_get_max_active_levels() -> i32 {
    Icvs::current().max_active_levels.into()
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_get_supported_active_levels() -> i32 {
    SUPPORTED_LEVELS.into()
}

/// An unknown kind is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn omp_set_schedule(kind: u32, chunk: i32) {
    let (monotonic, index) = (kind & MONOTONIC != 0, (kind & !MONOTONIC).wrapping_sub(1));
    if let Some(&kind) = ScheduleKind::ALL.get(index as usize) {
        let chunk = if kind == ScheduleKind::Auto { 0 } else { chunk.max(0) as u32 };
        Icvs::change_current(|icvs| {
            icvs.run_schedule = Some(RunSchedule { kind, monotonic, chunk })
        });
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn omp_get_schedule(kind_out: *mut u32, chunk_out: *mut i32) {
    let RunSchedule { kind, monotonic, chunk } = Icvs::current().schedule();
    let least_chunk = matches!(kind, ScheduleKind::Dynamic | ScheduleKind::Guided).into();
    // SAFETY: the caller gives two variables to write.
    unsafe {
        kind_out.write((kind as u32 + 1) | if monotonic { MONOTONIC } else { 0 });
        chunk_out.write(chunk.max(least_chunk) as i32);
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_get_cancellation() -> i32 {
    environment().cancellation.into()
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_get_max_task_priority() -> i32 {
    environment().max_task_priority
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_set_num_teams(count: i32) {
    if count > 0 {
        league::NUM_TEAMS.store(count as u32, Relaxed);
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_get_max_teams() -> i32 {
    league::max_teams() as i32
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_set_teams_thread_limit(limit: i32) {
    if limit > 0 {
        league::THREAD_LIMIT.store(limit as u32, Relaxed);
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_get_teams_thread_limit() -> i32 {
    league::thread_limit() as i32
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_display_env(_verbose: i32) {
    environment::display();
}

fn seconds(read: unsafe extern "C" fn(libc::clockid_t, *mut libc::timespec) -> i32) -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: both of libc's functions write one `timespec`.
    unsafe { read(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_get_wtime() -> f64 {
    seconds(libc::clock_gettime)
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_get_wtick() -> f64 {
    seconds(libc::clock_getres)
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_pause_resource(kind: u32, device: i32) -> i32 {
    if target::is_host(device) { omp_pause_resource_all(kind) } else { -1 }
}

/// Both kinds end the caller's workers, and idle ones. Neither has to keep `threadprivate` values.
#[unsafe(no_mangle)]
pub extern "C" fn omp_pause_resource_all(kind: u32) -> i32 {
    const SOFT: u32 = 1;
    const HARD: u32 = 2;
    if omp_get_level() > 0 || !matches!(kind, SOFT | HARD) {
        return -1;
    }
    crate::pool::treadle_internal_end_idle_threads();
    0
}

/// Returns `omp_control_tool_notool`.
#[unsafe(no_mangle)]
pub extern "C" fn omp_control_tool(_command: i32, _modifier: i32, _argument: *mut c_void) -> i32 {
    -2
}
