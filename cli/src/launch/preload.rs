//! `LD_PRELOAD` and `PYTHONPATH`, which have no way to quote a path.

use std::ffi::{OsStr, OsString};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use super::Environment;
use crate::installation::is_treadle_library;
use crate::outcome::{Failure, Result};
use crate::text;

/// What the loader splits at or expands, in `LD_PRELOAD` and in `LD_LIBRARY_PATH`.
const SPECIAL_IN_PRELOAD: &[u8] = b" :$";
const SPECIAL_IN_SEARCH_PATH: &[u8] = b":;$";
/// In the libraries' folder. It holds a `sitecustomize.py`, which Python runs at start-up.
const PYTHON_STARTUP: &str = "treadle/python-startup";

pub fn preloaded(environment: &Environment) -> Vec<PathBuf> {
    let list = environment.get("LD_PRELOAD").unwrap_or_default();
    let entries = list.as_bytes().split(|byte| b" :".contains(byte));
    entries.filter(|entry| !entry.is_empty()).map(|entry| OsStr::from_bytes(entry).into()).collect()
}

pub fn remove_treadle(environment: &mut Environment) {
    environment.remove_entries("PYTHONPATH", |entry| entry.ends_with(PYTHON_STARTUP));
    let (ours, others): (Vec<_>, Vec<_>) =
        preloaded(environment).into_iter().partition(|entry| is_treadle_library(entry));
    if ours.is_empty() {
        return;
    }
    match others.as_slice() {
        [] => environment.remove("LD_PRELOAD"),
        _ => environment.set("LD_PRELOAD", joined(others)),
    }
}

/// Puts `files` ahead of the user's own preloads, which may include another OpenMP runtime.
pub fn add(environment: &mut Environment, folder: &Path, files: &[&str]) -> Result<()> {
    let prefix = if lacks(folder, SPECIAL_IN_PRELOAD) {
        folder.to_owned()
    } else if lacks(folder, SPECIAL_IN_SEARCH_PATH) {
        environment.prepend("LD_LIBRARY_PATH", folder);
        PathBuf::new()
    } else {
        link_to(folder).map_err(|error| {
            Failure::new(format!(
                "the loader cannot preload from {}, because of a ':', ';' or '$' in the path, and \
                 no link to it could be made: {}. Move Treadle, or set XDG_CACHE_HOME to a \
                 writable folder with a plain path.",
                text::quoted(folder),
                text::error(&error)
            ))
        })?
    };
    environment.prepend("LD_PRELOAD", joined(files.iter().map(|file| prefix.join(file))));
    let plain_folder = if prefix.as_os_str().is_empty() { folder } else { &prefix };
    environment.prepend("PYTHONPATH", plain_folder.join(PYTHON_STARTUP));
    // AddressSanitizer aborts if any library comes before its own. These define nothing of libc's.
    environment.prepend("ASAN_OPTIONS", "verify_asan_link_order=0");
    Ok(())
}

fn joined(paths: impl IntoIterator<Item = PathBuf>) -> OsString {
    paths.into_iter().map(PathBuf::into_os_string).collect::<Vec<_>>().join(OsStr::new(":"))
}

fn lacks(path: &Path, special: &[u8]) -> bool {
    !path.as_os_str().as_bytes().iter().any(|byte| special.contains(byte))
}

/// A link with a plain path. It must outlast this process, which becomes the command, and be where
/// no other user can replace it.
fn link_to(folder: &Path) -> io::Result<PathBuf> {
    let absolute = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")));
    let cache = cache.filter(|cache| lacks(cache, SPECIAL_IN_PRELOAD));
    let links =
        cache.ok_or(io::Error::other("there is no such cache folder"))?.join("treadle/links");

    let mut hasher = DefaultHasher::new();
    folder.hash(&mut hasher);
    let link = links.join(format!("{:016x}", hasher.finish()));
    fs::create_dir_all(&links)?;
    match symlink(folder, &link) {
        Err(error) if !fs::read_link(&link).is_ok_and(|target| target == folder) => Err(error),
        _ => Ok(link),
    }
}
