//! A task's record on the heap, from its making until its last descendant has ended.

use std::alloc::Layout;
use std::cell::Cell;
use std::mem::MaybeUninit;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::depend::{self, Outcome};
use super::queues::Queues;
use super::{Group, TaskState, TeamState, is_task_cancelled, lock, team_state};
use crate::environment::Icvs;
use crate::pool;
use crate::protocol::halves::Halves;
use crate::protocol::offspring::Offspring;
use crate::protocol::precedence::Blockers;
use crate::region::{Member, Task};
use crate::tsan;

/// A member frees its spent tasks when it has linked so many more.
const FREE_EVERY: u32 = 32;

/// A front's part of a task. It lies directly before the task's data.
pub trait Body {
    /// Called once, and drops what there is to drop. If `may_discard`, the task has been cancelled.
    unsafe fn run(this: *mut Self, data: *mut u8, may_discard: bool);
}

/// The start of one allocation, which goes on with a `Body` and its data. Only the atomics and
/// `next_in_slot` change once another thread can reach it.
pub(super) struct Node {
    pub offspring: Offspring,
    /// Null for an implicit task. A node keeps all its ancestors alive.
    parent: *const Node,
    /// An ancestor, chosen as in a skew-binary list so that any other is a logarithmic walk away.
    shortcut: *const Node,
    /// Null, or a sibling that shares its slot in a deque. Used under that deque's lock, and then by `Spent`.
    pub next_in_slot: Cell<*const Node>,
    depth: u32,
    /// The member that runs its parent.
    pub spawner: u32,
    /// Its member sleeps until some of its descendants have ended, or there is one to run.
    pub is_asleep: AtomicBool,
    pub blockers: Blockers,
    group: *const Group,
    team: *const TeamState,
    pub outcome: Option<Arc<Outcome>>,
    run: unsafe fn(data: *mut u8, may_discard: bool),
    data: *mut u8,
    icvs: MaybeUninit<Icvs>,
    pub priority: i32,
    pub is_final: bool,
    is_counted_in_group: bool,
    has_event: bool,
    /// Used only if there is an event.
    halves: Halves,
}

/// A task whose data is being filled in. It must be spawned or freed, once.
#[derive(Clone, Copy)]
pub struct Draft(pub(super) *mut Node);

impl Draft {
    #[inline]
    pub fn new<B: Body>(body: impl FnOnce(Self) -> B, data: Layout) -> Self {
        unsafe fn run<B: Body>(data: *mut u8, may_discard: bool) {
            // SAFETY: the body was written there below.
            unsafe { B::run(data.cast::<B>().sub(1), data, may_discard) }
        }
        // Aligning by hand keeps to `malloc`'s fast path, and `free` needs no layout.
        let align = data.align().max(align_of::<B>()).max(align_of::<Node>());
        let front = (size_of::<Node>() + size_of::<B>()).next_multiple_of(align_of::<Node>());
        // SAFETY: the allocation has room for the node, any padding, the body and the data.
        unsafe {
            let start = libc::malloc(front + (align - align_of::<Node>()) + data.size());
            if start.is_null() {
                pool::fatal("there is no memory for a task");
            }
            let unaligned = start.cast::<u8>().add(front);
            let data = unaligned.add(unaligned.addr().wrapping_neg() & (align - 1));
            let node = start.cast::<Node>();
            node.write(Node {
                offspring: Offspring::default(),
                parent: ptr::null(),
                shortcut: node,
                next_in_slot: Cell::new(ptr::null()),
                depth: 0,
                spawner: 0,
                is_asleep: AtomicBool::new(false),
                blockers: Blockers::held_by_spawner(),
                group: ptr::null(),
                team: ptr::null(),
                outcome: None,
                run: run::<B>,
                data,
                icvs: MaybeUninit::uninit(),
                priority: 0,
                is_final: false,
                is_counted_in_group: false,
                has_event: false,
                halves: Halves::default(),
            });
            data.cast::<B>().sub(1).write(body(Self(node)));
            Self(node)
        }
    }

