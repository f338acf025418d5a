//! The part of the build script that generates the header into `OUT_DIR`.

use std::env;
use std::path::PathBuf;

pub fn generate() {
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    println!("cargo::rerun-if-changed=../src/capi");
    println!("cargo::rerun-if-changed=cbindgen.toml");
    let mut config = cbindgen::Config::from_file("cbindgen.toml").expect("cbindgen.toml is valid");
    config.after_includes = Some(format!(
        "\n/** The version of this header; `treadle_version` gives the library's. */\n\
         #define TREADLE_VERSION \"{}\"\n\
         #define TREADLE_VERSION_MAJOR {}\n\
         #define TREADLE_VERSION_MINOR {}\n\
         #define TREADLE_VERSION_PATCH {}",
        env!("CARGO_PKG_VERSION"),
        env!("CARGO_PKG_VERSION_MAJOR"),
        env!("CARGO_PKG_VERSION_MINOR"),
        env!("CARGO_PKG_VERSION_PATCH"),
    ));
    let builder = cbindgen::Builder::new().with_config(config).with_src("../src/capi/mod.rs");
    builder.generate().expect("the C surface parses").write_to_file(out_dir.join("treadle.h"));
}
