//! The two entry points, as `tvm/runtime/c_backend_api.h` declares them.

use std::cell::OnceCell;
use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use treadle_adapter::pool::{self, MAX_TEAM, OpenTeam};

use crate::count::{self, default_tasks};
use crate::errors::Error;
use crate::group::Group;

const FAILED: c_int = -1;

/// `TVMParallelGroupEnv`
#[repr(C)]
pub struct Environment {
    sync_handle: *const c_void,
    num_task: i32,
}

/// `FTVMParallelLambda`
type Lambda = unsafe extern "C" fn(task: c_int, *mut Environment, data: *mut c_void) -> c_int;

struct Launch {
    lambda: Lambda,
    data: *mut c_void,
    tasks: u32,
    /// A bit for each task, set by the one thread that will run it, at once.
    started: [AtomicU64; MAX_TEAM as usize / 64],
    group: Group,
}

// SAFETY: TVM hands the lambda and its data over to be used from several threads at once.
unsafe impl Sync for Launch {}

struct Task<'a> {
    launch: &'a Launch,
    number: u32,
    /// Set at its first barrier: the tasks that it found unstarted, if any.
    others: OnceCell<Option<OpenTeam<'a>>>,
}

/// # Safety
/// `lambda` may be called with `data` from any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TVMBackendParallelLaunch(
    lambda: Option<Lambda>,
    data: *mut c_void,
    num_task: c_int,
) -> c_int {
    let launch = check_version_once().and_then(|()| match (lambda, u32::try_from(num_task)) {
        (None, _) => Err("the function is null".to_owned()),
        (Some(lambda), Ok(0)) => Ok(Launch::new(lambda, data, default_tasks(lambda as usize))),
        (Some(lambda), Ok(tasks @ ..=MAX_TEAM)) => Ok(Launch::new(lambda, data, tasks)),
        _ => Err(format!("num_task is {num_task}, and must be from 0 to {MAX_TEAM}")),
    });
    let refusal = |reason| Err(Error::new(format!("TVMBackendParallelLaunch: {reason}")));
    match launch.map_or_else(refusal, Launch::run) {
        Ok(()) => 0,
        Err(error) => {
            error.raise();
            FAILED
        }
    }
}

/// # Safety
/// `environment` is null, or the one that the calling task was given.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TVMBackendParallelBarrier(
    _task: c_int,
    environment: Option<&Environment>,
) -> c_int {
    let Some(environment) = environment else {
        Error::new("TVMBackendParallelBarrier: the environment is null".to_owned()).raise();
        return FAILED;
    };
    // SAFETY: it points to the calling task's own record.
    let Task { launch, number, others } = unsafe { &*environment.sync_handle.cast::<Task>() };
    // SAFETY: the task drops the team when its lambda returns.
    others.get_or_init(|| unsafe { launch.start_the_rest() });
    if launch.group.barrier().wait(*number) { 0 } else { FAILED }
}

fn check_version_once() -> Result<(), String> {
    static IS_CHECKED: AtomicBool = AtomicBool::new(false);
    if !IS_CHECKED.load(Relaxed) {
        pool::check_version()?;
        IS_CHECKED.store(true, Relaxed);
    }
    Ok(())
}

impl Launch {
    fn new(lambda: Lambda, data: *mut c_void, tasks: u32) -> Self {
        Self { lambda, data, tasks, started: Default::default(), group: Group::new(tasks) }
    }

    fn run(self) -> Result<(), Error> {
        let run_if_unstarted = |task| {
            if self.claim(task) {
                self.run_task(task);
            }
        };
        match self.tasks {
            1 => run_if_unstarted(0),
            tasks => pool::run_items(tasks, self.lambda as _, self.data, &run_if_unstarted),
        }
        count::remember(self.lambda as usize, self.group.ended_without_barrier());
        self.group.into_result()
    }

    fn claim(&self, task: u32) -> bool {
        let bit = 1 << (task % 64);
        self.started[task as usize / 64].fetch_or(bit, Relaxed) & bit == 0
    }

    /// Gives each unstarted task a thread. If the system refuses, the launch fails.
    ///
    /// # Safety
    /// As for `OpenTeam::new`.
    unsafe fn start_the_rest(&self) -> Option<OpenTeam<'_>> {
        let rest: Vec<u32> = (0..self.tasks).filter(|&task| self.claim(task)).collect();
        if rest.is_empty() {
            return None;
        }
        let members = rest.len() as u32 + 1;
        // SAFETY: as this function requires.
        unsafe { OpenTeam::new(members, move |member| self.run_task(rest[member as usize - 1])) }
            .map_err(|why| self.group.fail(Error::new(format!("TVMBackendParallelBarrier: {why}"))))
            .ok()
    }

    fn run_task(&self, number: u32) {
        let task = Task { launch: self, number, others: OnceCell::new() };
        let mut environment =
            Environment { sync_handle: (&raw const task).cast(), num_task: self.tasks as i32 };
        // SAFETY: the launch's caller promises it.
        let status = unsafe { (self.lambda)(number as c_int, &mut environment, self.data) };
        if status != 0 {
            let tasks = self.tasks;
            let unexplained =
                || Error::new(format!("TVM's task {number} of {tasks} returned {status}"));
            self.group.fail(Error::take().unwrap_or_else(unexplained));
        }
    }
}
