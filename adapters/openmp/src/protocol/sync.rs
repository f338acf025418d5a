//! The primitives that the protocols use: the real ones, or loom's under `--cfg loom`.

pub use imp::*;
pub use treadle_common::protocol::sync::{UnsafeCell, fence_after_update};

pub use crate::pool::Awaited;

#[cfg(not(all(loom, test)))]
mod imp {
    pub use std::sync::Mutex;
    pub use std::sync::atomic::*;

    use crate::pool;
    pub use crate::pool::{now, spin};

    /// A word that threads can sleep on.
    #[derive(Default)]
    #[repr(transparent)]
    pub struct Futex {
        pub word: AtomicU32,
    }

    impl Futex {
        /// May return early.
        pub fn wait(&self, expected: u32) {
            pool::sleep(&self.word, expected);
        }

        pub fn wake_one(&self) {
            pool::wake(&self.word, 1);
        }

        pub fn wake_all(&self) {
            pool::wake(&self.word, i32::MAX);
        }
    }
}

#[cfg(all(loom, test))]
mod imp {
    pub use std::sync::atomic::Ordering;

    pub use loom::sync::Mutex;

    pub use treadle_common::protocol::harness::primitives::*;

    // The real futex is their only user.
    const _: () = _ = (crate::pool::sleep, crate::pool::wake);

    pub fn now() -> u64 {
        0
    }

    pub fn spin(_: super::Awaited, mut is_ready: impl FnMut() -> bool) -> bool {
        is_ready()
    }
}
