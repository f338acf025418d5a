//! One thread's stay in a run: which node it takes next, whom it tells of others, and when it goes.

#![forbid(unsafe_code)]

use std::sync::atomic::Ordering::Relaxed;

use super::NodeId;
use super::counts::Counts;
use super::driver::Job;
use super::plan::Plan;
use super::precedence::is_outranked;
use super::profile::WORTH_A_HAND_OVER;
use super::ready::Ready;
use super::run::Run;
use super::shards::{Glimpse, Hand};
use super::terms::{ANY_HELPERS, Mode, Terms};
use crate::error::CallbackResult;
use crate::lanes::OwnLane;
use crate::os::clock::{self, MICROSECOND, Nanos};
use crate::scheduler::{Local, Spin};
use crate::tasks;

/// A look at another shard costs a cache miss. A thread takes one for each so much of its next strand.
const WORTH_A_LOOK: Nanos = 4 * MICROSECOND;
/// An idle thread looks at one other shard this often, which is about how long a theft takes. So few
/// thieves see the same node. Each race that it loses doubles that, up to the longest.
const SHORTEST_GLANCE: Nanos = 300;
const LONGEST_GLANCE: Nanos = 5 * MICROSECOND;
/// With this many predecessors, a node's count would be fought over.
const WIDE_JOIN: u32 = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Driver,
    Helper,
}

pub struct Taker<'a> {
    job: &'a Job<'a>,
    run: &'a Run,
    plan: &'a Plan,
    terms: &'a Terms,
    local: &'a Local,
    role: Role,
    shard: usize,
    /// The last of the other shards that it has looked at.
    last_look: usize,
    /// It is counted among the threads on small strands.
    is_on_small: bool,
    /// There may be ready nodes that nobody has been told of.
    has_news: bool,
    /// Arrivals at a wide join that it has yet to count. It keeps them only while it runs other
    /// predecessors of that node, which so loses no time.
    owed: Option<(NodeId, u32)>,
}

impl<'a> Taker<'a> {
    #[inline]
    pub fn new(job: &'a Job<'a>, local: &'a Local, role: Role) -> Self {
        let (run, shard) = (job.run, job.run.shards.own());
        Self {
            job,
            run,
            plan: &run.plan,
            terms: &job.terms,
            local,
            role,
            shard,
            last_look: shard,
            is_on_small: false,
            has_news: true,
            owed: None,
        }
    }

    #[inline(never)]
    pub fn take_nodes(mut self, seated: &dyn Fn()) {
        let mut next = self.take();
        seated();
        while let Some(first) = next.or_else(|| self.find()) {
            if self.owed.is_some_and(|(join, _)| Counts::after(self.plan, first) != [join]) {
                self.pay().into_iter().for_each(|join| self.put_back(join));
            }
            let is_automatic = self.terms.request.mode == Mode::Automatic;
            self.note_size(is_automatic && !self.plan.profile.is_large(first));
            self.spread_news();
            let (last, result) = self.run_strand(first);
            next = result.map_or(Some(last), |result| self.end(last, result));
            if self.should_pause() {
                self.run.flags.is_pausing.store(true, Relaxed);
            }
            if !self.run.is_going() || self.should_leave() || self.is_surplus() {
                next.into_iter().chain(self.pay()).for_each(|node| self.put_back(node));
                break;
            }
        }
        self.note_size(false);
        self.spread_news();
    }

    #[inline]
    fn find(&mut self) -> Option<NodeId> {
        self.take().or_else(|| self.pay()).or_else(|| self.linger()).or_else(|| self.take_in_turn())
    }

    #[inline]
    fn wants(&self, next: &Glimpse) -> bool {
        self.role == Role::Driver
            || self.run.is_worth_help(self.terms, *next, self.is_on_small.into())
    }

    #[inline]
    fn standing(&self, next: &Glimpse) -> Ready {
        self.terms.standing(self.plan, next.best)
    }

    #[inline]
    fn take(&mut self) -> Option<NodeId> {
        if self.terms.is_capped() {
            return self.take_place();
        }
        let shards = &self.run.shards;
        let nearest = shards.all(self.shard).find(|it| self.wants(it))?;
        if !self.run.is_going() {
            return None;
        }
        self.has_news |= nearest.len > 1;
        let better = self.look_for_better(self.standing(&nearest));
        better.and_then(|shard| shards.try_pop(shard)).or_else(|| {
            let Glimpse { shard, .. } = nearest;
            if shard == self.shard { shards.pop(shard) } else { shards.try_pop(shard) }
        })
    }

