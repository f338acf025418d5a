//! The build script of every adapter: sets its link options.

use std::env;
use std::path::PathBuf;

fn main() {
    println!("cargo::rerun-if-changed=../build.rs");
    let library = match env!("CARGO_PKG_NAME") {
        "treadle-openmp" => "treadle_omp".to_owned(),
        package => package.replace('-', "_"),
    };
    let major = env!("CARGO_PKG_VERSION_MAJOR");
    // Cargo cannot order this link after the core's, so an empty library with the core's soname
    // stands in for it. The symbols are bound when the adapter is loaded.
    let stand_in =
        PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR")).join("core.so");
    let mut link = cc::Build::new().get_compiler().to_command();
    link.args(["-shared", "-nostdlib", "-x", "c", "/dev/null", "-o"]).arg(&stand_in);
    link.arg(format!("-Wl,-soname,libtreadle.so.{major}"));
    assert!(link.status().is_ok_and(|status| status.success()), "{link:?} failed");

    // Under a preload, needing libgcc_s would force the system's on a program that brings a newer one.
    println!("cargo::rustc-link-lib=static:-bundle,+whole-archive=gcc_eh");
    for argument in [
        "-Wl,--push-state,--no-as-needed",
        stand_in.to_str().expect("cargo's paths are text"),
        "-Wl,--pop-state",
        "-Wl,-rpath,$ORIGIN",
        "-Wl,-z,nodelete",
        &format!("-Wl,-soname,lib{library}.so.{major}"),
    ] {
        println!("cargo::rustc-cdylib-link-arg={argument}");
    }
    if library == "treadle_omp" {
        let atomics = "src/llvm/wide_atomic.c";
        println!("cargo::rerun-if-changed={atomics}");
        cc::Build::new().file(atomics).opt_level_str("s").compile("wide_atomic");
        // Complex and quadruple arithmetic.
        println!("cargo::rustc-link-lib=static:-bundle=gcc");
        // `treadle-tsan` hides these calls from ThreadSanitizer.
        for name in include_str!("../tsan/wrapped.txt").lines() {
            println!("cargo::rustc-link-arg=-Wl,--wrap={name}");
        }
    }
}
