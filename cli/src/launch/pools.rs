//! The variables that reach pools which no preload does.

use std::ffi::OsString;
use std::thread::available_parallelism;

use super::Environment;
use crate::installation::Installation;

const COUNTS: [&str; 5] = [
    "ORT_INTRA_OP_NUM_THREADS",
    "PJRT_NPROC",
    "POLARS_MAX_THREADS",
    "RAYON_NUM_THREADS",
    "TF_NUM_INTRAOP_THREADS",
];

const OPENCV_BACKENDS: &str = "OPENCV_PARALLEL_PRIORITY_LIST";
const OPENCV_BACKEND: &str = "TREADLE";
const OPENCV_PLUGIN: &str = "OPENCV_CORE_PARALLEL_PLUGIN_TREADLE";
/// Deeper than any folder that holds OpenCV.
const MOST_FOLDERS: usize = 32;

/// Call it before setting `OMP_NUM_THREADS`: a count equal to that one came from an outer `treadle`.
/// Any other is the user's, and stays.
pub fn size(environment: &mut Environment, threads: u32) {
    let is_lower = available_parallelism().is_ok_and(|cores| threads as usize <= cores.get());
    let outer = environment.setting("OMP_NUM_THREADS");
    for name in COUNTS {
        match environment.setting(name) {
            given @ Some(_) if given != outer => {}
            _ if is_lower => environment.set(name, threads.to_string()),
            _ => environment.remove(name),
        }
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
