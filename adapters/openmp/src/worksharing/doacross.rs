//! Loops with `ordered(n)`, whose iterations name the earlier ones that they wait for.

use std::alloc::{Layout, alloc_zeroed};
use std::ptr;
use std::sync::Arc;

use super::construct::Construct;
use super::ordered::bells;
use crate::pool;
use crate::protocol::progress::{Posts, Word};
use crate::region::Member;

/// One loop of the nest, in the terms in which the compiler will name its iterations.
#[derive(Clone, Copy)]
pub struct Dimension {
    pub first: i64,
    pub step: i64,
    pub count: u64,
}

pub(super) struct Nest {
    dimensions: Vec<Dimension>,
    posts: Posts,
}

/// Comes before the start of the loop itself. A team of one has nothing to wait for.
pub fn begin(member: &Member, dimensions: impl Iterator<Item = Dimension>) {
    if member.team().size > 1 {
        let fill = |construct: &mut Construct| {
            construct.nest = Some(Arc::new(Nest::new(dimensions.collect())));
        };
        member.work.doacross.replace(Construct::enter(member, fill).nest.clone());
    }
}

#[inline]
pub fn end(member: &Member) {
    member.work.doacross.take();
}

/// `index(n)` is the iteration's place in loop `n`. Nobody waits for one outside the nest.
#[inline]
pub fn wait(member: &Member, index: impl Fn(usize) -> i64) {
    if let Some(nest) = &*member.work.doacross.borrow()
        && let Some(bit) = nest.bit(index)
    {
        nest.posts.wait_for(bit, bells());
    }
}

#[inline]
pub fn post(member: &Member, index: impl Fn(usize) -> i64) {
    if let Some(nest) = &*member.work.doacross.borrow() {
        let outside = || pool::fatal("a doacross loop ran an iteration outside its bounds");
        nest.posts.post(nest.bit(index).unwrap_or_else(outside), bells());
    }
}

impl Nest {
    fn new(dimensions: Vec<Dimension>) -> Self {
        let bits = dimensions.iter().fold(1, |bits: u64, next| bits.saturating_mul(next.count));
        let Some(words) = zeroed_words((bits / 64 + 1) as usize) else {
            pool::fatal(&format!("out of memory for a doacross loop of {bits} iterations"));
        };
        Self { dimensions, posts: Posts::new(words) }
    }

    #[inline]
    fn bit(&self, index: impl Fn(usize) -> i64) -> Option<u64> {
        self.dimensions.iter().enumerate().try_fold(0, |bit: u64, (level, dimension)| {
            let offset = index(level).wrapping_sub(dimension.first);
            let number =
                if dimension.step == 1 { offset } else { offset.checked_div(dimension.step)? };
            ((number as u64) < dimension.count).then(|| bit * dimension.count + number as u64)
        })
    }
}

/// The pages of a large table cost nothing until they are used.
fn zeroed_words(count: usize) -> Option<Box<[Word]>> {
    let layout = Layout::array::<Word>(count).ok()?;
    // SAFETY: `count` is positive, zero is a valid atomic integer, and the layout is the slice's.
    unsafe {
        let words = alloc_zeroed(layout).cast::<Word>();
        (!words.is_null()).then(|| Box::from_raw(ptr::slice_from_raw_parts_mut(words, count)))
    }
}
