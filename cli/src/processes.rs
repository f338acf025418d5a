//! Other processes, as `/proc` shows them. Any of them may end at any moment.

#![forbid(unsafe_code)]

use std::collections::BTreeMap;
use std::fs;

pub struct Process {
    pub pid: u32,
    pub name: String,
    pub parent: u32,
    pub group: u32,
    /// In hundredths of a second.
    pub cpu_time: u64,
}

impl Process {
    /// `None` once it has ended, even if nobody has reaped it.
    pub fn find(pid: u32) -> Option<Process> {
        let status = fs::read(format!("/proc/{pid}/stat")).ok()?;
        let status = String::from_utf8_lossy(&status);
        // The name, in brackets, may hold anything.
        let (name, fields) = status.split_once('(')?.1.rsplit_once(')')?;
        let fields: Vec<_> = fields.split_whitespace().collect();
        let number = |index: usize| fields.get(index)?.parse::<u64>().ok();
        // A main thread that has left the others running is a zombie too.
        if fields.first() == Some(&"Z") && number(17)? <= 1 {
            return None;
        }
        let (parent, group) = (number(1)? as u32, number(2)? as u32);
        Some(Process { pid, name: name.into(), parent, group, cpu_time: number(11)? + number(12)? })
    }

    /// Itself, and then its descendants.
    pub fn family(self) -> Vec<Process> {
        let mut children = BTreeMap::<u32, Vec<Process>>::new();
        all().for_each(|process| children.entry(process.parent).or_default().push(process));
        let (mut family, mut next) = (vec![self], 0);
        while let Some(member) = family.get(next) {
            family.extend(children.remove(&member.pid).unwrap_or_default());
            next += 1;
        }
        family
    }

    /// The pid that it has in its own namespace, as in a container.
    pub fn own_pid(&self) -> u32 {
        let status = fs::read(format!("/proc/{}/status", self.pid)).unwrap_or_default();
        let status = String::from_utf8_lossy(&status);
        let pids = status.lines().find_map(|line| line.strip_prefix("NSpid:"));
        pids.and_then(|pids| pids.split_whitespace().last()?.parse().ok()).unwrap_or(self.pid)
    }
}

pub fn all() -> impl Iterator<Item = Process> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| Process::find(entry.file_name().to_str()?.parse().ok()?))
}
