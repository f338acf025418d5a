//! The parts of one copy of OpenBLAS that the adapter uses.
//!
//! Wheels rename its public functions, each in its own way, and leave its internal names as they are.

use std::ffi::{CStr, c_char, c_int, c_long, c_void};
use std::mem::transmute;
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicI32, AtomicPtr};

use treadle_adapter::elf::Object;
use treadle_adapter::pool::MAX_TEAM;

use crate::config::Config;

const CONFIG_NAMES: [&str; 6] = [
    "openblas_get_config",
    "openblas_get_config64_",
    "openblas_get_config_64",
    "scipy_openblas_get_config",
    "scipy_openblas_get_config64_",
    "scipy_openblas_get_config_64",
];

/// `openblas_dojob_callback`
pub type RunJob = unsafe extern "C" fn(thread_number: c_int, job: *mut c_void, data: c_int);
/// `openblas_threads_callback`
pub type Callback = unsafe extern "C" fn(c_int, RunJob, c_int, usize, *mut c_void, c_int);

type GetConfig = unsafe extern "C" fn() -> *const c_char;
type Allocate = unsafe extern "C" fn(position: c_int) -> *mut c_void;
type Execute = unsafe extern "C" fn(count: c_long, jobs: *mut c_void) -> c_int;

/// It is used only while the copy is loaded: from a visit of the loader's list, or from its callback.
pub struct Library {
    pub config: Config,
    /// What `openblas_set_threads_callback_function` sets. That has no getter, and could reach another
    /// copy's variable.
    callback: &'static AtomicPtr<c_void>,
    /// The highest thread count that it has had.
    threads: &'static AtomicI32,
    allocate: Allocate,
    /// Runs jobs through the callback, or on the copy's own workers if there is none.
    pub execute: Execute,
}

impl Library {
    pub fn is_in(object: &Object) -> bool {
        ["blas_memory_alloc"].iter().chain(&CONFIG_NAMES).any(|name| object.symbol(name).is_some())
    }

    /// The object must be relocated, but its constructors need not have run. An error is the reason to
    /// leave it alone.
    pub fn new(object: &Object) -> Result<Self, String> {
        let get_config = CONFIG_NAMES.iter().find_map(|name| object.symbol(name));
        let get_config = get_config.ok_or("it has no openblas_get_config to give its version")?;
        // SAFETY: the function has this type, and gives a C string.
        let text = unsafe { CStr::from_ptr(transmute::<NonNull<c_void>, GetConfig>(get_config)()) };
        let config = Config::parse(&text.to_string_lossy())?;

        let symbol = |name| {
            object.symbol(name).ok_or_else(|| format!("{} does not export {name}", config.version))
        };
        // SAFETY: these are their types in the versions that `Config` accepts.
        unsafe {
            Ok(Self {
                callback: symbol("openblas_threads_callback_")?.cast().as_ref(),
                threads: symbol("blas_num_threads")?.cast().as_ref(),
                allocate: transmute::<NonNull<c_void>, Allocate>(symbol("blas_memory_alloc")?),
                execute: transmute::<NonNull<c_void>, Execute>(symbol("exec_blas")?),
                config,
            })
        }
    }

    /// How many workers of its own it has.
    pub fn workers(&self) -> usize {
        (self.threads.load(Relaxed) - 1).max(0) as usize
    }

    pub fn most_threads(&self) -> usize {
        self.config.max_threads.min(MAX_TEAM) as usize
    }

    /// Scratch memory for one job, which lasts as long as the copy is loaded.
    pub fn allocate_buffer(&self) -> Option<NonNull<c_void>> {
        // SAFETY: any thread may call it. The argument is the one that its workers pass.
        NonNull::new(unsafe { (self.allocate)(2) })
    }

    pub fn has_callback(&self, callback: Option<Callback>) -> bool {
        self.callback.load(Acquire) == address(callback)
    }

    /// Does nothing unless the callback is `old`.
    pub fn replace_callback(&self, old: Option<Callback>, new: Option<Callback>) {
        _ = self.callback.compare_exchange(address(old), address(new), AcqRel, Acquire);
    }
}

fn address(callback: Option<Callback>) -> *mut c_void {
    callback.map_or(ptr::null_mut(), |callback| callback as *mut c_void)
}
