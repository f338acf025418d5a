//! All the gangs, and which of them have work that is waiting for a thread.
//!
//! Idle workers poll a few bits, each of which stands for several gangs. The bits and flags are only
//! hints: one that is lost to a race delays a guest until the monitor's next look.

#![forbid(unsafe_code)]

use std::sync::Mutex;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU64, fence};

use crossbeam_utils::CachePadded;

use super::gang::{Gang, Visitor};
use super::region::{Arrival, Region};
use crate::per_process::lock;
use crate::protocol::Roll;
use crate::protocol::lease::Place;

/// One for each thread that has called, and each level that it has nested to.
pub const MAX_GANGS: u32 = 1 << 14;
const BITS: usize = 64;

pub struct Board {
    gangs: Roll<Gang>,
    wanted: CachePadded<AtomicU64>,
    /// Held while a gang is added.
    unused: Mutex<Vec<&'static Gang>>,
}

impl Board {
    pub fn new() -> Self {
        let gangs = Roll::with_capacity(MAX_GANGS as usize);
        Self { gangs, wanted: CachePadded::default(), unused: Mutex::default() }
    }

    #[inline]
    pub fn gang(&self, index: u32) -> &'static Gang {
        self.gangs.get(index as usize)
    }

    /// Whether a job is counting on the worker that has this place.
    #[inline]
    pub fn is_engaged(&self, place: Place) -> bool {
        self.gang(place.gang).is_engaged(place.seat)
    }

    pub fn gangs(&self) -> impl Iterator<Item = &'static Gang> {
        (0..self.gangs.len()).map(|index| self.gangs.get(index))
    }

    /// A gang that nobody else is using. Beyond `MAX_GANGS`, it is one that no worker can find.
    #[cold]
    pub fn take_gang(&self, seats: u32) -> &'static Gang {
        let mut unused = lock(&self.unused);
        if let Some(found) = unused.iter().rposition(|gang| gang.seats.len() >= seats as usize) {
            return unused.remove(found);
        }
        let index = self.gangs.len() as u32;
        let new = || Gang::new(index, seats.next_power_of_two());
        if self.gangs.push(new) { self.gang(index) } else { Box::leak(Box::new(new())) }
    }

    pub fn give_back(&self, gangs: impl IntoIterator<Item = &'static Gang>) {
        lock(&self.unused).extend(gangs);
    }

    /// For a caller that is ending in mid-job. Its workers finish, and nobody else comes.
    pub fn orphan(&self, gang: &Gang) {
        gang.terms.class.store(0, Relaxed);
        self.set_wanted(gang, false);
    }

    /// Only while the gang's job cannot end, or by its caller, so that no flag outlasts the job.
    #[inline]
    pub fn set_wanted(&self, gang: &Gang, is_wanted: bool) {
        let bit = gang.index as usize % BITS;
        if gang.terms.is_wanted.load(Relaxed) != is_wanted {
            gang.terms.is_wanted.store(is_wanted, Relaxed);
            if !is_wanted {
                self.wanted.fetch_and(!(1 << bit), SeqCst);
            }
        } else if !is_wanted {
            return;
        }
        if self.wanted.load(SeqCst) & 1 << bit == 0 && self.wanted_under(bit).next().is_some() {
            self.wanted.fetch_or(1 << bit, SeqCst);
            // That flag may have been cleared meanwhile, and nobody else would clear the bit.
            if self.wanted_under(bit).next().is_none() {
                self.wanted.fetch_and(!(1 << bit), SeqCst);
            }
        }
    }

    /// As `set_wanted`, for a job that may get more work meanwhile, and find itself wanted still.
    #[inline]
    pub fn show_room(&self, gang: &Gang, has_room: impl Fn() -> bool) -> bool {
        if !has_room() {
            if !gang.terms.is_wanted.load(Relaxed) {
                return false;
            }
            self.set_wanted(gang, false);
            fence(SeqCst);
            if !has_room() {
                return false;
            }
        }
        self.set_wanted(gang, true);
        true
    }

    #[inline]
    pub fn is_wanted(&self, gang: &Gang) -> bool {
        gang.terms.is_wanted.load(Relaxed)
            && self.wanted.load(SeqCst) & 1 << (gang.index as usize % BITS) != 0
    }

    #[inline]
    pub fn has_wanted(&self) -> bool {
        self.wanted.load(SeqCst) != 0
    }

    fn wanted_under(&self, bit: usize) -> impl Iterator<Item = &'static Gang> {
        let gangs = (bit..self.gangs.len()).step_by(BITS).map(|index| self.gangs.get(index));
        gangs.filter(|gang| gang.terms.is_wanted.load(Relaxed))
    }

    pub fn wanted(&self) -> impl Iterator<Item = &'static Gang> {
        let without_lowest = |&bits: &u64| (bits != 0).then(|| bits & (bits - 1));
        let rests = std::iter::successors(Some(self.wanted.load(SeqCst)), without_lowest);
        rests
            .filter(|&bits| bits != 0)
            .flat_map(|bits| self.wanted_under(bits.trailing_zeros() as usize))
    }

    /// Visits `gang`'s job, if there still is one, it `suits`, and it has room for a guest.
    pub fn visit(
        &self,
        gang: &'static Gang,
        suits: impl FnOnce(&Region) -> bool,
    ) -> Option<Visitor<'static>> {
        let visitor = gang.visit()?;
        let job = visitor.job();
        (self.show_room(gang, || job.has_room()) && suits(job.region())).then_some(visitor)
    }

    /// Works for the job as a guest.
    pub fn help(&self, visitor: &Visitor, arrival: Arrival) {
        let job = visitor.job();
        job.host(arrival, &|| _ = self.show_room(visitor.gang, || job.has_room()));
    }
}
