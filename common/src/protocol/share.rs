//! One thread's part of a job: a range of units, which it takes from the front and thieves from
//! either end.
//!
//! Both ends are in one word, and every taking is a compare-and-swap that removes what it returns,
//! so each unit is taken once. The word says all there is to know, so a value that comes back is no
//! ABA problem: the units that it names are in the share.
//!
//! Nobody has to fill the shares first. The word also holds the tag of the job that last wrote it, and
//! with any other tag it stands for the share's first range, which everyone can work out. Tags are used
//! again only after a `wipe`.
//!
//! Only the owner refills a share, and only when it is empty, when no thief will write it. Units that
//! are on their way to a thief's own share are invisible for a moment, which can send another thief
//! home early but loses nothing, since the first one goes on to run them. A unit carries no data, so
//! all is relaxed.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::sync::AtomicU64;

const UNIT_BITS: u32 = 28;
pub const MAX_UNITS: u32 = (1 << UNIT_BITS) - 1;

#[derive(Default)]
pub struct Share(AtomicU64);

impl Share {
    /// The share as it is in the job with this `tag`, which is not 0.
    #[inline]
    pub fn dealt<F: Fn() -> Range<u32>>(&self, tag: u8, first: F) -> Dealt<'_, F> {
        Dealt { word: &self.0, tag, first }
    }

    /// Between jobs.
    pub fn wipe(&self) {
        self.0.store(0, Relaxed);
    }
}

pub struct Dealt<'a, F> {
    word: &'a AtomicU64,
    tag: u8,
    first: F,
}

impl<F: Fn() -> Range<u32>> Dealt<'_, F> {
    #[inline]
    fn pack(&self, units: Range<u32>) -> u64 {
        (u64::from(self.tag) << UNIT_BITS | u64::from(units.end)) << UNIT_BITS
            | u64::from(units.start)
    }

    #[inline]
    fn unpack(&self, word: u64) -> Range<u32> {
        if (word >> (2 * UNIT_BITS)) as u8 != self.tag {
            return (self.first)();
        }
        word as u32 & MAX_UNITS..(word >> UNIT_BITS) as u32 & MAX_UNITS
    }

    /// For the owner, when the share is empty or nobody else can reach it.
    #[inline]
    pub fn refill(&self, units: Range<u32>) {
        self.word.store(self.pack(units), Relaxed);
    }

    /// How many units were left a moment ago.
    #[inline]
    pub fn left(&self) -> u32 {
        self.unpack(self.word.load(Relaxed)).len() as u32
    }

    /// Takes `amount(units left)` units from the front, at least one and at most all. Also says how
    /// many are left then.
    #[inline]
    pub fn take(&self, amount: impl Fn(u32) -> u32) -> Option<(Range<u32>, u32)> {
        let cut = |units: &Range<u32>| {
            let left = units.end - units.start;
            units.start + amount(left).clamp(1, left)
        };
        let old = self.shrink(|units| cut(&units)..units.end)?;
        Some((old.start..cut(&old), old.end - cut(&old)))
    }

    /// Takes the back half, rounded up.
    #[inline]
    pub fn steal(&self) -> Option<Range<u32>> {
        let cut = |units: &Range<u32>| units.start.midpoint(units.end);
        let old = self.shrink(|units| units.start..cut(&units))?;
        Some(cut(&old)..old.end)
    }

    #[inline]
    fn shrink(&self, keep: impl Fn(Range<u32>) -> Range<u32>) -> Option<Range<u32>> {
        let update = |word| {
            let units = self.unpack(word);
            (!units.is_empty()).then(|| self.pack(keep(units)))
        };
        self.word.fetch_update(Relaxed, Relaxed, update).ok().map(|word| self.unpack(word))
    }
}

/// The order in which the thread of share `own` looks at the others, of `shares`. Neighbours come
/// first, which are the likeliest to share a cache; then one of each other group, so that work spreads
/// from any group to all; then the rest.
#[inline]
pub fn victims(own: u32, shares: u32) -> impl Iterator<Item = u32> + Clone {
    const GROUP: u32 = 8;
    let all = shares.max(own + 1).next_power_of_two();
    let far = (GROUP..all).step_by(GROUP as usize).chain((GROUP..all).filter(|it| it % GROUP != 0));
    (1..all.min(GROUP)).chain(far).map(move |it| own ^ it).filter(move |&other| other < shares)
}
