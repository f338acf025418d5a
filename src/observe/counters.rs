//! Totals for the process, kept in a set of counters per thread so that no cache line is shared.

#![forbid(unsafe_code)]

use std::convert::Infallible;
use std::ops::Index;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::protocol::{Hold, Published};

#[derive(Clone, Copy)]
pub enum Counter {
    Loops,
    Teams,
    Tasks,
    GraphRuns,
    TakenOver,
    Working,
    Spinning,
    Contended,
    Parks,
    Wakes,
}

const COUNTERS: usize = Counter::Wakes as usize + 1;

/// Never freed. A thread that ends leaves its set, counts and all, to the next thread that starts.
#[derive(Default)]
#[repr(C, align(128))]
pub(super) struct Counters {
    values: [AtomicU64; COUNTERS],
    /// Only its holder writes the values.
    hold: Hold,
}

struct Link {
    counters: Counters,
    next: Option<&'static Link>,
}

static NEWEST: Published<Link> = Published::new();

fn all() -> impl Iterator<Item = &'static Counters> {
    std::iter::successors(NEWEST.get_private(), |link| link.next).map(|link| &link.counters)
}

impl Counters {
    pub(super) fn hold() -> &'static Self {
        all().find(|set| set.hold.try_take()).unwrap_or_else(|| {
            let Ok(link) = NEWEST.update::<Infallible>(|next| {
                Ok(Link { counters: Self { hold: Hold::taken(), ..Self::default() }, next })
            });
            &link.counters
        })
    }

    pub(super) fn release(&self) {
        self.hold.give_up();
    }

    /// A plain addition: there is one writer.
    #[inline]
    pub(super) fn add(&self, counter: Counter, amount: u64) {
        let value = &self.values[counter as usize];
        value.store(value.load(Relaxed).wrapping_add(amount), Relaxed);
    }
}

/// Only while the process has one thread.
pub(super) fn reset_all() {
    all().flat_map(|set| &set.values).for_each(|value| value.store(0, Relaxed));
}

pub struct Totals([u64; COUNTERS]);

impl Totals {
    pub fn now() -> Self {
        Self(std::array::from_fn(|index| all().map(|set| set.values[index].load(Relaxed)).sum()))
    }
}

impl Index<Counter> for Totals {
    type Output = u64;

    fn index(&self, counter: Counter) -> &u64 {
        &self.0[counter as usize]
    }
}