    #[inline]
    pub unsafe fn data(self) -> *mut u8 {
        // SAFETY: the draft is alive.
        unsafe { (*self.0).data }
    }

    /// Makes the task's end wait for `fulfill_event` on the handle that this returns.
    pub unsafe fn detach(self) -> usize {
        // SAFETY: no other thread can reach a draft.
        unsafe { (*self.0).has_event = true };
        self.0.expose_provenance()
    }

    #[inline]
    pub unsafe fn is_detached(self) -> bool {
        // SAFETY: the draft is alive.
        unsafe { (*self.0).has_event }
    }

    #[inline]
    pub(super) unsafe fn run_body(self, may_discard: bool) {
        // SAFETY: `new` paired the function with the data.
        unsafe { ((*self.0).run)((*self.0).data, may_discard) }
    }

    /// Does not drop the body.
    #[inline]
    pub unsafe fn free(self) {
        // SAFETY: it came from `malloc`, and any outcome has been taken.
        unsafe { libc::free(self.0.cast()) }
    }

    /// Enters the task in the tree, as a child of `parent`, which is running or includes what is.
    #[inline]
    pub(super) unsafe fn link(self, parent: &Task) {
        let (above, group) = (Node::of(parent), parent.tasking.group.get());
        let member = parent.member();
        member.tasking.tasks_linked.update(|count| (count + 1) % FREE_EVERY);
        if member.tasking.tasks_linked.get() == 0 {
            Queues::of(parent).spent[member.number as usize].free();
        }
        // SAFETY: no other thread can reach a draft, and the parent's ancestors and group are alive.
        unsafe {
            let (node, up, skipped) = (&mut *self.0, &*above, &*(*above).shortcut);
            let is_even = up.depth - skipped.depth == skipped.depth - (*skipped.shortcut).depth;
            node.shortcut = if is_even { skipped.shortcut } else { above };
            (node.parent, node.depth) = (above, up.depth + 1);
            (node.group, node.team) = (group, team_state(parent));
            node.spawner = member.number;
            node.icvs.write(parent.icvs.get());
            up.offspring.add_child();
            tsan::release(&node.blockers);
            if let Some(group) = group.as_ref().filter(|group| ptr::eq(group.owner, parent)) {
                node.is_counted_in_group = true;
                group.offspring.add_child();
            }
            // A spawner that is being throttled must now go on.
            if node.has_event && Queues::of(parent).detached.fetch_add(1, Relaxed) == 0 {
                Queues::of(parent).ring_all();
            }
        }
    }
}

/// The body of a node whose task is already running.
struct Started;

impl Body for Started {
    unsafe fn run(_: *mut Self, _: *mut u8, _: bool) {}
}

impl Node {
    #[inline]
    fn of(task: &Task) -> *const Self {
        if task.tasking.node.get().is_null() {
            Self::make_for(task);
        }
        task.tasking.node.get()
    }

    fn make_for(task: &Task) {
        let draft = Draft::new(|_| Started, Layout::new::<()>());
        // SAFETY: the draft is new, and an includer is suspended until its task ends.
        unsafe {
            match task.tasking.includer.as_ref() {
                Some(includer) => draft.link(includer),
                None if Queues::of(task).producers.fetch_add(1, Relaxed) == 0 => {
                    task.member().recall_team();
                }
                None => {}
            }
        }
        task.tasking.node.set(draft.0);
    }

    /// This node and each ancestor that has a parent, with that parent.
    pub fn lineage(&self) -> impl Iterator<Item = (&Self, &Self)> {
        fn with_parent(node: &Node) -> Option<(&Node, &Node)> {
            // SAFETY: a node keeps its ancestors alive.
            Some((node, unsafe { node.parent.as_ref() }?))
        }
        std::iter::successors(with_parent(self), |&(_, parent)| with_parent(parent))
    }

    /// Whether every member that may run the one may as well run the other.
    pub fn is_peer_of(&self, other: &Self) -> bool {
        self.parent == other.parent && self.priority == other.priority
    }

