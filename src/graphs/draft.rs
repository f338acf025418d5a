//! A graph as its author described it.

#![forbid(unsafe_code)]

use std::ffi::c_void;
use std::num::NonZeroI32;

use super::{NodeId, Pending, Stop};
use crate::error::{Error, Outcome};
use crate::hooks::Token;
use crate::lanes::{Quoted, Venue};
use crate::os::clock::Nanos;

pub const MAX_NODES: u32 = 1 << 24;
/// Reads, writes and explicit edges together. Each makes at most two edges, counted in 32 bits.
const MAX_LINKS: usize = 1 << 30;

/// A node's callback, as C gives it. It takes the node's context and the run's.
#[derive(Clone, Copy)]
pub enum Body {
    Plain(unsafe extern "C-unwind" fn(*mut c_void, *mut c_void) -> i32),
    Deferred(unsafe extern "C-unwind" fn(*mut c_void, *mut c_void, *const Pending)),
}

pub type Destructor = unsafe extern "C-unwind" fn(*mut c_void);

pub struct Description<'a> {
    pub name: &'a str,
    pub body: Body,
    pub context: Token,
    pub destroy: Option<Destructor>,
    pub reads: &'a [u64],
    pub writes: &'a [u64],
    /// 0 if unknown.
    pub cost: Nanos,
    pub venue: Option<Venue>,
}

/// What running a node reads.
pub struct Node {
    pub body: Body,
    pub context: Token,
    /// 0 for the workers, or else one more than an index into the draft's venues.
    venue: u32,
    /// How many deferred nodes come before it.
    pub deferred_index: u32,
}

impl Node {
    #[inline]
    pub fn is_on_workers(&self) -> bool {
        self.venue == 0
    }

    #[inline]
    pub fn is_deferred(&self) -> bool {
        matches!(self.body, Body::Deferred(_))
    }
}

/// The rest of a node. Its name and its variables start where those of the node before it end.
#[derive(Clone, Copy, Default)]
struct Details {
    name_end: usize,
    reads_end: u32,
    writes_end: u32,
}

#[derive(Default)]
pub struct Draft {
    pub nodes: Vec<Node>,
    details: Vec<Details>,
    /// UTF-8.
    names: Vec<u8>,
    costs: Rare<Nanos>,
    destructors: Rare<Option<Destructor>>,
    /// Each node's reads, then its writes.
    pub variables: Vec<u64>,
    pub explicit_edges: Vec<(NodeId, NodeId)>,
    pub venues: Vec<Venue>,
    pub deferred_nodes: u32,
}

/// Grows by an eighth rather than by doubling, since a graph keeps its slack for life.
fn reserve<T>(list: &mut Vec<T>, more: usize) -> Outcome {
    if list.capacity() - list.len() >= more {
        return Ok(());
    }
    list.try_reserve_exact(more.max(list.len() / 8).max(8)).map_err(Error::from)
}

/// A value for each node, which takes no memory past the last node that has one.
#[derive(Default)]
struct Rare<T>(Vec<T>);

impl<T: Copy + Default> Rare<T> {
    fn reserve_for(&mut self, node: NodeId) -> Outcome {
        let more = node as usize + 1 - self.0.len();
        reserve(&mut self.0, more)
    }

    fn set_last(&mut self, node: NodeId, value: T) {
        self.0.resize(node as usize, T::default());
        self.0.push(value);
    }

    fn get(&self, node: NodeId) -> T {
        self.0.get(node as usize).copied().unwrap_or_default()
    }
}

