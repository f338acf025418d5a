//! Starts a job on leased workers, and lets its caller wait only for those that came.
//!
//! The caller announces each *round* on a `Release`, a line that a few workers poll. Each worker has a
//! `Door`, which only it writes as long as all goes well. So a round needs no word that every worker
//! writes, and no locked instruction of the caller's for each worker.
//!
//! ```text
//!                 enter           leave
//!   (earlier round) ---> INSIDE ---------> LEFT
//!          |                ^----------------|  enter_as_guest
//!          '------------------------------->-'  close
//! ```
//! **Run or turned away, never both.** `enter` and `close` are compare-and-swaps that need the door to
//! be of an earlier round. The caller ends a round only when each door within its width has been left
//! or closed, so a worker that saw an old round finds its door no longer earlier. Serial numbers are
//! compared by their difference; `reset` keeps doors that are seldom used within range.
//!
//! **The job.** The caller writes it while no round is open, and then releases the round. A worker
//! reads it only when it has acquired the round and is inside. `leave` releases, and whoever finds the
//! door left acquires, so the caller's next write follows that read. The first of a group may vouch
//! for the rest, whose doors it has acquired.
//!
//! **No lost wake-up.** `watch` and `leave` are read-modify-writes of one word, so either the caller
//! sees the door left, or the worker sees `WATCHED`.
//!
//! A guest may use any door that nobody is inside. Its `Advert` visit is what keeps the job alive.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release as Releasing, SeqCst};

use super::sync::{AtomicU64, AtomicUsize, UnsafeCell, fence_after_update};
use crate::os::tsan;

const WIDTH: u64 = (1 << 11) - 1;
const HAS_SLEEPERS: u64 = 1 << 11;
const RECALL_STEP: u64 = 1 << 12;
const SERIAL_STEP: u64 = 1 << 19;
const RECALLS: u64 = SERIAL_STEP - RECALL_STEP;
const SERIAL: u64 = !(SERIAL_STEP - 1);

/// One job's turn on a set of seats.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub struct Round(pub(super) u64);

impl Round {
    /// The round after this one. Its `tag` is 1 when the tags have gone round, and never 0.
    #[inline]
    pub fn next(self) -> Self {
        let step = if self.tag() == u8::MAX { 2 * SERIAL_STEP } else { SERIAL_STEP };
        Self((self.0 & SERIAL).wrapping_add(step))
    }

    #[inline]
    pub fn with(self, width: u32, has_sleepers: bool) -> Self {
        Self(self.0 & SERIAL | u64::from(width) | if has_sleepers { HAS_SLEEPERS } else { 0 })
    }

    /// The seats below this have workers, but for seat 0, which is the caller's.
    #[inline]
    pub fn width(self) -> u32 {
        (self.0 & WIDTH) as u32
    }

    #[inline]
    pub fn has_sleepers(self) -> bool {
        self.0 & HAS_SLEEPERS != 0
    }

    #[inline]
    pub fn serial(self) -> u64 {
        self.0 / SERIAL_STEP
    }

    #[inline]
    pub fn tag(self) -> u8 {
        self.serial() as u8
    }

    /// Changes with each `recall`, and is 0 only before the first.
    #[inline]
    pub fn recalls(self) -> u8 {
        ((self.0 & RECALLS) / RECALL_STEP) as u8
    }

    #[inline]
    pub fn before_recalls(self) -> Self {
        Self(self.0 & !RECALLS)
    }
}

/// Addresses that a job will read. Unlike the job, they may be read before entering.
pub type Hints = [usize; 3];

#[repr(C)]
pub struct Release<T> {
    round: AtomicU64,
    hints: [AtomicUsize; 3],
    job: UnsafeCell<Option<T>>,
}

// SAFETY: the job is written by one thread while nobody reads it, and others only copy it.
unsafe impl<T: Send + Sync> Sync for Release<T> {}

impl<T> Default for Release<T> {
    fn default() -> Self {
        Self { round: AtomicU64::new(0), hints: Default::default(), job: UnsafeCell::new(None) }
    }
}

impl<T: Copy> Release<T> {
    /// Only writes, since a poller may have taken the line, and reading it would cost a trip more.
    ///
    /// # Safety
    /// The last round has ended, and one thread at a time starts rounds.
    #[inline]
    pub unsafe fn start(&self, round: Round, job: T, hints: Hints) {
        // SAFETY: nobody is inside, so nobody else reads the job.
        self.job.with_mut(|old| unsafe { *old = Some(job) });
        self.hints.iter().zip(hints).for_each(|(old, hint)| old.store(hint, Relaxed));
        self.round.store(round.0, Releasing);
    }

