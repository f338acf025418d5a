//! Keeping a command's output out of the way, and showing its end if the command fails.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::ffi::OsStrExt;
use std::process::{Command, Stdio};

use crate::outcome::{Failure, Result};
use crate::{os, text};

const TAIL_BYTES: u64 = 8192;
const TAIL_LINES: usize = 20;

/// Returns the file that will hold its standard error, unless that is shown.
pub fn redirect(command: &mut Command, show_output: bool) -> Result<Option<File>> {
    command.stdin(Stdio::null());
    if show_output {
        command.stdout(io::stderr());
        return Ok(None);
    }
    // Not a pipe: reading one would take CPU time from the command.
    let failure = |error| Failure::io("keep the command's output", &error);
    let errors = os::files::anonymous("treadle").map_err(failure)?;
    command.stdout(Stdio::null()).stderr(errors.try_clone().map_err(failure)?);
    Ok(Some(errors))
}

/// To follow a sentence. Empty if there are none.
pub fn last_words(whose: &str, errors: Option<File>) -> String {
    match errors.and_then(|file| tail(file).ok()).unwrap_or_default() {
        tail if tail.is_empty() => String::new(),
        tail => format!(" {whose} standard error ended with:\n  {}", tail.join("\n  ")),
    }
}

fn tail(mut file: File) -> io::Result<Vec<String>> {
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
    let mut bytes = Vec::new();
    file.take(TAIL_BYTES).read_to_end(&mut bytes)?;
    let text = text::unicode(OsStr::from_bytes(&bytes));
    let lines: Vec<_> = text.lines().map(text::plain).collect();
    Ok(lines[lines.len().saturating_sub(TAIL_LINES)..].to_vec())
}
