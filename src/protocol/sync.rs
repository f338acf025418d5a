//! The primitives that the protocols use: the real ones, or loom's under `--cfg loom`.

use std::sync::atomic::Ordering::SeqCst;

pub use imp::*;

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
    pub use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64, AtomicUsize, fence};
    use std::time::Duration;

    use crate::os::futex;

    pub struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

    impl<T> UnsafeCell<T> {
        pub fn new(value: T) -> Self {
            Self(value.into())
        }

        #[inline]
        pub fn with<R>(&self, read: impl FnOnce(*const T) -> R) -> R {
            read(self.0.get())
        }

        #[inline]
        pub fn with_mut<R>(&self, write: impl FnOnce(*mut T) -> R) -> R {
            write(self.0.get())
        }
    }

    /// A word that threads can sleep on.
    #[derive(Default)]
    pub struct Futex {
        pub word: AtomicU32,
    }

    impl Futex {
        pub fn wait(&self, expected: u32, timeout: Option<Duration>) {
            futex::wait(&self.word, expected, timeout);
        }

        pub fn wake_all(&self) {
            futex::wake(self.word.as_ptr(), i32::MAX);
        }
    }
}

#[cfg(all(loom, test))]
mod imp {
    use std::ops::Deref;
    use std::time::Duration;

    pub use loom::cell::UnsafeCell;
    pub use loom::sync::Mutex;

    use treadle_common::protocol::harness::primitives;
    pub use treadle_common::protocol::harness::primitives::*;

    #[derive(Default)]
    pub struct Futex(primitives::Futex);

    impl Futex {
        /// A timed wait may always have run out, so it never blocks.
        pub fn wait(&self, expected: u32, timeout: Option<Duration>) {
            if timeout.is_none() {
                self.0.wait(expected);
            }
        }
    }

    impl Deref for Futex {
        type Target = primitives::Futex;

        fn deref(&self) -> &Self::Target {
            &self.0
        }
    }
}
