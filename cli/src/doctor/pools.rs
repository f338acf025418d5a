//! The pools that no preload reaches, and how each fared. `docs/libraries.md` says what is done.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::survey::Verdict;
use crate::launch::Environment;
use crate::text;

/// Names the file to which the plug-in and the Python hooks append what they did. A record is four
/// strings, each ended by a NUL: the pool's name, its file or a folder above that, a state and a reason.
pub const LOG_VARIABLE: &str = "TREADLE_DOCTOR_POOLS";

pub struct Pool {
    pub name: &'static str,
    pub stems: &'static [&'static str],
    pub texts: &'static [&'static str],
    /// Sizes it with no hook's help.
    count_variable: Option<&'static str>,
    /// Why it is left alone, if no record says.
    reason: &'static str,
    advice: &'static str,
}

const NO_HOOK: &str = "it was not imported by a Python that runs Treadle's hooks";
const FOLLOWS_QUOTA: &str = "it counts the usable cores by itself";
const PASS_THREADS: &str = "Pass --threads to make it smaller.";

pub static POOLS: [Pool; 8] = [
    Pool {
        name: "OpenCV",
        stems: &[],
        texts: &["General configuration for OpenCV "],
        count_variable: None,
        reason: "it did not ask for the plug-in: it ran no loop, has no plug-ins, or was given \
                 another backend",
        advice: "Lower OPENCV_FOR_THREADS_NUM if its own threads work beside other libraries'.",
    },
    Pool {
        name: "ONNX Runtime",
        stems: &["libonnxruntime", "onnxruntime_pybind11_state"],
        texts: &["session.intra_op.allow_spinning"],
        count_variable: None,
        reason: NO_HOOK,
        advice: "In each session's options, add the entry session.force_spinning_stop = \"1\", and \
                 set intra_op_num_threads to at most the usable cores.",
    },
    Pool {
        name: "TBB",
        stems: &["libtbb"],
        texts: &[],
        count_variable: None,
        reason: "its workers yield their cores, and soon sleep",
        advice: "If it ignores a CPU quota, cap it with tbb::global_control or the library's own \
                 setting. With --backend tbb, Treadle's own loops use TBB's threads.",
    },
    Pool {
        name: "Rayon",
        stems: &[],
        texts: &["RAYON_RS_NUM_CPUS"],
        count_variable: Some("RAYON_NUM_THREADS"),
        reason: FOLLOWS_QUOTA,
        advice: PASS_THREADS,
    },
    Pool {
        name: "polars",
        stems: &[],
        texts: &["POLARS_MAX_THREADS"],
        count_variable: Some("POLARS_MAX_THREADS"),
        reason: FOLLOWS_QUOTA,
        advice: PASS_THREADS,
    },
    Pool {
        name: "XLA",
        stems: &["libjax_common", "xla_extension"],
        texts: &[],
        count_variable: Some("PJRT_NPROC"),
        reason: NO_HOOK,
        advice: PASS_THREADS,
    },
    Pool {
        name: "TensorFlow",
        stems: &["libtensorflow_framework"],
        texts: &[],
        count_variable: Some("TF_NUM_INTRAOP_THREADS"),
        reason: NO_HOOK,
        advice: PASS_THREADS,
    },
    Pool {
        name: "numba",
        stems: &["workqueue"],
        texts: &[],
        count_variable: None,
        reason: "only its OpenMP layer can be captured, and this is its work queue",
        advice: "NUMBA_THREADING_LAYER=omp chooses that layer. It kills a forked child that uses \
                 numba after its parent has, so set it only if the program does not fork.",
    },
];

pub struct Record {
    pool: String,
    place: PathBuf,
    state: String,
    reason: String,
}

pub fn records(log: &[u8]) -> Vec<Record> {
    let fields: Vec<_> = log.split(|&byte| byte == 0).map(OsStr::from_bytes).collect();
    let record = |&[pool, place, state, reason]: &[&OsStr; 4]| Record {
        pool: text::unicode(pool),
        place: place.into(),
        state: text::unicode(state),
        reason: text::unicode(reason),
    };
    fields.as_chunks().0.iter().map(record).collect()
}

impl Pool {
    /// Those of the copy in `file`: one for each process that told of it, or else one.
    pub fn verdicts(
        &self,
        file: &Path,
        records: &[Record],
        environment: &Environment,
    ) -> Vec<Verdict> {
        let left_alone = |reason| Verdict::LeftAlone { reason, advice: self.advice };
        let mut verdicts: Vec<_> = (records.iter())
            .filter(|record| record.pool == self.name && file.starts_with(&record.place))
            .map(|record| match record.state.as_str() {
                "captured" => Verdict::Captured,
                "tamed" => Verdict::Tamed { reason: record.reason.clone() },
                _ => left_alone(record.reason.clone()),
            })
            .collect();
        if verdicts.is_empty() {
            let count =
                self.count_variable.and_then(|name| Some(name).zip(environment.setting(name)));
            verdicts.push(match count {
                Some((name, count)) => {
                    Verdict::Tamed { reason: format!("{name}={count} sizes it") }
                }
                None => left_alone(self.reason.to_owned()),
            });
        }
        verdicts
    }
}
