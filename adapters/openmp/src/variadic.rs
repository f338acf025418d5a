//! Calls with any number of word-sized arguments, which stable Rust can neither define nor make.

use std::arch::naked_asm;
use std::ffi::c_void;

/// An integer or pointer argument. Only the low bits of a narrower integer are defined.
pub type Word = *mut c_void;

/// Exports `$name`, a variadic function of integers and pointers that returns nothing. It calls
/// `$target`, an `extern "C" fn(*const T)`, with all its arguments as consecutive words.
macro_rules! export_variadic {
    ($name:ident => $target:path) => {
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        pub unsafe extern "C" fn $name() {
            // The return address moves out from between the registers and the stack's arguments.
            #[cfg(target_arch = "x86_64")]
            std::arch::naked_asm!(
                ".cfi_startproc",
                "sub rsp, 56",
                ".cfi_def_cfa_offset 64",
                "mov rax, [rsp + 56]",
                "mov [rsp + 8], rax",
                ".cfi_offset rip, -56",
                "mov [rsp + 16], rdi",
                "mov [rsp + 24], rsi",
                "mov [rsp + 32], rdx",
                "mov [rsp + 40], rcx",
                "mov [rsp + 48], r8",
                "mov [rsp + 56], r9",
                "lea rdi, [rsp + 16]",
                "call {target}",
                "mov rax, [rsp + 8]",
                "mov [rsp + 56], rax",
                ".cfi_offset rip, -8",
                "add rsp, 56",
                ".cfi_def_cfa_offset 8",
                "ret",
                ".cfi_endproc",
                target = sym $target,
            );
            #[cfg(target_arch = "aarch64")]
            std::arch::naked_asm!(
                ".cfi_startproc",
                "stp x29, x30, [sp, #-80]!",
                ".cfi_def_cfa_offset 80",
                ".cfi_offset x29, -80",
                ".cfi_offset x30, -72",
                "mov x29, sp",
                "stp x0, x1, [sp, #16]",
                "stp x2, x3, [sp, #32]",
                "stp x4, x5, [sp, #48]",
                "stp x6, x7, [sp, #64]",
                "add x0, sp, #16",
                "bl {target}",
                "ldp x29, x30, [sp], #80",
                ".cfi_def_cfa_offset 0",
                ".cfi_restore x29",
                ".cfi_restore x30",
                "ret",
                ".cfi_endproc",
                target = sym $target,
            );
        }
    };
}
pub(crate) use export_variadic;

/// Calls `function(first, second, rest[0], ..., rest[count - 1])`.
///
/// # Safety
/// That call is sound, and `rest` has `count` words.
#[unsafe(naked)]
pub unsafe extern "C" fn call(
    first: Word,
    second: Word,
    function: *const c_void,
    rest: *const Word,
    count: usize,
) {
    // Both copy `rest` to an aligned area with room for a full set of registers, and pop those.
    #[cfg(target_arch = "x86_64")]
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "mov r11, rdx",
        "lea rax, [8 * r8 + 32]",
        "sub rsp, rax",
        "and rsp, -16",
        "jmp 3f",
        "2:",
        "mov rax, [rcx + 8 * r8]",
        "mov [rsp + 8 * r8], rax",
        "3:",
        "sub r8, 1",
        "jae 2b",
        "pop rdx",
        "pop rcx",
        "pop r8",
        "pop r9",
        "xor eax, eax",
        "call r11",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
    );
    #[cfg(target_arch = "aarch64")]
    naked_asm!(
        ".cfi_startproc",
        "stp x29, x30, [sp, #-16]!",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset x29, -16",
        ".cfi_offset x30, -8",
        "mov x29, sp",
        ".cfi_def_cfa_register x29",
        "mov x16, x2",
        "sub x9, x29, x4, lsl #3",
        "sub x9, x9, #48",
        "and sp, x9, #-16",
        "b 3f",
        "2:",
        "ldr x9, [x3, x4, lsl #3]",
        "str x9, [sp, x4, lsl #3]",
        "3:",
        "subs x4, x4, #1",
        "b.hs 2b",
        "ldp x2, x3, [sp], #16",
        "ldp x4, x5, [sp], #16",
        "ldp x6, x7, [sp], #16",
        "blr x16",
        "mov sp, x29",
        "ldp x29, x30, [sp], #16",
        ".cfi_def_cfa sp, 0",
        ".cfi_restore x29",
        ".cfi_restore x30",
        "ret",
        ".cfi_endproc",
    );
}
