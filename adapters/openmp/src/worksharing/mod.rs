//! Constructs that divide work among a team's members.
//!
//! Loops are handled as iterations numbered from 0, which a `Space` maps to the program's values.

mod cancel;
mod construct;
pub mod doacross;
pub mod loops;
pub mod ordered;
mod schedule;
pub mod single;
mod space;

use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, AtomicU64};

pub use cancel::{cancel, is_cancelled, passed_barrier};
pub use schedule::{Schedule, block, nth_chunk};
pub use space::Space;

use crate::protocol::chain::{Chain, Place};
use crate::protocol::tally::{Mark, Tally};
use construct::Construct;

/// Members that barriers keep together need two constructs. `nowait` may take any number.
const CONSTRUCTS_IN_STOCK: usize = 4;

#[derive(Default)]
#[repr(align(64))]
pub struct TeamState {
    constructs: Chain<Construct>,
    /// The largest team that there are constructs in stock for.
    capacity: u32,
    singles: Tally,
    /// The data of a `copyprivate` clause, between two barriers.
    broadcast: AtomicPtr<c_void>,
    /// The number of the barrier that ends the last construct to be cancelled.
    cancelled: AtomicU64,
}

impl TeamState {
    #[inline]
    pub fn reserve(&mut self, size: u32) {
        if size > self.capacity {
            *self = Self { capacity: size.next_power_of_two(), ..Self::default() };
            for _ in 0..CONSTRUCTS_IN_STOCK {
                let work = loops::Loop::with_capacity(self.capacity);
                self.constructs.stock_with(Construct { work, ..Construct::default() });
            }
        }
    }

    #[inline]
    pub fn clear(&mut self) {
        self.constructs.clear(Construct::clear);
        (self.singles, self.cancelled) = Default::default();
    }
}

#[derive(Default)]
pub struct MemberState {
    place: Place<Construct>,
    /// In a static loop, the number of the member's next chunk.
    next_chunk: Cell<u64>,
    /// In a guided one, the number and the first iteration of the chunk after its last.
    after_guided: Cell<(u64, u64)>,
    ordered: ordered::Chunk,
    doacross: RefCell<Option<Arc<doacross::Nest>>>,
    singles: Mark,
    barriers: Cell<u64>,
}
