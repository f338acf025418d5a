//! Callers whose threads are alike, and the workers that are like them.
//!
//! A thread inherits its starter's CPUs and priority. Changing them afterwards may be forbidden, or
//! kill the process, so a caller uses only workers that a thread like it has started. Nearly every
//! process has one class.

#![forbid(unsafe_code)]

use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use once_cell::race::OnceBox;

use crate::os::thread::{self, JoinHandle, ThreadId};
use crate::os::{affinity, cancellation};
use crate::protocol::Alarm;
use crate::topology::{Layout, fast_cores};

/// With no more CPUs than this, the caches' layout is not worth reading.
const FEW_CPUS: usize = 4;

#[derive(Default)]
pub struct Class {
    pub cpus: Vec<usize>,
    pub priority: [i32; 2],
    pub stack_size: usize,
    /// Live threads of the program's.
    pub callers: AtomicU32,
    /// One of its threads has been bound to a place, which the threads that it starts must leave.
    pub has_bound_threads: AtomicBool,
    pub alarm: Alarm,
    pub monitor: MonitorThread,
    layout: OnceBox<Layout>,
    fast_cpus: OnceBox<Vec<usize>>,
}

impl Class {
    pub fn new(cpus: Vec<usize>, priority: [i32; 2], stack_size: usize) -> Self {
        Self { cpus, priority, stack_size, ..Self::default() }
    }

    /// Whether a thread is still as it was started. A callback may have changed it.
    pub fn describes(&self, thread: ThreadId, is_bound: bool) -> bool {
        let has_same_cpus = || {
            let mut cpus = affinity::cpus_of(thread).peekable();
            cpus.peek().is_none() || cpus.eq(self.cpus.iter().copied())
        };
        self.priority == thread::priority_of(thread) && (is_bound || has_same_cpus())
    }

    pub fn is_deserted(&self) -> bool {
        self.callers.load(SeqCst) == 0
    }

    /// For a thread that has just started.
    pub fn settle_in(&self) {
        if self.has_bound_threads.load(Relaxed) {
            affinity::confine_this_thread(&self.cpus);
        }
    }

    pub fn layout(&self) -> &Layout {
        let detect = || Layout::detect(Path::new("/"), &self.cpus);
        self.layout.get_or_init(|| Box::new(cancellation::held_off(detect)))
    }

    /// The layout, if it matters where threads are.
    #[inline]
    pub fn caches(&self) -> Option<&Layout> {
        (self.cpus.len() > FEW_CPUS).then(|| self.layout())
    }

    pub fn fast_cpus(&self) -> &[usize] {
        let detect = || fast_cores(Path::new("/"), &self.cpus);
        self.fast_cpus.get_or_init(|| Box::new(cancellation::held_off(detect)))
    }
}

/// The thread of a class's monitor.
#[derive(Default)]
pub struct MonitorThread {
    /// It is asked to end, and clears this if it cannot.
    pub is_dismissed: AtomicBool,
    /// When to ask again for a thread that the system has refused.
    pub next_try: AtomicU64,
    /// Held while it starts or is ended.
    pub handle: Mutex<Option<JoinHandle>>,
}
