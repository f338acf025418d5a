//! The kinds of value that settings have. A value is trimmed and parsed, or else refused.
//!
//! The parsers take text from [`clean`], and their errors are phrases to follow the offending value.

#![forbid(unsafe_code)]

use std::ops::RangeInclusive;

/// Drops the white space around a value. An empty result means "unset".
pub fn clean(raw: &[u8]) -> String {
    String::from_utf8_lossy(raw).trim().to_owned()
}

/// Quotes a value for a message, escaping only what would not print as one line of text.
pub fn quote(raw: &[u8]) -> String {
    let mut text = String::new();
    for chunk in raw.utf8_chunks() {
        for c in chunk.valid().chars() {
            if c.is_control() || matches!(c, '\u{2028}' | '\u{2029}') {
                text.extend(c.escape_default());
            } else {
                text.push(c);
            }
        }
        text.push_str(&chunk.invalid().escape_ascii().to_string());
    }
    format!("\"{text}\"")
}

/// One of `choices`, by its name in any letter case.
pub fn choice<T: Copy>(
    text: &str,
    choices: &[T],
    name: fn(T) -> &'static str,
) -> Result<T, String> {
    let names: Vec<_> = choices.iter().copied().map(name).collect();
    match names.iter().position(|n| n.eq_ignore_ascii_case(text)) {
        Some(index) => Ok(choices[index]),
        None => Err(format!("expected one of {}", names.join(", "))),
    }
}

pub fn boolean(text: &str) -> Result<bool, String> {
    match (text.to_ascii_lowercase().as_str(), number(text)) {
        ("true" | "on" | "yes" | "y", _) | (_, Some(1.0)) => Ok(true),
        ("false" | "off" | "no" | "n", _) | (_, Some(0.0)) => Ok(false),
        // LLVM's OpenMP runtime also has these.
        ("t" | ".true." | ".t." | "enabled", _) => Ok(true),
        ("f" | ".false." | ".f." | "disabled", _) => Ok(false),
        _ => Err("expected 1, true, on or yes, or 0, false, off or no".to_owned()),
    }
}

/// A count from 1 to `max`. Of OpenMP's list with a count per nesting level, the first.
pub fn count(text: &str, max: u32) -> Result<u32, String> {
    counts(text, max).map(|levels| levels[0])
}

/// One or more counts from 1 to `max`, with commas between them. As on LLVM's OpenMP runtime, one that
/// is left out repeats the one before.
pub fn counts(text: &str, max: u32) -> Result<Vec<u32>, String> {
    let is_count = |n: &f64| n.fract() == 0.0 && (1.0..=f64::from(max)).contains(n);
    let mut count = None;
    let levels = text.strip_suffix(',').unwrap_or(text).split(',').map(str::trim).map(|level| {
        if !level.is_empty() {
            count = number(level).filter(is_count).map(|n| n as u32);
        }
        count
    });
    levels.collect::<Option<_>>().ok_or_else(|| {
        let each = if text.contains(',') { " for each nesting level" } else { "" };
        format!("expected a whole number from 1 to {max}{each}")
    })
}

/// The floor is glibc's on aarch64.
pub const STACK_SIZES: RangeInclusive<usize> = (128 << 10)..=(1 << 40);

/// A stack's size in bytes. As in OpenMP, units are powers of 1024 and a bare number is KiB.
pub fn stack_size(text: &str) -> Result<usize, String> {
    size(text, "KiB", STACK_SIZES)
}

/// `KMP_STACKSIZE`, where a bare number is bytes.
pub fn least_stack_size(text: &str) -> Result<usize, String> {
    size(text, "B", 1..=*STACK_SIZES.end())
}

fn size(text: &str, bare: &str, range: RangeInclusive<usize>) -> Result<usize, String> {
    let digits = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let unit = if digits == text { bare } else { &text[digits.len()..] };
    let unit = match unit.to_ascii_lowercase().as_str() {
        "b" => Some(1),
        "k" | "kb" | "kib" => Some(1 << 10),
        "m" | "mb" | "mib" => Some(1 << 20),
        "g" | "gb" | "gib" => Some(1 << 30),
        _ => None,
    };
    number(digits.trim_end())
        .zip(unit)
        .map(|(n, unit)| (n * f64::from(unit)).ceil() as usize)
        .filter(|bytes| range.contains(bytes))
        .ok_or_else(|| {
            let (min, max) = (size_text(*range.start()), size_text(*range.end()));
            format!("expected a size from {min} to {max}, where a bare number is {bare}")
        })
}

fn size_text(bytes: usize) -> String {
    let (shift, unit) = [(30, "GiB"), (20, "MiB"), (10, "KiB")]
        .into_iter()
        .find(|&(shift, _)| bytes.trailing_zeros() >= shift)
        .unwrap_or((0, "B"));
    format!("{} {unit}", bytes >> shift)
}

fn number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|n| (0.0..f64::INFINITY).contains(n))
}
