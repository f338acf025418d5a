//! Messages for the user: to their callback, or else to standard error.

use crate::os;
use crate::protocol::Published;

#[derive(Clone, Copy)]
pub enum Level {
    Warning,
    Info,
}

pub type Sink = Box<dyn Fn(Level, &str) + Send + Sync>;

static SINK: Published<Option<Sink>> = Published::new();

pub fn set_sink(sink: Option<Sink>) {
    SINK.set(sink);
}

/// Calls user code, so the caller must hold none of Treadle's locks.
#[cold]
pub fn write(level: Level, message: &str) {
    match SINK.get() {
        Some(Some(sink)) => os::cancellation::held_off(|| sink(level, message)),
        _ => {
            let label = match level {
                Level::Warning => "warning: ",
                Level::Info => "",
            };
            os::write_to_stderr(&format!("treadle: {label}{message}\n"));
        }
    }
}

pub fn warn(message: &str) {
    write(Level::Warning, message);
}
