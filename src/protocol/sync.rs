//! The primitives that the protocols use: the real ones, or loom's under `--cfg loom`.

pub use imp::*;
pub use treadle_common::protocol::sync::{UnsafeCell, fence_after_update};

#[cfg(not(all(loom, test)))]
mod imp {
    pub use std::sync::Mutex;
    pub use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64, AtomicUsize, fence};
    use std::time::Duration;

    use crate::os::futex;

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
