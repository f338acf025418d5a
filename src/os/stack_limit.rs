//! The stack that `ulimit -s` allows a new thread.

use std::mem::MaybeUninit;
use std::num::NonZeroUsize;

const LEAST: NonZeroUsize = NonZeroUsize::new(8 << 20).unwrap();
/// LLVM's OpenMP runtime follows the current limit up to here, and gives this much if there is none.
const MOST_FROM_CURRENT_LIMIT: u64 = 64 << 20;

/// No less than a plain thread gets, nor a worker of either stock OpenMP runtime.
pub fn for_new_threads() -> NonZeroUsize {
    let (mut attributes, mut plain) = (MaybeUninit::uninit(), 0);
    // SAFETY: the attributes are initialised first and destroyed last.
    unsafe {
        libc::pthread_attr_init(attributes.as_mut_ptr());
        libc::pthread_attr_getstacksize(attributes.as_ptr(), &mut plain);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
    }
    let [stack, address_space] = [libc::RLIMIT_STACK, libc::RLIMIT_AS].map(|resource| {
        let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: `limit` may be written.
        unsafe { libc::getrlimit(resource, &mut limit) };
        limit.rlim_cur
    });
    // Nobody asked for a size then, and stacks that large could use up the address space.
    let is_scarce = stack == libc::RLIM_INFINITY && address_space != libc::RLIM_INFINITY;
    let current = if is_scarce { 0 } else { stack.min(MOST_FROM_CURRENT_LIMIT) as usize };
    NonZeroUsize::new(plain.max(current)).map_or(LEAST, |size| size.max(LEAST))
}
