//! How a job's caller waits, and what it may do meanwhile.

#![forbid(unsafe_code)]

use std::ptr;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::gang::Gang;
use super::local::Local;
use super::pool::Pool;
use super::region::{Arrival, Region};
use super::spin::Spin;
use super::thread::Thread;
use crate::os::FpMode;

impl Region {
    /// Helps inner jobs until `is_over`. Whoever makes it so must wake this thread.
    pub fn wait_until(&self, local: &Local, is_over: impl Fn() -> bool) {
        self.wait(local, None, false, is_over, || true);
    }

    /// Waits until `is_over`. `watch` arranges for this thread to be unparked then, or returns false.
    /// Returns whether the wait was long.
    #[inline]
    pub(super) fn wait(
        &self,
        local: &Local,
        helper: Option<&Thread>,
        has_started: bool,
        mut is_over: impl FnMut() -> bool,
        watch: impl Fn() -> bool,
    ) -> bool {
        let new_spin = || Spin::for_helper(local, helper, has_started, self.members_spin);
        let (pool, mut spin, mut has_helped) = (Pool::get(), new_spin(), false);
        while !is_over() {
            if pool.wants_helpers() && self.help_inner_job(local) {
                (spin, has_helped) = (new_spin(), true);
            } else if !spin.keep_on() && watch() && self.sleep(local, &mut is_over) {
                break;
            }
        }
        has_helped || spin.now() != 0
    }

    /// Waits for the job's guests and closes its advert, unless `is_interrupted` first.
    #[inline]
    pub(super) fn close(
        &self,
        local: &Local,
        gang: &Gang,
        is_interrupted: impl Fn() -> bool,
    ) -> bool {
        let mut is_closed = gang.try_close();
        if !is_closed {
            let is_over = || {
                is_closed = gang.try_close();
                is_closed || is_interrupted()
            };
            self.wait(local, None, false, is_over, || gang.watch_visitors());
        }
        if is_closed {
            Pool::get().board.set_wanted(gang, false);
        }
        is_closed
    }

    /// Returns whether it found the wait over instead.
    #[cold]
    fn sleep(&self, local: &Local, is_over: &mut dyn FnMut() -> bool) -> bool {
        // Sequentially consistent, as is setting a wanted bit: either this thread sees an inner
        // job's bit, or that job sees this flag.
        self.caller_is_asleep.store(true, SeqCst);
        // Helping may have used up the notification.
        let has_helped = self.help_inner_job(local);
        let is_over = is_over();
        if !has_helped && !is_over {
            // Workers that are done then free their cores for one that is queueing for a core.
            local.thread.park_openly();
        }
        self.caller_is_asleep.store(false, Relaxed);
        is_over
    }

    /// A sleeping caller keeps its place in the budget, so it is the one to wake for the jobs that it
    /// is waiting for.
    pub fn wake_enclosing_callers(&self) {
        for region in self.ancestors().filter(|region| region.caller_is_asleep.load(SeqCst)) {
            region.caller.parker.unpark();
        }
    }

    /// Helps a job that was opened inside this one, which cannot end without it. Any other job might
    /// need a lock that this thread holds, or keep it for far longer than it came for.
    #[inline(never)]
    fn help_inner_job(&self, local: &Local) -> bool {
        let board = &Pool::get().board;
        let is_inner = |job: &Self| job.ancestors().any(|region| ptr::eq(region, self));
        let may_be_inner = |gang: &&Gang| gang.owner() == self.owner();
        // An inner job could have landed on this stack anyway, but not on top of many others.
        let has_stack = |_: &&Gang| local.stack().left() > local.stack().size / 2;
        let mut gangs = board.wanted().filter(may_be_inner).take_while(has_stack);
        let visitor = gangs.find_map(|gang| board.visit(gang, is_inner));
        visitor.map(|visitor| FpMode::preserved(|| board.help(&visitor, Arrival::Free))).is_some()
    }
}
