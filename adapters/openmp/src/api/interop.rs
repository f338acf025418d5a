//! Interoperation with devices. The host has no foreign runtime, so every object is `omp_interop_none`.

use std::ffi::{CStr, c_char, c_void};
use std::ptr;

// `omp_interop_rc_t`
const EMPTY: i32 = -1;
const OUT_OF_RANGE: i32 = -2;

/// From -1 downwards.
const PROPERTIES: [&CStr; 9] = [
    c"fr_id",
    c"fr_name",
    c"vendor",
    c"vendor_name",
    c"device_num",
    c"platform",
    c"device",
    c"device_context",
    c"targetsync",
];
/// From 1 downwards.
const RESULTS: [&CStr; 8] = [
    c"the property has no value",
    c"success",
    c"the object is omp_interop_none",
    c"there is no such property",
    c"the property is an integer",
    c"the property is a pointer",
    c"the property is a string",
    c"another error",
];

fn nth(names: &[&'static CStr], first: i32, number: i32) -> *const c_char {
    let index = usize::try_from(i64::from(first) - i64::from(number)).ok();
    index.and_then(|index| names.get(index)).map_or(ptr::null(), |name| name.as_ptr())
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_get_num_interop_properties(_: usize) -> i32 {
    0
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_get_interop_int(
    object: usize,
    property: i32,
    result: Option<&mut i32>,
) -> isize {
    if let Some(result) = result {
        *result =
            if omp_get_interop_name(object, property).is_null() { OUT_OF_RANGE } else { EMPTY };
    }
    0
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_get_interop_ptr(
    object: usize,
    property: i32,
    result: Option<&mut i32>,
) -> *mut c_void {
    omp_get_interop_int(object, property, result);
    ptr::null_mut()
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_get_interop_str(
    object: usize,
    property: i32,
    result: Option<&mut i32>,
) -> *const c_char {
    omp_get_interop_ptr(object, property, result).cast()
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_get_interop_name(_: usize, property: i32) -> *const c_char {
    nth(&PROPERTIES, -1, property)
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_get_interop_type_desc(_: usize, _property: i32) -> *const c_char {
    ptr::null()
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_get_interop_rc_desc(_: usize, result: i32) -> *const c_char {
    nth(&RESULTS, 1, result)
}
