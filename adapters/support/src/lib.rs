//! What adapters are built from: the core's services, and a view of the objects that are loaded.

pub mod elf;
pub mod loader;
pub mod pool;
