//! Runs a command with `probe.c` in each of its processes, and reads what they loaded.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path, PathBuf};
use std::{env, fs, io};

use treadle_readings::Reading;

use super::pools::{self, Record};
use crate::launch::{self, Finished, Launcher, Ledger, Supervisor};
use crate::outcome::{Failure, Result};
use crate::{os, text};

const PROBE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/probe.so"));

/// With an auditor, glibc sizes static TLS before it has seen the libraries, and jemalloc's for one
/// then does not fit.
const MORE_STATIC_TLS: &str = "glibc.rtld.optional_static_tls=8192";

/// One exec, with its forked children. Paths are real ones.
#[derive(Default)]
pub struct Process {
    pub program: PathBuf,
    /// The program comes first.
    pub files: Vec<Loaded>,
    pub bindings: Vec<Binding>,
}

pub struct Loaded {
    pub path: PathBuf,
    /// In a namespace of its own, where no preload reaches.
    pub is_isolated: bool,
}

/// Where the loader sent a call that starts parallel work.
pub struct Binding {
    pub symbol: String,
    pub caller: PathBuf,
    pub definer: PathBuf,
}

pub struct Watched {
    pub finished: Finished,
    pub processes: Vec<Process>,
    pub records: Vec<Record>,
    /// The sum over the processes.
    pub counters: Reading,
}

pub fn watch(launcher: &Launcher, words: &[OsString]) -> Result<Watched> {
    let supervisor = Supervisor::new();
    let probe = Probe::unpack()?;
    let mut environment = launcher.treadle.clone();
    environment.prepend("LD_AUDIT", probe.library());
    environment.prepend("GLIBC_TUNABLES", MORE_STATIC_TLS);
    let ledger = Ledger::for_summaries_in(&mut environment);
    environment.set(pools::LOG_VARIABLE, probe.pools_log());
    let mut command = launch::command(words, &environment);
    command.stdout(io::stderr());
    let finished = supervisor.run(command)?;
    let read = |log: PathBuf| {
        fs::read(&log).map_err(|error| Failure::io(&format!("read {}", text::quoted(&log)), &error))
    };
    Ok(Watched {
        finished,
        processes: processes(&read(probe.log())?),
        records: pools::records(&read(probe.pools_log())?),
        counters: Reading::sum(&ledger.map(Ledger::readings).unwrap_or_default()),
    })
}

/// The probe and the logs, in a temporary folder.
struct Probe(PathBuf);

impl Probe {
    fn unpack() -> Result<Probe> {
        let suits_the_loader = |folder: &PathBuf| {
            !folder.as_os_str().as_bytes().iter().any(|byte| b":$".contains(byte))
                && folder.as_os_str().len() < 200 // glibc skips an auditor with a path over 255.
                && !os::files::is_mounted_with(folder, libc::ST_NOEXEC)
        };
        let parents = [env::temp_dir(), "/tmp".into(), "/var/tmp".into(), "/dev/shm".into()];
        let parents = parents.into_iter().filter_map(|parent| path::absolute(parent).ok());
        let probe = parents.filter(suits_the_loader).find_map(|parent| Probe::new(&parent).ok());
        probe.ok_or_else(|| {
            Failure::new("found no temporary folder that may hold a library: set TMPDIR to one")
        })
    }

    fn new(parent: &Path) -> io::Result<Probe> {
        let probe = Probe(os::files::private_folder(parent)?);
        fs::write(probe.library(), PROBE)?;
        fs::write(probe.log(), "")?;
        fs::write(probe.pools_log(), "")?;
        Ok(probe)
    }

    fn library(&self) -> PathBuf {
        self.0.join("probe.so")
    }

    fn log(&self) -> PathBuf {
        self.0.join("probe.so.log")
    }

    fn pools_log(&self) -> PathBuf {
        self.0.join("pools.log")
    }
}

impl Drop for Probe {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(&self.0);
    }
}

fn processes(log: &[u8]) -> Vec<Process> {
    let fields: Vec<_> = log.split(|&byte| byte == 0).map(OsStr::from_bytes).collect();
    let mut processes = Vec::<Process>::new();
    let mut index_of_image = HashMap::new();
    let mut path_of_name = HashMap::new();
    for &[kind, image, first, second] in fields.as_chunks().0 {
        let index = *index_of_image.entry(image).or_insert_with(|| {
            processes.push(Process::default());
            processes.len() - 1
        });
        let process = &mut processes[index];
        match kind.as_bytes() {
            b"program" => process.program = first.into(),
            b"load" | b"isolated" => {
                let path = match first.as_bytes() {
                    [] => process.program.clone(),
                    name if name.starts_with(b"linux-vdso") => continue,
                    _ => Path::new(second).join(first),
                };
                let path = path.canonicalize().unwrap_or(path);
                path_of_name.insert((image, first), path.clone());
                process.files.push(Loaded { path, is_isolated: kind == "isolated" });
            }
            _ => {
                let path = |name| path_of_name.get(&(image, name)).cloned();
                if let (Some(caller), Some(definer)) = (path(first), path(second)) {
                    process.bindings.push(Binding { symbol: text::unicode(kind), caller, definer });
                }
            }
        }
    }
    processes
}
