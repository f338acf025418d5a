//! The part of the runtime's `places` that needs no threads.

#[path = "../../../../adapters/openmp/src/places/binding.rs"]
mod binding;
#[path = "../../../../adapters/openmp/src/places/kmp_affinity.rs"]
pub mod kmp_affinity;
#[path = "../../../../adapters/openmp/src/places/list.rs"]
pub mod list;
#[path = "../../../../adapters/openmp/src/places/mask.rs"]
mod mask;

pub use binding::Binding;

pub type Place = Vec<usize>;
