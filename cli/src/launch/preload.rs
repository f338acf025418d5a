//! `LD_PRELOAD` and `PYTHONPATH`, which have no way to quote a path.

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::Environment;
use crate::installation::is_treadle_library;
use crate::outcome::{Ending, Failure, Result};
use crate::text;

/// For the Python package, whose `activate()` gives its children the same preload.
pub const VERB: &str = "__preload";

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
pub fn add(environment: &mut Environment, folder: &Path, files: &[impl AsRef<Path>]) -> Result<()> {
    let prefix = if lacks(folder, SPECIAL_IN_PRELOAD) {
        folder.to_owned()
    } else if lacks(folder, SPECIAL_IN_SEARCH_PATH) {
        environment.prepend("LD_LIBRARY_PATH", folder);
        PathBuf::new()
    } else {
        return Err(Failure::new(format!(
            "the loader cannot preload from {}, because of a ':', ';' or '$' in the path. Install \
             Treadle elsewhere.",
            text::quoted(folder),
        )));
    };
    environment.prepend("LD_PRELOAD", joined(files.iter().map(|file| prefix.join(file))));
    environment.prepend("PYTHONPATH", folder.join(PYTHON_STARTUP));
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

/// Prints the variables that would change, each as `NAME=VALUE` and a null character.
pub fn answer(folder: &Path, files: &[OsString]) -> Result<Ending> {
    let mut environment = Environment::default();
    remove_treadle(&mut environment);
    add(&mut environment, folder, files)?;
    let entry =
        |(name, value): (&str, &OsStr)| [name.as_bytes(), b"=", value.as_bytes(), b"\0"].concat();
    let entries: Vec<_> = environment.new_values().flat_map(entry).collect();
    let mut output = io::stdout();
    let printed = output.write_all(&entries).and_then(|()| output.flush());
    printed.map(|()| Ending::SUCCESS).map_err(|error| Failure::io("print the variables", &error))
}
