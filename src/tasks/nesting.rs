//! Ending one future may end another, through a callback, a destructor or a task that comes after it.
//! However long such a chain is, it must not overflow the stack.

#![forbid(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::mem::ManuallyDrop;

use crate::scheduler::Local;

/// Even a small stack has room for this many steps.
const ALWAYS_NESTED: u32 = 8;

type Step = Box<dyn FnOnce(&Local)>;

thread_local! {
    static DEPTH: Cell<u32> = const { Cell::new(0) };
    /// It holds no memory between chains, and so needs no destructor.
    static POSTPONED: ManuallyDrop<RefCell<VecDeque<Step>>> =
        const { ManuallyDrop::new(RefCell::new(VecDeque::new())) };
}

/// Takes a step now or, deep in a chain, when the one that this thread is in has ended.
pub fn unnested(local: &Local, step: impl FnOnce(&Local) + 'static) {
    let depth = DEPTH.get();
    if depth >= ALWAYS_NESTED && !local.has_stack_for_task() {
        return POSTPONED.with(|steps| steps.borrow_mut().push_back(Box::new(step)));
    }
    DEPTH.set(depth + 1);
    step(local);
    while take_postponed_step(local) {}
    DEPTH.set(depth);
}

/// Returns whether there was one. A waiter calls this too, since it may be waiting for that step.
pub fn take_postponed_step(local: &Local) -> bool {
    let step = POSTPONED.with(|steps| {
        let mut steps = steps.borrow_mut();
        steps.pop_front().or_else(|| {
            steps.shrink_to_fit();
            None
        })
    });
    step.map(|step| step(local)).is_some()
}
