//! The primitives that the protocols use: the real ones, or loom's under `--cfg loom`.

#[cfg(not(loom))]
pub use std::sync::{Mutex, MutexGuard, atomic::*};

#[cfg(loom)]
pub use {
    super::harness::primitives::*, loom::cell::UnsafeCell, loom::sync::Mutex,
    loom::sync::MutexGuard,
};

/// A sequentially consistent fence that directly follows a read-modify-write of that ordering. On
/// x86 the locked instruction is one already.
#[inline]
#[cfg_attr(loom, track_caller)]
pub fn fence_after_update() {
    use std::sync::atomic::{Ordering::SeqCst, compiler_fence};
    if cfg!(all(target_arch = "x86_64", not(loom))) {
        compiler_fence(SeqCst)
    } else {
        fence(SeqCst)
    }
}

/// With the interface of loom's, which sees each access.
#[cfg(not(loom))]
pub struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

#[cfg(not(loom))]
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
