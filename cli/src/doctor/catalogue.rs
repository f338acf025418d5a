//! The threading runtimes that the doctor knows, and the signs of each.

use std::collections::BTreeSet;

use crate::installation::Adapter;

/// An interface whose symbols an adapter defines ahead of the runtime's own.
pub struct Interface {
    pub adapter: Adapter,
    pub name: &'static str,
    pub prefixes: &'static [&'static str],
    /// A file that defines one of these holds a whole runtime.
    pub entry_points: &'static [&'static str],
    /// Libraries that are the runtime and nothing else.
    pub stems: &'static [&'static str],
    /// Text in a runtime, which gives away a copy whose symbols are hidden.
    pub texts: &'static [&'static str],
    /// For what is not captured.
    pub advice: &'static str,
}

pub const INTERFACES: [Interface; 3] = [
    Interface {
        adapter: Adapter::OpenMp,
        name: "OpenMP",
        prefixes: &["GOMP_", "omp_", "ompc_", "__kmpc_", "kmp_", "kmpc_"],
        entry_points: &["GOMP_parallel", "GOMP_parallel_start", "__kmpc_fork_call"],
        stems: &["libgomp", "libomp", "libiomp5"],
        texts: &["\nlibgomp: ", "KMP_FORKJOIN_BARRIER"],
        advice: "Set OMP_WAIT_POLICY=passive so that its threads do not spin, and \
                 TREADLE_WAIT_POLICY=auto so that Treadle's still do.",
    },
    Interface {
        adapter: Adapter::Pthreadpool,
        name: "pthreadpool",
        prefixes: &["pthreadpool_"],
        entry_points: &["pthreadpool_create"],
        stems: &["libpthreadpool"],
        texts: &[],
        advice: "Lower the library's own thread count if it works beside other libraries.",
    },
    Interface {
        adapter: Adapter::Tvm,
        name: "TVM",
        prefixes: &["TVMBackendParallel"],
        entry_points: &["TVMBackendParallelLaunch"],
        stems: &[],
        texts: &[],
        advice: "Set TVM_THREAD_POOL_SPIN_COUNT=0 so that its threads do not spin.",
    },
];

impl Interface {
    pub fn owns(&self, symbol: &str) -> bool {
        self.prefixes.iter().any(|prefix| symbol.starts_with(prefix))
    }

    pub fn has_entry_in(&self, symbols: &BTreeSet<String>) -> bool {
        self.entry_points.iter().any(|&entry| symbols.contains(entry))
    }
}

/// Only a build with threads of its own has this message. Wheels rename the symbols.
pub const OPENBLAS_TEXT: &str = "OpenBLAS blas_thread_init";
pub const OPENBLAS_ADVICE: &str =
    "Set OPENBLAS_NUM_THREADS=1 if its products are small, or run beside other libraries' work.";

/// Whether Treadle's OpenMP runtime defines the symbol only to abort. Its own list says.
pub fn aborts(symbol: &str) -> bool {
    const SOURCE: &str = include_str!("../../../adapters/openmp/src/unsupported.rs");
    let mut lists = SOURCE.split("unsupported! { \"").skip(1);
    lists.any(|list| {
        let (prefix, rest) = list.split_once("\":").expect("a list starts with its prefix");
        let mut names = rest.split_whitespace().take_while(|&word| word != "}");
        symbol.strip_prefix(prefix).is_some_and(|wanted| names.any(|name| name == wanted))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_adapters_list_of_stubs_is_understood() {
        assert!(
            aborts("__kmpc_invoke_task_func") && aborts("kmp_threadprivate_insert_private_data")
        );
        assert!(!aborts("__kmpc_fork_call") && !aborts("omp_get_num_threads"));
    }

    #[test]
    fn the_prefixes_cover_what_the_adapter_exports() {
        let exports = include_str!("../../../tests/abi/libtreadle_omp.symbols");
        let mut public = exports
            .lines()
            .filter(|&name| name != "__gmon_start__" && !name.starts_with("treadle_"));
        assert_eq!(public.find(|symbol| !INTERFACES[0].owns(symbol)), None);
    }
}
