//! Asks the installed libraries themselves, in a second process that has the command's environment.
//!
//! That process is this executable under the preload, so its answer also shows that the preload
//! works. It may load one of the user's libraries, which must not take the report down with it.

use std::ffi::{CStr, OsStr, OsString, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Stdio;
use std::sync::Mutex;
use std::{mem, ptr, slice};

use serde_json::{Value, json};

use crate::launch::{self, Launcher};
use crate::outcome::{Ending, Failure, Result};
use crate::{os, text};

/// The second process's subcommand, which is not for users.
pub const VERB: &str = "__inspect";

/// Settings under which merely loading Treadle would print or write something.
const NOISY: [&str; 4] = ["TREADLE_TRACE", "TREADLE_SUMMARY", "TREADLE_VERBOSE", "OMP_DISPLAY_ENV"];

/// What the core says of itself.
pub struct Configuration {
    /// The lines of `treadle_get_parallel_info`, split at their first colon.
    pub lines: Vec<(String, String)>,
    pub cores: u32,
    pub cores_reason: String,
    pub allowed_cpus: Vec<u64>,
    pub openmp_threads: Option<u64>,
    /// About values that it ignored.
    pub warnings: Vec<String>,
}

pub fn configuration(launcher: &Launcher) -> Result<Configuration> {
    let failure = |why: &str| Failure::new(format!("Treadle's libraries do not load: {why}"));
    let answer = ask(launcher, None).map_err(|why| failure(&why))?;
    parse_configuration(&answer).ok_or_else(|| failure("they are of another version"))
}

fn parse_configuration(answer: &Value) -> Option<Configuration> {
    let lines = answer["info"].as_str()?.lines().filter_map(|line| line.split_once(": "));
    let (_, cores) = lines.clone().find(|&(name, _)| name == "usable cores")?;
    let (count, reason) = cores.split_once(" (")?;
    let warnings = answer["warnings"].as_array()?.iter().filter_map(Value::as_str);
    Some(Configuration {
        lines: lines.map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
        cores: count.parse().ok()?,
        cores_reason: reason.strip_suffix(')').unwrap_or(reason).to_owned(),
        allowed_cpus: answer["cpus"].as_array()?.iter().filter_map(Value::as_u64).collect(),
        openmp_threads: answer["openmp_threads"].as_u64(),
        warnings: warnings.map(str::to_owned).collect(),
    })
}

/// `None` if the adapter attaches this copy.
pub fn why_openblas_is_left_alone(launcher: &Launcher, library: &Path) -> Option<String> {
    let answer = match ask(launcher, Some(library)) {
        Ok(answer) => answer,
        Err(why) => return Some(format!("it could not be checked: {why}")),
    };
    // A line is "state TAB reason TAB path", with these two characters escaped in the path.
    let end = format!("\t{}", text::unicode(library).replace('\n', r"\n").replace('\t', r"\t"));
    let mut lines = answer.as_str().unwrap_or_default().split('\n');
    match lines.find_map(|line| line.strip_suffix(&end)?.split_once('\t')) {
        Some(("attached", _)) => None,
        Some((_, reason)) => Some(reason.to_owned()),
        None => Some("the adapter does not recognise this build".to_owned()),
    }
}

fn ask(launcher: &Launcher, library: Option<&Path>) -> std::result::Result<Value, String> {
    let mut words = vec![OsString::from(&launcher.installation.executable), VERB.into()];
    words.extend(library.map(OsString::from));
    let mut environment = launcher.treadle.clone();
    NOISY.into_iter().for_each(|name| environment.remove(name));
    let mut command = launch::command(&words, &environment);
    os::signals::keep_child_statuses();
    let output = command.stdin(Stdio::null()).output().map_err(|error| text::error(&error))?;
    // The user's own preloads may print too.
    let mut lines = output.stdout.split(|&byte| byte == b'\n');
    let answer =
        lines.find_map(|line| serde_json::from_slice(line.strip_prefix(VERB.as_bytes())?).ok());
    answer.ok_or_else(|| match output.stderr.trim_ascii() {
        [] => output.status.to_string(),
        said => text::unicode(OsStr::from_bytes(said)).replace("treadle: ", "").replace('\n', "; "),
    })
}

/// The second process's side.
pub fn answer(library: Option<&Path>) -> Result<Ending> {
    let answer = match library {
        Some(library) => openblas_report(library)?.into(),
        None => describe_core()?,
    };
    text::print(&format!("\n{VERB}{answer}\n")).map(|()| Ending::SUCCESS)
}

static WARNINGS: Mutex<Vec<String>> = Mutex::new(Vec::new());

type LogFn = extern "C" fn(*mut c_void, i32, *const c_char);

extern "C" fn keep_warning(_: *mut c_void, _level: i32, message: *const c_char) {
    // SAFETY: the core passes a C string.
    let message = unsafe { CStr::from_ptr(message) }.to_string_lossy();
    WARNINGS.lock().expect("a panic aborts").push(message.into_owned());
}

fn describe_core() -> Result<Value> {
    // SAFETY: the types are those of `treadle.h`, `treadle_common::internal` and `omp.h`. The array of
    // CPUs is never freed.
    let (info, cpus, openmp_threads) = unsafe {
        let set_log: extern "C" fn(LogFn, *mut c_void) = function(c"treadle_set_log_callback")?;
        set_log(keep_warning, ptr::null_mut());
        let info = text_from(function(c"treadle_get_parallel_info")?);
        let allowed: extern "C" fn(&mut usize) -> *const usize =
            function(c"treadle_internal_allowed_cpus")?;
        let mut count = 0;
        let cpus = allowed(&mut count);
        let max_threads = function::<extern "C" fn() -> i32>(c"omp_get_max_threads").ok();
        (info, slice::from_raw_parts(cpus, count), max_threads.map(|get| get()))
    };
    let warnings = WARNINGS.lock().expect("a panic aborts");
    Ok(json!({"info": info, "cpus": cpus, "openmp_threads": openmp_threads, "warnings": *warnings}))
}

fn openblas_report(library: &Path) -> Result<String> {
    // SAFETY: the user's command has just loaded this same library. A failed `dlopen` leaves a
    // message, and the report is written as by `snprintf`.
    unsafe {
        if libc::dlopen(os::files::c_path(library).as_ptr(), libc::RTLD_LAZY).is_null() {
            return Err(Failure::new(CStr::from_ptr(libc::dlerror()).to_string_lossy()));
        }
        Ok(text_from(function(c"treadle_openblas_report")?))
    }
}

/// # Safety
/// `F` must be the type of a pointer to that function.
unsafe fn function<F>(name: &CStr) -> Result<F> {
    // SAFETY: the name is a C string.
    let address = unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) };
    if address.is_null() {
        return Err(Failure::new(format!("{} is missing", name.to_string_lossy())));
    }
    // SAFETY: the caller's promise.
    Ok(unsafe { mem::transmute_copy(&address) })
}

/// Calls a function that writes as `snprintf` does.
fn text_from(write: extern "C" fn(*mut u8, usize) -> usize) -> String {
    let mut buffer = vec![0; write(ptr::null_mut(), 0) + 1];
    let length = write(buffer.as_mut_ptr(), buffer.len()).min(buffer.len() - 1);
    text::unicode(OsStr::from_bytes(&buffer[..length]))
}
