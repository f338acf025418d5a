//! LLVM's entry points that expose or take its private structures. Neither Clang nor flang emits them.
//! Each aborts, because a call that fell through to another runtime would act on that one's teams.

use crate::pool;

#[cold]
#[inline(never)]
fn unsupported(symbol: &str) -> ! {
    pool::fatal(&format!("{symbol} is not supported"))
}

/// Exports each name after the prefix.
macro_rules! unsupported {
    ($prefix:literal: $($name:tt)*) => {$(
        const _: () = {
            #[unsafe(export_name = concat!($prefix, stringify!($name)))]
            extern "C" fn stub() -> ! {
                unsupported(concat!($prefix, stringify!($name)))
            }
        };
    )*};
}

unsupported! { "__kmpc_":
    invoke_task_func proxy_task_completed proxy_task_completed_ooo task_get_depnode
    task_get_successors
}

unsupported! { "kmp_":
    threadprivate_insert threadprivate_insert_private_data
}
