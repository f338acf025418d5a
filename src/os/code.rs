//! The process's code: which libraries hold it, and who is calling.

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::slice;

use object::NativeEndian;
use object::elf::FileHeader64;
use object::read::elf::FileHeader;

use super::file::Mapping;
use super::process;

/// A shared object, or the program itself.
#[derive(PartialEq)]
pub struct Library {
    /// Empty for the program.
    path: PathBuf,
    bias: usize,
    code: Vec<Range<usize>>,
    /// Bytes that tell this build from another: its notes, which hold the build id, and their places
    /// in the file.
    notes: Vec<(usize, Vec<u8>)>,
    program_headers: Vec<u8>,
}

impl Library {
    pub fn all() -> Vec<Self> {
        unsafe extern "C" fn add(
            info: *mut libc::dl_phdr_info,
            _: usize,
            all: *mut c_void,
        ) -> c_int {
            // SAFETY: the loader describes an object that it keeps loaded meanwhile, and `all` is the
            // vector below.
            unsafe { (*all.cast::<Vec<Library>>()).push(Library::new(&*info)) };
            0
        }
        let mut all = Vec::new();
        // SAFETY: the vector outlives the call.
        unsafe { libc::dl_iterate_phdr(Some(add), (&raw mut all).cast()) };
        all
    }

    /// # Safety
    /// `info` is the loader's, and its object is loaded.
    unsafe fn new(info: &libc::dl_phdr_info) -> Self {
        let bias = info.dlpi_addr as usize;
        // SAFETY: by this function's contract.
        let (path, headers) = unsafe {
            let path = if info.dlpi_name.is_null() { c"" } else { CStr::from_ptr(info.dlpi_name) };
            (path, slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()))
        };
        let memory = |header: &libc::Elf64_Phdr| {
            let start = bias.wrapping_add(header.p_vaddr as usize);
            start..start + header.p_memsz as usize
        };
        let loaded = |flag| {
            let has =
                move |it: &&libc::Elf64_Phdr| it.p_type == libc::PT_LOAD && it.p_flags & flag != 0;
            headers.iter().filter(has).map(memory)
        };
        let notes = headers.iter().filter(|it| it.p_type == libc::PT_NOTE).filter_map(|header| {
            let Range { start, end } = memory(header);
            loaded(libc::PF_R).find(|segment| segment.start <= start && end <= segment.end)?;
            // SAFETY: it lies in a readable segment.
            let bytes = unsafe { slice::from_raw_parts(start as *const u8, end - start) };
            Some((header.p_offset as usize, bytes.to_vec()))
        });
        // SAFETY: the headers are integers without padding.
        let bytes = unsafe { slice::from_raw_parts(headers.as_ptr().cast(), size_of_val(headers)) };
        Self {
            path: OsStr::from_bytes(path.to_bytes()).into(),
            bias,
            code: loaded(libc::PF_X).collect(),
            notes: notes.collect(),
            program_headers: bytes.to_vec(),
        }
    }

    /// Without its folder.
    pub fn name(&self) -> String {
        self.path.file_name().map_or_else(process::program_name, |it| it.to_string_lossy().into())
    }

    pub fn contains(&self, address: usize) -> bool {
        self.code.iter().any(|segment| segment.contains(&address))
    }

    /// As symbol tables and `addr2line` have it.
    pub fn offset_of(&self, address: usize) -> usize {
        address.wrapping_sub(self.bias)
    }

    /// `None` if it is gone, or another build has taken its place.
    pub fn file(&self) -> Option<Mapping> {
        if !self.path.as_os_str().is_empty() {
            return self.file_at(&self.path);
        }
        self.file_at(Path::new("/proc/self/exe")).or_else(|| self.file_at(process::started_as()?))
    }

    fn file_at(&self, path: &Path) -> Option<Mapping> {
        let file = Mapping::of(path)?;
        let holds = |place, bytes: &[u8]| file.get(place..).is_some_and(|it| it.starts_with(bytes));
        let header = FileHeader64::<NativeEndian>::parse(&*file).ok()?;
        let is_same = holds(header.e_phoff(NativeEndian) as usize, &self.program_headers)
            && self.notes.iter().all(|(place, bytes)| holds(*place, bytes));
        is_same.then_some(file)
    }
}

const GO_ON: c_int = 0;
const STOP: c_int = 4;
type Step = unsafe extern "C" fn(frame: *mut c_void, state: *mut c_void) -> c_int;

// The library has a copy of the unwinder of its own: see library/build.rs.
unsafe extern "C" {
    fn _Unwind_Backtrace(step: Step, state: *mut c_void) -> c_int;
    fn _Unwind_GetIP(frame: *mut c_void) -> usize;
}

/// The unwinder fills its tables at its first use. Until then, an exception that escapes a callback
/// would abort the process with no message.
pub fn prepare_unwinder() {
    extern "C" fn stop(_: *mut c_void, _: *mut c_void) -> c_int {
        STOP
    }
    // SAFETY: `stop` reads nothing.
    unsafe { _Unwind_Backtrace(stop, std::ptr::null_mut()) };
}

/// The calling thread's nearest return addresses, innermost first, as far as unwind tables lead.
pub fn callers() -> Vec<usize> {
    const MOST: usize = 24;
    unsafe extern "C" fn step(frame: *mut c_void, callers: *mut c_void) -> c_int {
        // SAFETY: the frame is the unwinder's, and `callers` is the vector below.
        let (callers, address) = unsafe { (&mut *callers.cast::<Vec<_>>(), _Unwind_GetIP(frame)) };
        callers.push(address);
        if callers.len() < MOST { GO_ON } else { STOP }
    }
    let mut callers = Vec::with_capacity(MOST);
    // SAFETY: the vector outlives the call.
    unsafe { _Unwind_Backtrace(step, (&raw mut callers).cast()) };
    callers
}
