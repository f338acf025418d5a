//! The library's entry points.

use std::ffi::c_char;

use treadle_adapter::loader;

use crate::attachment::{attach, verdict};
use crate::library::Library;

#[unsafe(no_mangle)]
pub extern "C" fn treadle_openblas_attach() -> i32 {
    loader::for_each_relocated(Library::is_in, attach);
    0
}

/// # Safety
/// `buffer` is null, or has room for `size` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_openblas_report(buffer: *mut c_char, size: usize) -> usize {
    let mut text = Vec::new();
    loader::for_each_relocated(Library::is_in, |object| {
        let (state, detail) = match verdict(object) {
            Ok(version) => ("attached", version),
            Err(reason) => ("left alone", reason),
        };
        text.extend(format!("{state}\t{detail}\t").bytes());
        for byte in loader::real_path(object).into_os_string().into_encoded_bytes() {
            match byte {
                b'\n' => text.extend(br"\n"),
                b'\t' => text.extend(br"\t"),
                _ => text.push(byte),
            }
        }
        text.push(b'\n');
    });
    if !buffer.is_null() && size > 0 {
        let length = text.len().min(size - 1);
        // SAFETY: at most `size` bytes are written.
        unsafe {
            buffer.copy_from_nonoverlapping(text.as_ptr().cast(), length);
            buffer.add(length).write(0);
        }
    }
    text.len()
}

/// The C library's start-up code in each object calls this, if anything defines it, ahead of that
/// object's constructors. So it sees each library that loads, as wrapping `dlopen` would, but
/// without changing whose RPATH is searched.
///
/// It may run before any constructor, even the C library's, and must start none.
#[unsafe(no_mangle)]
pub extern "C" fn __gmon_start__() {
    loader::for_each_after_a_load(Library::is_in, attach);
}

// A program built for gprof has a `__gmon_start__` of its own.
// SAFETY: the loader calls each entry of this section once, and `at_load` needs no arguments.
#[unsafe(link_section = ".init_array")]
#[used]
static AT_LOAD: extern "C" fn() = at_load;

extern "C" fn at_load() {
    loader::for_each_after_a_load(Library::is_in, attach);
}
