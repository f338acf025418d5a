//! The values that only OpenMP's variables have. As in `value`, the text is already clean, and errors
//! are phrases to follow the offending value.

use treadle_common::value;

use super::{Binding, RunSchedule, ScheduleKind};

pub const MAX_INT: u32 = i32::MAX as u32;

/// A whole number of at least `least`. One that no `int` holds counts as the most that does.
pub fn number(text: &str, least: u32) -> Result<u32, String> {
    let whole = text.parse::<f64>().ok().filter(|n| n.fract() == 0.0 && *n >= least.into());
    let expected = || format!("expected a whole number of at least {least}");
    whole.map(|n| (n as u32).min(MAX_INT)).ok_or_else(expected)
}

pub fn word(text: &str, words: &[&'static str]) -> Result<&'static str, String> {
    value::choice(text.trim(), words, |word| word)
}

/// `[modifier:]kind[,chunk]`
pub fn schedule(text: &str) -> Result<RunSchedule, String> {
    let (modifier, rest) = text.split_once(':').unwrap_or(("nonmonotonic", text));
    let (kind, chunk) = rest.split_once(',').unwrap_or((rest, ""));
    Ok(RunSchedule {
        monotonic: word(modifier, &["monotonic", "nonmonotonic"])? == "monotonic",
        kind: value::choice(kind.trim(), &ScheduleKind::ALL, ScheduleKind::name)?,
        chunk: if chunk.is_empty() { 0 } else { number(chunk.trim(), 0)? },
    })
}

/// A boolean, or a policy per nesting level.
pub fn bindings(text: &str) -> Result<Vec<Binding>, String> {
    if let Ok(is_on) = value::boolean(text) {
        return Ok(vec![if is_on { Binding::On } else { Binding::Off }]);
    }
    let policy = |name: &str| match name.trim().to_ascii_lowercase().as_str() {
        "primary" | "master" => Ok(Binding::Primary),
        "close" => Ok(Binding::Close),
        "spread" => Ok(Binding::Spread),
        _ => Err("expected true, false, or a list of primary, close and spread".to_owned()),
    };
    text.split_terminator(',').map(policy).collect()
}
