//! The entry point, which each copy of OpenCV calls before its first loop.

use std::arch::naked_asm;
use std::ffi::{c_char, c_int, c_uint, c_void};
use std::fs::File;
use std::io::Write;
use std::ops::ControlFlow::{Break, Continue};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, ptr};

use treadle_adapter::{loader, pool};

use crate::backend::Backend;
use crate::build_information::Build;

/// `OpenCV_Core_Parallel_Plugin_API_v0`
#[repr(C)]
pub struct Plugin {
    size: usize,
    abi_version: c_uint,
    api_version: c_uint,
    /// OpenCV prints an error unless the first number is its own.
    opencv_version: [c_uint; 3],
    opencv_status: *const c_char,
    description: *const c_char,
    get_instance: extern "C" fn(&mut *const Backend) -> c_int,
}

/// OpenCV does not say which release it is, so this passes on the address that it called from.
#[unsafe(naked)]
#[unsafe(no_mangle)]
pub extern "C" fn opencv_core_parallel_plugin_init_v0(
    abi_version: c_int,
    api_version: c_int,
    reserved: *mut c_void,
) -> *const Plugin {
    #[cfg(target_arch = "x86_64")]
    naked_asm!("mov rsi, [rsp]", "jmp {}", sym plugin_for);
    #[cfg(target_arch = "aarch64")]
    naked_asm!("mov x1, x30", "b {}", sym plugin_for);
}

extern "C" fn plugin_for(abi_version: c_int, caller: usize) -> *const Plugin {
    if abi_version != 0 {
        return ptr::null();
    }
    let (mut build, mut path) = (None, PathBuf::new());
    loader::for_each(|object| {
        if !object.addresses().contains(&caller) {
            return Continue(());
        }
        (build, path) = (object.constants().find_map(Build::find), loader::real_path(object));
        Break(())
    });
    let verdict = pool::check_version()
        .and_then(|()| build.as_ref().ok_or("it does not give its release")?.check());
    tell_the_doctor(&path, &verdict);

    let [major, minor] = build.map_or([4, 0], |build| build.version);
    Box::leak(Box::new(Plugin {
        size: size_of::<Plugin>(),
        abi_version: 0,
        api_version: 0,
        opencv_version: [major, minor, 0],
        opencv_status: c"".as_ptr(),
        description: c"Treadle".as_ptr(),
        get_instance: if verdict.is_ok() { give_backend } else { decline },
    }))
}

extern "C" fn give_backend(backend: &mut *const Backend) -> c_int {
    *backend = Box::leak(Box::new(Backend::new()));
    0
}

/// OpenCV then goes on to its own pool, without a word.
extern "C" fn decline(_: &mut *const Backend) -> c_int {
    -1
}

fn tell_the_doctor(path: &Path, verdict: &Result<(), String>) {
    let Some(log) = env::var_os("TREADLE_DOCTOR_POOLS") else { return };
    let rest = match verdict {
        Ok(()) => "\0captured\0\0".to_owned(),
        Err(reason) => format!("\0left alone\0{reason}\0"),
    };
    let record = [b"OpenCV\0", path.as_os_str().as_bytes(), rest.as_bytes()].concat();
    _ = File::options().append(true).open(log).and_then(|mut log| log.write_all(&record));
}
