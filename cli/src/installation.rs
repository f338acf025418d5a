//! Finds the libraries that were installed with this executable.

use std::env;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::outcome::{Failure, Result};
use crate::text;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
const MAJOR: &str = env!("CARGO_PKG_VERSION_MAJOR");
const LIB_FROM_BIN: &str = match option_env!("TREADLE_LIB_FROM_BIN") {
    Some(path) => path,
    None => "../lib",
};
const CORE: &str = "libtreadle";
const OPENCV_PLUGIN: &str = "libtreadle_opencv";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Adapter {
    OpenMp,
    Pthreadpool,
    Tvm,
    OpenBlas,
}

impl Adapter {
    pub const ALL: [Adapter; 4] =
        [Adapter::OpenMp, Adapter::Pthreadpool, Adapter::Tvm, Adapter::OpenBlas];

    /// As `--without` takes it.
    pub fn name(self) -> &'static str {
        match self {
            Adapter::OpenMp => "openmp",
            Adapter::Pthreadpool => "pthreadpool",
            Adapter::Tvm => "tvm",
            Adapter::OpenBlas => "openblas",
        }
    }

    /// The real file's name comes first: threadpoolctl knows OpenMP by that one.
    fn stems(self) -> &'static [&'static str] {
        match self {
            Adapter::OpenMp => &["libgomp_treadle", "libtreadle_omp"],
            Adapter::Pthreadpool => &["libtreadle_pthreadpool"],
            Adapter::Tvm => &["libtreadle_tvm"],
            Adapter::OpenBlas => &["libtreadle_openblas"],
        }
    }

    /// Goes by the file's name, so it knows the adapters of any installation.
    pub fn of_file(path: &Path) -> Option<Adapter> {
        Adapter::ALL.into_iter().find(|adapter| adapter.stems().contains(&stem(path)))
    }
}

pub fn is_treadle_library(path: &Path) -> bool {
    [CORE, OPENCV_PLUGIN].contains(&stem(path)) || Adapter::of_file(path).is_some()
}

/// `libgomp` for both `libgomp.so.1` and a wheel's `libgomp-e985bcbb.so.1.0.0`.
pub fn stem(path: &Path) -> &str {
    let name = path.file_name().map_or(&[][..], OsStr::as_bytes);
    let stem = name.split(|byte| b".-".contains(byte)).next().unwrap_or_default();
    str::from_utf8(stem).unwrap_or_default()
}

pub struct Installation {
    pub executable: PathBuf,
    pub folder: PathBuf,
    /// This and the adapters' are names of files in `folder`.
    pub core: String,
    /// Those that were built.
    pub adapters: Vec<(Adapter, String)>,
}

impl Installation {
    pub fn find() -> Result<Installation> {
        let executable = own_path()?;
        let usual = executable.with_file_name(LIB_FROM_BIN);
        let with_core =
            |folder: PathBuf| Some((file_in(&folder, CORE)?, folder.canonicalize().ok()?));
        let found = with_core(usual.clone())
            .or_else(|| python_folders(&executable.with_file_name("..")).find_map(with_core));
        let (core, folder) = found.ok_or_else(|| {
            Failure::new(format!(
                "there is no {CORE}.so.{MAJOR} in {}. The command needs the libraries that were \
                 installed with it: link to it instead of copying it.",
                text::quoted(&usual)
            ))
        })?;
        let built = |adapter: Adapter| Some((adapter, file_in(&folder, adapter.stems()[0])?));
        let adapters = Adapter::ALL.into_iter().filter_map(built).collect();
        Ok(Installation { executable, folder, core, adapters })
    }

    /// OpenCV loads it, so it is not among the preloaded adapters.
    pub fn opencv_plugin(&self) -> Option<PathBuf> {
        Some(self.folder.join(format!("{OPENCV_PLUGIN}.so.{MAJOR}"))).filter(|path| path.is_file())
    }

    pub fn path_of(&self, wanted: Adapter) -> Option<PathBuf> {
        let found = self.adapters.iter().find(|(adapter, _)| *adapter == wanted);
        found.map(|(_, name)| self.folder.join(name))
    }
}

/// A wheel cannot hold links, so there the file has the shorter name.
fn file_in(folder: &Path, stem: &str) -> Option<String> {
    let names = [VERSION, MAJOR].map(|version| format!("{stem}.so.{version}"));
    names.into_iter().find(|name| folder.join(name).is_file())
}

/// Where pip may have put the libraries, when it put the command in `prefix/bin`. Several Pythons
/// may share a prefix, so those that have this version come first.
fn python_folders(prefix: &Path) -> impl Iterator<Item = PathBuf> {
    let mut sites = vec![prefix.to_owned()]; // As after `pip install --target`.
    for lib in ["lib", "lib64"] {
        for entry in prefix.join(lib).read_dir().into_iter().flatten().flatten() {
            if entry.file_name().as_bytes().starts_with(b"python3") {
                sites
                    .extend(["site-packages", "dist-packages"].map(|site| entry.path().join(site)));
            }
        }
    }
    sites.sort_by_cached_key(|site| !site.join(format!("treadle-{VERSION}.dist-info")).exists());
    sites.into_iter().map(|site| site.join("treadle/lib"))
}

/// Without `/proc`, this repeats the shell's search.
fn own_path() -> Result<PathBuf> {
    env::current_exe().or_else(|error| {
        let found = env::args_os().next().and_then(|name| crate::launch::find_program(&name));
        let real = found.and_then(|path| path.canonicalize().ok());
        real.ok_or_else(|| Failure::io("tell where this command is installed", &error))
    })
}
