//! The part of the build script that generates the headers into `OUT_DIR`.

use std::env;
use std::path::{Path, PathBuf};

pub fn generate() {
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    generate_header(&out_dir);
    generate_internal_header(&out_dir);
}

fn generate_header(out_dir: &Path) {
    println!("cargo::rerun-if-changed=../src/capi");
    println!("cargo::rerun-if-changed=cbindgen.toml");
    let mut config = base_config();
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
    write_header(config, &["../src/capi/mod.rs"], &out_dir.join("treadle.h"));
}

fn generate_internal_header(out_dir: &Path) {
    let config = cbindgen::Config {
        header: Some(
            "/*\n * What Treadle's own adapters need. It is locked to one version of the library, is not\n \
             * installed, and is outside the promise of compatibility.\n \
             * SPDX-License-Identifier: MIT OR Apache-2.0\n */"
                .into(),
        ),
        include_guard: Some("TREADLE_INTERNAL_H".into()),
        includes: vec!["treadle.h".into()],
        ..base_config()
    };
    write_header(config, &["../src/capi/internal.rs"], &out_dir.join("treadle_internal.h"));
}

fn base_config() -> cbindgen::Config {
    cbindgen::Config::from_file("cbindgen.toml").expect("cbindgen.toml is valid")
}

fn write_header(config: cbindgen::Config, sources: &[&str], header: &Path) {
    let builder = cbindgen::Builder::new().with_config(config);
    let bindings = sources.iter().fold(builder, cbindgen::Builder::with_src).generate();
    bindings.expect("the C surface parses").write_to_file(header);
}
