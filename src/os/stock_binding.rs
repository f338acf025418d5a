//! Seeing through a stock libgomp's binding.
//!
//! With places set, its constructor confines the thread that loads it to the first place, and its
//! regions confine their members. Treadle's OpenMP runtime prevents that for the copies that it takes
//! over. Any other copy still knows the places that it made from the mask that it found.

use std::cell::Cell;
use std::ffi::{CStr, c_int, c_void};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem::transmute;
use std::ptr::NonNull;

use super::library::{self, Library};
use super::{affinity, process};

const VARIABLES: [&str; 3] = ["OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY"];

/// The mask that the process chose, if `mask` is only the place that a stock runtime has bound the
/// calling thread to. A process that chooses exactly that place cannot be told apart.
pub fn mask_before_binding(mask: &[usize]) -> Option<Vec<usize>> {
    thread_local! {
        /// Asking takes the loader's lock. A mask that was no place stays the process's own choice.
        static OWN_CHOICE: Cell<u64> = const { Cell::new(0) };
    }
    VARIABLES.iter().find_map(std::env::var_os)?;
    let mut hasher = DefaultHasher::new();
    mask.hash(&mut hasher);
    if OWN_CHOICE.get() == hasher.finish() {
        return None;
    }
    let is_libgomp = |path: &&CStr| {
        let file = path.to_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default();
        file.starts_with(b"libgomp.") || file.starts_with(b"libgomp-")
    };
    let loaded = library::loaded();
    // A second copy finds the mask that the first has narrowed.
    let mut copies = loaded.iter().map(AsRef::as_ref).filter(is_libgomp);
    let before = copies.find_map(|path| ask(&Library::open(path).ok()?, mask));
    if before.is_none() {
        OWN_CHOICE.set(hasher.finish());
    }
    before
}

fn ask(runtime: &Library, mask: &[usize]) -> Option<Vec<usize>> {
    // LLVM's runtime, under libgomp's name, binds nothing as it loads, but would if it were asked.
    if runtime
        .redirected_function(c"GOMP_parallel")
        .or(runtime.symbol(c"__kmpc_fork_call"))
        .is_some()
    {
        return None;
    }
    type Count = extern "C" fn(c_int) -> c_int;
    type Cpus = unsafe extern "C" fn(c_int, *mut c_int);
    // SAFETY: these are the functions' types, but for an argument that some ignore.
    let count = |name| Some(unsafe { transmute::<NonNull<c_void>, Count>(runtime.symbol(name)?) });
    // SAFETY: as above.
    let cpus_of =
        unsafe { transmute::<NonNull<c_void>, Cpus>(runtime.symbol(c"omp_get_place_proc_ids")?) };
    let size_of = count(c"omp_get_place_num_procs")?;
    let place = |number| {
        let mut cpus = vec![0; size_of(number).max(0) as usize];
        // SAFETY: there is room for as many as it said.
        unsafe { cpus_of(number, cpus.as_mut_ptr()) };
        cpus.into_iter().map(|cpu| cpu as usize).collect::<Vec<_>>()
    };
    let places: Vec<_> = (0..count(c"omp_get_num_places")?(0)).map(place).collect();
    let is_main_thread = process::thread_id() == std::process::id();
    places
        .iter()
        .take(if is_main_thread { 1 } else { places.len() })
        .find(|place| *place == mask)?;

    let mut cpus = places.concat();
    cpus.sort_unstable();
    cpus.dedup();
    // The places need not cover the mask, but the runtime remembers its size.
    let at_load = affinity::cpus_at_load();
    let is_unchanged = at_load.len() == count(c"omp_get_num_procs")?(0) as usize
        && cpus.iter().all(|cpu| at_load.binary_search(cpu).is_ok());
    Some(if is_unchanged { at_load } else { cpus }).filter(|before| before != mask)
}
