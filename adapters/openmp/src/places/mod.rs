//! Places, and binding threads to them.
//!
//! A thread stays bound between regions. The core frees a worker when it goes on to work for someone
//! else, and a forked child.

mod binding;
pub mod format;
pub mod kmp_affinity;
pub mod list;
pub mod mask;
mod placement;
mod template;

pub use binding::Binding;
pub use placement::Placement;

use crate::environment::{environment, places};
use crate::pool;
use crate::region::Task;

/// CPUs, in ascending order.
pub type Place = Vec<usize>;

/// Binds the thread that is starting on `task`, the current and implicit one, if that was asked for.
#[inline]
pub fn bind(task: &Task) {
    if task.icvs.get().minds_affinity {
        bind_and_display(task);
    }
}

#[inline(never)]
fn bind_and_display(task: &Task) {
    let environment = environment();
    if let Some(placement) = Placement::of(task) {
        let place: &'static Place = &places()[placement.place];
        // SAFETY: the place is never freed.
        unsafe { pool::treadle_internal_bind(place.as_ptr(), place.len()) };
    }
    if environment.display_affinity {
        format::display_if_changed(task);
    }
}

pub fn is_main_thread() -> bool {
    // SAFETY: no preconditions.
    unsafe { libc::syscall(libc::SYS_gettid) == libc::getpid().into() }
}
