//! Turns the user's bytes into text, and writes the command's output.

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;

use treadle_common::value;

use crate::outcome::{Failure, Result};

/// For JSON. A byte that is not UTF-8 becomes `\xNN`.
pub fn unicode(raw: impl AsRef<OsStr>) -> String {
    let chunks = raw.as_ref().as_bytes().utf8_chunks();
    chunks.map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())).collect()
}

/// For a terminal: control characters are escaped too.
pub fn plain(raw: impl AsRef<OsStr>) -> String {
    let quoted = quoted(raw);
    quoted[1..quoted.len() - 1].to_owned()
}

pub fn quoted(raw: impl AsRef<OsStr>) -> String {
    value::quote(raw.as_ref().as_bytes())
}

/// Quotes the words that need it to be told apart.
pub fn command_line(words: &[OsString]) -> String {
    let is_simple = |byte: &u8| byte.is_ascii_alphanumeric() || b"%+,-./:=@_".contains(byte);
    let show = |word: &OsString| match word.as_bytes() {
        bytes @ [_, ..] if bytes.iter().all(is_simple) => plain(word),
        _ => quoted(word),
    };
    words.iter().map(show).collect::<Vec<_>>().join(" ")
}

/// The system's words, without Rust's "(os error 2)".
pub fn error(error: &io::Error) -> String {
    let text = error.to_string();
    text.split_once(" (os error").map_or(&*text, |(words, _)| words).to_owned()
}

pub fn counted(count: usize, noun: &str) -> String {
    let suffix = match count {
        1 => "",
        _ if noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{count} {noun}{suffix}")
}

pub fn print(text: &str) -> Result<()> {
    let mut out = io::stdout();
    let written = out.write_all(text.as_bytes()).and_then(|()| out.flush());
    written.map_err(|error| Failure::io("write to standard output", &error))
}

pub fn print_json(value: &serde_json::Value) -> Result<()> {
    print(&format!("{value:#}\n"))
}

/// Unlike `eprint!`, this does not panic if standard error is full.
pub fn print_to_stderr(text: &str) {
    _ = io::stderr().write_all(text.as_bytes());
}

pub fn tell(message: &str) {
    print_to_stderr(&format!("treadle: {message}\n"));
}
