//! Exports the functions of `wide_atomic.c`. rustc hides a C library's symbols, so each gets a jump.

#[cfg(target_arch = "x86_64")]
macro_rules! jump {
    () => {
        "jmp"
    };
}
#[cfg(target_arch = "aarch64")]
macro_rules! jump {
    () => {
        "b"
    };
}

/// Exports `__kmpc_atomic_` with each type, and each ending after it.
macro_rules! export {
    ([$($type:literal)*] $endings:tt) => { $(export!($type $endings);)* };
    ($type:literal [$($ending:literal)*]) => {$(
        const _: () = {
            #[unsafe(export_name = concat!("__kmpc_atomic_", $type, $ending))]
            #[unsafe(naked)]
            unsafe extern "C" fn entry() {
                std::arch::naked_asm!(concat!(jump!(), " treadle_atomic_", $type, $ending))
            }
        };
    )*};
}

export! { ["float10" "float16" "cmplx4" "cmplx8" "cmplx10" "cmplx16"] [
    "_add" "_sub" "_mul" "_div" "_sub_rev" "_div_rev" "_rd" "_wr" "_swp"
    "_add_cpt" "_sub_cpt" "_mul_cpt" "_div_cpt" "_sub_cpt_rev" "_div_cpt_rev"
] }
export! { ["float10" "float16"] ["_min" "_max" "_min_cpt" "_max_cpt"] }
export! { "cmplx4" ["_add_cmplx8" "_sub_cmplx8" "_mul_cmplx8" "_div_cmplx8"] }
export! { [
    "fixed1" "fixed1u" "fixed2" "fixed2u" "fixed4" "fixed4u" "fixed8" "fixed8u"
    "float4" "float8" "float10"
] [
    "_add_fp" "_sub_fp" "_mul_fp" "_div_fp" "_sub_rev_fp" "_div_rev_fp"
    "_add_cpt_fp" "_sub_cpt_fp" "_mul_cpt_fp" "_div_cpt_fp" "_sub_cpt_rev_fp" "_div_cpt_rev_fp"
] }
export! { ["val_1" "val_2" "val_4" "val_8" "bool_1" "bool_2" "bool_4" "bool_8"] ["_cas" "_cas_cpt"] }
export! { "" ["1" "2" "4" "8" "10" "16" "20" "32"] }
