//! Elastic counts.

use super::convert::required;
use super::status::{report, treadle_status};
use crate::elastic::{self, Follower};
use crate::scheduler::Local;

/// Opens an elastic scope, for one request: the calling thread gets its fair share of the cores that
/// other processes leave free, and keeps it until treadle_elastic_end. The share caps T as a limit
/// does, and caps the thread's OpenMP count too. It raises neither.
///
/// Call it where no operator is under way. A count can change the last bits of a result. A scope inside
/// another, or in a region, changes nothing. One that a callback opens must end in that callback.
#[unsafe(no_mangle)]
pub extern "C" fn treadle_elastic_begin() {
    Local::with(elastic::begin);
}

/// Ends this thread's innermost elastic scope, and puts back its limit and the counts that the scope
/// lowered, unless the program has set them since. Gives TREADLE_ERROR_INVALID_STATE if none is open.
#[unsafe(no_mangle)]
pub extern "C" fn treadle_elastic_end() -> treadle_status {
    report(|| Local::with(elastic::end))
}

/// Has elastic scopes also cap a library that keeps a count for each thread. `get` returns the calling
/// thread's. `set` changes it, and returns the argument that undoes the change. For MKL, pass
/// mkl_get_max_threads and mkl_set_num_threads_local.
///
/// The library must stay loaded. Repeating the call does nothing. Up to 8 libraries may follow,
/// Treadle's OpenMP among them; another gives TREADLE_ERROR_INVALID_STATE.
#[unsafe(no_mangle)]
pub extern "C" fn treadle_elastic_follow(
    get: Option<extern "C" fn() -> i32>,
    set: Option<extern "C" fn(count: i32) -> i32>,
) -> treadle_status {
    report(|| elastic::follow(Follower { get: required(get, "get")?, set: required(set, "set")? }))
}
