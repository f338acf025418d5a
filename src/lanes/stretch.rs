//! A stretch of a callback that blocks, and the retiring of workers that stood in for such.

#![forbid(unsafe_code)]

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::station::{Errand, Station, Urgency};
use super::threads::RETIRE_AFTER;
use super::{Held, MAX_IO_THREADS, registry};
use crate::error::Error;
use crate::scheduler::{Local, Pool, Turn, lock};

pub fn blocking_stretch<R>(local: &Local, block: impl FnOnce() -> R) -> R {
    let pool = Pool::get();
    let block = || Held::Seat.given_up(local, || local.call_inline(local.id(), None, block));
    let (result, has_lent) = local.lending_core(pool, MAX_IO_THREADS, block);
    if has_lent && pool.has_spare_workers() {
        let registry = registry::get();
        let sweeper = &registry.sweeper;
        sweeper.was_stirred.store(true, Relaxed);
        if !sweeper.is_on_duty.swap(true, Relaxed)
            && registry.io.submit(local, Arc::clone(sweeper) as _, 0, Urgency::default()).is_err()
        {
            sweeper.is_on_duty.store(false, Relaxed);
        }
    }
    result
}

/// Waits on an I/O thread until stretches have ceased, then retires the spare workers. The flags are
/// advice: a race leaves some workers asleep until the next stretch.
#[derive(Default)]
pub struct Sweeper {
    is_on_duty: AtomicBool,
    was_stirred: AtomicBool,
}

impl Errand for Sweeper {
    fn run(self: Arc<Self>, local: &Local, _: u64, station: &Station) {
        let is_dismissed = || lock(&station.state).dismissals > 0;
        let pool = station.pool;
        // A stretch may be waiting for I/O work, so this must not take a place from that.
        station.give_up(local);
        while !is_dismissed() && (self.was_stirred.swap(false, Relaxed) || pool.has_lenders()) {
            let until = Instant::now() + RETIRE_AFTER;
            while !is_dismissed() && Instant::now() < until {
                local.park(Some(until.saturating_duration_since(Instant::now())));
            }
        }
        self.is_on_duty.store(false, Relaxed);
        pool.retire_spare_workers(local);
        station.take_back();
    }

    fn refuse(self: Arc<Self>, _: &Local, _: u64, _: Error) {
        unreachable!("an I/O thread has no start hook");
    }
}
