//! Files that other processes may be using too.

use std::fs::File;
use std::ops::Deref;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::{io, ptr, slice};

/// Opens or creates a file. A pipe without a reader is an error.
pub fn open_to_write(path: &Path) -> io::Result<File> {
    let file = File::options()
        .write(true)
        .create(true)
        .truncate(false)
        .custom_flags(libc::O_NONBLOCK)
        .open(path)?;
    // SAFETY: the descriptor is open.
    unsafe { libc::fcntl(file.as_raw_fd(), libc::F_SETFL, 0) };
    Ok(file)
}

/// A file that no other process has locked.
pub struct Locked(File);

/// Never waits. On a file system without locks it succeeds.
pub fn try_lock(file: File) -> Option<Locked> {
    // SAFETY: the descriptor is open.
    let failed = unsafe { libc::flock(file.as_raw_fd(), libc::LOCK_EX | libc::LOCK_NB) } != 0;
    let is_held = failed && io::Error::last_os_error().kind() == io::ErrorKind::WouldBlock;
    (!is_held).then(|| Locked(file))
}

impl Drop for Locked {
    /// Closing would not do: a child that was forked meanwhile shares the lock.
    fn drop(&mut self) {
        // SAFETY: the descriptor is still open.
        unsafe { libc::flock(self.0.as_raw_fd(), libc::LOCK_UN) };
    }
}

impl Deref for Locked {
    type Target = File;

    fn deref(&self) -> &File {
        &self.0
    }
}

/// A whole file, read only where it is touched. It is for loaded libraries, which nobody may change
/// in place anyway.
pub struct Mapping {
    start: *mut libc::c_void,
    length: usize,
}

// SAFETY: the bytes are only read, and any thread may unmap them.
unsafe impl Send for Mapping {}

impl Mapping {
    pub(super) fn of(path: &Path) -> Option<Self> {
        let file = File::open(path).ok()?;
        let (length, descriptor) = (file.metadata().ok()?.len() as usize, file.as_raw_fd());
        // SAFETY: a new mapping, at an address of the kernel's choice, disturbs nothing.
        let start = unsafe {
            libc::mmap(ptr::null_mut(), length, libc::PROT_READ, libc::MAP_PRIVATE, descriptor, 0)
        };
        (start != libc::MAP_FAILED).then(|| Self { start, length })
    }
}

impl Deref for Mapping {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the bytes are mapped until `drop`.
        unsafe { slice::from_raw_parts(self.start.cast(), self.length) }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `of` made, and nothing borrows it now.
        unsafe { libc::munmap(self.start, self.length) };
    }
}
