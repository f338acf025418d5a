//! Target regions. The host is the only device, so mapping data is nothing to do.

use crate::environment::{Icvs, Offload, environment};
use crate::{pool, region};

/// The host's number is the count of other devices.
pub const HOST: i32 = 0;

pub const INITIAL_DEVICE: i32 = -1;
/// GCC's `omp_invalid_device`. LLVM's is -2, and its compiled code never asks the host's runtime.
pub const INVALID_DEVICE: i32 = -4;
/// GCC's `omp_default_device`.
const DEFAULT_DEVICE: i32 = -5;

fn resolve(device: i32) -> i32 {
    if device == DEFAULT_DEVICE { Icvs::current().default_device } else { device }
}

pub fn is_host(device: i32) -> bool {
    matches!(resolve(device), HOST | INITIAL_DEVICE)
}

pub fn set_default_device(device: i32) {
    let device = resolve(device);
    Icvs::change_current(|icvs| icvs.default_device = device);
}

/// A construct for a device that does not exist runs on the host, unless that was forbidden.
pub fn fall_back_from(device: i32) {
    let device = resolve(device);
    if device == INVALID_DEVICE {
        pool::fatal("a construct asks for omp_invalid_device");
    }
    if !is_host(device) && environment().target_offload == Offload::Mandatory {
        pool::fatal(&format!("OMP_TARGET_OFFLOAD is mandatory, but there is no device {device}"));
    }
}

/// Runs a target region, which inherits nothing from its caller. `thread_limit` is its clause.
pub fn run(thread_limit: Option<u32>, body: impl FnOnce()) {
    let icvs = Icvs::initial();
    let thread_limit = thread_limit.unwrap_or(icvs.thread_limit);
    region::as_initial_task(Icvs { thread_limit, ..icvs }, body);
}
