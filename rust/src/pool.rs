//! Which copy of the core serves this process, and calling its C API.
//!
//! A copy is linked into every program and library that uses this crate, and such a library exports
//! the C API. All copies search in the same order, and so agree.

use std::ffi::{CStr, CString, c_void};
use std::ptr::NonNull;

use once_cell::race::OnceBox;
pub(crate) use treadle_core::capi;

macro_rules! functions {
    ($($name:ident)*) => {
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy)]
        pub(crate) enum Function { $($name),* }

        const NAMES: &[&str] = &[$(stringify!($name)),*];
    };
}

functions! {
    treadle_last_error treadle_get_num_threads treadle_set_num_threads treadle_set_thread_limit
    treadle_get_thread_num treadle_in_parallel_region treadle_elastic_begin treadle_elastic_end
    treadle_parallel_for treadle_parallel_for_dynamic
    treadle_parallel_reduce treadle_parallel_reduce_reproducible
    treadle_launch_future treadle_future_wait treadle_future_free
    treadle_graph_new treadle_graph_free treadle_graph_add treadle_graph_add_edge treadle_graph_run
}

/// Calls a function of the C API, as unsafely as C would. Its type is that of the core's definition.
macro_rules! call {
    ($name:ident($($argument:expr),* $(,)?)) => {{
        let own: unsafe extern "C" fn($($crate::pool::call!(@ $argument)),*) -> _ =
            $crate::pool::capi::$name;
        $crate::pool::choose($crate::pool::Function::$name, own)($($argument),*)
    }};
    (@ $argument:expr) => { _ };
}
pub(crate) use call;

/// The address of each function in the copy that was found, or 0 if that lacks it. Not a `OnceLock`,
/// which a fork could leave locked.
static FOUND: OnceBox<Option<[usize; NAMES.len()]>> = OnceBox::new();

/// # Safety
/// `own` points to `function` in the copy that is linked in.
#[inline]
pub(crate) unsafe fn choose<F: Copy>(function: Function, own: F) -> F {
    match FOUND.get().unwrap_or_else(find).as_ref().map(|found| found[function as usize]) {
        None => own,
        Some(0) => too_old(function),
        // SAFETY: a function of the C API has one type in every release.
        Some(address) => unsafe { std::mem::transmute_copy(&(address as *const ())) },
    }
}

#[cold]
fn too_old(function: Function) -> ! {
    panic!("the Treadle in this process lacks {}: upgrade it", NAMES[function as usize])
}

#[cold]
fn find() -> &'static Option<[usize; NAMES.len()]> {
    FOUND.get_or_init(|| {
        // The empty path is the global scope, where the adapters find their core.
        let core = concat!("libtreadle.so.", env!("CARGO_PKG_VERSION_MAJOR"));
        let first = ["", core].into_iter().filter_map(|name| CString::new(name).ok());
        let library = first
            .chain(treadle_core::loaded_libraries())
            .find_map(|path| Library::with_core(&path));
        if library.is_none() {
            keep_loaded();
        }
        Box::new(library.map(|library| std::array::from_fn(|i| library.address_of(NAMES[i]))))
    })
}

/// Never closed, since workers run its code.
struct Library(NonNull<c_void>);

impl Library {
    /// Loads nothing.
    fn with_core(path: &CStr) -> Option<Self> {
        // SAFETY: the path is a C string.
        let handle = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
        forget_error();
        let library = Self(NonNull::new(handle)?);
        if library.address_of(NAMES[0]) != 0 {
            return Some(library);
        }
        // SAFETY: the handle is open, and is not used again.
        unsafe { libc::dlclose(handle) };
        None
    }

    fn address_of(&self, name: &str) -> usize {
        let name = CString::new(name).unwrap_or_default();
        // SAFETY: the handle is open, and the name is a C string.
        let address = unsafe { libc::dlsym(self.0.as_ptr(), name.as_ptr()) };
        forget_error();
        address as usize
    }
}

/// For a library that hides the C API, and so did not find itself.
fn keep_loaded() {
    // SAFETY: all zero is valid for the record, whose name is then null or a C string.
    unsafe {
        let mut own: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(keep_loaded as *const c_void, &mut own);
        libc::dlopen(own.dli_fname, libc::RTLD_LAZY | libc::RTLD_NOLOAD);
    }
    forget_error();
}

/// Or the program would take it for its own.
fn forget_error() {
    // SAFETY: it has no precondition.
    unsafe { libc::dlerror() };
}
