//! Files and file systems.

use std::ffi::{CString, OsString};
use std::fs::File;
use std::os::fd::FromRawFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::{io, mem, ptr};

/// A path with a NUL in it becomes the empty one, which names no file either.
pub fn c_path(path: &Path) -> CString {
    CString::new(path.as_os_str().as_bytes()).unwrap_or_default()
}

pub fn may_execute(path: &Path) -> bool {
    // SAFETY: the path is a C string.
    unsafe { libc::access(c_path(path).as_ptr(), libc::X_OK) == 0 }
}

pub fn has_capabilities(path: &Path) -> bool {
    let name = c"security.capability";
    // SAFETY: both are C strings, and a size of 0 asks for the length alone.
    unsafe { libc::getxattr(c_path(path).as_ptr(), name.as_ptr(), ptr::null_mut(), 0) > 0 }
}

/// `flag` is one of the `ST_` constants.
pub fn is_mounted_with(path: &Path, flag: libc::c_ulong) -> bool {
    // SAFETY: zeros are a valid `statvfs`, and the path is a C string.
    unsafe {
        let mut status: libc::statvfs = mem::zeroed();
        libc::statvfs(c_path(path).as_ptr(), &mut status) == 0 && status.f_flag & flag != 0
    }
}

/// Makes a folder in `parent` that only this user may enter.
pub fn private_folder(parent: &Path) -> io::Result<PathBuf> {
    let mut name = c_path(&parent.join("treadle-XXXXXX")).into_bytes_with_nul();
    // SAFETY: the template is a C string that may be written to.
    if unsafe { libc::mkdtemp(name.as_mut_ptr().cast()) }.is_null() {
        return Err(io::Error::last_os_error());
    }
    name.pop();
    Ok(OsString::from_vec(name).into())
}

/// A file in memory, which is in no folder. The label shows in `/proc`.
pub fn anonymous(label: &str) -> io::Result<File> {
    let label = CString::new(label)?;
    // SAFETY: the label is a C string. The system call is older than glibc's wrapper.
    match unsafe { libc::syscall(libc::SYS_memfd_create, label.as_ptr(), libc::MFD_CLOEXEC) } {
        -1 => Err(io::Error::last_os_error()),
        // SAFETY: the descriptor is new, so nothing else owns it.
        descriptor => Ok(unsafe { File::from_raw_fd(descriptor as i32) }),
    }
}
