//! A built graph, which all its runs share.

#![forbid(unsafe_code)]

use std::sync::Arc;

use super::NodeId;
use super::draft::Draft;
use super::edges::Edges;
use super::profile::Profile;
use crate::error::Error;
use crate::memory;

pub struct Plan {
    pub draft: Arc<Draft>,
    pub edges: Edges,
    /// The order of a sequential run.
    pub order: Vec<NodeId>,
    /// The nodes that wait for nothing.
    pub sources: Vec<NodeId>,
    /// How many nodes nothing waits for.
    pub sinks: u32,
    /// At least as many as the nodes that can be ready at once.
    pub width: usize,
    pub profile: Profile,
}

impl Plan {
    pub fn new(draft: Arc<Draft>) -> Result<Self, Error> {
        let edges = Edges::of(&draft)?;
        let order = edges.order(&draft)?;
        let is_source = |&node: &NodeId| edges.predecessors[node as usize] == 0;
        let sources = memory::collect((0..draft.len()).filter(is_source))?;
        let (width, profile) = (edges.width_at_most()?, Profile::new(&draft)?);
        let sinks =
            (0..draft.len()).filter(|&node| edges.successors(node).is_empty()).count() as u32;
        let plan = Self { draft, edges, order, sources, sinks, width, profile };
        plan.rank();
        Ok(plan)
    }

    /// Whether every node runs on the workers and ends when it returns.
    #[inline]
    pub fn is_plain(&self) -> bool {
        self.draft.venues.is_empty() && self.draft.deferred_nodes == 0
    }

    /// The node that one thread can go on to from this one without telling any other: its only
    /// successor, which waits for nothing else. Linked nodes form a *strand*.
    #[inline]
    pub fn link(&self, node: NodeId) -> Option<NodeId> {
        let &[next] = self.edges.successors(node) else { return None };
        let is_link = self.edges.predecessors[next as usize] == 1
            && self.draft.node(next).is_on_workers()
            && !self.draft.node(node).is_deferred();
        is_link.then_some(next)
    }
}