    #[inline]
    pub fn round(&self) -> Round {
        Round(self.round.load(Acquire))
    }

    #[inline]
    pub fn hints(&self) -> Hints {
        self.hints.each_ref().map(|hint| hint.load(Relaxed))
    }

    /// # Safety
    /// The caller has entered a door in the round that this gave it, and has not left.
    #[inline]
    pub unsafe fn job(&self) -> T {
        // SAFETY: the job is not written until the round has ended.
        self.job.with(|job| unsafe { *job }).expect("a round has a job")
    }

    /// For a thread inside the round: asks those that have left to come back as guests. A worker that
    /// is falling asleep sees this, or is seen asleep afterwards.
    pub fn recall(&self) {
        let recalled = |word| {
            let count = u64::from(Round(word).recalls()) % (RECALLS / RECALL_STEP) + 1;
            Some(word & !RECALLS | (count * RECALL_STEP))
        };
        _ = self.round.fetch_update(SeqCst, Relaxed, recalled);
        fence_after_update();
    }
}

const INSIDE: u64 = 1;
/// The caller is asleep until the door is left.
const WATCHED: u64 = 1 << 1;
const GROUP_HAS_LEFT: u64 = 1 << 2;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Presence {
    NotYet,
    Inside,
    /// Or turned away. All that it wrote is visible.
    Left,
    /// And so has the rest of its group.
    GroupLeft,
}

impl Presence {
    #[inline]
    pub fn has_left(self) -> bool {
        matches!(self, Self::Left | Self::GroupLeft)
    }
}

#[derive(Default)]
pub struct Door(AtomicU64);

#[inline]
fn is_earlier(word: u64, round: Round) -> bool {
    ((word & SERIAL).wrapping_sub(round.0 & SERIAL) as i64) < 0
}

impl Door {
    #[inline]
    pub fn presence(&self, round: Round) -> Presence {
        match self.0.load(Acquire) {
            word if is_earlier(word, round) => Presence::NotYet,
            word if word & INSIDE != 0 => Presence::Inside,
            word if word & GROUP_HAS_LEFT != 0 => Presence::GroupLeft,
            _ => Presence::Left,
        }
    }

    /// For the door's worker. Fails if it has been turned away, or `round` is over.
    #[inline]
    pub fn enter(&self, round: Round) -> bool {
        let inside =
            |word| is_earlier(word, round).then_some(round.0 & SERIAL | word & WATCHED | INSIDE);
        self.0.fetch_update(Relaxed, Relaxed, inside).is_ok()
    }

    /// For a thread that keeps `round` open by other means. It comes after whoever was inside before.
    pub fn enter_as_guest(&self, round: Round) -> bool {
        let inside =
            |word| (word & INSIDE == 0).then_some(round.0 & SERIAL | word & WATCHED | INSIDE);
        // Programs keep scratch by a seat's number, whichever thread has it.
        tsan::acquire_if(self.0.fetch_update(Acquire, Relaxed, inside).is_ok(), self)
    }

    /// Returns whether the caller must be unparked.
    #[inline]
    pub fn leave(&self, round: Round, group_has_left: bool) -> bool {
        let left = round.0 & SERIAL | if group_has_left { GROUP_HAS_LEFT } else { 0 };
        tsan::release(self);
        self.0.swap(left, AcqRel) & WATCHED != 0
    }

    /// For the caller: turns the worker away, unless it has entered.
    #[inline]
    pub fn close(&self, round: Round) -> bool {
        let closed = |word| is_earlier(word, round).then_some(round.0 & SERIAL);
        self.0.fetch_update(Relaxed, Relaxed, closed).is_ok()
    }

    /// For the caller: asks to be unparked when the door is left. False if it has been.
    pub fn watch(&self, round: Round) -> bool {
        let watched =
            |word| (is_earlier(word, round) || word & INSIDE != 0).then_some(word | WATCHED);
        self.0.fetch_update(Relaxed, Relaxed, watched).is_ok()
    }

    /// For the caller, when `last` has ended and the next round has not begun.
    pub fn reset(&self, last: Round) {
        self.0.store(last.0 & SERIAL, Releasing);
    }
}
