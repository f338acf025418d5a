//! The edges that program order and the explicit ones call for, and an order that obeys them.

#![forbid(unsafe_code)]

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use super::NodeId;
use super::draft::Draft;
use crate::error::Error;
use crate::memory::{self, filled};

const NONE: u32 = u32::MAX;
/// The most nodes of a cycle that its message names.
const MOST_NAMED: usize = 100;

/// No edge appears twice.
pub struct Edges {
    /// Where each node's successors start, and where the last one's end.
    starts: Vec<u32>,
    targets: Vec<NodeId>,
    /// How many edges lead to each node.
    pub predecessors: Vec<u32>,
}

impl Edges {
    pub fn of(draft: &Draft) -> Result<Self, Error> {
        let mut pairs = hazards(draft)?;
        pairs.try_reserve_exact(draft.explicit_edges.len())?;
        pairs.extend_from_slice(&draft.explicit_edges);

        // A counting sort by source, from the back, which leaves each list in the order of `pairs`.
        let nodes = draft.len() as usize;
        let mut starts = filled(0, nodes + 1)?;
        pairs.iter().for_each(|&(source, _)| starts[source as usize] += 1);
        (1..=nodes).for_each(|node| starts[node] += starts[node - 1]);
        let mut targets = filled(0, pairs.len())?;
        for (source, target) in pairs.into_iter().rev() {
            starts[source as usize] -= 1;
            targets[starts[source as usize] as usize] = target;
        }

        let (mut predecessors, mut last_source) = (filled(0, nodes)?, filled(NONE, nodes)?);
        let mut kept = 0;
        for source in 0..nodes {
            let all = starts[source] as usize..starts[source + 1] as usize;
            starts[source] = kept as u32;
            for index in all {
                let target = targets[index] as usize;
                if std::mem::replace(&mut last_source[target], source as u32) != source as u32 {
                    predecessors[target] += 1;
                    targets[kept] = target as NodeId;
                    kept += 1;
                }
            }
        }
        starts[nodes] = kept as u32;
        if kept < targets.len() {
            targets = memory::collect(targets[..kept].iter().copied())?;
        }
        Ok(Self { starts, targets, predecessors })
    }

    #[inline]
    pub fn successors(&self, node: NodeId) -> &[NodeId] {
        let node = node as usize;
        &self.targets[self.starts[node] as usize..self.starts[node + 1] as usize]
    }

    /// No more nodes than this are ever ready at once: it counts paths that together cover the graph,
    /// and each path has at most one.
    pub fn width_at_most(&self) -> Result<usize, Error> {
        let mut is_continued = filled(false, self.predecessors.len())?;
        let ends_a_path = |&node: &NodeId| {
            let mut successors = self.successors(node).iter();
            successors.all(|&next| std::mem::replace(&mut is_continued[next as usize], true))
        };
        Ok((0..self.predecessors.len() as NodeId).filter(ends_a_path).count())
    }

    /// Always the earliest node that is ready: program order, unless an explicit edge points back.
    pub fn order(&self, draft: &Draft) -> Result<Vec<NodeId>, Error> {
        let nodes = 0..draft.len();
        if draft.explicit_edges.iter().all(|(before, after)| before < after) {
            return memory::collect(nodes);
        }
        let mut waiting = memory::collect(self.predecessors.iter().copied())?;
        let mut ready = BinaryHeap::from(memory::with_capacity(waiting.len())?);
        ready.extend(nodes.filter(|&node| waiting[node as usize] == 0).map(Reverse));
        let mut order = memory::with_capacity(waiting.len())?;
        while let Some(Reverse(node)) = ready.pop() {
            order.push(node);
            for &next in self.successors(node) {
                waiting[next as usize] -= 1;
                if waiting[next as usize] == 0 {
                    ready.push(Reverse(next));
                }
            }
        }
        if order.len() < waiting.len() {
            return Err(describe_cycle(draft, &self.cycle(&waiting)?));
        }
        Ok(order)
    }

