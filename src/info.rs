//! What the library says of its configuration.

#![forbid(unsafe_code)]

use crate::scheduler::{Local, Pool};
use crate::tasks;

pub fn describe(local: &Local) -> String {
    let pool = Pool::get();
    let limit = local.limit().map_or(String::new(), |limit| format!(" (its limit is {limit})"));
    format!(
        "{}\nthis thread's count: {}{limit}\nworkers: {}\nunobserved task failures: {}\n",
        pool.describe(),
        local.threads(),
        pool.live_workers(),
        tasks::unobserved_failures(),
    )
}
