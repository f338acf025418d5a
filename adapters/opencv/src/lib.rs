//! OpenCV's parallel plug-in, which runs its loops on Treadle's pool: `docs/libraries.md`.

#![cfg_attr(test, allow(dead_code))]

// Deciding on the copy of OpenCV that asks.
mod build_information;

// Running its loops. Unit tests have no core to link to.
#[cfg(not(test))]
mod backend;
#[cfg(not(test))]
mod plugin;
mod stripes;
