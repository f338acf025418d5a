//! This process and its threads: their names, numbers and use of the machine.

use std::ffi::{CStr, OsStr, c_char};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::clock::{self, Nanos};

/// Whether it gained rights when it started, as a setuid program does. Then whoever set its
/// environment must not choose the files that it writes or loads.
pub fn is_privileged() -> bool {
    // SAFETY: it only reads the auxiliary vector.
    unsafe { libc::getauxval(libc::AT_SECURE) != 0 }
}

pub fn program_name() -> String {
    unsafe extern "C" {
        static program_invocation_short_name: *const c_char;
    }
    // SAFETY: libc keeps a C string there.
    unsafe { CStr::from_ptr(program_invocation_short_name) }.to_string_lossy().into()
}

/// The path that the program was executed by, which may be relative to a directory that it has left.
pub fn started_as() -> Option<&'static Path> {
    // SAFETY: the entry is null or a C string that lasts as long as the process.
    let path = unsafe {
        let path = libc::getauxval(libc::AT_EXECFN) as *const c_char;
        (!path.is_null()).then(|| CStr::from_ptr(path))?
    };
    Some(OsStr::from_bytes(path.to_bytes()).as_ref())
}

pub fn thread_id() -> u32 {
    // SAFETY: the call takes no arguments and cannot fail.
    unsafe { libc::syscall(libc::SYS_gettid) as u32 }
}

pub fn thread_name() -> String {
    let mut name = [0u8; 17];
    // SAFETY: the kernel writes at most 16 bytes.
    unsafe { libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr()) };
    CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into()
}

/// `CLOCK_MONOTONIC`.
pub fn monotonic_time() -> Nanos {
    clock::cpu_time(libc::CLOCK_MONOTONIC).unwrap_or_default()
}

/// Over all threads.
pub fn cpu_time() -> Nanos {
    clock::cpu_time(libc::CLOCK_PROCESS_CPUTIME_ID).unwrap_or_default()
}

pub fn exists(pid: u32) -> bool {
    Path::new(&format!("/proc/{pid}")).exists()
}

pub fn page_size() -> usize {
    // SAFETY: it only reads a constant.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// Over all threads.
pub struct Usage {
    pub user: Nanos,
    pub system: Nanos,
    /// Those that needed no disk.
    pub page_faults: u64,
    /// The most that were resident at once.
    pub peak_pages: u64,
}

pub fn usage() -> Usage {
    let mut usage = MaybeUninit::<libc::rusage>::zeroed();
    // SAFETY: `usage` may be written, and is valid when all zero.
    let usage = unsafe {
        libc::getrusage(libc::RUSAGE_SELF, usage.as_mut_ptr());
        usage.assume_init()
    };
    let nanos = |time: libc::timeval| (time.tv_sec * 1_000_000 + time.tv_usec) as Nanos * 1000;
    Usage {
        user: nanos(usage.ru_utime),
        system: nanos(usage.ru_stime),
        page_faults: usage.ru_minflt as u64,
        peak_pages: usage.ru_maxrss as u64 * 1024 / page_size() as u64,
    }
}
