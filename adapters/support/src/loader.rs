//! Visiting the objects that are loaded.
//!
//! Visitors run inside `dl_iterate_phdr`: one at a time, and with nothing unloaded meanwhile.

use std::ffi::{CString, OsStr, c_int, c_void};
use std::mem::transmute;
use std::ops::ControlFlow::{self, Break, Continue};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::ptr::NonNull;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::elf::Object;

pub fn for_each<F: FnMut(&Object) -> ControlFlow<()>>(mut visit: F) {
    unsafe extern "C" fn step<F: FnMut(&Object) -> ControlFlow<()>>(
        info: *mut libc::dl_phdr_info,
        _size: usize,
        visit: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader describes a mapped object, and `visit` is the closure below.
        unsafe { (*visit.cast::<F>())(&Object::new(&*info)) }.is_break().into()
    }
    // SAFETY: the closure outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(step::<F>), (&raw mut visit).cast()) };
}

/// For an initialiser, where the loader has relocated every object and lets no other thread load one.
/// Does nothing if none has been loaded since the last call.
pub fn for_each_after_a_load(is_wanted: fn(&Object) -> bool, visit: fn(&Object)) {
    after_a_load(|_| {
        for_each(|object| {
            if is_wanted(object) {
                visit(object);
            }
            Continue(())
        });
    });
}

/// For an adapter's `__gmon_start__` and its constructor. If objects have been loaded since the last
/// call, tells `act` how many: those that are still there end the loader's list.
///
/// The loader binds everyone to the first `__gmon_start__`, so this then calls the next adapter's.
pub fn after_a_load(act: impl FnOnce(usize)) {
    static LOADS_SEEN: AtomicU64 = AtomicU64::new(0);
    let mut new = 0;
    for_each(|object| {
        new = object.loads_so_far() - LOADS_SEEN.swap(object.loads_so_far(), Relaxed);
        Break(())
    });
    if new == 0 {
        return;
    }
    act(new as usize);
    let (mut is_past_this_one, mut next) = (false, None);
    for_each(|object| {
        next = is_past_this_one.then(|| object.symbol("__gmon_start__")).flatten();
        is_past_this_one |= is_this_adapter(object);
        if next.is_some() { Break(()) } else { Continue(()) }
    });
    // SAFETY: the function has this type, and no adapter is ever unloaded.
    next.inspect(|&next| unsafe { transmute::<NonNull<c_void>, extern "C" fn()>(next)() });
}

pub fn is_this_adapter(object: &Object) -> bool {
    static MARKER: u8 = 0;
    object.addresses().contains(&(&raw const MARKER).addr())
}

/// For any other caller. An object that another thread is loading is listed before its code can run,
/// so each is opened first, which waits for that.
pub fn for_each_relocated(is_wanted: fn(&Object) -> bool, mut visit: impl FnMut(&Object)) {
    let mut names: Vec<CString> = Vec::new();
    for_each(|object| {
        if is_wanted(object) {
            names.push(object.name().into());
        }
        Continue(())
    });
    for name in names {
        // SAFETY: the name is a C string, and nothing new is loaded. The program's own is empty.
        let handle = unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
        if handle.is_null() {
            continue;
        }
        for_each(|object| {
            if object.name() != &*name || !is_wanted(object) {
                return Continue(());
            }
            visit(object);
            Break(())
        });
        // SAFETY: it was opened above.
        unsafe { libc::dlclose(handle) };
    }
}

/// The object's file, with links followed if it is still there.
pub fn real_path(object: &Object) -> PathBuf {
    let path = match object.name().to_bytes() {
        [] => std::env::current_exe().unwrap_or_else(|_| "the program".into()),
        name => OsStr::from_bytes(name).into(),
    };
    path.canonicalize().unwrap_or(path)
}
