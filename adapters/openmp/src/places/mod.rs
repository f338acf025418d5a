//! Places, and binding threads to them.
//!
//! A thread is bound only while it runs a member. The pool's threads go on to unrelated work, and the
//! caller to starting threads and processes, none of which asked for a place.

mod binding;
pub mod format;
pub mod kmp_affinity;
pub mod list;
pub mod mask;
mod placement;
mod template;

pub use binding::Binding;
pub use placement::Placement;

use crate::environment::{environment, places_so_far};
use crate::pool;
use crate::region::Task;
use mask::Mask;

/// CPUs, in ascending order.
pub type Place = Vec<usize>;

/// The mask that a thread had before it was bound. Dropping this gives it back.
pub struct Bound(Box<Mask>);

/// Binds the thread that is starting on `task`, the current and implicit one, if that was asked for.
#[inline]
pub fn bind(task: &Task) -> Option<Bound> {
    if task.icvs.get().minds_affinity { bind_and_display(task) } else { None }
}

#[cold]
fn bind_and_display(task: &Task) -> Option<Bound> {
    let environment = environment();
    let bound = Placement::of(task).and_then(|placement| {
        let (mut before, place) =
            (Mask::of_this_thread(), Mask::of(&crate::environment::places()[placement.place]));
        if before != place {
            place.confine_this_thread();
        } else if task.member().team().level == 1 && placement.place == 0 && is_main_thread() {
            // libgomp is still mapped under a preload, and pinned this thread when it was loaded.
            before = Mask::of(pool::allowed_cpus());
        } else {
            return None;
        }
        Some(Bound(Box::new(before)))
    });
    if environment.display_affinity {
        format::display_if_changed(task);
    }
    bound
}

impl Drop for Bound {
    #[cold]
    fn drop(&mut self) {
        self.0.confine_this_thread();
    }
}

pub fn is_main_thread() -> bool {
    // SAFETY: no preconditions.
    unsafe { libc::syscall(libc::SYS_gettid) == libc::getpid().into() }
}

/// Frees a forked child from the place that a region had bound its parent to.
pub fn after_fork() {
    if let Some((places, whole)) = places_so_far() {
        let mask = Mask::of_this_thread();
        if places.iter().any(|place| Mask::of(place) == mask) {
            Mask::of(whole).confine_this_thread();
        }
    }
}
