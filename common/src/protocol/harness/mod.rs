//! What every model is built from.
//!
//! A lost wake-up shows as a deadlock, and a missing ordering as a race on a `Data`.

mod mutation;
pub mod primitives;

use loom::cell::UnsafeCell;
use loom::thread::{self, JoinHandle};

/// Explores every schedule with up to three preemptions.
pub fn model(body: impl Fn() + Send + Sync + 'static) {
    model_within(3, body);
}

/// For a model that would take most of a minute with three.
pub fn model_within(preemptions: usize, body: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(preemptions);
    builder.check(body);
}

/// Loom's own `Arc` would add orderings that could hide missing ones.
pub fn share<T: Send + Sync + 'static, R: Send + 'static>(
    shared: &std::sync::Arc<T>,
    body: impl FnOnce(&T) -> R + Send + 'static,
) -> JoinHandle<R> {
    let shared = std::sync::Arc::clone(shared);
    thread::spawn(move || body(&shared))
}

/// Plain memory, whose every access loom checks for races.
#[derive(Default)]
pub struct Data(UnsafeCell<u32>);

// SAFETY: loom fails the model before a race can happen.
unsafe impl Sync for Data {}

impl Data {
    pub fn get(&self) -> u32 {
        // SAFETY: checked by loom.
        self.0.with(|value| unsafe { *value })
    }

    pub fn add(&self, amount: u32) {
        // SAFETY: checked by loom.
        self.0.with_mut(|value| unsafe { *value += amount });
    }
}
