//! The file that a process's trace goes to.
//!
//! Every process of a run inherits one path. The file's first line names its run and its writer. A
//! process replaces the file unless that run is its own or that writer lives; then it adds its pid to
//! the name. No descriptor is kept open, since programs close those that they do not know.

#![forbid(unsafe_code)]

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::json::{self, Head};
use super::run;
use crate::os::{file, process};

pub(super) struct Destination {
    pub path: PathBuf,
    /// The path that was asked for is another process's.
    pub is_diverted: bool,
    /// A pipe or a device, which is opened once, when the trace ends.
    pub is_stream: bool,
    /// Where the events end and the tail begins.
    end: u64,
    length: u64,
}

fn own_head() -> Head {
    Head { run: run::this().id, writer: std::process::id() }
}

impl Destination {
    /// The path itself, whoever had it.
    pub(super) fn take(path: &Path) -> io::Result<Self> {
        let mut own =
            Self { path: path.into(), is_diverted: false, is_stream: false, end: 0, length: 0 };
        own.is_stream = is_stream(path);
        if !own.is_stream {
            let file = own.open()?;
            file.set_len(0)?;
            own.extend(&file, [].into_iter(), json::tail(0, false))?;
        }
        Ok(own)
    }

    /// The path itself, unless another process has it.
    pub(super) fn share(path: &Path) -> io::Result<Self> {
        if is_stream(path) {
            return Self::take(path);
        }
        // Held from the look to the claim. Whoever else has locked the file is using it.
        let locked = file::try_lock(
            File::options().read(true).write(true).create(true).truncate(false).open(path)?,
        );
        if locked.as_deref().is_some_and(|file| !is_taken(file)) {
            return Self::take(path);
        }
        let path = with_pid(path, std::process::id());
        Ok(Self { is_diverted: true, ..Self::take(&path)? })
    }

    pub(super) fn open(&self) -> io::Result<File> {
        file::open_to_write(&self.path)
    }

    /// Adds batches of events to the `file` that `open` gave. Each is written together with the tail,
    /// so that a process which is killed leaves whole JSON.
    pub(super) fn extend(
        &mut self,
        mut file: &File,
        batches: impl Iterator<Item = Vec<u8>>,
        mut tail: Vec<u8>,
    ) -> io::Result<()> {
        let head = (self.end == 0).then(|| json::head(own_head()));
        let batches = head.into_iter().chain(batches);
        if self.is_stream {
            return batches.chain([tail]).try_for_each(|bytes| file.write_all(&bytes));
        }
        if file.metadata()?.len() != self.length {
            return Err(io::Error::other("something else has changed or removed the file"));
        }
        // It must cover the tail before it.
        tail.resize(tail.len().max((self.length - self.end) as usize), b' ');
        for batch in batches.chain([Vec::new()]) {
            file.write_all_at(&[&batch[..], &tail].concat(), self.end)?;
            self.end += batch.len() as u64;
        }
        self.length = self.end + tail.len() as u64;
        Ok(())
    }
}

fn is_stream(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
}

fn is_taken(file: &File) -> bool {
    let mut start = Vec::new();
    _ = file.take(128).read_to_end(&mut start);
    let own = own_head();
    json::parse_head(&start).is_some_and(|Head { run, writer }| {
        run == own.run || (writer != own.writer && process::exists(writer))
    })
}

/// `trace.json` becomes `trace.1234.json`.
fn with_pid(path: &Path, pid: u32) -> PathBuf {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!(".{pid}"));
    if let Some(extension) = path.extension() {
        name.push(".");
        name.push(extension);
    }
    path.with_file_name(name)
}
