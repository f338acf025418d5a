//! The buffers that one copy's jobs borrow.
//!
//! There are as many as the copy has workers. So callers take turns just where they would wait for
//! those, and however many call at once, they need no more threads or memory.

use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use once_cell::race::OnceBox;
use smallvec::SmallVec;
use treadle_adapter::pool::{Monitor, treadle_internal_fork_generation};

use crate::library::Library;

/// How many buffers the copy itself allocates. Its table of them has room for its own workers and
/// about as many callers, so the rest are mapped here.
const FROM_THE_COPY: usize = 4;

pub struct Scratch {
    /// Each is allocated once, under the desk's lock.
    buffers: Box<[AtomicPtr<c_void>]>,
    desk: Desk,
}

/// Where one process borrows. A forked child abandons its parent's, lock and loans and all.
struct Desk {
    fork_generation: u32,
    loans: Monitor<Loans>,
    child: OnceBox<Desk>,
}

/// Borrowers are served in the order of their tickets, so that small teams cannot starve a large one.
#[derive(Default)]
struct Loans {
    is_lent: Vec<bool>,
    lent: usize,
    tickets: u64,
    served: u64,
}

pub struct Loan<'a> {
    scratch: &'a Scratch,
    loans: &'a Monitor<Loans>,
    indices: SmallVec<[u16; 32]>,
}

impl Desk {
    fn new() -> Self {
        let fork_generation = treadle_internal_fork_generation();
        Self { fork_generation, loans: Monitor::default(), child: OnceBox::new() }
    }

    fn of_this_process(&self) -> &Self {
        match self.fork_generation == treadle_internal_fork_generation() {
            true => self,
            false => self.child.get_or_init(|| Box::new(Self::new())).of_this_process(),
        }
    }
}

impl Scratch {
    pub fn new(capacity: usize) -> Self {
        Self { buffers: (0..capacity).map(|_| AtomicPtr::default()).collect(), desk: Desk::new() }
    }

    pub fn owns(&self, buffer: *mut c_void) -> bool {
        !buffer.is_null() && self.buffers.iter().any(|own| own.load(Relaxed) == buffer)
    }

    /// Waits until `count` buffers can be lent with at most one out for each of the copy's workers, or
    /// with no others out. `alone` is called meanwhile, by one borrower at a time. Fails if a buffer
    /// cannot be allocated.
    pub fn borrow(
        &self,
        library: &Library,
        count: usize,
        alone: impl FnOnce(),
    ) -> Option<Loan<'_>> {
        let limit = library.workers().min(self.buffers.len());
        let monitor = &self.desk.of_this_process().loans;
        let mut loans = monitor.lock();
        let ticket = loans.tickets;
        loans.tickets += 1;
        let is_due =
            |loans: &Loans| loans.served == ticket && loans.lent + count <= limit.max(count);
        if !is_due(&loans) {
            drop(loans);
            loans = monitor.lock_when(is_due);
        }
        loans.served += 1;
        loans.lent += count;
        loans.is_lent.resize(self.buffers.len(), false);
        // The lowest, so that a member finds its last buffer in its cache.
        let free = (0..).zip(&mut loans.is_lent).filter(|(_, is_lent)| !**is_lent);
        let lend = |(index, is_lent): (u16, &mut bool)| {
            *is_lent = true;
            index
        };
        let indices: SmallVec<[u16; 32]> = free.take(count).map(lend).collect();
        let has_memory = indices.iter().all(|&index| self.provide(library, index.into()).is_some());
        alone();
        if loans.served != loans.tickets {
            monitor.notify();
        }
        drop(loans);
        Some(Loan { scratch: self, loans: monitor, indices }).filter(|_| has_memory)
    }

    fn provide(&self, library: &Library, index: usize) -> Option<()> {
        let slot = &self.buffers[index];
        if slot.load(Relaxed).is_null() {
            let buffer = match index {
                ..FROM_THE_COPY => library.allocate_buffer(),
                _ => map(self.size_bound()?),
            };
            slot.store(buffer?.as_ptr(), Relaxed);
        }
        Some(())
    }

    /// The copy does not tell the size of its buffers. They cannot overlap, so that is at most the
    /// distance between any two, and they are mostly mapped side by side.
    fn size_bound(&self) -> Option<usize> {
        let mut starts: [usize; FROM_THE_COPY] =
            std::array::from_fn(|index| self.buffers[index].load(Relaxed).addr());
        starts.sort_unstable();
        starts.windows(2).map(|pair| pair[1] - pair[0]).min().filter(|_| starts[0] != 0)
    }
}

fn map(size: usize) -> Option<NonNull<c_void>> {
    let (access, kind) =
        (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: a new mapping touches no memory that is in use.
    let start = unsafe { libc::mmap(ptr::null_mut(), size, access, kind, -1, 0) };
    NonNull::new(start).filter(|_| start != libc::MAP_FAILED)
}

impl Loan<'_> {
    pub fn buffer(&self, number: usize) -> *mut c_void {
        self.scratch.buffers[usize::from(self.indices[number])].load(Relaxed)
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        let mut loans = self.loans.lock();
        loans.lent -= self.indices.len();
        for &index in &self.indices {
            loans.is_lent[usize::from(index)] = false;
        }
        if loans.served != loans.tickets {
            drop(loans);
            self.loans.notify();
        }
    }
}
