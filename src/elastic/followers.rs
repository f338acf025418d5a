//! Libraries that keep a thread count of their own, as OpenMP and MKL do.

use std::ptr::fn_addr_eq;

use arrayvec::ArrayVec;

use crate::error::{Error, Outcome};
use crate::protocol::Published;

const MOST: usize = 8;

/// Both are for the calling thread.
#[derive(Clone, Copy)]
pub struct Follower {
    pub get: extern "C" fn() -> i32,
    /// Returns the value that undoes it.
    pub set: extern "C" fn(i32) -> i32,
}

/// It only grows.
static FOLLOWERS: Published<ArrayVec<Follower, MOST>> = Published::new();

pub fn follow(follower: Follower) -> Outcome {
    let added = FOLLOWERS.update(|known| {
        let mut all = known.cloned().unwrap_or_default();
        if all.iter().any(|known| fn_addr_eq(known.set, follower.set)) {
            return Err(Ok(()));
        }
        let full = Error::InvalidState("8 libraries follow elastic counts already");
        all.try_push(follower).map(|()| all).map_err(|_| Err(full))
    });
    added.map_or_else(|outcome| outcome, |_| Ok(()))
}

fn all() -> &'static [Follower] {
    FOLLOWERS.get_private().map_or(&[], |all| all)
}

/// For each follower whose count was lowered, the value that undoes that.
#[derive(Clone, Copy)]
pub(super) struct Lowered([Option<i32>; MOST]);

impl Lowered {
    /// One that takes its count from an earlier one, as MKL may from OpenMP, is left to do so.
    pub(super) fn to(share: u32) -> Self {
        let (mut undo, share) = ([None; MOST], share as i32);
        for (undo, follower) in undo.iter_mut().zip(all()) {
            *undo = ((follower.get)() > share).then(|| (follower.set)(share));
        }
        Self(undo)
    }

    /// A count that the program has set meanwhile stays.
    pub(super) fn restore(self, share: u32) {
        for (undo, follower) in self.0.into_iter().zip(all()).rev() {
            if let Some(undo) = undo.filter(|_| (follower.get)() == share as i32) {
                (follower.set)(undo);
            }
        }
    }
}
