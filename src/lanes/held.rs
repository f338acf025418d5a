//! What a thread holds of graphs' runs, to give up while it waits.

use std::cell::Cell;
use std::ptr;

use crate::scheduler::{Local, Permit};

#[derive(Clone, Copy)]
pub enum Held {
    /// A node's place under its run's cap, given up while it waits for other work.
    Place,
    /// One of the T threads that may work for a run, given up during a blocking stretch.
    Thread,
}

/// A thread holds one for each run that it is inside, through sub-graphs.
struct Link<'a> {
    permit: &'a dyn Permit,
    outer: Option<&'a Self>,
}

thread_local! {
    /// For each kind: null, or a link in a call of `during` that is further down this stack.
    static INNERMOST: [Cell<*const Link<'static>>; 2] = const { [const { Cell::new(ptr::null()) }; 2] };
}

impl Held {
    #[inline]
    fn replace(self, link: *const Link) -> *const Link<'static> {
        INNERMOST.with(|links| links[self as usize].replace(link.cast()))
    }

    pub fn during<R>(self, permit: &dyn Permit, work: impl FnOnce() -> R) -> R {
        let outer = self.replace(ptr::null());
        // SAFETY: see `INNERMOST`.
        let link = Link { permit, outer: unsafe { outer.as_ref() } };
        self.replace(&link);
        let result = work();
        self.replace(outer);
        result
    }

    #[inline]
    pub fn given_up<R>(self, local: &Local, wait: impl FnOnce() -> R) -> R {
        let innermost = self.replace(ptr::null());
        // SAFETY: see `INNERMOST`.
        let links = std::iter::successors(unsafe { innermost.as_ref() }, |link| link.outer);
        links.clone().for_each(|link| link.permit.give_up(local));
        let result = wait();
        links.for_each(|link| link.permit.take_back());
        self.replace(innermost);
        result
    }
}
