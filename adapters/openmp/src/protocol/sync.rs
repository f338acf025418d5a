//! The primitives that the protocols use: the real ones, or loom's under `--cfg loom`.

use std::sync::atomic::Ordering::SeqCst;

pub use imp::*;

pub use crate::pool::Awaited;

/// A sequentially consistent fence that directly follows a read-modify-write of that ordering. On
/// x86 the locked instruction is one already.
#[inline]
#[cfg_attr(loom, track_caller)]
pub fn fence_after_update() {
    if cfg!(all(target_arch = "x86_64", not(loom))) {
        std::sync::atomic::compiler_fence(SeqCst);
    } else {
        fence(SeqCst);
    }
}

#[cfg(not(all(loom, test)))]
mod imp {
    pub use std::sync::Mutex;
    pub use std::sync::atomic::*;

    use crate::pool;
    pub use crate::pool::spin;

    pub struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

    impl<T> UnsafeCell<T> {
        pub fn new(value: T) -> Self {
            Self(value.into())
        }

        #[inline]
        pub fn with_mut<R>(&self, write: impl FnOnce(*mut T) -> R) -> R {
            write(self.0.get())
        }
    }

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

    pub use loom::cell::UnsafeCell;
    pub use loom::sync::Mutex;

    pub use treadle_common::protocol::harness::primitives::*;

    // The real futex is their only user.
    const _: () = _ = (crate::pool::sleep, crate::pool::wake);

    pub fn spin(_: super::Awaited, mut is_ready: impl FnMut() -> bool) -> bool {
        is_ready()
    }
}
