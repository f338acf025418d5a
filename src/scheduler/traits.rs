//! A thread's traits: the class that it belongs to as it is now, and the place that it is bound to.

#![forbid(unsafe_code)]

use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::class::Class;
use super::local::Local;
use super::pool::Pool;
use crate::config;
use crate::os::affinity;
use crate::os::clock::{self, MILLISECOND, Nanos};
use crate::os::signals::SignalMask;
use crate::per_process::lock;

/// A caller looks at its own mask, priority and signals after a pause this long...
const PAUSE: Nanos = MILLISECOND;
/// ...and this often while it makes none.
const TRAITS_LAST: Nanos = 250 * MILLISECOND;

impl Local {
    #[inline]
    pub(super) fn has_paused(&self, now: Nanos) -> bool {
        now.saturating_sub(self.last_job_at.get()) > PAUSE
    }

    /// The class that this thread belonged to lately.
    #[inline]
    pub(super) fn class(&self, now: Nanos) -> &'static Class {
        let is_stale =
            self.has_paused(now) || now.saturating_sub(self.traits_read_at.get()) > TRAITS_LAST;
        self.last_job_at.set(now);
        if is_stale { self.class_now(now) } else { self.class.get() }
    }

    /// Makes a few system calls.
    #[cold]
    pub(super) fn class_now(&self, now: Nanos) -> &'static Class {
        let (pool, old) = (Pool::get(), self.class.get());
        self.traits_read_at.set(now);
        let is_inherited = !ptr::eq(self.pool.replace(pool), pool);
        if is_inherited {
            (_, _) = (self.gangs.take(), self.crews.take());
            lock(&pool.callers).push(self.thread);
        } else if self.worker.is_some() {
            return old;
        }
        self.signals.set(SignalMask::current());
        // No job then has a monitor to do it.
        if pool.usable_cores() == 1 {
            pool.follow_limits();
        }
        // The program may have given a bound thread a mask of its own.
        let is_bound = self
            .binding
            .get()
            .is_some_and(|(cpus, _)| affinity::cpus_of(0).eq(cpus.iter().copied()));
        if !is_inherited && old.stack_size == config::stack_size() && old.describes(0, is_bound) {
            return old;
        }
        // It finds its class with the CPUs that it chose.
        if is_bound {
            self.bind(None);
        }
        let (class, place) = pool.find_class();
        self.note_binding(place);
        if !ptr::eq(self.class.replace(class), class) {
            class.callers.fetch_add(1, SeqCst);
            old.callers.fetch_sub(1, SeqCst);
            old.alarm.ring();
            pool.read_limits();
        }
        class
    }

    /// Confines this thread to `cpus`, or frees it. That is a system call only if it is a change.
    #[inline]
    pub fn bind(&self, cpus: Option<&'static [usize]>) {
        let old = self.binding.get().map(|(cpus, _)| NonNull::from(cpus));
        if old != cpus.map(NonNull::from) {
            let class = self.class.get();
            class.has_bound_threads.store(true, Relaxed);
            affinity::confine_this_thread(cpus.unwrap_or(&class.cpus));
        }
        self.note_binding(cpus);
    }

    /// As `bind`, for good. The workers that serve it are not confined.
    pub fn pin(&self, cpus: &[usize]) {
        self.bind(Some(Pool::get().intern(cpus)));
    }

    #[inline]
    pub(super) fn note_binding(&self, cpus: Option<&'static [usize]>) {
        let binding = cpus.map(|cpus| (cpus, self.owner_id()));
        if self.binding.replace(binding).is_some() != binding.is_some() {
            self.thread.is_bound.store(binding.is_some(), Relaxed);
        }
    }

    /// The CPUs that this thread may use when it is not bound.
    pub fn allowed_cpus(&self) -> &'static [usize] {
        &self.class_now(clock::now()).cpus
    }
}
