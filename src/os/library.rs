//! Shared libraries, found or loaded at run time. None is ever unloaded.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::{self, NonNull};

pub struct Library {
    handle: NonNull<c_void>,
}

impl Library {
    /// Loads the library if need be, without adding its names to the global scope. The error is the
    /// loader's own text.
    pub fn open(name: &CStr) -> Result<Self, String> {
        // SAFETY: `name` is a C string, as is the loader's text, which lasts until its next call.
        unsafe {
            let open = || libc::dlopen(name.as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL);
            let handle = super::cancellation::held_off(open);
            NonNull::new(handle).map(|handle| Self { handle }).ok_or_else(|| text(libc::dlerror()))
        }
    }

    /// Looks in the library and its dependencies, whatever else defines `name`.
    pub fn symbol(&self, name: &CStr) -> Option<NonNull<c_void>> {
        look_up(self.handle.as_ptr(), name)
    }

    /// What `name` was in an OpenMP runtime whose symbols Treadle's own has redirected to itself.
    pub fn redirected_function(&self, name: &CStr) -> Option<NonNull<c_void>> {
        type Original = unsafe extern "C" fn(*mut c_void, *const c_char) -> *mut c_void;
        let original = global_symbol(c"treadle_internal_stock_function")?;
        // SAFETY: the adapter's function has this type.
        NonNull::new(unsafe {
            std::mem::transmute::<NonNull<c_void>, Original>(original)(
                self.handle.as_ptr(),
                name.as_ptr(),
            )
        })
    }
}

/// The definition that a library's own calls of `name` reach, if any overrides its own.
pub fn global_symbol(name: &CStr) -> Option<NonNull<c_void>> {
    look_up(libc::RTLD_DEFAULT, name)
}

fn look_up(handle: *mut c_void, name: &CStr) -> Option<NonNull<c_void>> {
    // SAFETY: the handle is never closed, and `name` is a C string. Reading a failure clears it, so
    // that the program does not take it for its own.
    unsafe {
        let symbol = NonNull::new(libc::dlsym(handle, name.as_ptr()));
        libc::dlerror();
        symbol
    }
}

/// The path of the library that holds `address`.
pub fn path_of(address: NonNull<c_void>) -> String {
    // SAFETY: all zero is valid for the record, whose name is then null or a C string.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(address.as_ptr(), &mut info);
        text(info.dli_fname)
    }
}

/// The paths of the libraries in the process, in the order that they were loaded. The program's is empty.
pub fn loaded() -> Vec<CString> {
    unsafe extern "C" fn add(info: *mut libc::dl_phdr_info, _: usize, paths: *mut c_void) -> c_int {
        // SAFETY: the loader's record is valid during this call, and `paths` is the list below.
        unsafe {
            if !(*info).dlpi_name.is_null() {
                (*paths.cast::<Vec<CString>>()).push(CStr::from_ptr((*info).dlpi_name).into());
            }
        }
        0
    }
    let mut paths: Vec<CString> = Vec::new();
    // SAFETY: the list outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(add), ptr::from_mut(&mut paths).cast()) };
    paths
}

/// Whether libc vouches that no second thread was started, here or before a fork.
pub fn never_had_threads() -> bool {
    // SAFETY: glibc 2.32 and later define this byte, for any thread to read.
    global_symbol(c"__libc_single_threaded")
        .is_some_and(|flag| unsafe { flag.cast::<u8>().read() } != 0)
}

/// # Safety
/// `text` is null or a C string.
unsafe fn text(text: *const c_char) -> String {
    // SAFETY: by this function's contract.
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) });
    text.unwrap_or_default().to_string_lossy().into_owned()
}