    /// A last look, which waits for the shards' locks: their holder may have lost its core.
    fn take_in_turn(&self) -> Option<NodeId> {
        let shards = &self.run.shards;
        let may_take = !self.terms.is_capped()
            && self.run.is_going()
            && !self.should_leave()
            && !self.is_surplus();
        let mut wanted = may_take.then(|| shards.all(self.shard).filter(|it| self.wants(it)))?;
        wanted.find_map(|it| shards.pop(it.shard))
    }

    /// Under a cap, the very best node goes next.
    fn take_place(&mut self) -> Option<NodeId> {
        let run = self.run;
        self.has_news = true;
        let mut state = run.send_elsewhere(self.local, run.lock());
        let best = run.shards.all(0).max_by_key(|it| self.standing(it));
        let best = best.filter(|it| run.startable(&state) > 0 && self.wants(it))?;
        state.progress.take_off();
        run.shards.pop(best.shard)
    }

    /// Another shard whose next node is clearly more urgent than `node`.
    #[inline]
    fn look_for_better(&mut self, node: Ready) -> Option<usize> {
        let (shards, time) = (&self.run.shards, self.plan.profile.strand_time(node.node()));
        let (mut bar, mut better) = (node.rank() + WORTH_A_HAND_OVER + time / 8, None);
        for _ in 0..(shards.count() - 1).min((time / WORTH_A_LOOK) as usize) {
            if let Some(other) = self.look_at_another()
                && self.standing(&other).rank() > bar
            {
                (bar, better) = (self.standing(&other).rank(), Some(other.shard));
            }
        }
        better
    }

    #[inline]
    fn look_at_another(&mut self) -> Option<Glimpse> {
        let shards = &self.run.shards;
        self.last_look = shards.after(self.last_look);
        if self.last_look == self.shard {
            self.last_look = shards.after(self.shard);
        }
        shards.glimpse(self.last_look)
    }

    /// Waits a little for a node, since coming back by the board takes longer than a small one. Not if
    /// the nodes have jobs of their own, which look for idle workers.
    #[inline(never)]
    fn linger(&mut self) -> Option<NodeId> {
        self.note_size(false);
        self.spread_news();
        let (run, beacon) = (self.run, *self.job.beacon.get()?);
        let is_needed_elsewhere = || match self.role {
            Role::Driver => run.signals.helpers() == 0 || OwnLane::of(self.local).is_some(),
            Role::Helper => false,
        };
        if self.terms.is_capped() || is_needed_elsewhere() {
            return None;
        }
        let mut spin = Spin::for_task(self.local);
        let (mut glance, mut next_look) = (SHORTEST_GLANCE, 0);
        self.last_look = self.shard;
        while run.is_going()
            && !(self.plan.profile.has_inner_jobs() || beacon.has_rival() || self.should_pause())
            && !self.terms.pool.is_crowded()
            && spin.keep_on()
        {
            let now = clock::now();
            let seen = run.shards.glimpse(self.shard).or_else(|| {
                let is_due = now >= next_look;
                next_look = if is_due { now + glance } else { next_look };
                is_due.then(|| self.look_at_another())?
            });
            let Some(next) = seen else { continue };
            if !self.wants(&next) || self.is_surplus() {
                break;
            }
            if let Some(node) = run.shards.try_pop(next.shard) {
                return Some(node);
            }
            glance = LONGEST_GLANCE.min(2 * glance);
        }
        None
    }

    /// Returns the last node that it came to, and its result unless the run had stopped by then.
    #[inline]
    fn run_strand(&self, mut node: NodeId) -> (NodeId, Option<CallbackResult>) {
        let Self { job, run, plan, terms, local, .. } = *self;
        // Program order may have another node come between two of a strand.
        let follows_links = terms.request.mode != Mode::Sequential;
        let may_stay = || !(self.should_pause() || self.should_leave());
        let jobs_before = local.jobs_opened.get();
        let result = loop {
            if run.is_stopped() {
                break None;
            }
            job.precedence.be_polite();
            if plan.draft.node(node).is_deferred() && !terms.is_capped() {
                run.lock().progress.take_off();
            }
            let result = run.call(local, job.region, terms, node);
            match plan.link(node) {
                Some(next) if result.is_ok() && follows_links && may_stay() => node = next,
                _ => break Some(result),
            }
        };
        if local.jobs_opened.get() != jobs_before {
            plan.profile.note_inner_job();
        }
        (node, result)
    }

