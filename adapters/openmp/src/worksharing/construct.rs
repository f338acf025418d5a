//! What the members share during one construct.

use std::sync::Arc;

use super::doacross::Nest;
use super::loops::Loop;
use crate::pool;
use crate::region::Member;

#[derive(Default)]
#[repr(C)]
pub(super) struct Construct {
    pub work: Loop,
    pub scratch: Scratch,
    pub nest: Option<Arc<Nest>>,
}

impl Construct {
    /// Moves the member on to its team's next construct. The first to get there calls `fill`, on
    /// what an earlier construct left.
    #[inline]
    pub fn enter(member: &Member, fill: impl FnOnce(&mut Self)) -> &Self {
        let team = member.team();
        let fill = |construct: &mut Self| {
            construct.clear();
            fill(construct);
        };
        // SAFETY: each member has one place, and no reference outlasts a call into the runtime.
        unsafe { team.work.constructs.advance(&member.work.place, team.size, fill) }
    }

    #[inline]
    pub fn clear(&mut self) {
        (self.scratch, self.nest) = Default::default();
    }

    #[inline]
    pub fn current(member: &Member) -> Option<&Self> {
        // SAFETY: the team outlives its members, and no reference outlasts a call into the runtime.
        unsafe { member.work.place.value() }
    }
}

/// Zeroed memory that only compiled code touches.
pub(super) struct Scratch(pub *mut libc::c_void);

impl Scratch {
    pub fn new(bytes: usize) -> Self {
        // SAFETY: any size may be asked for.
        let memory = unsafe { libc::calloc(bytes.max(1), 1) };
        if memory.is_null() {
            pool::fatal(&format!("out of memory for the {bytes} bytes that a loop shares"));
        }
        Self(memory)
    }
}

impl Default for Scratch {
    fn default() -> Self {
        Self(std::ptr::null_mut())
    }
}

impl Drop for Scratch {
    #[inline]
    fn drop(&mut self) {
        if !self.0.is_null() {
            // SAFETY: it came from `calloc`.
            unsafe { libc::free(self.0) }
        }
    }
}
