//! The one barrier, of the C API's teams, OpenMP's and TVM's. It neither waits nor wakes: members
//! `arrive`, and then look whether it `has_opened`, by whatever policy they like.
//!
//! Members meet in a tree of gates, four to a gate, by their numbers, which follow the caches. Each
//! arrival adds one to its gate, with acquire and release. So the last has seen the others' writes;
//! it resets the gate, and goes on to the next. The last at the top raises the generation, which
//! releases all of that, resets included, to whoever acquires it. A member reads the generation before
//! it arrives, and cannot miss one, since the next needs its own arrival.
//!
//! A team that needs only one gate counts its arrivals below the generation instead, so that passing
//! moves one line. Each member adds one, except the first, who adds what the others leave of a whole
//! step. So the sum carries into the generation exactly when the last arrives.
//!
//! A member may bring a value. The last at each gate folds its gate's values into the first, from left
//! to right, so the order depends on the number of members alone, and the result ends in member 0's.

use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, SeqCst};

use super::sync::{AtomicPtr, AtomicU32};

const FAN_IN: u32 = if cfg!(loom) { 2 } else { 4 };
/// One generation.
const STEP: u32 = 1 << 16;

#[derive(Default)]
#[repr(align(128))]
struct Gate {
    arrived: AtomicU32,
    values: [AtomicPtr<c_void>; FAN_IN as usize],
}

/// The generation in which a member arrived.
#[derive(Clone, Copy)]
pub struct Ticket(pub u32);

#[derive(Default)]
#[repr(align(64))]
struct Top(AtomicU32);

#[derive(Default)]
pub struct Barrier {
    top: Top,
    members: u32,
    /// Level by level, from the members' own up.
    gates: Vec<Gate>,
}

impl Barrier {
    pub fn new(members: u32) -> Self {
        let mut barrier = Self::default();
        barrier.resize(members);
        barrier
    }

    /// Every member that has arrived must have passed.
    #[inline]
    pub fn resize(&mut self, members: u32) {
        if self.members != members {
            let above = |&width: &u32| (width > 1).then(|| width.div_ceil(FAN_IN));
            let gates: u32 = std::iter::successors(above(&members), above).sum();
            self.gates.resize_with(self.gates.len().max(gates as usize), Gate::default);
            self.members = members;
        }
    }

    /// For a member that is about to arrive.
    #[inline]
    pub fn ticket(&self) -> Ticket {
        Ticket(self.top.0.load(Relaxed) / STEP)
    }

    /// Returns whether this was the last arrival, which has opened the barrier by a sequentially
    /// consistent read-modify-write. Its caller is to wake any sleepers.
    #[inline]
    pub fn arrive(&self, member: u32) -> bool {
        if self.members > FAN_IN {
            return self.arrive_with(member, ptr::null_mut(), |_, _| ());
        }
        let weight = if member == 0 { STEP - (self.members - 1) } else { 1 };
        self.top.0.fetch_add(weight, SeqCst) % STEP + weight == STEP
    }

    /// As `arrive`; all members use the same one of the two. `fold` adds its second value to its first.
    /// A value must last until the barrier has opened.
    #[inline]
    pub fn arrive_with(
        &self,
        member: u32,
        mut value: *mut c_void,
        fold: impl Fn(*mut c_void, *mut c_void),
    ) -> bool {
        let (mut number, mut width, mut level) = (member, self.members, 0);
        while width > 1 {
            let gate = &self.gates[(level + number / FAN_IN) as usize];
            let expected = FAN_IN.min(width - number / FAN_IN * FAN_IN);
            if !value.is_null() {
                gate.values[(number % FAN_IN) as usize].store(value, Relaxed);
            }
            if gate.arrived.fetch_add(1, AcqRel) + 1 < expected {
                return false;
            }
            gate.arrived.store(0, Relaxed);
            if !value.is_null() {
                value = gate.values[0].load(Relaxed);
                let rest = &gate.values[1..expected as usize];
                rest.iter().for_each(|other| fold(value, other.load(Relaxed)));
            }
            (number, width) = (number / FAN_IN, width.div_ceil(FAN_IN));
            level += width;
        }
        self.top.0.fetch_add(STEP, SeqCst);
        true
    }

    #[inline]
    pub fn has_opened(&self, ticket: Ticket) -> bool {
        self.top.0.load(Acquire) / STEP != ticket.0
    }
}