    #[inline]
    pub fn descends_from(&self, ancestor: &Self) -> bool {
        let mut node = self;
        while node.depth > ancestor.depth + 1 {
            // SAFETY: a node keeps its ancestors alive.
            let (parent, shortcut) = unsafe { (&*node.parent, &*node.shortcut) };
            node = if shortcut.depth > ancestor.depth { shortcut } else { parent };
        }
        ptr::eq(node.parent, ancestor)
    }

    /// # Safety
    /// The node is linked and ready, and the caller alone has taken it to run.
    #[inline]
    pub unsafe fn run(node: *const Self, member: &Member) {
        // SAFETY: the node lasts until `end_body`, and `link` wrote its variables.
        unsafe {
            tsan::acquire(&(*node).blockers);
            let state = TaskState::explicit((*node).group, (*node).is_final);
            state.node.set(node);
            let task = Task::new(member, (*node).icvs.assume_init(), state);
            // A detached task may be the one to fulfil its event.
            let may_discard = !(*node).has_event && is_task_cancelled(&task);
            member.tasking.nesting.update(|depth| depth + 1);
            task.enter(|| Draft(node.cast_mut()).run_body(may_discard));
            member.tasking.nesting.update(|depth| depth - 1);
            Self::end_body(node, member);
        }
    }

    /// # Safety
    /// The node is linked, and its body has just ended on `member`.
    #[inline]
    pub unsafe fn end_body(node: *const Self, member: &Member) {
        // SAFETY: the node lasts until the later of its body and its event completes it.
        unsafe {
            if !(*node).has_event || (*node).halves.end_one() {
                Self::complete(node, &member.team().tasking, Some(member.number));
            }
        }
    }

    /// Successors go on the deque of the member with this `number`, or else on the shared one.
    #[inline]
    unsafe fn complete(node: *const Self, team: &TeamState, number: Option<u32>) {
        let queues = team.queues.get().expect("linking a node makes the queues");
        // SAFETY: each node and group is used only before the count that holds it is given up.
        unsafe {
            if let Some(outcome) = (*node.cast_mut()).outcome.take() {
                depend::finish(&outcome, |successor| {
                    queues.push(number, successor);
                    queues.announce(team, &*node);
                });
            }
            if (*node).has_event {
                queues.detached.fetch_sub(1, Relaxed);
            }
            (*(*node).parent).offspring.mark_childs_end();
            let mut with_child = !(*node).offspring.has_descendants();
            let mut is_bare = with_child || {
                (*(*node).parent).offspring.settle_child();
                queues.bell_of((*node).spawner).ring_after_update();
                (*node).offspring.settle_subtree(false)
            };
            // An implicit task never gives up its own count, which ends this climb.
            let mut node = node;
            while is_bare {
                let (parent, group) = ((*node).parent, (*node).group);
                let (spawner, is_counted_in_group) = ((*node).spawner, (*node).is_counted_in_group);
                match number != Some(spawner) {
                    true => queues.spent[spawner as usize].add(node),
                    false => Draft(node.cast_mut()).free(),
                }
                if is_counted_in_group {
                    (*group).offspring.settle_subtree(true);
                }
                is_bare = (*parent).offspring.settle_subtree(with_child);
                queues.bell_of(spawner).ring_after_update();
                (node, with_child) = (parent, false);
            }
        }
    }
}

/// May be called on any thread.
///
/// # Safety
/// `event` came from `Draft::detach`, and is fulfilled once.
pub unsafe fn fulfill_event(event: usize) {
    let node = ptr::with_exposed_provenance::<Node>(event);
    // SAFETY: the node lasts until it is completed, and its team until the visitor has left.
    unsafe {
        if (*node).halves.end_one() {
            let team = &*(*node).team;
            let queues = team.queues.get().expect("linking a node makes the queues");
            let _visit = lock(&queues.visitor);
            Node::complete(node, team, None);
            // No member has queued the successors, so none is sure to look for them.
            queues.ring_all();
        }
    }
}
