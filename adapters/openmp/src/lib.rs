//! A host OpenMP runtime on Treadle's pool. Threads, waiting and the budget are the core's.
//!
//! There is one implementation, under three thin fronts.

#![allow(non_snake_case, clippy::missing_safety_doc)]

// What the core lends, what the environment asks for, and what the process loads.
mod elastic;
mod environment;
mod fork;
mod loading;
mod pool;
mod protocol;
use treadle_tsan as tsan;
tsan::wrap_libc!();

// The constructs.
mod error_directive;
mod league;
mod locks;
mod memory;
mod places;
mod region;
mod target;
mod tasking;
mod threadprivate;
mod worksharing;

// The fronts: `omp_*`, `GOMP_*` and `__kmpc_*`.
mod api;
mod forward;
mod gnu;
mod llvm;
mod unsupported;
mod variadic;
