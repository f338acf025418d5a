//! Loom's primitives, each of whose operations a `mutation` can spoil.

use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};

use loom::sync::{Condvar, Mutex, atomic};

use super::mutation::{Change, suffers, weakened};

/// The orderings of the load and the store that a read-modify-write is split into.
fn halves(order: Ordering) -> (Ordering, Ordering) {
    let acquires = matches!(order, Acquire | AcqRel | SeqCst);
    let releases = matches!(order, Release | AcqRel | SeqCst);
    (if acquires { Acquire } else { Relaxed }, if releases { Release } else { Relaxed })
}

/// Makes loom try the loads of one atomic in each order.
///
/// Loom tries a write ahead of only the latest access to its atomic. So a thread that loads and then
/// writes would never be tried ahead of another thread's load. A relaxed store that nobody reads
/// conflicts with the next one, and orders nothing.
#[derive(Default)]
struct Looks(atomic::AtomicBool);

impl Looks {
    fn note(&self) {
        self.0.store(true, Relaxed);
    }
}

macro_rules! atomic {
    ($name:ident $(<$t:ident>)?, $value:ty $(, $update:ident: $combine:expr)*) => {
        /// Boxed, so that it is as large as a word: some layouts are asserted.
        pub struct $name $(<$t>)? (Box<(atomic::$name $(<$t>)?, Looks)>);

        impl $(<$t>)? Default for $name $(<$t>)? {
            fn default() -> Self {
                Self(Box::default())
            }
        }

        impl $(<$t>)? $name $(<$t>)? {
            pub fn new(value: $value) -> Self {
                Self(Box::new((atomic::$name::new(value), Looks::default())))
            }

            #[track_caller]
            pub fn load(&self, order: Ordering) -> $value {
                self.0.1.note();
                self.0.0.load(weakened("load", order))
            }

            #[track_caller]
            pub fn store(&self, value: $value, order: Ordering) {
                if !suffers("store", Change::Remove) {
                    self.0.0.store(value, weakened("store", order));
                }
            }

            #[track_caller]
            pub fn swap(&self, value: $value, order: Ordering) -> $value {
                if suffers("swap", Change::Split) {
                    return self.split(order, |_| Some(value)).unwrap();
                }
                self.0.0.swap(value, weakened("swap", order))
            }

            #[track_caller]
            pub fn compare_exchange(
                &self,
                expected: $value,
                new: $value,
                success: Ordering,
                failure: Ordering,
            ) -> Result<$value, $value> {
                const NAME: &str = "compare_exchange";
                if suffers(NAME, Change::Split) {
                    return self.split(success, |old| (old == expected).then_some(new));
                }
                self.0.0.compare_exchange(expected, new, weakened(NAME, success), weakened(NAME, failure))
            }

            #[track_caller]
            pub fn fetch_update(
                &self,
                success: Ordering,
                failure: Ordering,
                update: impl FnMut($value) -> Option<$value>,
            ) -> Result<$value, $value> {
                const NAME: &str = "fetch_update";
                if suffers(NAME, Change::Split) {
                    return self.split(success, update);
                }
                self.0.0.fetch_update(weakened(NAME, success), weakened(NAME, failure), update)
            }

            $(
                #[track_caller]
                pub fn $update(&self, operand: $value, order: Ordering) -> $value {
                    if suffers(stringify!($update), Change::Split) {
                        return self.split(order, |old| Some($combine(old, operand))).unwrap();
                    }
                    self.0.0.$update(operand, weakened(stringify!($update), order))
                }
            )*

            fn split(
                &self,
                order: Ordering,
                update: impl FnOnce($value) -> Option<$value>,
            ) -> Result<$value, $value> {
                let (load, store) = halves(order);
                self.0.1.note();
                let old = self.0.0.load(load);
                update(old).map(|new| self.0.0.store(new, store)).map(|()| old).ok_or(old)
            }
        }
    };
}

macro_rules! atomic_integer {
    ($name:ident, $value:ty) => {
        atomic!($name, $value, fetch_add: <$value>::wrapping_add, fetch_sub: <$value>::wrapping_sub,
            fetch_and: std::ops::BitAnd::bitand, fetch_or: std::ops::BitOr::bitor);
    };
}

atomic!(AtomicBool, bool);
atomic!(AtomicPtr<T>, *mut T);
atomic_integer!(AtomicU32, u32);
atomic_integer!(AtomicU64, u64);
atomic_integer!(AtomicUsize, usize);

#[track_caller]
pub fn fence(order: Ordering) {
    if !suffers("fence", Change::Remove) {
        atomic::fence(order);
    }
}

/// As the kernel's: comparing the word and falling asleep are one step to a waker.
#[derive(Default)]
pub struct Futex {
    pub word: AtomicU32,
    queue: Mutex<()>,
    sleepers: Condvar,
}

impl Futex {
    pub fn wait(&self, expected: u32) {
        let queue = self.queue.lock().unwrap();
        if self.word.0.0.load(Relaxed) == expected {
            drop(self.sleepers.wait(queue));
        }
    }

    #[track_caller]
    pub fn wake_one(&self) {
        if !suffers("wake_one", Change::Remove) {
            drop(self.queue.lock());
            self.sleepers.notify_one();
        }
    }

    #[track_caller]
    pub fn wake_all(&self) {
        if !suffers("wake_all", Change::Remove) {
            drop(self.queue.lock());
            self.sleepers.notify_all();
        }
    }
}
