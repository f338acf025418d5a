//! What the text behind `cv::getBuildInformation` says of a copy. Wheels do not export the function.

#![forbid(unsafe_code)]

use std::ops::RangeInclusive;

use memchr::memmem;

/// The plug-in interface is a C++ class, which OpenCV calls a preview.
const TESTED: [RangeInclusive<[u32; 2]>; 2] = [[4, 6]..=[4, 14], [5, 0]..=[5, 1]];

#[derive(Debug, PartialEq, Eq)]
pub struct Build {
    /// The major and minor numbers.
    pub version: [u32; 2],
    has_openmp: bool,
}

impl Build {
    /// Finds the text among a library's constants.
    pub fn find(constants: &[u8]) -> Option<Build> {
        let text = after(constants, "General configuration for OpenCV ")?;
        let text = &text[..memchr::memchr(0, text)?];
        let mut numbers = text.split(|&byte| byte == b'.');
        let mut number = || str::from_utf8(numbers.next()?).ok()?.parse().ok();
        let framework = after(text, "Parallel framework:").unwrap_or_default().trim_ascii_start();
        Some(Build {
            version: [number()?, number()?],
            has_openmp: framework.starts_with(b"OpenMP"),
        })
    }

    /// An error is the reason to leave the copy alone.
    pub fn check(&self) -> Result<(), String> {
        let [major, minor] = self.version;
        if self.has_openmp {
            Err("it was built for OpenMP, which libtreadle_omp.so serves".to_owned())
        } else if !TESTED.iter().any(|tested| tested.contains(&self.version)) {
            Err(format!("release {major}.{minor} was not tested"))
        } else {
            Ok(())
        }
    }
}

fn after<'a>(text: &'a [u8], label: &str) -> Option<&'a [u8]> {
    Some(&text[memmem::find(text, label.as_bytes())? + label.len()..])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(version: &str, framework: &str) -> Option<Result<(), String>> {
        let text = format!(
            "\0\nGeneral configuration for OpenCV {version} ===\n  Parallel framework:  {framework}\n\0"
        );
        Build::find(text.as_bytes()).map(|build| build.check())
    }

    #[test]
    fn only_tested_releases_pass() {
        for version in ["4.6.0", "4.14.0", "5.0.0-pre", "5.1.0"] {
            assert_eq!(check(version, "pthreads"), Some(Ok(())));
        }
        for version in ["4.5.5", "4.15.0", "5.2.0", "6.0.0"] {
            assert!(check(version, "pthreads").unwrap().unwrap_err().contains("not tested"));
        }
        assert!(check("4.12.0", "OpenMP").unwrap().unwrap_err().contains("OpenMP"));
        assert_eq!(check("unknown", "pthreads"), None);
    }
}
