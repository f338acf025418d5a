//! Entry points that are another function under a new name.

/// Exports each `name(arguments) -> result = function`. The parameters in the first parentheses come
/// before the arguments, and are ignored.
macro_rules! forward {
    ($ignored:tt $($name:ident $arguments:tt $(-> $result:ty)? = $function:expr;)*) => {
        $($crate::forward::forward!(@one $ignored $name $arguments $(-> $result)? = $function);)*
    };
    (@one ($($ignored:ident: $ignored_type:ty),*) $name:ident ($($argument:ident: $type:ty),*) $(-> $result:ty)? = $function:expr) => {
        #[unsafe(no_mangle)]
        #[allow(unused_unsafe, clippy::redundant_closure_call)]
        unsafe extern "C" fn $name($($ignored: $ignored_type,)* $($argument: $type),*) $(-> $result)? {
            // SAFETY: the contract is the function's.
            unsafe { $function($($argument),*) }
        }
    };
}

pub(crate) use forward;
