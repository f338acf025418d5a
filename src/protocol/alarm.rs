//! Lets a background thread sleep, or end, without missing a change that it has to look at.
//!
//! Whoever makes such a change does so by a sequentially consistent write, and then rings: a load, as
//! long as the thread is ticking. The thread says that it sleeps, fences, and looks for changes again.
//! So either it sees the change, or the ringer finds it asleep and wakes it, or finds it absent and is
//! told so. It becomes absent only by a compare-and-swap from asleep, which loses to a ringer's.

use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use super::Parker;
use super::sync::{AtomicU32, fence_after_update};

const ABSENT: u32 = 0;
const TICKING: u32 = 1;
const ASLEEP: u32 = 2;

#[derive(Default)]
pub struct Alarm {
    state: AtomicU32,
    parker: Parker,
}

impl Alarm {
    #[inline]
    pub fn is_ticking(&self) -> bool {
        self.state.load(SeqCst) == TICKING
    }

    pub fn is_absent(&self) -> bool {
        self.state.load(SeqCst) == ABSENT
    }

    fn change(&self, from: u32, to: u32) -> bool {
        self.state.compare_exchange(from, to, SeqCst, SeqCst).is_ok()
    }

    /// For whoever has started the thread.
    pub fn start(&self) {
        self.change(ABSENT, TICKING);
    }

    /// Returns whether there is a thread, which will then look at the change.
    #[inline]
    pub fn ring(&self) -> bool {
        self.is_ticking() || {
            if self.change(ASLEEP, TICKING) {
                self.parker.unpark();
            }
            !self.is_absent()
        }
    }

    /// Cuts the thread's present tick short.
    pub fn hurry(&self) {
        self.parker.unpark();
    }

    /// For the thread. May return early.
    pub fn tick(&self, length: Duration) {
        self.parker.park(Some(length));
    }

    /// For the thread: sleeps until a ring, if `is_idle`. Returns whether it did.
    pub fn sleep_if(&self, is_idle: impl Fn() -> bool) -> bool {
        let sleeps = self.stop_if(ASLEEP, is_idle);
        while self.state.load(SeqCst) == ASLEEP {
            self.parker.park(None);
        }
        sleeps
    }

    /// For the thread, which must end if this returns true.
    pub fn leave_if(&self, is_idle: impl Fn() -> bool) -> bool {
        self.stop_if(ABSENT, is_idle)
    }

    fn stop_if(&self, state: u32, is_idle: impl Fn() -> bool) -> bool {
        if !(is_idle() && self.change(TICKING, ASLEEP)) {
            return false;
        }
        fence_after_update();
        let stops = is_idle();
        self.change(ASLEEP, if stops { state } else { TICKING }) && stops
    }
}
