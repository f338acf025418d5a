//! Helpers from libgomp, libomp or libiomp5: each loop is one parallel region.

use std::ffi::{CStr, c_int, c_uint, c_void};
use std::mem::transmute;
use std::ptr::{self, NonNull};

use once_cell::race::OnceBox;

use super::search::{find, required};
use super::{Lender, Loan};
use crate::os::library::{self, Library};

const SONAMES: [&CStr; 4] = [c"libgomp.so.1", c"libomp.so.5", c"libomp.so", c"libiomp5.so"];

/// LLVM's and Intel's runtimes call these exports of theirs through the loader. Where another
/// runtime's override them, one region would be opened by one runtime and closed by the other.
const CALLED_BY_LLVM: [&CStr; 2] = [c"GOMP_parallel_end", c"__kmpc_serialized_parallel"];

type Member = unsafe extern "C" fn(*const Loan);
/// All three runtimes have GCC's entry point, which is not variadic.
type Parallel = unsafe extern "C" fn(Member, data: *const Loan, threads: c_uint, flags: c_uint);
type ThreadNum = unsafe extern "C" fn() -> c_int;

struct Runtime {
    path: String,
    parallel: Parallel,
    thread_num: ThreadNum,
}

/// Members find it here, since passing it would cost each a cache miss.
static RUNTIME: OnceBox<Runtime> = OnceBox::new();

pub fn load() -> Result<Lender, String> {
    let found = find(&SONAMES, bind)?;
    let runtime = RUNTIME.get_or_init(|| Box::new(found));
    // SAFETY: a region ends only when all its members have returned.
    Ok(unsafe { Lender::new(runtime.path.clone(), run, ptr::null_mut()) })
}

/// Every name is looked up in the library itself, so a preloaded `libtreadle_omp.so` is passed by.
fn bind(library: &Library) -> Result<Runtime, String> {
    if library.symbol(c"treadle_version").is_some() {
        return Err("it is Treadle's own OpenMP runtime".to_owned());
    }
    let stock =
        |name| library.redirected_function(name).map_or_else(|| required(library, name), Ok);
    let (parallel, thread_num) = (stock(c"GOMP_parallel")?, stock(c"omp_get_thread_num")?);
    if library.symbol(c"__kmpc_fork_call").is_some() {
        let mut definers =
            CALLED_BY_LLVM.into_iter().filter_map(library::global_symbol).map(library::path_of);
        if let Some(other) = definers.find(|path| *path != library::path_of(parallel)) {
            return Err(format!("{other} overrides its functions"));
        }
    }
    // SAFETY: these are the functions' types in the OpenMP ABI.
    Ok(unsafe {
        Runtime {
            path: library::path_of(parallel),
            parallel: transmute::<NonNull<c_void>, Parallel>(parallel),
            thread_num: transmute::<NonNull<c_void>, ThreadNum>(thread_num),
        }
    })
}

fn runtime() -> &'static Runtime {
    RUNTIME.get().expect("the runtime is stored before its lender is made")
}

unsafe extern "C-unwind" fn run(_: *mut c_void, loan: *const Loan) {
    unsafe extern "C" fn member(loan: *const Loan) {
        // SAFETY: `run` is waiting for this member.
        unsafe { Loan::join(loan, (runtime().thread_num)()) }
    }
    // The team keeps one size, because libgomp ends the threads that a smaller one leaves out.
    // SAFETY: the loan outlives this call.
    unsafe { (runtime().parallel)(member, loan, (*loan).max_threads as c_uint, 0) }
}
