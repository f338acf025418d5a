//! The cores that the pool uses: all that the process may, or under MOBILE only the fast ones.

#![forbid(unsafe_code)]

use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use once_cell::race::OnceBox;

use super::{Local, Pool, lock};
use crate::config;
use crate::os::affinity;
use crate::os::clock::{MICROSECOND, Nanos};
use crate::settings::Backend;
use crate::topology::fast_cores;

/// About one wake-up: enough for loops that come back to back, and little for a battery.
const LONGEST_MOBILE_SPIN: Nanos = 50 * MICROSECOND;

#[derive(Default)]
pub struct Mobile {
    is_on: AtomicBool,
    fast_cpus: OnceBox<Vec<usize>>,
    /// Keeps `is_on` and the budget in step when threads pick backends at once.
    switching: Mutex<()>,
}

impl Pool {
    #[inline]
    pub fn usable_cores(&self) -> u32 {
        self.budget.cores()
    }

    #[inline]
    pub(super) fn is_mobile(&self) -> bool {
        self.mobile.is_on.load(Relaxed)
    }

    /// How long to spin, where a machine on mains power would for `wanted`.
    #[inline]
    pub(super) fn spin_limit(&self, wanted: Nanos) -> Nanos {
        if self.is_mobile() { wanted.min(LONGEST_MOBILE_SPIN) } else { wanted }
    }

    /// Takes up the backend's choice of cores. Returns whether their number changed.
    pub fn follow_backend(&self) -> bool {
        let _one_at_a_time = lock(&self.mobile.switching);
        let is_mobile = config::backend().value == Backend::Mobile;
        self.mobile.is_on.store(is_mobile, Relaxed);
        let cores = self.cores.count.min(self.cpus(is_mobile).len() as u32);
        self.budget.resize(cores) != cores
    }

    fn cpus(&self, is_mobile: bool) -> &[usize] {
        let detect = || {
            Box::new(crate::os::cancellation::held_off(|| {
                fast_cores(Path::new("/"), &self.allowed_cpus)
            }))
        };
        if is_mobile { self.mobile.fast_cpus.get_or_init(detect) } else { &self.allowed_cpus }
    }

    /// Sets the mask of the calling worker, which had its starter's: that may be one pinned CPU.
    #[cold]
    pub(super) fn place_worker(&'static self, local: &Local, index: usize, is_mobile: bool) {
        let cpus = self.cpus(is_mobile);
        let is_narrowed = self.settings.pin || cpus.len() < self.allowed_cpus.len();
        local.unpinned_cpus.set(is_narrowed.then_some(&self.allowed_cpus));
        if self.settings.pin {
            let order = self.layout().order.iter().filter(|cpu| cpus.contains(cpu));
            // The first CPU is left to the caller, who has seat 0.
            let cpu = order.cycle().nth((index + 1) % cpus.len());
            affinity::confine_this_thread(&[*cpu.expect("the layout lists every allowed CPU")]);
        } else {
            affinity::confine_this_thread(cpus);
        }
    }

    /// Why there are as many usable cores as there are.
    pub(super) fn reason_for_cores(&self) -> String {
        let cpus = self.cpus(self.is_mobile());
        if cpus.len() == self.allowed_cpus.len() {
            return self.cores.reason.clone();
        }
        format!("the fast CPUs are {cpus:?}; {}", self.cores.reason)
    }
}
