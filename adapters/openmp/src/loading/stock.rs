//! Keeping a stock runtime idle.
//!
//! A preload does not reach `dlsym` on the runtime's own handle, as in Python's
//! `CDLL("libgomp.so.1")`, nor `RTLD_DEEPBIND`. So the runtime's symbol table is made to lead here.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr;

use treadle_adapter::elf::Object;

use super::history::History;
use super::{Scene, address, counts, definition, name_of, openmp_name};
use crate::environment::{Family, snapshot};
use crate::pool;

/// Every stock runtime has it.
const WITNESS: &str = "omp_get_max_threads";

/// What the core's `OMP` backend calls, which is meant to reach a stock runtime.
const FOR_THE_BACKEND: [&str; 2] = ["GOMP_parallel", "omp_get_thread_num"];
/// Where each copy's dynamic section is, and where those functions were.
static ORIGINALS: History<(usize, [usize; 2])> = History::new();

/// Wheels rename their copies, as in `libgomp-e985bcbb.so.1.0.0`.
pub fn family(object: &Object) -> Option<Family> {
    let file = object.soname().unwrap_or(object.name()).to_bytes().rsplit(|&b| b == b'/').next()?;
    match file.split(|byte| b".-".contains(byte)).next()? {
        // conda-forge's `libgomp.so.1` may be LLVM's runtime.
        b"libgomp" if object.symbol("__kmpc_fork_call").is_none() => Some(Family::Gnu),
        b"libgomp" | b"libomp" | b"libiomp5" => Some(Family::Llvm),
        _ => None,
    }
}

fn is_redirected(scene: &Scene, object: &Object) -> bool {
    let leads_here = |address| scene.adapter.addresses().contains(&address);
    family(object).is_some() && address(object, WITNESS).is_some_and(leads_here)
}

pub fn is_redirected_at(scene: &Scene, address: usize) -> bool {
    !scene.adapter.addresses().contains(&address)
        && (scene.objects.iter().find(|object| object.addresses().contains(&address)))
            .is_some_and(|object| is_redirected(scene, object))
}

/// Does nothing unless the object is a stock runtime.
pub fn take_over(scene: &Scene, object: &Object) {
    let Some(family) = family(object) else { return };
    if object.symbol(WITNESS).is_none() || is_redirected(scene, object) {
        return;
    }
    family.note();
    if family == Family::Gnu {
        snapshot::take();
        keep_from_binding(object);
    }
    let functions = FOR_THE_BACKEND.map(|name| address(object, name).unwrap_or(0));
    let at = object.dynamic_section();
    if originals(at) != Some(functions) {
        ORIGINALS.push((at, functions));
    }
    let getter = counts::getter_for_new_copy();
    let replacement = |name: &CStr| {
        let name = openmp_name(name)?;
        getter.filter(|_| counts::is_getter(name)).or_else(|| address(scene.adapter, name))
    };
    // SAFETY: the functions are the same ones of Treadle's, and the object is still being loaded.
    if !unsafe { object.redirect(replacement) } {
        let name = name_of(object);
        pool::warn(&format!("the system refused a change to {name}: dlsym on it bypasses Treadle"));
    }
}

/// With places set, libgomp's constructor confines the thread that loads it to the first. That would
/// hide the mask that the process chose.
fn keep_from_binding(object: &Object) {
    extern "C" fn leave_unbound(_: libc::pthread_t, _: usize, _: *const c_void) -> c_int {
        0
    }
    for import in object.imports().filter(|import| import.name() == c"pthread_setaffinity_np") {
        // SAFETY: it has that function's type.
        unsafe { object.rebind(&import, leave_unbound as *const () as usize) };
    }
}

/// The `omp_get_max_threads` of the stock runtime that `object` would have used: the first in the
/// program's scope, or else the one that it was linked with.
pub fn max_threads_for(scene: &Scene, object: &Object) -> Option<usize> {
    // SAFETY: it is one of `dlsym`'s own handles.
    let global = unsafe { definition(libc::RTLD_NEXT, c"omp_get_max_threads") };
    let is_needed = |other: &&Object| object.needed().any(|name| other.soname() == Some(name));
    let runtimes = scene.objects.iter().filter(|other| family(other).is_some());
    let needed = || runtimes.filter(is_needed).find_map(|runtime| address(runtime, WITNESS));
    (global != 0).then_some(global).or_else(needed)
}

fn originals(dynamic_section: usize) -> Option<[usize; 2]> {
    ORIGINALS
        .iter()
        .filter(|(at, _)| *at == dynamic_section)
        .last()
        .map(|(_, functions)| *functions)
}

/// For the core: the function that `name` was in the runtime with this handle, or null.
#[unsafe(no_mangle)]
unsafe extern "C" fn treadle_internal_stock_function(
    handle: *mut c_void,
    name: *const c_char,
) -> *mut c_void {
    // SAFETY: the name is a C string. glibc's handle is a link map, whose third word is `l_ld`.
    let (name, at) = unsafe { (CStr::from_ptr(name).to_bytes(), *handle.cast::<usize>().add(2)) };
    let index = FOR_THE_BACKEND.iter().position(|known| known.as_bytes() == name);
    let function = originals(at).zip(index).map_or(0, |(functions, index)| functions[index]);
    ptr::with_exposed_provenance_mut(function)
}
