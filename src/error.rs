//! Why a call failed.

use std::borrow::Cow;
use std::num::NonZeroI32;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Error {
    /// A callback's own code, which Treadle only passes on.
    Callback(NonZeroI32),
    /// The status that a graph's node or a lane's hook ended with, and words that name the culprit.
    Attributed(NonZeroI32, Box<str>),
    InvalidArgument(Box<str>),
    InvalidState(&'static str),
    NoThreads(Box<str>),
    NoMemory(Cow<'static, str>),
    Timeout,
    Cancelled,
    Forked,
    TeamBroken,
}

pub type Outcome = Result<(), Error>;

/// What a callback returned. It fits a register, so the hot paths use it rather than `Outcome`.
pub type CallbackResult = Result<(), NonZeroI32>;

#[inline]
pub fn callback_result(code: i32) -> CallbackResult {
    NonZeroI32::new(code).map_or(Ok(()), Err)
}

impl From<NonZeroI32> for Error {
    fn from(code: NonZeroI32) -> Self {
        Self::Callback(code)
    }
}

impl Error {
    /// The cause in words, unless it is only a callback's code.
    pub fn message(&self) -> Option<&str> {
        Some(match self {
            Self::Callback(_) => return None,
            Self::InvalidArgument(text) | Self::NoThreads(text) => text,
            Self::NoMemory(text) => text,
            Self::Attributed(_, text) => text,
            Self::InvalidState(text) => text,
            Self::Timeout => "the task had not finished when the time ran out",
            Self::Cancelled => "the work was cancelled",
            Self::Forked => "the task was unfinished when this process was forked from its parent",
            Self::TeamBroken => "a member of the team returned without reaching this barrier",
        })
    }
}
