//! The chunks of a nonmonotonic dynamic loop: dealt out evenly, then stolen by whoever runs out.
//!
//! No share has to be filled, so those of late or absent members can be stolen like any other.
//! `Share` argues that each chunk is taken once.
//!
//! Compiled code copies a `lastprivate` variable out after its member's last chunk, so whoever gets
//! the loop's final chunk must get none after it. That chunk is therefore in no share. It goes, by a
//! swap, to the first member that finds every share empty; its own then stays empty, since only an
//! owner refills and it steals no more after the swap. A chunk carries no data, so all is relaxed.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use crossbeam_utils::CachePadded;

use super::share::{Dealt, Share, victims};
use super::sync::AtomicBool;

#[derive(Default)]
pub struct Deal {
    shares: Vec<CachePadded<Share>>,
    members: u32,
    final_chunk: u32,
    tag: u8,
    is_over: AtomicBool,
}

impl Deal {
    /// It will not allocate for so many members.
    pub fn with_capacity(members: u32) -> Self {
        Self { shares: Vec::with_capacity(members as usize), ..Self::default() }
    }

    /// There are 1 to `MAX_UNITS` chunks.
    pub fn reset(&mut self, chunks: u32, members: u32) {
        (self.members, self.final_chunk, self.is_over) =
            (members, chunks - 1, AtomicBool::new(false));
        if self.tag == u8::MAX {
            self.shares.iter().for_each(|share| share.wipe());
        }
        self.tag = self.tag % u8::MAX + 1;
        self.shares.resize_with(self.shares.len().max(members as usize), CachePadded::default);
    }

    #[inline(always)]
    fn share(&self, member: u32) -> Dealt<'_, impl Fn() -> Range<u32>> {
        let edge = |member| {
            (u64::from(self.final_chunk) * u64::from(member) / u64::from(self.members)) as u32
        };
        self.shares[member as usize].dealt(self.tag, move || edge(member)..edge(member + 1))
    }

    #[inline(always)]
    pub fn take(&self, member: u32) -> Option<u32> {
        let own = self.share(member).take(|_| 1);
        own.map(|(chunks, _)| chunks.start).or_else(|| self.steal(member))
    }

    #[cold]
    #[inline(never)]
    fn steal(&self, thief: u32) -> Option<u32> {
        let mut victims = victims(thief, self.members).take_while(|_| !self.is_over.load(Relaxed));
        let Some(chunks) = victims.find_map(|victim| self.share(victim).steal()) else {
            let is_first = !self.is_over.load(Relaxed) && !self.is_over.swap(true, Relaxed);
            return is_first.then_some(self.final_chunk);
        };
        self.share(thief).refill(chunks.start + 1..chunks.end);
        Some(chunks.start)
    }
}
