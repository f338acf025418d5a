//! Decides, from what each process loaded and bound, what Treadle captured.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::binary::Binary;
use super::catalogue::{self, INTERFACES, Interface};
use super::inspect;
use super::pools::{POOLS, Record};
use super::watch::{Binding, Loaded, Process};
use crate::installation::{self, Adapter};
use crate::launch::Launcher;
use crate::text;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Captured,
    /// It keeps its threads, but fewer of them, or ones that spin less.
    Tamed {
        reason: String,
    },
    LeftAlone {
        reason: String,
        advice: &'static str,
    },
}

impl Verdict {
    /// Its state, its reason and its advice.
    pub fn parts(&self) -> (&'static str, Option<&str>, Option<&'static str>) {
        match self {
            Verdict::Captured => ("captured", None, None),
            Verdict::Tamed { reason } => ("tamed", Some(reason), None),
            Verdict::LeftAlone { reason, advice } => ("left alone", Some(reason), Some(advice)),
        }
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Finding {
    /// Such as "OpenMP".
    pub runtime: &'static str,
    pub path: PathBuf,
    pub verdict: Verdict,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct MissingSymbol {
    pub library: PathBuf,
    pub symbol: String,
    /// Otherwise the call goes to the library's own runtime.
    pub aborts: bool,
}

/// A file that fared differently in two processes has two findings.
#[derive(Default)]
pub struct Survey {
    /// Files that hold a runtime.
    pub runtimes: BTreeSet<Finding>,
    /// Files whose work goes to a runtime, be it one of their own.
    pub libraries: BTreeSet<Finding>,
    pub missing_symbols: BTreeSet<MissingSymbol>,
    /// With the reason.
    pub unreadable: BTreeMap<PathBuf, String>,
}

pub fn survey(launcher: &Launcher, processes: &[Process], records: &[Record]) -> Survey {
    let mut survey = Survey::default();
    let mut binaries = BTreeMap::new();
    let paths: BTreeSet<_> = processes.iter().flat_map(|p| &p.files).map(|f| &*f.path).collect();
    for path in paths {
        match Binary::read(path) {
            Ok(binary) => _ = binaries.insert(path, binary),
            Err(error) => _ = survey.unreadable.insert(path.into(), error.to_string()),
        }
    }
    let mut openblas_verdicts = BTreeMap::new();
    for process in processes {
        let scene = Scene { launcher, process, binaries: &binaries };
        for (file, binary) in scene.foreign_files() {
            for interface in &INTERFACES {
                scene.judge_interface(&mut survey, interface, file, binary);
            }
            if binary.holds_any(&[catalogue::OPENBLAS_TEXT]) {
                let reason = scene.absence(Adapter::OpenBlas, file).or_else(|| {
                    let ask = || inspect::why_openblas_is_left_alone(launcher, &file.path);
                    openblas_verdicts.entry(&file.path).or_insert_with(ask).clone()
                });
                survey.add_own("OpenBLAS", &file.path, verdict(reason, catalogue::OPENBLAS_ADVICE));
            }
            for pool in &POOLS {
                if is_named(&file.path, pool.stems) || binary.holds_any(pool.texts) {
                    for verdict in pool.verdicts(&file.path, records, &launcher.treadle) {
                        survey.add_own(pool.name, &file.path, verdict);
                    }
                }
            }
        }
    }
    survey
}

impl Survey {
    /// For a library that is its own runtime.
    fn add_own(&mut self, runtime: &'static str, path: &Path, verdict: Verdict) {
        self.runtimes.insert(Finding { runtime, path: path.into(), verdict: verdict.clone() });
        self.libraries.insert(Finding { runtime, path: path.into(), verdict });
    }
}

fn verdict(reason: Option<String>, advice: &'static str) -> Verdict {
    reason.map_or(Verdict::Captured, |reason| Verdict::LeftAlone { reason, advice })
}

fn is_named(path: &Path, stems: &[&str]) -> bool {
    stems.contains(&installation::stem(path))
}

/// The OpenMP adapter makes a stock runtime's own symbols lead to Treadle.
fn is_redirected(interface: &Interface, runtime: &Path) -> bool {
    interface.adapter == Adapter::OpenMp && is_named(runtime, interface.stems)
}

/// One process, and what is known of its files.
struct Scene<'a> {
    launcher: &'a Launcher,
    process: &'a Process,
    binaries: &'a BTreeMap<&'a Path, Binary>,
}

impl<'a> Scene<'a> {
    /// Treadle's own files hold the very signs that are looked for.
    fn foreign_files(&self) -> impl Iterator<Item = (&'a Loaded, &'a Binary)> {
        let is_ours = |path: &Path| {
            installation::is_treadle_library(path) || path.file_name() == Some("treadle".as_ref())
        };
        let files = self.process.files.iter().filter(move |file| !is_ours(&file.path));
        files.filter_map(|file| Some((file, self.binaries.get(&*file.path)?)))
    }

    fn judge_interface(
        &self,
        survey: &mut Survey,
        interface: &Interface,
        file: &Loaded,
        binary: &Binary,
    ) {
        let finding = |reason| Finding {
            runtime: interface.name,
            path: file.path.clone(),
            verdict: verdict(reason, interface.advice),
        };
        let absence = self.absence(interface.adapter, file);
        let is_exported = interface.has_entry_in(&binary.exports);
        if is_exported && is_named(&file.path, interface.stems) {
            survey.runtimes.insert(finding(absence.or_else(|| self.use_of(interface, file))));
            return;
        }
        let has_own_copy = is_exported
            || interface.has_entry_in(&binary.hidden)
            || binary.holds_any(interface.texts);
        let calls: Vec<_> = (if has_own_copy { &binary.replaceable } else { &binary.imports })
            .iter()
            .filter(|symbol| interface.owns(symbol) && !self.is_lookalike(interface, symbol))
            .collect();
        let reason = match calls[..] {
            [] if has_own_copy => {
                Some("its copy is linked in, out of a preload's reach".to_owned())
            }
            [] => return,
            _ => absence.or_else(|| self.escape(interface, file)),
        };
        if has_own_copy {
            survey
                .runtimes
                .insert(finding(reason.clone().or_else(|| self.use_of(interface, file))));
        }
        survey.libraries.insert(finding(reason));
        survey.missing_symbols.extend(self.missing(interface, file, &calls));
    }

    fn adapter_file(&self, adapter: Adapter) -> Option<&'a Path> {
        let mut paths = self.process.files.iter().map(|file| &*file.path);
        paths.find(|path| Adapter::of_file(path) == Some(adapter))
    }

    /// Why the adapter is not there for this file, if it is not.
    fn absence(&self, adapter: Adapter, file: &Loaded) -> Option<String> {
        let name = adapter.name();
        Some(if file.is_isolated {
            "it was loaded with dlmopen, where no preload reaches".to_owned()
        } else if self.adapter_file(adapter).is_some() {
            return None;
        } else if self.launcher.options.without.contains(&adapter) {
            format!("--without {name} left the adapter out")
        } else if self.launcher.installation.path_of(adapter).is_none() {
            format!("this Treadle was built without the {name} adapter")
        } else {
            let program = text::unicode(&self.process.program);
            format!("{program} was started without the {name} adapter in LD_PRELOAD")
        })
    }

    /// Why the file's calls go past the adapter, if they do.
    fn escape(&self, interface: &Interface, file: &Loaded) -> Option<String> {
        let stray = self.process.bindings.iter().find(|binding| {
            binding.caller == file.path
                && interface.owns(&binding.symbol)
                && Adapter::of_file(&binding.definer).is_none()
                && !is_redirected(interface, &binding.definer)
        });
        match (self.runtime_ahead(interface), stray) {
            (Some(runtime), _) => {
                Some(format!("{} comes before the adapter", text::unicode(runtime)))
            }
            (None, Some(Binding { symbol, definer, .. })) => Some(format!(
                "its {symbol} was bound to {}, as happens under RTLD_DEEPBIND",
                text::unicode(definer)
            )),
            (None, None) => None,
        }
    }

    /// Why a runtime still gets work, if it does.
    fn use_of(&self, interface: &Interface, runtime: &Loaded) -> Option<String> {
        if self.runtime_ahead(interface) == Some(&runtime.path) {
            return Some("it comes before the adapter".to_owned());
        }
        let binding = self.process.bindings.iter().find(|binding| {
            binding.definer == runtime.path
                && !is_redirected(interface, &runtime.path)
                && interface.owns(&binding.symbol)
                && !is_named(&binding.caller, interface.stems)
        })?;
        Some(format!("{} calls it directly", text::unicode(&binding.caller)))
    }

    /// The loader takes the first definition. Bindings would not always show that, as it reports none
    /// for code built with `-fno-plt`, such as conda-forge's.
    fn runtime_ahead(&self, interface: &Interface) -> Option<&'a PathBuf> {
        let paths = self.process.files.iter().map(|file| &file.path);
        paths.take_while(|path| Adapter::of_file(path) != Some(interface.adapter)).find(|path| {
            self.binaries.get(path.as_path()).is_some_and(|b| interface.has_entry_in(&b.exports))
        })
    }

    /// Whether it is some ordinary library's function, whose name happens to start alike.
    fn is_lookalike(&self, interface: &Interface, symbol: &str) -> bool {
        let is_runtime = |binary: &Binary| interface.has_entry_in(&binary.exports);
        let binaries = self.process.files.iter().filter_map(|file| self.binaries.get(&*file.path));
        let mut definers = binaries.filter(|binary| binary.exports.contains(symbol)).peekable();
        definers.peek().is_some() && !definers.any(is_runtime)
    }

    fn missing(
        &self,
        interface: &Interface,
        file: &Loaded,
        calls: &[&String],
    ) -> Vec<MissingSymbol> {
        let adapter = self.adapter_file(interface.adapter).and_then(|path| self.binaries.get(path));
        let Some(adapter) = adapter else { return Vec::new() };
        let missing = |&symbol: &&String| {
            // The OpenMP adapter guards each name that it lacks.
            let aborts = interface.adapter == Adapter::OpenMp;
            (catalogue::aborts(symbol) || !adapter.exports.contains(symbol)).then(|| {
                MissingSymbol { library: file.path.clone(), symbol: symbol.clone(), aborts }
            })
        };
        calls.iter().filter_map(missing).collect()
    }
}
