//! Words in a file that other processes read.

use std::ffi::CString;
use std::fs::File;
use std::io::{Seek, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::ptr;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// Above the standard streams, and the descriptors that shells and service managers choose.
const LOWEST_DESCRIPTOR: libc::c_int = 64;

/// Mapped for good. Their size divides that of a page.
pub struct SharedWords<const N: usize>(&'static [AtomicU64; N]);

impl<const N: usize> SharedWords<N> {
    /// In a file that is never in `folder`'s list, and so goes with the process. Its own user finds
    /// it in `/proc/PID/fd`. The descriptor is not used again, so the program may close it.
    ///
    /// `memfd_create` would do, but sandboxes that forbid writable code kill a process for it.
    pub fn nameless(folder: &str) -> Option<Self> {
        let (folder, flags) = (CString::new(folder).ok()?, libc::O_RDWR | libc::O_APPEND);
        // SAFETY: the path is a C string, and the descriptor is new, so nothing else owns it.
        let file = unsafe {
            let opened =
                libc::open(folder.as_ptr(), flags | libc::O_TMPFILE | libc::O_CLOEXEC, 0o600);
            (opened >= 0).then(|| File::from_raw_fd(opened))?
        };
        let words = Self::appended_to(&file)?;
        // SAFETY: the descriptor is open.
        unsafe { libc::fcntl(file.as_raw_fd(), libc::F_DUPFD_CLOEXEC, LOWEST_DESCRIPTOR) };
        Some(words)
    }

    /// Zeros, at the end of a file that is open for reading and appending, and holds only such words.
    pub fn appended_to(mut file: &File) -> Option<Self> {
        let size = size_of::<[u64; N]>();
        // Writing first makes a full file system an error here, and not a SIGBUS later. A limit on
        // the size of files would bring SIGXFSZ.
        if has_file_size_limit() || file.write(&vec![0; size]).ok()? != size {
            return None;
        }
        let start = usize::try_from(file.stream_position().ok()?).ok()?.checked_sub(size)?;
        let (page, access) = (super::process::page_size(), libc::PROT_READ | libc::PROT_WRITE);
        let (inside, descriptor) = (start % page, file.as_raw_fd());
        if !start.is_multiple_of(size) || inside + size > page {
            return None;
        }
        // SAFETY: a new mapping disturbs nothing. The words lie in it, are aligned, and stay mapped.
        unsafe {
            let offset = (start - inside) as libc::off_t;
            let mapped =
                libc::mmap(ptr::null_mut(), page, access, libc::MAP_SHARED, descriptor, offset);
            (mapped != libc::MAP_FAILED).then(|| Self(&*mapped.byte_add(inside).cast()))
        }
    }

    pub fn store(&self, values: &[u64; N]) {
        self.0.iter().zip(values).for_each(|(word, &value)| word.store(value, Relaxed));
    }
}

/// One that is low enough to matter, as sandboxes set.
fn has_file_size_limit() -> bool {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `limit` may be written.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    limit.rlim_cur < 1 << 24
}
