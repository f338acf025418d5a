//! OpenMP names that a library imports and Treadle lacks.
//!
//! The stock runtime knows nothing of Treadle's teams, so its answer may be wrong. Such an import
//! gets a warning, and is bound to a guard. The library still loads, as it may never make the call.

use std::mem::transmute;

use treadle_adapter::elf::{Import, Object};

use super::history::History;
use super::{Scene, address, name_of, stock};
use crate::{api, pool};

struct Lacking {
    name: String,
    library: String,
    /// The stock runtime's function, if it is a routine, which needs no team outside a region.
    routine: Option<usize>,
}

static LACKING: History<Lacking> = History::new();

/// No routine has more arguments than this, nor any that is not an integer or a pointer.
#[rustfmt::skip]
type Guard = unsafe extern "C" fn(
    usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize,
) -> usize;

macro_rules! guards {
    ($($index:literal)*) => { &[$(call::<$index>),*] };
}

/// One for each name. The last serves all that come after.
static GUARDS: &[Guard] = guards!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23);

#[rustfmt::skip]
unsafe extern "C" fn call<const INDEX: usize>(
    a: usize, b: usize, c: usize, d: usize, e: usize, f: usize, g: usize,
    h: usize, i: usize, j: usize, k: usize, l: usize, m: usize,
) -> usize {
    // SAFETY: it is the function that the caller meant, and ignores surplus arguments.
    unsafe {
        transmute::<usize, Guard>(routine_or_abort(INDEX))(a, b, c, d, e, f, g, h, i, j, k, l, m)
    }
}

#[cold]
#[inline(never)]
fn routine_or_abort(index: usize) -> usize {
    let served = if index + 1 == GUARDS.len() { usize::MAX } else { 1 };
    let candidates: Vec<_> = LACKING.iter().skip(index).take(served).collect();
    if let [Lacking { routine: Some(routine), .. }] = candidates[..]
        && api::omp_get_level() == 0
    {
        return *routine;
    }
    let calls: Vec<_> =
        candidates.iter().map(|it| format!("{} called {}", it.library, it.name)).collect();
    pool::fatal(&format!(
        "{}, which Treadle lacks. The stock runtime would not know Treadle's teams. Upgrade \
         Treadle, or run this program with `treadle run --without openmp`",
        calls.join(", or ")
    ))
}

/// What to bind the import to, unless it is no stock runtime's, or is guarded already.
pub fn guard(scene: &Scene, object: &Object, name: &str, import: &Import) -> Option<usize> {
    if name.starts_with("GOMP_PLUGIN_") || scene.adapter.addresses().contains(&import.target()) {
        return None;
    }
    let is_construct = name.starts_with("GOMP_") || name.starts_with("__kmpc_");
    // An ordinary library's function may happen to start with `omp_`, and offloading has its own.
    let is_runtime = |definer: &&Object| {
        stock::family(definer).is_some()
            || definer.symbol("omp_get_thread_num").is_some()
            || is_construct && definer.symbol("__tgt_register_lib").is_none()
    };
    let definers = || scene.objects.iter().filter(|other| other.symbol(name).is_some());
    let bound = definers().find(|definer| definer.addresses().contains(&import.target()));
    let definer = bound.or_else(|| definers().next()).filter(is_runtime)?;
    // A library that looks before it calls then finds that the runtime has no such function.
    if import.is_weak && !import.is_for_calls {
        return Some(0);
    }
    let (routine, library) = (address(definer, name).filter(|_| !is_construct), name_of(object));
    let is_same = |it: &Lacking| (&*it.name, &it.library, it.routine) == (name, &library, routine);
    let index = LACKING.iter().position(is_same).unwrap_or_else(|| {
        let call = if is_construct { "a call" } else { "a call inside a region" };
        if !import.is_weak {
            pool::warn(&format!(
                "{library} imports {name}, which Treadle lacks: {call} will abort"
            ));
        }
        LACKING.push(Lacking { name: name.to_owned(), library, routine })
    });
    Some(GUARDS[index.min(GUARDS.len() - 1)] as usize)
}
