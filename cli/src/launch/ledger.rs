//! The file in which a command's processes keep their readings, so that those outlast them.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::path::Path;

use treadle_readings::{BYTES, LEDGER_NAME, LEDGER_VARIABLE, Reading};

use super::Environment;
use crate::os;

/// It has no name, and goes with this process.
pub struct Ledger(File);

impl Ledger {
    /// Has the processes that get `environment` report here.
    pub fn for_summaries_in(environment: &mut Environment) -> io::Result<Ledger> {
        let file = os::files::anonymous(LEDGER_NAME)?;
        let own = Path::new("/proc").join(fs::read_link("/proc/self")?);
        environment.set(LEDGER_VARIABLE, own.join(format!("fd/{}", file.as_raw_fd())));
        environment.set("TREADLE_SUMMARY", "1");
        Ok(Ledger(file))
    }

    pub fn readings(mut self) -> Vec<Reading> {
        let mut bytes = Vec::new();
        _ = self.0.read_to_end(&mut bytes);
        bytes.as_chunks::<BYTES>().0.iter().filter_map(Reading::parse).collect()
    }
}
