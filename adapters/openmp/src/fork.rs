//! What the adapter resets in a forked child.

use crate::locks;

// SAFETY: the loader calls each entry of this section once, and `at_load` needs no arguments.
// Unit tests have no core to link to.
#[cfg_attr(not(test), unsafe(link_section = ".init_array"), used)]
#[cfg_attr(test, expect(dead_code))]
static AT_LOAD: extern "C" fn() = at_load;

/// The core was loaded first, so its handlers run before this one.
extern "C" fn at_load() {
    extern "C" fn in_child() {
        locks::after_fork();
    }
    // SAFETY: the library is never unloaded, so the handler stays valid.
    unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
}
