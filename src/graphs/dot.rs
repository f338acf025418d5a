//! A graph in Graphviz's DOT language.

#![forbid(unsafe_code)]

use std::fmt::{self, Write};

use super::NodeId;
use super::dot_text::Text;
use super::plan::Plan;
use crate::error::Error;
use crate::lanes::Venue;
use crate::memory;
use crate::os::clock::Nanos;

const CRITICAL: &str = "color=red, penwidth=2";

pub fn write(plan: &Plan) -> Result<String, Error> {
    let mut text = Growing(String::new());
    // Only memory can fail.
    write!(text, "{}", Dot(plan)).map_err(|_| memory::EXHAUSTED)?;
    Ok(text.0)
}

struct Growing(String);

impl Write for Growing {
    fn write_str(&mut self, more: &str) -> fmt::Result {
        self.0.try_reserve(more.len()).map_err(|_| fmt::Error)?;
        self.0.write_str(more)
    }
}

struct Dot<'a>(&'a Plan);

impl fmt::Display for Dot<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Plan { draft, edges, .. } = self.0;
        // For each node on the critical path: the next one, or itself if it is the last.
        let mut onward = memory::filled(None, draft.len() as usize).map_err(|_| fmt::Error)?;
        let mut path = self.0.critical_path().peekable();
        while let Some(node) = path.next() {
            onward[node as usize] = Some(path.peek().copied().unwrap_or(node));
        }
        writeln!(out, "digraph treadle {{\n  node [shape=box];")?;
        for (node, onward) in (0..).zip(onward) {
            write!(out, "  n{node} [label=\"")?;
            self.write_label(out, node)?;
            match onward {
                Some(_) => writeln!(out, "\", {CRITICAL}];")?,
                None => writeln!(out, "\"];")?,
            }
            for &next in edges.successors(node) {
                match onward == Some(next) {
                    true => writeln!(out, "  n{node} -> n{next} [{CRITICAL}];")?,
                    false => writeln!(out, "  n{node} -> n{next};")?,
                }
            }
        }
        writeln!(out, "}}")
    }
}

impl Dot<'_> {
    fn write_label(&self, out: &mut fmt::Formatter, node: NodeId) -> fmt::Result {
        let Plan { draft, profile, .. } = self.0;
        write!(out, "{}", Text(draft.name(node)))?;
        match (profile.measured_time(node), draft.cost(node)) {
            (Some(time), _) => write!(out, "\\n{}", Time(time))?,
            (None, 0) => {}
            (None, cost) => write!(out, "\\ncost {}", Time(cost))?,
        }
        match draft.venue(node) {
            Some(Venue::Io) => write!(out, "\\nI/O"),
            Some(Venue::Lane(lane)) => write!(out, "\\nlane {}", Text(lane.name())),
            None => Ok(()),
        }
    }
}

struct Time(Nanos);

impl fmt::Display for Time {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let units = [(1_000_000_000, "s"), (1_000_000, "ms"), (1_000, "us")];
        match units.into_iter().find(|&(size, _)| self.0 >= size) {
            Some((size, unit)) => {
                write!(out, "{}.{:02} {unit}", self.0 / size, self.0 % size / (size / 100))
            }
            None => write!(out, "{} ns", self.0),
        }
    }
}
