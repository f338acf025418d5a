//! The input is the value of every variable that the core reads.

#![no_main]

#[allow(dead_code, unused_imports)]
#[path = "../../../src/settings/mod.rs"]
mod settings;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use settings::{Backend, MAX_THREADS, Settings};
use treadle_fuzz::assert_one_line;

fn read(value: &[u8]) -> (Settings, Vec<String>) {
    Settings::read(|_| Some(OsStr::from_bytes(value).to_owned()))
}

libfuzzer_sys::fuzz_target!(|value: &[u8]| {
    let (settings, warnings) = read(value);
    for count in [settings.num_threads, settings.interop_threads].into_iter().flatten() {
        assert!((1..=MAX_THREADS).contains(&count.value));
    }
    assert!(settings.stack_size.is_none_or(|size| ((128 << 10)..=(1 << 40)).contains(&size)));
    assert!(settings.trace.as_ref().is_none_or(|path| !path.as_os_str().is_empty()));
    warnings.iter().for_each(|warning| assert_one_line(warning));

    // Nothing is both a count and a backend, so only a blank value gets by without a warning.
    if warnings.is_empty() {
        assert_eq!(settings, read(b"").0);
    }
    // A line end from another system changes nothing.
    assert_eq!(read(&[value, b"\r"].concat()).0, settings);
    if let Ok(name) = str::from_utf8(value) {
        let by_call = Backend::parse(name).inspect_err(|problem| assert_one_line(problem));
        assert_eq!(by_call.ok(), settings.backend.map(|backend| backend.value));
    }
});
