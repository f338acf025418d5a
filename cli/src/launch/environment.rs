//! The environment that a command is to get.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use treadle_common::value;

/// This process's, with changes.
#[derive(Clone, Default)]
pub struct Environment {
    changes: BTreeMap<&'static str, Option<OsString>>,
}

impl Environment {
    pub fn get(&self, name: &str) -> Option<OsString> {
        self.changes.get(name).cloned().unwrap_or_else(|| env::var_os(name))
    }

    /// The value as Treadle reads it, where empty means unset.
    pub fn setting(&self, name: &str) -> Option<String> {
        Some(value::clean(self.get(name)?.as_bytes())).filter(|text| !text.is_empty())
    }

    pub fn set(&mut self, name: &'static str, value: impl Into<OsString>) {
        self.changes.insert(name, Some(value.into()));
    }

    pub fn remove(&mut self, name: &'static str) {
        self.changes.insert(name, None);
    }

    /// Puts `entry` at the front of a list with colons, unless it is there already.
    pub fn prepend(&mut self, name: &'static str, entry: impl AsRef<OsStr>) {
        let (mut list, rest) = (entry.as_ref().to_owned(), self.get(name).unwrap_or_default());
        if rest.as_bytes().split(|&byte| byte == b':').any(|known| known == list.as_bytes()) {
            return;
        }
        // An empty entry in a search path would mean the working directory.
        if !rest.is_empty() {
            list.extend([OsStr::new(":"), &rest]);
        }
        self.set(name, list);
    }

    /// Takes entries out of a list with colons, and unsets it if they were all that it had.
    pub fn remove_entries(&mut self, name: &'static str, is_unwanted: impl Fn(&Path) -> bool) {
        let Some(list) = self.get(name) else { return };
        let entries = list.as_bytes().split(|&byte| byte == b':').map(OsStr::from_bytes);
        let kept: Vec<_> = entries.filter(|entry| !is_unwanted(Path::new(entry))).collect();
        match kept.as_slice() {
            [] => self.remove(name),
            _ => self.set(name, kept.join(OsStr::new(":"))),
        }
    }

    pub fn new_values(&self) -> impl Iterator<Item = (&str, &OsStr)> {
        self.changes.iter().filter_map(|(&name, value)| Some((name, value.as_deref()?)))
    }

    pub fn apply_to(&self, command: &mut Command) {
        for (name, value) in &self.changes {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
    }
}
