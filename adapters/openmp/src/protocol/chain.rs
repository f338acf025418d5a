//! One shared value for each construct that a team meets, however far apart its members are.
//!
//! The values are a linked list, in which each member has a `Place`. A member that finds no next node
//! claims the link by compare-and-swap, fills a node, stores the link and rings the bell. That store
//! releases the value, and every load of a link acquires it. So the claimers come one after another, and
//! each in turn owns the `Stock`.
//!
//! A member leaves a node only after it has read the node's link, and counts itself out with a release.
//! A claimer that acquires a full count from the oldest node may use that node again; by then every
//! member has read `first`. Members that stop early, as in a cancelled region, only leave more of the
//! list for `clear`.

use std::cell::Cell;
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::bell::Bell;
use super::sync::{AtomicPtr, AtomicU32, UnsafeCell};

pub struct Chain<T> {
    first: AtomicPtr<Node<T>>,
    bell: Bell,
    stock: UnsafeCell<Stock<T>>,
}

// SAFETY: the protocol gives one thread at a time the stock, and shares a value once it is filled.
unsafe impl<T: Send + Sync> Sync for Chain<T> {}
// SAFETY: it owns its nodes.
unsafe impl<T: Send> Send for Chain<T> {}

struct Stock<T> {
    /// The start of what is left of the list, or null.
    oldest: *mut Node<T>,
    /// Another list, of nodes that are not in use.
    spare: *mut Node<T>,
}

#[derive(Default)]
#[repr(C)]
struct Node<T> {
    next: AtomicPtr<Node<T>>,
    departed: AtomicU32,
    value: T,
}

pub struct Place<T>(Cell<*mut Node<T>>);

/// A link whose node is being filled.
const fn claimed<T>() -> *mut Node<T> {
    ptr::without_provenance_mut(1)
}

impl<T: Default> Chain<T> {
    /// Moves `place` to the next value. If there is none yet, `fill` makes it out of a used one.
    ///
    /// # Safety
    /// Since it was cleared, the chain has been used with at most `members` places, and `place` with
    /// nothing else. No reference to the place's previous value is used again.
    #[inline]
    pub unsafe fn advance(&self, place: &Place<T>, members: u32, fill: impl FnOnce(&mut T)) -> &T {
        // SAFETY: a node stays until this member has left it.
        let previous = unsafe { place.0.get().as_ref() };
        let link = previous.map_or(&self.first, |node| &node.next);
        let mut next = link.load(Acquire);
        if next.is_null() && link.compare_exchange(next, claimed(), Relaxed, Relaxed).is_ok() {
            // SAFETY: the claimer owns the stock, and the node that it takes, until it stores the link.
            unsafe {
                next = self.stock.with_mut(|stock| (*stock).take(members));
                fill(&mut (*next).value);
            }
            link.store(next, Release);
            self.bell.ring();
        } else if next.addr() <= claimed::<T>().addr() {
            self.bell.wait_for_holder(|| {
                next = link.load(Acquire);
                next.addr() > claimed::<T>().addr()
            });
        }
        place.0.set(next);
        previous.inspect(|node| _ = node.departed.fetch_add(1, Release));
        // SAFETY: this member has yet to leave it.
        unsafe { &(*next).value }
    }

    /// Adds a spare node.
    pub fn stock_with(&mut self, value: T) {
        let node = Box::into_raw(Box::new(Node {
            next: AtomicPtr::default(),
            departed: AtomicU32::new(0),
            value,
        }));
        // SAFETY: nobody else has the chain, or the node.
        self.stock.with_mut(|stock| unsafe { (*stock).put(node) });
    }
}

impl<T> Chain<T> {
    /// Makes every node spare, after showing its value to `clear`. Writes nothing if there is none.
    #[inline]
    pub fn clear(&mut self, clear: impl Fn(&mut T)) {
        // SAFETY: nobody else has the chain, which owns the nodes from `oldest` on.
        self.stock.with_mut(|stock| unsafe {
            while let Some(node) = pop(&mut (*stock).oldest) {
                clear(&mut (*node).value);
                (*stock).put(node);
                self.first.store(ptr::null_mut(), Relaxed);
            }
        });
    }
}

/// # Safety
/// The caller owns the first node of `list`, if there is one.
#[inline]
unsafe fn pop<T>(list: &mut *mut Node<T>) -> Option<*mut Node<T>> {
    // SAFETY: by this function's contract.
    let next = unsafe { list.as_ref() }?.next.load(Relaxed);
    Some(std::mem::replace(list, next))
}

impl<T> Stock<T> {
    /// # Safety
    /// The caller gives up the node.
    unsafe fn put(&mut self, node: *mut Node<T>) {
        // SAFETY: by this function's contract.
        unsafe { &*node }.next.store(std::mem::replace(&mut self.spare, node), Relaxed);
    }
}

impl<T: Default> Stock<T> {
    /// A node for the end of the list.
    fn take(&mut self, members: u32) -> *mut Node<T> {
        // SAFETY: the stock owns the spare nodes, and the oldest once every member has left it.
        let node = unsafe {
            let is_left =
                self.oldest.as_ref().is_some_and(|it| it.departed.load(Acquire) == members);
            let node = pop(if is_left { &mut self.oldest } else { &mut self.spare });
            let node = node.unwrap_or_else(|| Box::into_raw(Box::default()));
            ((*node).next, (*node).departed) = Default::default();
            node
        };
        if self.oldest.is_null() {
            self.oldest = node;
        }
        node
    }
}

impl<T> Place<T> {
    /// # Safety
    /// The chain has not been cleared, and the reference is not used after the next `advance`.
    #[inline]
    pub unsafe fn value(&self) -> Option<&T> {
        // SAFETY: a node stays until this member has left it.
        unsafe { self.0.get().as_ref() }.map(|node| &node.value)
    }
}

impl<T> Default for Chain<T> {
    fn default() -> Self {
        let stock = UnsafeCell::new(Stock { oldest: ptr::null_mut(), spare: ptr::null_mut() });
        Self { first: AtomicPtr::default(), bell: Bell::default(), stock }
    }
}

impl<T> Default for Place<T> {
    #[inline]
    fn default() -> Self {
        Self(Cell::new(ptr::null_mut()))
    }
}

impl<T> Drop for Chain<T> {
    fn drop(&mut self) {
        self.clear(|_| ());
        // SAFETY: the chain owns its spare nodes, which came from boxes.
        self.stock.with_mut(|stock| unsafe {
            while let Some(node) = pop(&mut (*stock).spare) {
                drop(Box::from_raw(node));
            }
        });
    }
}
