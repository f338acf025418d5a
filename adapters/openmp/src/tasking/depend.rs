//! Dependences among sibling tasks.
//!
//! A parent keeps, for each address, the latest run of children that may use it together, and the
//! run before that. A new child either joins the latest run and follows the one before, or follows
//! the latest and starts another. Only the parent uses the table.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};
use std::mem;
use std::sync::Arc;

use smallvec::SmallVec;

use super::node::Node;
use super::spawn_closure;
use super::wait::{Scope, help_until};
use crate::protocol::precedence;
use crate::region::Task;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// `in`
    Read,
    /// `out` and `inout`. Also `mutexinoutset`: the order of spawning is one that it allows.
    Write,
    /// `inoutset`
    WriteTogether,
    /// `omp_all_memory`
    WriteAll,
}

#[derive(Clone, Copy)]
pub struct Dependence {
    pub address: usize,
    pub access: Access,
}

pub type Dependences = SmallVec<[Dependence; 8]>;

/// The table may hold it for longer than the task.
pub(super) type Outcome = precedence::Outcome<Successor>;

/// Alive, because it cannot run before its blockers are gone.
pub(super) struct Successor(*const Node);

// SAFETY: other threads use only the node's atomic count, until one of them takes it to zero.
unsafe impl Send for Successor {}

/// Passes on each successor that has nothing more to wait for.
pub(super) fn finish(outcome: &Outcome, mut on_ready: impl FnMut(*const Node)) {
    for Successor(node) in outcome.finish() {
        // SAFETY: see `Successor`.
        if unsafe { (*node).blockers.remove_one() } {
            on_ready(node);
        }
    }
}

const LONG_RUN: usize = 8;

type Run = SmallVec<[Arc<Outcome>; 2]>;

struct Users {
    access: Access,
    latest: Run,
    before: Run,
}

impl Users {
    fn is_joined_by(&self, access: Access) -> bool {
        access == self.access && access != Access::Write
    }

    fn add(&mut self, access: Access, outcome: &Arc<Outcome>) {
        if !self.is_joined_by(access) {
            self.access = access;
            self.before = mem::take(&mut self.latest);
        } else if self.latest.len() == self.latest.capacity() {
            self.latest.retain(|user| !user.is_finished());
            // Room for as many again, so that the sweeps cost a constant for each task.
            self.latest.reserve(self.latest.len());
        }
        self.latest.push(Arc::clone(outcome));
    }
}

#[derive(Default)]
struct AddressHasher(u64);

impl Hasher for AddressHasher {
    fn write(&mut self, _: &[u8]) {
        unreachable!("the keys are addresses");
    }

    fn write_usize(&mut self, address: usize) {
        let product = address as u128 * 0x9e37_79b9_7f4a_7c15;
        self.0 = product as u64 ^ (product >> 64) as u64;
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

#[derive(Default)]
pub(super) struct Table {
    users: HashMap<usize, Users, BuildHasherDefault<AddressHasher>>,
    /// The latest task to write all memory. It precedes everything in `users`.
    writer_of_all: Run,
}

impl Table {
    fn visit_predecessors(&self, dependence: Dependence, visit: impl FnMut(&Arc<Outcome>)) {
        if dependence.access == Access::WriteAll {
            let latest = self.users.values().flat_map(|users| &users.latest);
            return latest.chain(&self.writer_of_all).for_each(visit);
        }
        let run = match self.users.get(&dependence.address) {
            Some(users) if users.is_joined_by(dependence.access) => &users.before,
            Some(users) => &users.latest,
            None => &self.writer_of_all,
        };
        run.iter().for_each(visit);
    }

    /// They have ended, and the next waiter need not visit them again.
    fn forget_predecessors(&mut self, dependence: Dependence) {
        match self.users.get_mut(&dependence.address) {
            _ if dependence.access == Access::WriteAll => *self = Self::default(),
            Some(users) if users.is_joined_by(dependence.access) => users.before.clear(),
            Some(users) => users.latest.clear(),
            None => {}
        }
    }

    fn add(&mut self, Dependence { address, access }: Dependence, outcome: &Arc<Outcome>) {
        if access == Access::WriteAll {
            *self = Self::default();
            return self.writer_of_all.push(Arc::clone(outcome));
        }
        if self.users.len() == self.users.capacity() {
            self.users.retain(|_, users| users.latest.iter().any(|user| !user.is_finished()));
            self.users.reserve(self.users.len());
        }
        let latest = || self.writer_of_all.clone();
        let unused = || Users { access: Access::Write, latest: latest(), before: Run::new() };
        self.users.entry(address).or_insert_with(unused).add(access, outcome);
    }
}

/// Where a run of tasks is about to follow a long one, puts an empty task between them. Otherwise each
/// of the one would wait for each of the other.
#[inline]
pub(super) fn join_long_runs(parent: &Task, dependences: &[Dependence]) {
    for &Dependence { address, access } in dependences {
        if matches!(access, Access::Read | Access::WriteTogether) {
            let table = parent.tasking.dependences.take();
            let users = table.as_ref().and_then(|table| table.users.get(&address));
            let is_long = users.is_some_and(|it| it.access != access && it.latest.len() > LONG_RUN);
            parent.tasking.dependences.set(table);
            if is_long {
                // SAFETY: it does nothing.
                unsafe {
                    spawn_closure(parent, &[Dependence { address, access: Access::Write }], || ())
                };
            }
        }
    }
}

/// Returns whether the task is ready. If not, its last predecessor will queue it.
///
/// # Safety
/// `node` is a linked child of `parent`, and no other thread can reach it yet.
pub(super) unsafe fn register(parent: &Task, node: *mut Node, dependences: &[Dependence]) -> bool {
    let outcome = Arc::new(Outcome::default());
    // SAFETY: by this function's contract; the spawner's own count holds the node back.
    let node = unsafe {
        (*node).outcome = Some(Arc::clone(&outcome));
        &*node
    };
    let mut table = parent.tasking.dependences.take().unwrap_or_default();
    for &dependence in dependences {
        table.visit_predecessors(dependence, |predecessor| {
            // A task may name an address twice.
            if !Arc::ptr_eq(predecessor, &outcome) {
                predecessor.block(Successor(node), &node.blockers);
            }
        });
        table.add(dependence, &outcome);
    }
    parent.tasking.dependences.set(Some(table));
    node.blockers.remove_one()
}

/// Waits for the children that one with these dependences would follow.
#[inline]
pub fn wait_for_dependences(parent: &Task, dependences: &[Dependence]) {
    if dependences.is_empty() {
        return;
    }
    let Some(mut table) = parent.tasking.dependences.take() else { return };
    for &dependence in dependences {
        table.visit_predecessors(dependence, |predecessor| {
            help_until(parent, Scope::Descendants, || predecessor.is_finished());
        });
        table.forget_predecessors(dependence);
    }
    parent.tasking.dependences.set(Some(table));
}
