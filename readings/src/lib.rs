//! What a process reports about itself. The library writes a `Reading` to memory that it shares, and
//! the command and `treadle.prometheus` read it, without the process taking part.
//!
//! Each word stands alone, so a writer that is killed leaves nothing half done.

#![forbid(unsafe_code)]

pub mod summary;

use std::ops::{Index, IndexMut};

/// Where a process keeps its live reading, in a file that has no name.
pub const LIVE_FOLDER: &str = "/dev/shm";
/// Names the *ledger*: a file of the command's, to which each process of a run adds its reading.
pub const LEDGER_VARIABLE: &str = "TREADLE_SUMMARY_TO";
/// Shows in the ledger's link in `/proc`.
pub const LEDGER_NAME: &str = "treadle-ledger";
/// Tells the processes of one run, which keep each other's traces, from those of the next.
pub const RUN_VARIABLE: &str = "TREADLE_TRACE_RUN";

/// A reading's size, with room for more fields. It divides every size of page.
pub const WORDS: usize = 32;
pub const BYTES: usize = 8 * WORDS;
const MAGIC: u64 = u64::from_ne_bytes(*b"treadle1");

/// The words after the first, in order. Other versions read them, so a new one goes last.
#[derive(Clone, Copy)]
pub enum Field {
    /// As the process itself sees it.
    Pid = 1,
    Loops,
    Teams,
    Tasks,
    GraphRuns,
    TakenOver,
    Parks,
    Wakes,
    WorkingNs,
    SpinningNs,
    ContendedNs,
    Width,
    Contended,
    Budget,
    /// The count that an elastic scope was lately given, or 0.
    ElasticThreads,
    /// Page faults beyond those that the peak of resident memory accounts for.
    RepeatedFaults,
    UserNs,
    SystemNs,
}

/// Those of `treadle_stats`, by their names there.
pub const COUNTERS: [(&str, Field); 10] = [
    ("loops", Field::Loops),
    ("teams", Field::Teams),
    ("tasks", Field::Tasks),
    ("graph_runs", Field::GraphRuns),
    ("taken_over", Field::TakenOver),
    ("parks", Field::Parks),
    ("wakes", Field::Wakes),
    ("working_ns", Field::WorkingNs),
    ("spinning_ns", Field::SpinningNs),
    ("contended_ns", Field::ContendedNs),
];

#[derive(Clone, Copy, PartialEq)]
pub struct Reading(pub [u64; WORDS]);

impl Default for Reading {
    fn default() -> Self {
        Self(std::array::from_fn(|index| if index == 0 { MAGIC } else { 0 }))
    }
}

impl Reading {
    /// `None` if the bytes are something else, or have not been filled in yet.
    pub fn parse(bytes: &[u8; BYTES]) -> Option<Self> {
        let words = bytes.as_chunks().0;
        Some(Self(std::array::from_fn(|index| u64::from_ne_bytes(words[index]))))
            .filter(|reading| reading.0[0] == MAGIC)
    }

    /// Only counts and times mean anything in it.
    pub fn sum<'a>(readings: impl IntoIterator<Item = &'a Self>) -> Self {
        readings.into_iter().fold(Self::default(), |mut sum, reading| {
            (1..WORDS).for_each(|at| sum.0[at] = sum.0[at].saturating_add(reading.0[at]));
            sum
        })
    }

    pub fn has_work(&self) -> bool {
        [Field::Loops, Field::Teams, Field::Tasks, Field::GraphRuns].iter().any(|&it| self[it] > 0)
    }
}

impl Index<Field> for Reading {
    type Output = u64;

    fn index(&self, field: Field) -> &u64 {
        &self.0[field as usize]
    }
}

impl IndexMut<Field> for Reading {
    fn index_mut(&mut self, field: Field) -> &mut u64 {
        &mut self.0[field as usize]
    }
}
