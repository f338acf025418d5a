//! Tells, before a program starts, whether the loader will put Treadle under it.

use std::env;
use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use object::read::elf::{FileHeader, ProgramHeader};
use object::{Endianness, FileKind, ReadCache, elf};

use crate::{installation, os, text};

/// The kernel's limits on scripts.
const MAX_INTERPRETERS: usize = 5;
const MAX_FIRST_LINE: u64 = 256;

const OWN_MACHINE: u16 =
    if cfg!(target_arch = "aarch64") { elf::EM_AARCH64 } else { elf::EM_X86_64 };

/// The file that `execvp` would run.
pub fn find_program(name: &OsStr) -> Option<PathBuf> {
    let is_runnable = |path: &PathBuf| path.is_file() && os::files::may_execute(path);
    if name.as_bytes().contains(&b'/') {
        return Some(name.into()).filter(is_runnable);
    }
    let search_path = env::var_os("PATH").unwrap_or_else(|| "/bin:/usr/bin".into());
    env::split_paths(&search_path).map(|folder| folder.join(name)).find(is_runnable)
}

/// Why nothing in the program can be captured, if that is so.
pub fn obstacle(name: &OsStr) -> Option<String> {
    let scripts = std::iter::successors(find_program(name), |path| interpreter(path));
    let program = scripts.take(MAX_INTERPRETERS + 1).last()?;
    let reason = privilege(&program).or_else(|| linkage(&program))?;
    Some(format!("{} {reason}, so Treadle can capture nothing in it", text::quoted(&program)))
}

fn interpreter(script: &Path) -> Option<PathBuf> {
    let mut start = Vec::new();
    File::open(script).ok()?.take(MAX_FIRST_LINE).read_to_end(&mut start).ok()?;
    let line = start.strip_prefix(b"#!")?.split(|&byte| byte == b'\n').next()?;
    let word = line.split(|byte| b" \t".contains(byte)).find(|word| !word.is_empty())?;
    Some(PathBuf::from(OsStr::from_bytes(word))).filter(|path| path.is_file())
}

/// The loader ignores a preload in a program that gains privileges.
fn privilege(program: &Path) -> Option<&'static str> {
    let (file, (user, group)) = (program.metadata().ok()?, os::process::identity());
    let has = |bits| file.mode() & bits == bits;
    let reason = if has(libc::S_ISUID) && file.uid() != user {
        "is setuid"
    } else if has(libc::S_ISGID | libc::S_IXGRP) && file.gid() != group {
        "is setgid"
    } else if user != 0 && os::files::has_capabilities(program) {
        "has file capabilities"
    } else {
        return None;
    };
    (!os::files::is_mounted_with(program, libc::ST_NOSUID)).then_some(reason)
}

fn linkage(program: &Path) -> Option<&'static str> {
    const FOREIGN: Option<&str> = Some("is built for another processor");
    let data = &ReadCache::new(File::open(program).ok()?);
    if FileKind::parse(data).ok()? == FileKind::Elf32 {
        return FOREIGN;
    }
    let header = elf::FileHeader64::<Endianness>::parse(data).ok()?;
    let endian = header.endian().ok()?;
    if header.e_machine(endian) != OWN_MACHINE {
        return FOREIGN;
    }
    let segments = header.program_headers(endian, data).ok()?;
    let Some(loader) =
        segments.iter().find_map(|segment| segment.interpreter(endian, data).ok()?)
    else {
        // The loader itself may be run as a program, and names no other.
        return (installation::stem(program) != "ld").then_some("is statically linked");
    };
    memchr::memmem::find(loader, b"/ld-musl-").map(|_| "is built for musl, not glibc")
}
