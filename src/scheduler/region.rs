//! What a job shows to the threads that help it, and what its callbacks see of Treadle.

use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI32};

use super::thread::Thread;
use crate::error::{CallbackResult, callback_result};
use crate::hooks::Captured;
use crate::observe::Label;
use crate::os::FpMode;
use crate::os::clock::Nanos;
use crate::os::signals::SignalMask;

/// Where a job comes from.
#[derive(Clone, Copy)]
pub struct Origin {
    /// The callback's address, which tells one loop of the program from another.
    pub code: usize,
    /// Addresses that every callback will read, for helpers to prefetch.
    pub(super) data: [usize; 2],
}

impl Origin {
    #[inline]
    pub fn new(code: usize, data: *mut c_void) -> Self {
        Self { code, data: [data.addr(), data.addr()] }
    }

    #[inline]
    pub fn also_reading(self, data: *const c_void) -> Self {
        Self { data: [self.data[0], data.addr()], ..self }
    }
}

/// The thread or task that work is ultimately for, by an address that is its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct OwnerId(pub(super) usize);

impl OwnerId {
    /// As a worker's owner: it serves everyone.
    pub const ANYONE: Self = Self(0);
    /// The separate pool of inter-op tasks.
    pub const TASKS: Self = Self(1);
    /// As a worker's owner: the record has no thread.
    pub(super) const RETIRED: Self = Self(2);

    #[inline]
    pub(super) fn serves(self, client: Self) -> bool {
        self == client || (self == Self::ANYONE && client != Self::TASKS)
    }
}

/// What the running code sees of Treadle. It belongs to a callback, not to the thread that runs it,
/// and starts as `internal::Context` does.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Context {
    /// An adapter's own state. Each callback starts with none.
    pub state: *mut c_void,
    pub in_region: bool,
    pub in_callback: bool,
    /// The latched count.
    pub(super) count: u16,
    /// 0 if there is none.
    pub(super) limit: u16,
    pub(super) id: u16,
    /// The innermost job of the present thread or task, or null.
    pub(super) region: *const Region,
    pub(super) owner: *const (),
}

/// The part that all jobs have. The fields that every helper reads come first.
#[repr(C)]
pub struct Region {
    /// The callbacks' context, but for the id, and with the enclosing region in place of this one.
    pub(super) context: Context,
    pub(super) fp_mode: FpMode,
    pub(super) failure: AtomicI32,
    pub(super) signals: SignalMask,
    pub(super) caller: &'static Thread,
    pub(super) gang: u32,
    /// The threads that it cannot do without, or 0.
    pub(super) needed: u16,
    /// How many of its callbacks, and of its enclosing jobs', may each have a job of their own at once.
    pub(super) siblings: u16,
    /// They spin on each other and never yield, so two on one core cost a time slice a job. With
    /// no core idle, Linux brings them together whenever one sleeps, so each holds on to its own.
    pub(super) members_spin: bool,
    /// It started with fewer threads than it may turn out to need.
    pub(super) is_short: AtomicBool,
    pub(super) caller_is_asleep: AtomicBool,
    /// Its first word says whether there is any.
    pub(super) state: Option<Captured>,
    /// Read only while a trace is on.
    pub label: Label,
}

// SAFETY: the pointers are to the enclosing region and the owner, which outlive it, and to an
// adapter's state, which it never reads. Other threads use only the owner's `permit`, which is `Sync`.
unsafe impl Sync for Region {}

impl Region {
    #[inline]
    pub fn owner(&self) -> OwnerId {
        OwnerId(self.context.owner.addr())
    }

    /// The first failure so far.
    #[inline]
    pub fn result(&self) -> CallbackResult {
        callback_result(self.failure.load(Relaxed))
    }

    /// The adapter's state of the nearest caller, of this job or one around it, that had any.
    pub fn enclosing_state(&self) -> Option<*mut c_void> {
        let mut states =
            std::iter::once(self).chain(self.ancestors()).map(|region| region.context.state);
        states.find(|state| !state.is_null())
    }

    pub(super) fn ancestors(&self) -> impl Iterator<Item = &Self> {
        // SAFETY: a region runs inside a callback of its enclosing one, which therefore outlives it.
        let parent = |region: &Self| unsafe { region.context.region.as_ref() };
        std::iter::successors(parent(self), move |&region| parent(region))
    }

    #[inline]
    pub(super) fn end_of_what_helpers_read(&self) -> usize {
        ptr::from_ref(&self.state).addr() + size_of::<usize>()
    }
}

/// How a thread comes to a job that has not leased it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arrival {
    /// It had nothing better to do.
    Free,
    /// The job cannot go on without it.
    Sent,
}

/// Work that has not started, in a job whose running parts may be waiting for it.
pub struct Backlog {
    pub units: u32,
    /// How long it may stay as it is...
    pub patience: Nanos,
    /// ...before it gets so many more threads.
    pub threads: u32,
    /// New ones are started for it at once while there are fewer workers than this.
    pub workers: u32,
}

/// A job as other threads see it.
pub trait Shared: Sync {
    fn region(&self) -> &Region;

    /// Whether a guest would be likely to find work.
    fn has_room(&self) -> bool;

    /// Takes part as a guest, if there still is room. Calls `seated` once it is in, or turned away.
    fn host(&self, arrival: Arrival, seated: &dyn Fn());

    /// Takes part as the leased worker of `seat`.
    fn serve(&self, _seat: u32) {}

    /// The leased worker of `seat` has been recalled in the round with this serial number.
    fn serve_again(&self, _seat: u32, _serial: u64) {}

    /// The job has lasted for long, whatever was expected of it.
    fn open_wide(&self) {}

    fn backlog(&self) -> Option<Backlog> {
        None
    }
}
