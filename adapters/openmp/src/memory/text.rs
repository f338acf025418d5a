//! Allocators as `OMP_ALLOCATOR` writes them.

use super::{DEFAULT_ALLOCATOR, Handle, PINNED_ALLOCATOR, Trait, new_allocator};

/// In the order of their numbers, as are the lists below.
const ALLOCATORS: [&str; 8] = [
    "omp_default_mem_alloc",
    "omp_large_cap_mem_alloc",
    "omp_const_mem_alloc",
    "omp_high_bw_mem_alloc",
    "omp_low_lat_mem_alloc",
    "omp_cgroup_mem_alloc",
    "omp_pteam_mem_alloc",
    "omp_thread_mem_alloc",
];
const PINNED_NAME: &str = "ompx_gnu_pinned_mem_alloc";
const SPACES: &str = "omp_default_mem_space omp_large_cap_mem_space omp_const_mem_space \
                      omp_high_bw_mem_space omp_low_lat_mem_space";
const KEYS: &str = "- sync_hint alignment access pool_size fallback fb_data pinned partition";
const VALUES: &str = "false true - contended uncontended serialized private all thread pteam \
                      cgroup default_mem_fb null_fb abort_fb allocator_fb environment nearest \
                      blocked interleaved";

/// For a predefined allocator that `allocator_from_text` gave.
pub fn name_of(allocator: Handle) -> &'static str {
    ALLOCATORS.get(allocator - DEFAULT_ALLOCATOR).unwrap_or(&PINNED_NAME)
}

fn predefined(name: &str) -> Option<Handle> {
    let standard = ALLOCATORS.iter().position(|&known| known == name);
    standard
        .map(|index| DEFAULT_ALLOCATOR + index)
        .or((name == PINNED_NAME).then_some(PINNED_ALLOCATOR))
}

/// A predefined allocator, or `space[:trait=value,...]`.
pub fn allocator_from_text(text: &str) -> Result<Handle, String> {
    let text = text.to_ascii_lowercase();
    let number = |list: &str, word: &str| {
        list.split(' ').position(|known| known == word.trim() && known != "-")
    };
    let parse_trait = |pair: &str| {
        let (key, value) = pair.split_once('=')?;
        let value = match key.trim() {
            "fb_data" => predefined(value.trim()),
            "alignment" | "pool_size" => value.trim().parse().ok(),
            _ => number(VALUES, value),
        };
        Some(Trait { key: number(KEYS, key)? as u32, value: value? })
    };
    let described = || {
        let (space, traits) = text.split_once(':').unwrap_or((&text, ""));
        let traits: Option<Vec<_>> = traits.split_terminator(',').map(parse_trait).collect();
        new_allocator(number(SPACES, space)?, &traits?)
    };
    predefined(&text).or_else(described).ok_or_else(|| {
        format!("expected one of {}, or a memory space with traits", ALLOCATORS.join(", "))
    })
}
