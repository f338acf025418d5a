//! Starting and ending the process's one trace.

#![forbid(unsafe_code)]

use std::ffi::OsString;
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU32};
use std::sync::{Arc, Mutex, MutexGuard};

use crossbeam_utils::CachePadded;

use super::destination::Destination;
use super::recording::{Pen, Recording};
use super::run;
use super::writer::Writer;
use crate::error::{Error, Outcome};
use crate::os::cancellation;
use crate::per_process::{PerProcess, lock};
use crate::settings::quote;
use crate::{config, log, os};

/// The number of the trace that is on, or 0. It changes under the lock of `ACTIVE`, and in a forked
/// child, so that no thread there takes its parent's recording for its own.
static CURRENT: CachePadded<AtomicU32> = CachePadded::new(AtomicU32::new(0));
static LAST_NUMBER: AtomicU32 = AtomicU32::new(0);
/// Where the trace was asked to go, as a C string. It changes only while no trace is on, so a forked
/// child can read it without its parent's lock. It is as long as a path can be.
static PATH: [AtomicU8; 4096] = [const { AtomicU8::new(0) }; 4096];
/// Empty while a trace is on, until its first span, unless `start` began it in this process.
static ACTIVE: PerProcess<Mutex<Option<Trace>>> = PerProcess::new();

struct Trace {
    recording: Arc<Recording>,
    writer: Writer,
    /// The first, which ends the writing.
    failure: Option<io::Error>,
}

#[inline]
pub fn is_on() -> bool {
    CURRENT.load(Relaxed) != 0
}

pub(super) fn is_current(number: u32) -> bool {
    CURRENT.load(Relaxed) == number
}

fn active() -> MutexGuard<'static, Option<Trace>> {
    lock(ACTIVE.get().unwrap_or_else(|| ACTIVE.init(Mutex::default).0))
}

/// One that is too long is cut to a length that the system still refuses.
fn set_path(path: &Path) {
    let bytes = path.as_os_str().as_encoded_bytes().iter().chain(&[0]);
    PATH.iter().zip(bytes).for_each(|(place, &byte)| place.store(byte, Relaxed));
}

fn path() -> PathBuf {
    let bytes = PATH.iter().map(|byte| byte.load(Relaxed)).take_while(|&byte| byte != 0);
    OsString::from_vec(bytes.collect()).into()
}

fn take_next_number() {
    CURRENT.store(LAST_NUMBER.fetch_add(1, Relaxed) % u32::MAX + 1, Release);
}

/// A relative path must not follow the process to another directory.
fn anchored(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.into())
}

/// Turns on the trace that `TREADLE_TRACE` asks for, once. It touches no file until there is a span.
pub fn follow_settings() {
    run::this();
    let Some(path) = &config::settings().trace else { return };
    let _active = active();
    if LAST_NUMBER.load(Relaxed) == 0 {
        set_path(&anchored(path));
        take_next_number();
    }
}

pub fn start(path: &Path) -> Outcome {
    follow_settings();
    let mut active = active();
    if is_on() {
        return Err(Error::InvalidState("a trace is on already, from a call or TREADLE_TRACE"));
    }
    let path = anchored(path);
    let destination = cancellation::held_off(|| Destination::take(&path));
    let destination = destination.map_err(|error| refusal(&path, &error))?;
    set_path(&path);
    take_next_number();
    *active = Some(Trace::new(destination));
    Ok(())
}

pub fn stop() -> Outcome {
    follow_settings();
    if let Some(notice) = end()? {
        log::write(log::Level::Info, &notice);
    }
    Ok(())
}

/// Returns anything that the user should know about the file.
fn end() -> Result<Option<String>, Error> {
    let mut active = active();
    if CURRENT.swap(0, Relaxed) == 0 {
        return Err(Error::InvalidState("no trace is on"));
    }
    // Written under the lock, so that neither the next trace nor the exit can cut the file short.
    active.take().map_or(Ok(None), |trace| cancellation::held_off(|| trace.finish()))
}

/// Writes the spans so far, so that they outlast the process however it ends.
pub(super) fn save() {
    if let Some(trace) = is_on().then(active).as_deref_mut().and_then(Option::as_mut) {
        trace.save();
    }
}

/// A pen for the calling thread, if a trace is on.
#[cold]
pub(super) fn join() -> Option<Pen> {
    // A trace that is being written has been turned off, and its lock is not worth waiting for.
    let mut active = is_on().then(active).filter(|_| CURRENT.load(Acquire) != 0)?;
    if active.is_none() {
        let path = &path();
        match cancellation::held_off(|| Destination::share(path)) {
            Ok(destination) => *active = Some(Trace::new(destination)),
            Err(error) => {
                CURRENT.store(0, Relaxed);
                drop(active);
                log::warn(&format!("{}; going on without it", cannot_write(path, &error)));
                return None;
            }
        }
    }
    active.as_ref().map(|trace| Pen::new(Arc::clone(&trace.recording)))
}

pub(super) fn after_fork() {
    if is_on() {
        take_next_number();
    }
}

pub(super) fn at_exit() {
    // Another thread may be writing the file even if no trace is on.
    if ACTIVE.get().is_none() {
        return;
    }
    match end() {
        Ok(Some(notice)) => os::write_to_stderr(&format!("treadle: {notice}\n")),
        Err(Error::InvalidArgument(why)) => {
            os::write_to_stderr(&format!("treadle: warning: {why}\n"));
        }
        _ => {}
    }
}

fn quoted(path: &Path) -> String {
    quote(path.as_os_str().as_encoded_bytes())
}

fn cannot_write(path: &Path, error: &io::Error) -> String {
    format!("cannot write the trace to {}: {error}", quoted(path))
}

fn refusal(path: &Path, error: &io::Error) -> Error {
    Error::InvalidArgument(cannot_write(path, error).into())
}

impl Trace {
    fn new(destination: Destination) -> Self {
        let recording = Arc::new(Recording::new(CURRENT.load(Relaxed)));
        Self { writer: Writer::new(destination, recording.began), recording, failure: None }
    }

    fn save(&mut self) {
        if self.failure.is_some() || self.writer.destination.is_stream {
            return;
        }
        // A process that is out of descriptors may have one next time.
        if let Ok(file) = self.writer.destination.open() {
            self.failure = self.writer.write(&file, self.recording.take_news(false), false).err();
        }
    }

    fn finish(self) -> Result<Option<String>, Error> {
        let Self { recording, mut writer, failure } = self;
        let news = recording.take_news(true);
        let file = failure.map_or_else(|| writer.destination.open(), Err);
        let outcome = file.and_then(|file| writer.write(&file, news, true));
        let Writer { destination, written: kept, dropped, .. } = writer;
        outcome.map_err(|error| refusal(&destination.path, &error))?;
        let path = quoted(&destination.path);
        Ok(match dropped {
            0 if destination.is_diverted => Some(format!("this process's trace is in {path}")),
            0 => None,
            _ => Some(format!("{path} has the first {kept} spans; {dropped} more were dropped")),
        })
    }
}
