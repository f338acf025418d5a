//! What the core, the adapters and the command have in common. Each links its own copy, so nothing
//! here has threads or process-wide state.

pub mod backoff;
pub mod cancellation;
pub mod documented;
pub mod internal;
pub mod protocol;
pub mod value;
