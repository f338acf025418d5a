//! Lets the core's elastic scopes cap a thread's count, as if the program had set it.

use crate::environment::Icvs;
use crate::pool::treadle_elastic_follow;

// SAFETY: the loader calls each entry of this section once, and `at_load` needs no arguments.
#[cfg_attr(not(test), unsafe(link_section = ".init_array"), used)]
#[cfg_attr(test, allow(dead_code))]
static AT_LOAD: extern "C" fn() = at_load;

extern "C" fn at_load() {
    treadle_elastic_follow(Some(count), Some(replace_count));
}

extern "C" fn count() -> i32 {
    Icvs::current().num_threads as i32
}

extern "C" fn replace_count(new: i32) -> i32 {
    let old = count();
    Icvs::change_current(|icvs| icvs.num_threads = new as u32);
    old
}
