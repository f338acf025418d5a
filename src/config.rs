//! What the environment and the API have chosen. A forked child keeps all of it.

#![forbid(unsafe_code)]

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicUsize};

use once_cell::race::{OnceBox, OnceNonZeroUsize};

use crate::settings::{Backend, Chosen, NAME_FILES, Settings};
use crate::{log, os};

static SETTINGS: OnceBox<Settings> = OnceBox::new();

// Choices made through the API, where 0 means that there has been none.
static NUM_THREADS: AtomicU32 = AtomicU32::new(0);
static INTEROP_THREADS: AtomicU32 = AtomicU32::new(0);
static LEAST_STACK_SIZE: AtomicUsize = AtomicUsize::new(0);
static BACKEND_INDEX_PLUS_ONE: AtomicUsize = AtomicUsize::new(0);

#[inline]
pub fn settings() -> &'static Settings {
    SETTINGS.get().unwrap_or_else(read_environment)
}

/// Whether this copy of the core has been used.
pub fn is_read() -> bool {
    SETTINGS.get().is_some()
}

/// A program that never used Treadle gets no warnings about its settings from this.
pub fn wants_summary() -> bool {
    SETTINGS.get().map_or_else(|| Settings::read(look_up).0.summary, |settings| settings.summary)
}

fn look_up(name: &str) -> Option<std::ffi::OsString> {
    std::env::var_os(name).filter(|_| !(NAME_FILES.contains(&name) && os::process::is_privileged()))
}

#[cold]
fn read_environment() -> &'static Settings {
    let (settings, warnings) = Settings::read(look_up);
    // Only the winner of a race warns, and only once a log callback could call back in.
    if SETTINGS.set(Box::new(settings)).is_ok() {
        warnings.iter().for_each(|warning| log::warn(warning));
    }
    self::settings()
}

#[inline]
pub fn num_threads() -> Option<Chosen<u32>> {
    chosen_count(&NUM_THREADS, "treadle_set_num_threads").or(settings().num_threads)
}

pub fn set_num_threads(count: u32) {
    NUM_THREADS.store(count, Relaxed);
}

#[inline]
pub fn interop_threads() -> Option<Chosen<u32>> {
    chosen_count(&INTEROP_THREADS, "treadle_set_num_interop_threads").or(settings().interop_threads)
}

pub fn set_interop_threads(count: u32) {
    INTEROP_THREADS.store(count, Relaxed);
}

#[inline]
fn chosen_count(count: &AtomicU32, setter: &'static str) -> Option<Chosen<u32>> {
    let value = count.load(Relaxed);
    (value != 0).then_some(Chosen { value, variable: setter })
}

/// The bytes of stack that a thread should get now. It never falls.
#[inline]
pub fn stack_size() -> usize {
    static DEFAULT: OnceNonZeroUsize = OnceNonZeroUsize::new();
    let default = || DEFAULT.get_or_init(os::stack_limit::for_new_threads).get();
    let least = settings().least_stack_size.max(LEAST_STACK_SIZE.load(Relaxed));
    settings().stack_size.unwrap_or_else(default).max(least)
}

/// Only ever raises it: other code in the process may count on the size that it had.
pub fn raise_stack_size(bytes: usize) {
    LEAST_STACK_SIZE.fetch_max(bytes, Relaxed);
}

#[inline]
pub fn backend() -> Chosen<Backend> {
    match BACKEND_INDEX_PLUS_ONE.load(Acquire).checked_sub(1) {
        Some(index) => match Backend::ALL.get(index) {
            Some(&value) => Chosen { value, variable: "treadle_set_backend" },
            None => Chosen { value: Backend::Host, variable: "treadle_set_host_backend" },
        },
        None => (settings().backend)
            .unwrap_or(Chosen { value: Backend::built_in_default(), variable: "the default" }),
    }
}

/// Whoever sees the choice also sees the lender that was stored before it.
pub fn set_backend(backend: Backend) {
    BACKEND_INDEX_PLUS_ONE.store(backend as usize + 1, Release);
}
