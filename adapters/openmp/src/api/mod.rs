//! The `omp_*` functions, for both compilers' `omp.h`. `fortran` has their other spellings.

mod affinity;
mod async_memory;
mod controls;
mod devices;
mod fortran;
mod interop;
mod locks;
mod memory;
mod memory_spaces;
mod task;
mod team;

pub use {
    affinity::*, controls::*, devices::*, interop::*, locks::*, memory::*, memory_spaces::*,
    team::*,
};
