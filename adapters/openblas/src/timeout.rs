//! Keeps an attached copy's own workers from spinning beside Treadle's.
//!
//! They spin for about 110 ms after the copy loads, and after each LU, unless a variable says
//! otherwise. Setting it would slow the copies that still depend on their workers, so only an attached
//! copy is made to see it.

use std::ffi::{CStr, c_char};

use treadle_adapter::elf::Object;

const VARIABLE: &CStr = c"OPENBLAS_THREAD_TIMEOUT";
/// As a power of two, in processor cycles.
const SHORTEST: &CStr = c"4";

/// The copy reads the variable in its constructor, so this does nothing for one that has run that.
pub fn shorten(object: &Object) {
    for import in object.imports().filter(|import| import.name() == c"getenv") {
        // SAFETY: the replacement has the same contract. If the system refuses, the workers spin.
        unsafe { object.rebind(&import, getenv_with_default as *const () as usize) };
    }
}

unsafe extern "C" fn getenv_with_default(name: *const c_char) -> *const c_char {
    // SAFETY: the name is a C string, and so is a value.
    unsafe {
        let value = libc::getenv(name);
        match CStr::from_ptr(name) == VARIABLE && (value.is_null() || *value == 0) {
            true => SHORTEST.as_ptr(),
            false => value,
        }
    }
}
