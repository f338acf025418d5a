//! `parallel`.

use std::ffi::{c_uint, c_void};

use super::Outlined;
use crate::region::{self, Request};

/// The low bits of `flags` are the `proc_bind` clause.
pub(super) fn request(body: Outlined, num_threads: c_uint, flags: c_uint) -> Request {
    Request { num_threads, proc_bind: flags & 7, function: body as _ }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn GOMP_parallel(
    body: Outlined,
    data: *mut c_void,
    num_threads: c_uint,
    flags: c_uint,
) {
    // SAFETY: the compiler pairs the body with its data.
    region::parallel(
        request(body, num_threads, flags),
        data,
        |_| (),
        move |_| unsafe { body(data) },
    );
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn GOMP_parallel_start(
    body: Outlined,
    data: *mut c_void,
    num_threads: c_uint,
) {
    // SAFETY: as in `GOMP_parallel`.
    region::open(request(body, num_threads, 0), move |_| unsafe { body(data) });
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn GOMP_parallel_end() {
    // SAFETY: the compiler pairs this call with a start.
    unsafe { region::close() }
}
