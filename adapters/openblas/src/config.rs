//! What a copy's `openblas_get_config` says of it.

#![forbid(unsafe_code)]

use std::ops::RangeInclusive;

/// From the first version with a callback to the last that was tested. The adapter depends on their
/// internals, which any later commit may change.
const TESTED_VERSIONS: RangeInclusive<[u32; 4]> = [0, 3, 28, 0]..=[0, 3, 34, 0];

#[derive(Debug, PartialEq, Eq)]
pub struct Config {
    /// Such as "OpenBLAS 0.3.30".
    pub version: String,
    pub max_threads: u32,
}

impl Config {
    /// An error is the reason to leave the copy alone.
    pub fn parse(text: &str) -> Result<Self, String> {
        let words: Vec<&str> = text.split_whitespace().collect();
        let (name, numbers) = match words[..] {
            ["OpenBLAS", name, ..] => version_numbers(name).map(|numbers| (name, numbers)),
            _ => None,
        }
        .ok_or_else(|| format!("its version cannot be read from {text:?}"))?;
        let version = format!("OpenBLAS {name}");

        let max_threads = words.iter().find_map(|word| word.strip_prefix("MAX_THREADS="));
        let obstacle = if words.contains(&"SINGLE_THREADED") {
            "was built without threads"
        } else if words.contains(&"USE_OPENMP") {
            "was built for OpenMP, which libtreadle_omp.so serves"
        } else if numbers < *TESTED_VERSIONS.start() {
            "is older than 0.3.28, and takes no callback"
        } else if !TESTED_VERSIONS.contains(&numbers) {
            "is newer than any release that was tested"
        } else if words.contains(&"USE_TLS") {
            "was built with USE_TLS, so its buffers cannot pass between threads"
        } else if let Some(max_threads @ 1..) = max_threads.and_then(|count| count.parse().ok()) {
            return Ok(Self { version, max_threads });
        } else {
            "does not give its MAX_THREADS"
        };
        Err(format!("{version} {obstacle}"))
    }
}

/// The fourth number counts the commits since the release, as in 0.3.31.188.0. There may be any
/// number of them in 0.3.31.dev.
fn version_numbers(version: &str) -> Option<[u32; 4]> {
    let mut parts = version.split(['.', '-', '+']).map(|part| part.parse().ok());
    let [major, minor, patch] = [parts.next()??, parts.next()??, parts.next()??];
    Some([major, minor, patch, parts.next().map_or(0, |commits| commits.unwrap_or(u32::MAX))])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_version_and_the_limit() {
        for name in ["0.3.28", "0.3.31.dev", "0.3.31.188.0", "0.3.34", "0.3.34.0.0"] {
            let text = format!("OpenBLAS {name}  USE64BITINT NO_AFFINITY Haswell MAX_THREADS=64");
            let version = format!("OpenBLAS {name}");
            assert_eq!(Config::parse(&text), Ok(Config { version, max_threads: 64 }));
        }
    }

    #[test]
    fn says_why_a_copy_is_left_alone() {
        for (text, reason) in [
            ("", "version cannot be read"),
            ("DYNAMIC_ARCH NO_AFFINITY Haswell", "version cannot be read"),
            ("OpenBLAS 0.3 MAX_THREADS=64", "version cannot be read"),
            ("OpenBLAS 0.3.27.dev MAX_THREADS=64", "older"),
            ("OpenBLAS 0.3.9 MAX_THREADS=64", "older"),
            ("OpenBLAS 0.3.34.106.0 MAX_THREADS=64", "newer"),
            ("OpenBLAS 0.3.34.dev MAX_THREADS=64", "newer"),
            ("OpenBLAS 0.3.35 MAX_THREADS=64", "newer"),
            ("OpenBLAS 0.4.0 MAX_THREADS=64", "newer"),
            ("OpenBLAS 0.3.30 SINGLE_THREADED", "without threads"),
            ("OpenBLAS 0.3.30 USE_OPENMP MAX_THREADS=64", "OpenMP"),
            ("OpenBLAS 0.3.30 USE_TLS MAX_THREADS=64", "USE_TLS"),
            ("OpenBLAS 0.3.30 Haswell", "MAX_THREADS"),
            ("OpenBLAS 0.3.30 MAX_THREADS=0", "MAX_THREADS"),
            ("OpenBLAS 0.3.30 MAX_THREADS=many", "MAX_THREADS"),
        ] {
            let error = Config::parse(text).unwrap_err();
            assert!(error.contains(reason), "{text}: {error}");
        }
    }
}
