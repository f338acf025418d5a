//! How many of each node's predecessors have ended in a run. A whole run leaves them all at 0.

#![forbid(unsafe_code)]

use crossbeam_utils::CachePadded;

use super::NodeId;
use super::plan::Plan;
use crate::error::Error;
use crate::memory;
use crate::protocol::Arrivals;

/// Stands for a last node, which comes after those that have no successor.
pub const END: NodeId = NodeId::MAX;

const IN_A_LINE: usize = 16;
/// Nodes whose numbers are close tend to run at once. Those that share a cache line are this far apart.
const APART: usize = 256;

pub struct Counts {
    nodes: Vec<Arrivals>,
    end: CachePadded<Arrivals>,
}

#[inline]
fn slot(node: NodeId) -> usize {
    let (node, block) = (node as usize, APART * IN_A_LINE);
    node / block * block + node % APART * IN_A_LINE + node % block / APART
}

impl Counts {
    pub fn new(plan: &Plan) -> Result<Self, Error> {
        let slots = (0..plan.draft.len()).rev().take(APART).map(slot).max().map_or(0, |it| it + 1);
        let nodes = memory::collect((0..slots).map(|_| Arrivals::default()))?;
        Ok(Self { nodes, end: CachePadded::default() })
    }

    /// Whose counts go up when `node` ends.
    #[inline]
    pub fn after(plan: &Plan, node: NodeId) -> &[NodeId] {
        match plan.edges.successors(node) {
            [] => &[END],
            successors => successors,
        }
    }

    #[inline]
    pub fn before(plan: &Plan, node: NodeId) -> u32 {
        if node == END { plan.sinks } else { plan.edges.predecessors[node as usize] }
    }

    /// Returns whether these were the last.
    #[inline]
    pub fn add(&self, plan: &Plan, node: NodeId, count: u32) -> bool {
        let arrivals = if node == END { &*self.end } else { &self.nodes[slot(node)] };
        arrivals.add(count, Self::before(plan, node))
    }

    /// After a run that stopped.
    pub fn clear(&self) {
        self.nodes.iter().chain([&*self.end]).for_each(Arrivals::clear);
    }
}