    /// Each node that is still `waiting` has a predecessor that is, so going back leads in a circle.
    fn cycle(&self, waiting: &[u32]) -> Result<Vec<NodeId>, Error> {
        let mut before = filled(NONE, waiting.len())?;
        let mut node = NONE;
        for stuck in (0..waiting.len() as u32).filter(|&node| waiting[node as usize] > 0) {
            self.successors(stuck).iter().for_each(|&next| before[next as usize] = stuck);
            node = stuck;
        }
        let on_cycle = (0..waiting.len()).fold(node, |node, _| before[node as usize]);
        let step_back = |&node: &NodeId| Some(before[node as usize]).filter(|&it| it != on_cycle);
        let mut cycle = memory::collect(std::iter::successors(Some(on_cycle), step_back))?;
        cycle.reverse();
        let earliest = (0..cycle.len()).min_by_key(|&index| cycle[index]);
        cycle.rotate_left(earliest.unwrap_or(0));
        Ok(cycle)
    }
}

fn describe_cycle(draft: &Draft, cycle: &[NodeId]) -> Error {
    let mut steps: Vec<_> = cycle.iter().take(MOST_NAMED).map(|&node| draft.label(node)).collect();
    if cycle.len() > MOST_NAMED {
        steps.push(format!("{} more", cycle.len() - MOST_NAMED));
    }
    steps.push(draft.label(cycle[0]));
    Error::InvalidArgument(format!("the graph has a cycle: {}", steps.join(" -> ")).into())
}

/// A variable's last writer, and the newest in the list of its readers since.
#[derive(Clone, Copy)]
struct Users {
    writer: NodeId,
    reader: u32,
}

const UNUSED: Users = Users { writer: NONE, reader: NONE };

/// Ids that are close together index a table, which misses the cache far less than hashing does.
enum Variables {
    Dense { lowest: u64, users: Vec<Users> },
    Sparse(HashMap<u64, Users>),
}

impl Variables {
    fn new(ids: &[u64]) -> Result<Self, Error> {
        let lowest = ids.iter().copied().min().unwrap_or(0);
        let span = ids.iter().map(|id| id - lowest).max().unwrap_or(0);
        Ok(if span <= 2 * ids.len() as u64 {
            Self::Dense { lowest, users: filled(UNUSED, span as usize + 1)? }
        } else {
            // Its keys come from `getrandom`.
            Self::Sparse(crate::os::cancellation::held_off(HashMap::new))
        })
    }

    fn users(&mut self, id: u64) -> Result<&mut Users, Error> {
        Ok(match self {
            Self::Dense { lowest, users } => &mut users[(id - *lowest) as usize],
            Self::Sparse(users) => {
                users.try_reserve(1)?;
                users.entry(id).or_insert(UNUSED)
            }
        })
    }
}

/// Read after write, write after read and write after write, perhaps with repeats.
fn hazards(draft: &Draft) -> Result<Vec<(NodeId, NodeId)>, Error> {
    let mut variables = Variables::new(&draft.variables)?;
    // Each reader, and the entry of the one before it.
    let mut readers: Vec<(NodeId, u32)> = Vec::new();
    let mut pairs = Vec::new();
    for node in 0..draft.len() {
        let mut follow = |source| match source == NONE || source == node {
            true => Ok(()),
            false => memory::push(&mut pairs, (source, node)),
        };
        let (reads, writes) = draft.reads_and_writes(node);
        for &id in reads {
            let users = variables.users(id)?;
            follow(users.writer)?;
            memory::push(&mut readers, (node, users.reader))?;
            users.reader = readers.len() as u32 - 1;
        }
        for &id in writes {
            let written = Users { writer: node, reader: NONE };
            let Users { writer, mut reader } = std::mem::replace(variables.users(id)?, written);
            // Readers come after the writer already.
            if reader == NONE {
                follow(writer)?;
            }
            while let Some(&(source, earlier)) = readers.get(reader as usize) {
                follow(source)?;
                reader = earlier;
            }
        }
    }
    Ok(pairs)
}
