//! Threads for work that nobody waits for.

#![forbid(unsafe_code)]

use std::io;

use super::local::Local;
use super::monitor;
use super::pool::Pool;
use super::recruit::{Client, Refusal};
use super::region::OwnerId;
use super::worker::{Order, Reserved};
use crate::os::clock;
use crate::os::thread::{self, JoinHandle};

/// Finds a thread for work that must have one: an idle worker, or else a new one. Never waits for a
/// busy worker.
pub fn acquire_worker(local: &Local, owner: OwnerId) -> Result<Reserved, Refusal> {
    let (pool, now) = (Pool::get(), clock::now());
    let mut client = Client { pool, class: local.class(now), owner };
    let reserved = match client.find_idle(local.worker.map_or(0, |it| 2 * it.index as usize + 1)) {
        Some(reserved) => reserved,
        None => {
            client.class = local.class_now(now);
            client.start()?
        }
    };
    monitor::summon(pool, client.class);
    Ok(reserved)
}

impl Reserved {
    /// Has the worker call `function`.
    pub fn call(self, local: &Local, function: fn()) {
        self.order(&Pool::get().budget, Order::Call(function, local.signals.get()));
    }
}

/// Starts a thread apart from the workers, on the CPUs that this one has when it is not bound.
pub fn spawn(
    local: &Local,
    name: &str,
    main: impl FnOnce() + Send + 'static,
) -> io::Result<JoinHandle> {
    let class = local.class_now(clock::now());
    thread::spawn(name, class.stack_size, move || {
        class.settle_in();
        main();
    })
}
