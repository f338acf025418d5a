//! Reads values as people and their tools write them.
//!
//! Uses nothing but `std`, so that another crate can include this file by path. The parsers take
//! text from [`clean`], and their errors are phrases to follow the offending value.

use std::ops::RangeInclusive;

/// Strips what editors and env files leave around a value. An empty result means "unset".
pub fn clean(raw: &[u8]) -> String {
    let mut text = String::new();
    for chunk in raw.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|byte| match byte {
            // Windows-1252's quotes and non-breaking space, and UTF-16's byte order mark.
            0x91..=0x94 | 0xA0 | 0xFE | 0xFF => ' ',
            _ => char::REPLACEMENT_CHARACTER,
        }));
    }
    let text = text.replace(is_blank, " ");
    let is_padding = |c| " \"'\u{2018}\u{2019}\u{201C}\u{201D}".contains(c);
    // Not every reader of env files removes a comment after the value.
    let text = text.split_once(" #").map_or(&*text, |(value, _)| value);
    text.trim_matches(is_padding).to_owned()
}

fn is_blank(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{200B}' | '\u{FEFF}')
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
        _ => Err("expected 1, true, on or yes, or 0, false, off or no".to_owned()),
    }
}

/// A count from 1 to `max`. Of OpenMP's list with a count per nesting level, the first.
pub fn count(text: &str, max: u32) -> Result<u32, String> {
    counts(text, max).map(|levels| levels[0])
}

/// One or more counts from 1 to `max`, with commas between them.
pub fn counts(text: &str, max: u32) -> Result<Vec<u32>, String> {
    let is_count = |n: &f64| n.fract() == 0.0 && (1.0..=f64::from(max)).contains(n);
    let levels = text.trim_end_matches(',').split(',');
    let levels = levels.map(|level| number(level.trim()).filter(is_count).map(|n| n as u32));
    levels.collect::<Option<_>>().ok_or_else(|| {
        let each = if text.contains(',') { " for each nesting level" } else { "" };
        format!("expected a whole number from 1 to {max}{each}")
    })
}

/// The floor is glibc's on aarch64.
pub const STACK_SIZES: RangeInclusive<usize> = (128 << 10)..=(1 << 40);

/// A stack's size in bytes. As in OpenMP, units are powers of 1024 and a bare number is KiB.
pub fn stack_size(text: &str) -> Result<usize, String> {
    // The lower ceiling catches `8388608`, meant as bytes.
    let has_unit = text.ends_with(|c: char| c.is_ascii_alphabetic());
    let range = if has_unit { STACK_SIZES } else { *STACK_SIZES.start()..=(4 << 30) };
    size(text, "KiB", range)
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

/// Parsed as a float, because templates write whole numbers as `4.0` or `4e+00`.
fn number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|n| (0.0..f64::INFINITY).contains(n))
}
