//! What one thread shows to the others.

#![forbid(unsafe_code)]

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64};

use crate::os::affinity::current_cpu;
use crate::os::clock::{self, Nanos};
use crate::os::thread::{self, ThreadId};
use crate::protocol::Parker;

/// Never freed, only reused, so that waking a thread is safe after the job that named it has ended.
/// A stale reference costs a spurious wake-up or a wrong guess, never a wrong result.
#[derive(Default)]
#[repr(align(64))]
pub struct Thread {
    pub parker: Parker,
    /// 0 while the record has no thread.
    id: AtomicI32,
    cpu_clock: AtomicI32,
    last_cpu: AtomicI32,
    /// Its mask is a place that it was bound to, and not its class's.
    pub is_bound: AtomicBool,
    /// A start hook has changed its priority or CPUs, as it would a successor's.
    pub is_customised: AtomicBool,
    /// When it was last found to be getting no CPU time.
    stopped_at: AtomicU64,
}

impl Thread {
    /// Makes this record describe the calling thread.
    pub fn adopt(&self) {
        self.cpu_clock.store(clock::cpu_clock_of_this_thread(), Relaxed);
        self.note_cpu();
        self.id.store(thread::id(), Relaxed);
    }

    pub fn abandon(&self) {
        self.id.store(0, Relaxed);
        self.is_bound.store(false, Relaxed);
        self.is_customised.store(false, Relaxed);
    }

    pub fn id(&self) -> Option<ThreadId> {
        Some(self.id.load(Relaxed)).filter(|&id| id != 0)
    }

    /// Returns whether it has moved. Writes only then, so that the line stays in its readers' caches.
    #[inline]
    pub fn note_cpu(&self) -> bool {
        let cpu = current_cpu();
        let has_moved = self.last_cpu.load(Relaxed) != cpu;
        if has_moved {
            self.last_cpu.store(cpu, Relaxed);
        }
        has_moved
    }

    #[inline]
    pub fn cpu(&self) -> usize {
        self.last_cpu.load(Relaxed) as usize
    }

    /// Whether it was last seen on the calling thread's CPU, so that it cannot be running now.
    #[inline]
    pub fn shares_my_cpu(&self) -> bool {
        let cpu = current_cpu();
        cpu >= 0 && self.last_cpu.load(Relaxed) == cpu
    }

    /// Compares its CPU time with `last`, from an earlier call, and publishes a stop. This takes a lock
    /// of its core, so only one of those that wait for it should.
    pub fn take_pulse(&self, last: &mut Option<Nanos>, now: Nanos) {
        let time = clock::cpu_time(self.cpu_clock.load(Relaxed));
        if time.is_none_or(|time| last.replace(time) == Some(time) && cpu_clocks_are_fine_grained())
        {
            self.stopped_at.store(now, Relaxed);
        }
    }

    /// For its own thread. Those that spin for it need take no pulse to learn of this sleep.
    pub fn park_openly(&self) {
        self.stopped_at.store(Nanos::MAX, Relaxed);
        self.parker.park(None);
        self.stopped_at.store(0, Relaxed);
    }

    /// Spinning for a thread that is asleep or preempted is waste.
    pub fn has_stopped_since(&self, time: Nanos) -> bool {
        self.stopped_at.load(Relaxed) > time
    }
}

/// Some sandboxes advance CPU clocks only at timer ticks, where every thread would seem stopped.
fn cpu_clocks_are_fine_grained() -> bool {
    let own = clock::cpu_clock_of_this_thread();
    clock::cpu_time(own) != clock::cpu_time(own)
}
