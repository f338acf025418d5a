//! Generates the header and sets the library's link options.

#[cfg(feature = "cbindgen")]
mod header;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "cbindgen")]
    header::generate();
    let major = env!("CARGO_PKG_VERSION_MAJOR");
    // `rustc-cdylib-link-arg` would leak the soname into crates that depend on this one.
    println!("cargo::rustc-link-arg=-Wl,-soname,libtreadle.so.{major}");
    // Workers run this library's code until the process ends, so `dlclose` must not unmap it.
    println!("cargo::rustc-link-arg=-Wl,-z,nodelete");
    // Under a preload, needing libgcc_s would force the system's on a program that brings a newer one.
    println!("cargo::rustc-link-lib=static:-bundle,+whole-archive=gcc_eh");
    // The affinity mask is saved before another runtime's constructor can narrow it.
    println!("cargo::rustc-link-arg=-Wl,-z,initfirst");
    // `treadle-tsan` hides these calls from ThreadSanitizer.
    for name in include_str!("../tsan/wrapped.txt").lines() {
        println!("cargo::rustc-link-arg=-Wl,--wrap={name}");
    }
}
