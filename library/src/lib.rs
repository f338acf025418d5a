//! `libtreadle.so`: the core, and what only a library of its own may do. The crate in `rust/` links the
//! same core into other people's programs, whose allocator and link options are theirs.

#[global_allocator]
static ALLOCATOR: treadle_core::Allocator = treadle_core::Allocator::new();

treadle_tsan::wrap_libc!();

// SAFETY: the loader calls each entry of this section once, and the function needs no arguments.
#[unsafe(link_section = ".fini_array")]
#[used]
static AT_EXIT: extern "C" fn() = treadle_core::summarise_if_unused;

#[cfg(all(test, feature = "cbindgen"))]
mod tests;
