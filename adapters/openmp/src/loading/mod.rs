//! What happens when the process loads a library, before that library's constructors run.
//!
//! Under a preload the stock runtimes are still loaded, and idle. `stock` keeps them so, `lacking`
//! guards the names that only they have, and `counts` gives each library its runtime's default count.

#![cfg_attr(test, allow(dead_code, reason = "unit tests have no core to link to"))]

pub mod counts;
mod history;
mod lacking;
mod stock;

use std::ffi::{CStr, c_void};
use std::ops::ControlFlow::Continue;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use treadle_adapter::elf::Object;
use treadle_adapter::loader;
use treadle_common::value;

use crate::environment::Family;
use crate::pool;

const PREFIXES: [&str; 8] = ["GOMP_", "__kmpc_", "omp_", "ompc_", "ompx_", "kmp_", "kmpc_", "OMP_"];

static HAS_STARTED: AtomicBool = AtomicBool::new(false);

/// The C library's start-up code in each object calls this, if anything defines it.
#[cfg(not(test))]
#[unsafe(no_mangle)]
extern "C" fn __gmon_start__() {
    unsafe extern "C" {
        static environ: *const c_void;
    }
    // SAFETY: it is only compared. It is null until the C library itself has started.
    if HAS_STARTED.load(Relaxed) || !unsafe { environ }.is_null() {
        loader::after_a_load(examine);
    }
}

// A program built for gprof has a `__gmon_start__` of its own.
// SAFETY: the loader calls each entry of this section once, and `at_load` needs no arguments.
#[cfg_attr(not(test), unsafe(link_section = ".init_array"), used)]
static AT_LOAD: extern "C" fn() = at_load;

extern "C" fn at_load() {
    HAS_STARTED.store(true, Relaxed);
    loader::after_a_load(examine);
}

/// The objects in the process, while the loader is busy with the last few.
struct Scene<'a> {
    objects: &'a [Object<'a>],
    adapter: &'a Object<'a>,
}

fn examine(new: usize) {
    // Copies, as `dlsym` must not be called while the loader's list is held.
    let mut records = Vec::new();
    loader::for_each(|object| {
        records.push(object.record());
        Continue(())
    });
    // SAFETY: nothing is unloaded while an initialiser runs.
    let objects: Vec<_> = records.iter().map(|record| unsafe { Object::new(record) }).collect();
    let Some(adapter) = objects.iter().find(|object| loader::is_this_adapter(object)) else {
        return;
    };
    // Loaded for one plug-in, or behind another runtime, Treadle must leave the rest alone.
    if !adapter.addresses().contains(&global_definition(c"GOMP_barrier")) {
        return;
    }
    let scene = Scene { objects: &objects, adapter };
    let new = &objects[objects.len().saturating_sub(new)..];
    new.iter().for_each(|object| stock::take_over(&scene, object));
    new.iter().for_each(|object| scene.bind_imports(object));
}

/// Where the program's scope has `name`. `RTLD_DEFAULT` would search this library's own scope too.
fn global_definition(name: &CStr) -> usize {
    const RTLD_DL_LINKMAP: i32 = 2;
    let mut program = std::ptr::null_mut();
    // SAFETY: all zero is valid for the record. glibc's handles are link maps; getting the program's
    // from `dlopen` could run constructors out of turn.
    unsafe {
        let headers = libc::getauxval(libc::AT_PHDR) as *const c_void;
        libc::dladdr1(headers, &mut std::mem::zeroed(), &mut program, RTLD_DL_LINKMAP);
        definition(program, name)
    }
}

/// 0 if there is none.
///
/// # Safety
/// `dlsym` takes the handle.
unsafe fn definition(handle: *mut c_void, name: &CStr) -> usize {
    // SAFETY: by this function's contract. Reading a failure keeps the program from finding it.
    unsafe {
        let address = libc::dlsym(handle, name.as_ptr()).addr();
        libc::dlerror();
        address
    }
}

fn address(object: &Object, name: &str) -> Option<usize> {
    object.symbol(name).map(|address| address.addr().get())
}

fn openmp_name(name: &CStr) -> Option<&str> {
    let has = |prefix: &&str| name.to_bytes().starts_with(prefix.as_bytes());
    PREFIXES.iter().any(has).then(|| name.to_str().ok())?
}

fn name_of(object: &Object) -> String {
    value::quote(loader::real_path(object).as_os_str().as_encoded_bytes())
}

impl Scene<'_> {
    fn bind_imports(&self, object: &Object) {
        let mut imports = (object.imports().filter(|import| import.is_function))
            .filter_map(|import| Some((openmp_name(import.name())?, import)))
            .peekable();
        if imports.peek().is_none() {
            return;
        }
        let getter = stock::max_threads_for(self, object).filter(|&getter| counts::is_own(getter));
        counts::assign(object.addresses(), getter);
        for (name, import) in imports {
            if name.starts_with("__kmpc_") {
                Family::Llvm.note();
            }
            let target = match address(self.adapter, name) {
                None => lacking::guard(self, object, name, &import),
                Some(_) if getter.is_some() && counts::is_getter(name) => getter,
                // Under `RTLD_DEEPBIND` it was bound before its runtime was redirected.
                Some(own) => stock::is_redirected_at(self, import.target()).then_some(own),
            };
            // SAFETY: the target is the same function of Treadle's, or takes any arguments.
            if target.is_some_and(|target| !unsafe { object.rebind(&import, target) }) {
                pool::warn(&format!("the system refused to rebind {name} in {}", name_of(object)));
            }
        }
    }
}
