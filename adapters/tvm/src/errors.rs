//! Carrying an error from one thread's slot in TVM to another's.
//!
//! TVM loads after the adapter, if at all, so its functions are looked up when they are needed.

use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr::{self, NonNull};

use treadle_adapter::pool;

/// Where to look if TVM was not loaded with `RTLD_GLOBAL`.
const LIBRARIES: [&CStr; 3] = [c"libtvm_ffi.so", c"libtvm_runtime.so", c"libtvm.so"];

type TakeObject = unsafe extern "C" fn(*mut *mut c_void);
type UseObject = unsafe extern "C" fn(*mut c_void);
type RaiseKindAndText = unsafe extern "C" fn(*const c_char, *const c_char);
type GetText = unsafe extern "C" fn() -> *const c_char;
type SetText = unsafe extern "C" fn(*const c_char);

pub enum Error {
    /// One reference to an error of TVM's FFI, which keeps its kind and its traceback.
    Object(NonNull<c_void>),
    /// The adapter's own, or one of a TVM from before that FFI.
    Text(CString),
}

// SAFETY: TVM counts references atomically, and any thread may hold one.
unsafe impl Send for Error {}

impl Error {
    pub fn new(message: String) -> Self {
        Self::Text(CString::new(message).unwrap_or_default())
    }

    /// Takes the calling thread's error, if it has one.
    pub fn take() -> Option<Self> {
        // SAFETY: these are the functions' types. The text is copied before it can change.
        unsafe {
            if let Some(take) = find::<TakeObject>(c"TVMFFIErrorMoveFromRaised") {
                let mut object = ptr::null_mut();
                take(&mut object);
                return NonNull::new(object).map(Self::Object);
            }
            let text = CStr::from_ptr(find::<GetText>(c"TVMGetLastError")?());
            (!text.is_empty()).then(|| Self::Text(text.into()))
        }
    }

    /// Makes it the calling thread's error. With no TVM to tell, it is logged.
    pub fn raise(self) {
        // SAFETY: these are the functions' types. Each copies the text, or takes its own reference.
        unsafe {
            match &self {
                Self::Object(object) => {
                    if let Some(raise) = find::<UseObject>(c"TVMFFIErrorSetRaised") {
                        raise(object.as_ptr());
                    }
                }
                Self::Text(text) => {
                    if let Some(raise) = find::<RaiseKindAndText>(c"TVMFFIErrorSetRaisedFromCStr") {
                        raise(c"RuntimeError".as_ptr(), text.as_ptr());
                    } else if let Some(raise) = find::<SetText>(c"TVMAPISetLastError") {
                        raise(text.as_ptr());
                    } else {
                        pool::warn(&text.to_string_lossy());
                    }
                }
            }
        }
    }
}

impl Drop for Error {
    fn drop(&mut self) {
        // SAFETY: this is the function's type but for its result, and the reference is this error's.
        unsafe {
            if let Self::Object(object) = self
                && let Some(release) = find::<UseObject>(c"TVMFFIObjectDecRef")
            {
                release(object.as_ptr());
            }
        }
    }
}

/// # Safety
/// `F` is a pointer to a function of that name's type.
unsafe fn find<F: Copy>(name: &CStr) -> Option<F> {
    // SAFETY: the names are C strings, and nothing new is loaded. A library stays loaded after its
    // handle is closed, as whoever is running its kernels has opened it too.
    unsafe {
        let lookup = |handle| NonNull::new(libc::dlsym(handle, name.as_ptr()));
        let address = lookup(libc::RTLD_DEFAULT).or_else(|| {
            LIBRARIES.iter().find_map(|library| {
                let handle = libc::dlopen(library.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
                let address = lookup(NonNull::new(handle)?.as_ptr());
                libc::dlclose(handle);
                address
            })
        })?;
        Some(std::mem::transmute_copy(&address))
    }
}
