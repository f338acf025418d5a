//! A `cv::parallel::ParallelForAPI`, laid out as the C++ ABI has it.
//!
//! A loop is a team, since its count may be above Treadle's.
//! The members take stripes until there are none, so a late one has nothing to do, and needs no thread.

use std::cell::Cell;
use std::env;
use std::ffi::{c_char, c_int, c_void};
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;

use treadle_adapter::pool::{
    MAX_TEAM, TEAM_NEVER_WAITS, TeamPlan, TeamRoom, treadle_get_num_threads,
    treadle_internal_team_close, treadle_internal_team_open,
};

use crate::stripes::Stripes;

/// It catches its own exceptions.
type Body = unsafe extern "C" fn(begin: c_int, end: c_int, data: *mut c_void);

#[repr(C)]
pub struct Backend {
    methods: &'static Methods,
    /// What the program asked OpenCV for, or 0.
    threads: AtomicI32,
}

/// OpenCV never deletes a backend, or asks for its type.
#[repr(C)]
struct Methods {
    destructors: [extern "C" fn(&Backend); 2],
    parallel_for: unsafe extern "C" fn(&Backend, c_int, Body, *mut c_void),
    thread_number: extern "C" fn(&Backend) -> c_int,
    threads: extern "C" fn(&Backend) -> c_int,
    set_threads: extern "C" fn(&Backend, c_int) -> c_int,
    name: extern "C" fn(&Backend) -> *const c_char,
}

static METHODS: Methods =
    Methods { destructors: [destroy; 2], parallel_for, thread_number, threads, set_threads, name };

thread_local! {
    static MEMBER: Cell<u32> = const { Cell::new(0) };
}

impl Backend {
    pub fn new() -> Self {
        let given = env::var("OPENCV_FOR_THREADS_NUM").ok().and_then(|text| text.parse().ok());
        Self { methods: &METHODS, threads: AtomicI32::new(given.unwrap_or(0)) }
    }
}

struct Loop {
    stripes: Stripes,
    body: Body,
    data: *mut c_void,
}

unsafe extern "C" fn parallel_for(backend: &Backend, count: c_int, body: Body, data: *mut c_void) {
    let threads = threads(backend).min(MAX_TEAM as c_int);
    if threads == 1 || count <= 1 {
        // SAFETY: OpenCV gives a body that takes any of its stripes.
        return unsafe { body(0, count, data) };
    }
    let job = Loop { stripes: Stripes::new(count, threads), body, data };
    let plan = TeamPlan {
        members: threads.min(count) as u32,
        flags: TEAM_NEVER_WAITS,
        body: take_part,
        recalled: take_part,
        ctx: (&raw const job).cast_mut().cast(),
        code: body as *const c_void,
        data,
    };
    // SAFETY: the job outlives the team. A team that never waits always opens.
    unsafe {
        let mut team = TeamRoom::EMPTY;
        treadle_internal_team_open(&plan, &raw mut team);
        take_part(plan.ctx, 0);
        treadle_internal_team_close(&raw mut team);
    }
}

unsafe extern "C" fn take_part(job: *mut c_void, member: u32) {
    // SAFETY: it is the job in `parallel_for`.
    let job = unsafe { &*job.cast::<Loop>() };
    let outer = MEMBER.replace(member);
    while let Some(run) = job.stripes.take() {
        // SAFETY: OpenCV's body may be called from any thread.
        unsafe { (job.body)(run.start, run.end, job.data) };
    }
    MEMBER.set(outer);
}

extern "C" fn thread_number(_: &Backend) -> c_int {
    MEMBER.get() as c_int
}

extern "C" fn threads(backend: &Backend) -> c_int {
    match backend.threads.load(Relaxed) {
        ..=0 => treadle_get_num_threads(),
        given => given,
    }
}

/// OpenCV has put its default in place of a negative count. To it, 0 means serial.
extern "C" fn set_threads(backend: &Backend, count: c_int) -> c_int {
    let earlier = threads(backend);
    backend.threads.store(count.max(1), Relaxed);
    earlier
}

extern "C" fn name(_: &Backend) -> *const c_char {
    c"treadle".as_ptr()
}

extern "C" fn destroy(_: &Backend) {}
