//! Default counts that differ from library to library.
//!
//! Each copy of a stock runtime reads `OMP_NUM_THREADS` for itself, and packages change it between
//! imports. The first copy's value is the process's default. The users of a copy that read another
//! get a getter of their own, and their regions are known by address, so the two always agree.

use std::ffi::{OsString, c_void};
use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use once_cell::race::OnceNonZeroUsize;
use treadle_common::value;

use super::history::History;
use crate::environment::{Icvs, snapshot};
use crate::pool::{self, MAX_TEAM};

const FREE: u32 = 0;
const UNSET: u32 = u32::MAX;

const MOST: usize = 8;
static GETTERS: [extern "C" fn() -> i32; MOST] =
    [get::<0>, get::<1>, get::<2>, get::<3>, get::<4>, get::<5>, get::<6>, get::<7>];
/// What the copies that use each getter read.
static COUNTS: [AtomicU32; MOST] = [const { AtomicU32::new(FREE) }; MOST];
/// Each library's getter, if it has its own. A later library may lie where an earlier one did.
static LIBRARIES: History<(Range<usize>, Option<usize>)> = History::new();

extern "C" fn get<const INDEX: usize>() -> i32 {
    count(Icvs::current(), Some(INDEX)) as i32
}

#[inline]
fn count(icvs: Icvs, getter: Option<usize>) -> u32 {
    /// Libraries size buffers by the count, so it must not follow a change of the quota.
    static CORES: OnceNonZeroUsize = OnceNonZeroUsize::new();
    let cores = || NonZeroUsize::new(pool::usable_cores() as usize).unwrap_or(NonZeroUsize::MIN);
    match getter.filter(|_| icvs.has_default_count).map(|index| COUNTS[index].load(Relaxed)) {
        None => icvs.num_threads,
        Some(UNSET) => CORES.get_or_init(cores).get() as u32,
        Some(count) => count,
    }
}

/// The size of a region that has no `num_threads` clause.
#[inline]
pub fn for_region(icvs: Icvs, function: *const c_void) -> u32 {
    let library = LIBRARIES.iter().filter(|(range, _)| range.contains(&function.addr())).last();
    count(icvs, library.and_then(|&(_, getter)| getter))
}

/// The `omp_get_max_threads` for a copy that is loading now, unless the usual one will do.
pub(super) fn getter_for_new_copy() -> Option<usize> {
    let parse = |raw: Option<OsString>| {
        let text = value::clean(raw.unwrap_or_default().as_encoded_bytes());
        value::count(&text, MAX_TEAM).unwrap_or(UNSET)
    };
    let wanted = parse(std::env::var_os("OMP_NUM_THREADS"));
    if wanted == parse(snapshot::look_up("OMP_NUM_THREADS")) {
        return None;
    }
    let claim = |count: &AtomicU32| {
        count.compare_exchange(FREE, wanted, Relaxed, Relaxed).err().is_none_or(|old| old == wanted)
    };
    COUNTS.iter().position(claim).map(|index| GETTERS[index] as usize)
}

fn index_of(getter: usize) -> Option<usize> {
    GETTERS.iter().position(|&known| known as usize == getter)
}

pub(super) fn is_own(getter: usize) -> bool {
    index_of(getter).is_some()
}

pub(super) fn is_getter(name: &str) -> bool {
    matches!(name, "omp_get_max_threads" | "omp_get_max_threads_")
}

/// Records that the code at `addresses` takes its count from `getter`.
pub(super) fn assign(addresses: Range<usize>, getter: Option<usize>) {
    let overlaps =
        |(old, _): &&(Range<usize>, _)| old.start < addresses.end && addresses.start < old.end;
    let entry = (addresses.clone(), getter.and_then(index_of));
    let before = LIBRARIES.iter().filter(overlaps).last();
    if before.map_or(entry.1.is_some(), |old| *old != entry) {
        LIBRARIES.push(entry);
    }
}
