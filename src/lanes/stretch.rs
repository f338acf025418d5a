//! A stretch of a callback that blocks.

#![forbid(unsafe_code)]

use super::{Held, MAX_IO_THREADS};
use crate::scheduler::{Local, Pool};

pub fn blocking_stretch<R>(local: &Local, block: impl FnOnce() -> R) -> R {
    let block = || Held::Thread.given_up(local, || local.call_inline(local.id(), None, block));
    local.lending_core(Pool::get(), MAX_IO_THREADS, block)
}