impl Draft {
    pub fn add(&mut self, node: Description) -> Result<NodeId, Error> {
        let Description { name, body, context, destroy, reads, writes, cost, venue } = node;
        let id = self.len();
        if id == MAX_NODES {
            let message = format!("a graph has at most {MAX_NODES} nodes (TREADLE_MAX_NODES)");
            return Err(Error::InvalidArgument(message.into()));
        }
        self.check_room_for(reads.len().saturating_add(writes.len()))?;
        reserve(&mut self.variables, reads.len() + writes.len())?;
        reserve(&mut self.names, name.len())?;
        reserve(&mut self.details, 1)?;
        reserve(&mut self.nodes, 1)?;
        reserve(&mut self.venues, venue.is_some().into())?;
        if cost != 0 {
            self.costs.reserve_for(id)?;
        }
        if destroy.is_some() {
            self.destructors.reserve_for(id)?;
            self.destructors.set_last(id, destroy);
        }
        if cost != 0 {
            self.costs.set_last(id, cost);
        }

        let venue = venue.map_or(0, |venue| self.number(venue));
        let node = Node { body, context, venue, deferred_index: self.deferred_nodes };
        self.deferred_nodes += u32::from(node.is_deferred());
        self.nodes.push(node);
        self.names.extend_from_slice(name.as_bytes());
        let [reads_end, writes_end] = [reads, writes].map(|variables| {
            self.variables.extend_from_slice(variables);
            self.variables.len() as u32
        });
        self.details.push(Details { name_end: self.names.len(), reads_end, writes_end });
        Ok(id)
    }

    pub fn add_edge(&mut self, before: NodeId, after: NodeId) -> Outcome {
        let nodes = self.len();
        if let Some(unknown) = [before, after].into_iter().find(|&node| node >= nodes) {
            let message = format!("there is no node {unknown}: the graph has {nodes} nodes");
            return Err(Error::InvalidArgument(message.into()));
        }
        self.check_room_for(1)?;
        reserve(&mut self.explicit_edges, 1)?;
        self.explicit_edges.push((before, after));
        Ok(())
    }

    fn check_room_for(&self, links: usize) -> Outcome {
        if links > MAX_LINKS - self.variables.len() - self.explicit_edges.len() {
            let message = format!("a graph has at most {MAX_LINKS} reads, writes and edges in all");
            return Err(Error::InvalidArgument(message.into()));
        }
        Ok(())
    }

    fn number(&mut self, venue: Venue) -> u32 {
        let index = self.venues.iter().position(|known| *known == venue).unwrap_or_else(|| {
            self.venues.push(venue);
            self.venues.len() - 1
        });
        index as u32 + 1
    }

    #[inline]
    pub fn len(&self) -> u32 {
        self.nodes.len() as u32
    }

    #[inline]
    pub fn node(&self, node: NodeId) -> &Node {
        &self.nodes[node as usize]
    }

    pub fn venue(&self, node: NodeId) -> Option<&Venue> {
        self.node(node).venue.checked_sub(1).map(|index| &self.venues[index as usize])
    }

    pub fn cost(&self, node: NodeId) -> Nanos {
        self.costs.get(node)
    }

    /// The nodes' contexts that have destructors, in program order.
    pub fn owned_contexts(&self) -> impl Iterator<Item = (Destructor, Token)> {
        let pairs = self.destructors.0.iter().zip(&self.nodes);
        pairs.filter_map(|(&destroy, node)| Some((destroy?, node.context)))
    }

    /// The details of the node before this one, and of this one.
    fn bounds(&self, node: NodeId) -> [Details; 2] {
        let before = node.checked_sub(1).map(|before| self.details[before as usize]);
        [before.unwrap_or_default(), self.details[node as usize]]
    }

    pub fn name(&self, node: NodeId) -> &str {
        let [before, own] = self.bounds(node);
        str::from_utf8(&self.names[before.name_end..own.name_end]).expect("names are added whole")
    }

    pub fn reads_and_writes(&self, node: NodeId) -> (&[u64], &[u64]) {
        let [before, own] = self.bounds(node);
        let variables = &self.variables[before.writes_end as usize..own.writes_end as usize];
        variables.split_at((own.reads_end - before.writes_end) as usize)
    }

    /// For messages. Names need not be unique.
    pub fn label(&self, node: NodeId) -> String {
        format!("{} (node {node})", Quoted(self.name(node)))
    }

    #[cold]
    pub fn failure(&self, node: NodeId, code: NonZeroI32) -> Stop {
        let message = format!("{} failed with status {code}", self.label(node));
        Stop { error: Error::Attributed(code, message.into()), node: Some(node) }
    }
}