    /// For a node whose callback has returned. It may give this thread its next.
    #[inline]
    fn end(&mut self, node: NodeId, result: CallbackResult) -> Option<NodeId> {
        let is_in_flight = self.terms.is_capped() || self.plan.draft.node(node).is_deferred();
        if is_in_flight || result.is_err() {
            return self.end_under_lock(node, result, is_in_flight);
        }
        match Counts::after(self.plan, node) {
            &[join] if Counts::before(self.plan, join) >= WIDE_JOIN => {
                self.owed.get_or_insert((join, 0)).1 += 1;
                None
            }
            successors => self.arrive_at(successors, 1),
        }
    }

    #[inline(never)]
    fn end_under_lock(
        &mut self,
        node: NodeId,
        result: CallbackResult,
        is_in_flight: bool,
    ) -> Option<NodeId> {
        let mut state = self.run.lock();
        if !is_in_flight {
            state.progress.take_off();
        }
        let lone = self.run.report(&mut state, self.shard, node, result);
        drop(self.run.send_elsewhere(self.local, state));
        self.has_news = true;
        lone
    }

    #[inline]
    fn pay(&mut self) -> Option<NodeId> {
        let (join, count) = self.owed.take()?;
        self.arrive_at(&[join], count)
    }

    /// Counts so many arrivals at each node. Of those that become ready it keeps a lone one, or the best
    /// if that is what it would take next.
    #[inline]
    fn arrive_at(&mut self, nodes: &[NodeId], count: u32) -> Option<NodeId> {
        let Self { run, plan, terms, local, .. } = *self;
        let (mut hand, mut has_errands) = (Hand::new(&run.shards, self.shard, nodes.len()), false);
        for &node in nodes.iter().filter(|&&node| run.arrive_at(node, count)) {
            if !plan.draft.node(node).is_on_workers() {
                run.lock().progress.hold_for_elsewhere(terms.standing(plan, node));
                has_errands = true;
            } else if hand.add(terms.standing(plan, node)) {
                // Helpers can be on their way while the rest is dealt.
                self.has_news = true;
                self.spread_news();
            }
        }
        if has_errands {
            drop(run.send_elsewhere(local, run.lock()));
        }
        let kept = hand.take_lone().or_else(|| {
            hand.take_best(|best| {
                let is_beaten =
                    run.shards.glimpse(self.shard).is_some_and(|it| self.standing(&it) > best);
                !is_beaten && self.look_for_better(best).is_none()
            })
        });
        self.has_news |= hand.deal() || has_errands || run.is_finished();
        kept
    }

    fn put_back(&mut self, node: NodeId) {
        self.run.put_back(&mut self.run.lock(), self.shard, node);
        self.has_news = true;
    }

    #[inline]
    fn note_size(&mut self, is_small: bool) {
        if std::mem::replace(&mut self.is_on_small, is_small) == is_small {
            return;
        }
        if is_small {
            self.run.on_small_strands.fetch_add(1, Relaxed);
        } else {
            // The small nodes that are left may now be worth a helper.
            self.has_news |= self.run.on_small_strands.fetch_sub(1, Relaxed) == 1;
        }
    }

    /// Comes before any user code, and before it leaves.
    #[inline]
    fn spread_news(&mut self) {
        if !std::mem::take(&mut self.has_news) {
            return;
        }
        let Self { job, run, terms, local, .. } = *self;
        if !(run.signals.may_driver_miss_them() || terms.is_capped()) {
            job.ask_for_helpers(local);
        } else if run.settle(local, run.lock()) {
            job.region.wake_enclosing_callers();
        }
    }

    /// Whether a task should have the run's place under the inter-op count. Helpers ask too, since
    /// the driver holds that place also while it only waits for them.
    #[inline]
    fn should_pause(&self) -> bool {
        self.job.is_launched && tasks::is_waiting_above(self.terms.request.priority)
    }

    /// Whether this thread has better things to do than another node.
    #[inline]
    fn should_leave(&self) -> bool {
        let Terms { pool, request, .. } = self.terms;
        self.role == Role::Helper
            && ((request.priority <= 0 && pool.is_crowded())
                || is_outranked(pool, self.job.region.owner(), request.priority))
    }

    /// Whether it stood in for a thread that is back from its blocking stretch.
    #[inline]
    fn is_surplus(&self) -> bool {
        self.role == Role::Helper
            && self.terms.helpers != ANY_HELPERS
            && self.run.signals.helpers() > self.run.most_helpers(self.terms)
    }
}
