//! The variables that reach pools which no preload does.

use std::ffi::OsString;
use std::thread::available_parallelism;

use super::Environment;
use crate::installation::Installation;
use crate::os;

const ONNX_RUNTIME_COUNT: &str = "ORT_INTRA_OP_NUM_THREADS";
const COUNTS: [&str; 5] = [
    ONNX_RUNTIME_COUNT,
    "PJRT_NPROC",
    "POLARS_MAX_THREADS",
    "RAYON_NUM_THREADS",
    "TF_NUM_INTRAOP_THREADS",
];
/// The count that Treadle gave. A variable with any other is the user's, and stays.
const OWN_COUNT: &str = "TREADLE_SIZED_POOLS";

const OPENCV_BACKENDS: &str = "OPENCV_PARALLEL_PRIORITY_LIST";
const OPENCV_BACKEND: &str = "TREADLE";
const OPENCV_PLUGIN: &str = "OPENCV_CORE_PARALLEL_PLUGIN_TREADLE";
/// Deeper than any folder that holds OpenCV.
const MOST_FOLDERS: usize = 32;

pub fn size(environment: &mut Environment, threads: u32) {
    let is_lower = available_parallelism().is_ok_and(|cores| threads as usize <= cores.get());
    let outer = environment.setting(OWN_COUNT);
    for name in COUNTS {
        match environment.setting(name) {
            given @ Some(_) if given != outer => {}
            _ if is_lower => environment.set(name, threads.to_string()),
            _ => environment.remove(name),
        }
    }
    environment.set(OWN_COUNT, threads.to_string());
}

/// For the sessions that Python's hook cannot reach. ONNX Runtime takes the machine's physical cores,
/// which are at least half of its CPUs, whatever the mask and the quota.
pub fn confine_onnx_runtime(environment: &mut Environment) {
    if [ONNX_RUNTIME_COUNT, OWN_COUNT].iter().all(|name| environment.setting(name).is_none())
        && let Ok(cores) = available_parallelism()
        && 2 * cores.get() <= os::process::online_cpus()
    {
        environment.set(ONNX_RUNTIME_COUNT, cores.to_string());
        environment.set(OWN_COUNT, cores.to_string());
    }
}

pub fn offer_opencv_the_plugin(environment: &mut Environment, installation: &Installation) {
    if let Some(plugin) = installation.opencv_plugin()
        && environment.setting(OPENCV_BACKENDS).is_none()
    {
        // OpenCV appends this to its own folder. The variable that names another folder would hide
        // its other plug-ins.
        let mut name = OsString::from("/..".repeat(MOST_FOLDERS));
        name.push(plugin);
        environment.set(OPENCV_PLUGIN, name);
        environment.set(OPENCV_BACKENDS, OPENCV_BACKEND);
    }
}

pub fn withdraw_opencv_plugin(environment: &mut Environment) {
    if environment.setting(OPENCV_BACKENDS).as_deref() == Some(OPENCV_BACKEND) {
        environment.remove(OPENCV_BACKENDS);
        environment.remove(OPENCV_PLUGIN);
    }
}
