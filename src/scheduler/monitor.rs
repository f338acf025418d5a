//! The one background thread, of which each class has its own, since it starts workers.
//!
//! It gets threads for jobs that last or stall, ends spare and altered workers, and follows the
//! limits. It looks ever more rarely while there is nothing to do, and sleeps once the pool is idle.

#![forbid(unsafe_code)]

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

use super::class::Class;
use super::gang::Gang;
use super::history::WORTH_A_WAKE;
use super::local::Local;
use super::pool::Pool;
use super::recruit::{Client, PAUSE_AFTER_REFUSAL, join_retired, warn_of};
use super::region::{Backlog, OwnerId};
use super::worker::{Order, Worker};
use crate::observe::{self, Counter, Gauges, Totals};
use crate::os::clock::{self, MILLISECOND, Nanos};
use crate::os::signals::SignalMask;
use crate::os::{cancellation, thread};
use crate::per_process::lock;
use crate::protocol::lease::{Rest, State};
use crate::rules::Rule;

const SHORTEST_TICK: Nanos = MILLISECOND;
const LONGEST_TICK: Nanos = 32 * MILLISECOND;
/// For a thread that waits for others to end.
const POLL_EVERY: Duration = Duration::from_micros(100);
/// How often it attends to all but jobs.
const REVIEW_EVERY: Nanos = 200 * MILLISECOND;
/// A worker beyond the cores' number ends when it has slept for this long.
const SPARE_LASTS: Nanos = 2_000 * MILLISECOND;
/// If no job has begun for this long, those that stall may be waiting for each other's workers.
const DEADLOCK: Nanos = 50 * MILLISECOND;
/// A job that has stalled for this long gets new threads, whatever the others do.
const STARVATION: Nanos = 2_000 * MILLISECOND;

/// For a thread of `class` that has engaged a gang, or reserved a worker. Returns whether there is a
/// monitor, which will then look at that.
#[inline]
pub fn summon(pool: &'static Pool, class: &'static Class) -> bool {
    class.alarm.ring() || start(pool, class)
}

#[cold]
fn start(pool: &'static Pool, class: &'static Class) -> bool {
    let (Class { alarm, monitor, .. }, now) = (class, clock::now());
    if now < monitor.next_try.load(Relaxed) {
        return false;
    }
    let mut thread = lock(&monitor.handle);
    if alarm.ring() {
        return true;
    }
    thread.take().into_iter().for_each(thread::JoinHandle::join);
    let main =
        move || Monitor { pool, class, stalls: Vec::new(), serials: 0, last_start: now }.run();
    *thread = thread::spawn("treadle-monitor", class.stack_size.max(1 << 20), main).ok();
    match *thread {
        Some(_) => alarm.start(),
        None => monitor.next_try.store(now + PAUSE_AFTER_REFUSAL, Relaxed),
    }
    thread.is_some()
}

/// Ends and joins a monitor, unless it has a job to look after.
pub fn dismiss(class: &Class) {
    let (Class { alarm, monitor, .. }, mut thread) = (class, lock(&class.monitor.handle));
    monitor.is_dismissed.store(true, SeqCst);
    while monitor.is_dismissed.load(SeqCst) && alarm.ring() {
        alarm.hurry();
        cancellation::sleep(POLL_EVERY);
    }
    monitor.is_dismissed.store(false, SeqCst);
    thread.take_if(|_| alarm.is_absent()).into_iter().for_each(thread::JoinHandle::join);
}

/// Ends and joins each worker, once it is idle, and then the monitors.
pub fn end_all_threads(pool: &'static Pool) {
    let mut next = 0;
    // The list may grow meanwhile, as a worker's last job can start others.
    while let Some(worker) = pool.workers().nth(next) {
        if worker.retire_if(&pool.board, &pool.budget, |_| true) || worker.is_retired() {
            next += 1;
        } else {
            cancellation::sleep(POLL_EVERY);
        }
    }
    join_threads(pool);
}

/// As `end_all_threads`, but leaves the workers that are busy, or that others keep.
pub fn end_idle_threads(local: &Local) {
    let pool = Pool::get();
    local.dismiss_crew();
    for worker in pool.workers() {
        worker.retire_if(&pool.board, &pool.budget, |_| worker.is_in_pool());
    }
    join_threads(pool);
}

fn join_threads(pool: &Pool) {
    while !join_retired(pool) {
        cancellation::sleep(POLL_EVERY);
    }
    pool.classes().into_iter().for_each(dismiss);
}

struct Monitor {
    pool: &'static Pool,
    class: &'static Class,
    /// By gang.
    stalls: Vec<Stall>,
    /// The sum of the gangs' serial numbers, and when it last changed.
    serials: u64,
    last_start: Nanos,
}

/// A backlog, as it has been since a time.
#[derive(Clone, Copy, Default)]
struct Stall {
    serial_and_units: (u64, u32),
    since: Nanos,
}

impl Monitor {
    fn run(mut self) {
        self.class.settle_in();
        let (mut tick, mut reviewed_at, mut contended) = (SHORTEST_TICK, self.last_start, 0);
        let (Class { alarm, monitor, .. }, mut cores) = (self.class, self.pool.usable_cores());
        loop {
            alarm.tick(Duration::from_nanos(tick));
            let now = clock::now();
            tick = self.look_at_jobs(now).min(2 * tick).min(LONGEST_TICK);
            if monitor.is_dismissed.load(SeqCst) {
                if alarm.leave_if(|| !self.has_jobs()) {
                    return;
                }
                monitor.is_dismissed.store(false, SeqCst);
            }
            if now < reviewed_at + REVIEW_EVERY {
                continue;
            }
            let is_in_use =
                self.last_start > reviewed_at || self.has_jobs() || self.has_busy_workers();
            reviewed_at = now;
            self.follow_limits(&mut cores);
            self.publish(is_in_use, &mut contended);
            self.end_spare_workers(now, is_in_use);
            let is_idle = || {
                !(is_in_use
                    || self.has_jobs()
                    || self.has_busy_workers()
                    || self.has_spare_workers())
            };
            // Nothing may outlive the program's last thread, or the process would never end.
            let is_deserted = || self.class.is_deserted() && self.workers().next().is_none();
            if !join_retired(self.pool) {
                continue;
            } else if alarm.leave_if(|| is_idle() && is_deserted()) {
                return;
            } else if alarm.sleep_if(|| is_idle() && !is_deserted()) {
                (tick, reviewed_at) = (SHORTEST_TICK, clock::now());
                self.follow_limits(&mut cores);
            }
        }
    }

    /// `cores` is their number when this last looked.
    fn follow_limits(&self, cores: &mut u32) {
        let Self { pool, class, .. } = *self;
        pool.follow_limits();
        let has_grown = std::mem::replace(cores, pool.usable_cores()) < *cores;
        if let Some(&hook) = pool.on_more_cores.get().filter(|_| has_grown) {
            // On a worker, since the hook may run the program's code.
            let client = Client { pool, class, owner: OwnerId::ANYONE };
            let worker = client.find_idle(0).or_else(|| client.start_helper());
            worker
                .into_iter()
                .for_each(|it| it.order(&pool.budget, Order::Call(hook, SignalMask::ASYNCHRONOUS)));
        }
    }

    fn gangs(&self) -> impl Iterator<Item = &'static Gang> + use<> {
        let class = self.class;
        self.pool.board.gangs().filter(move |gang| gang.is_of(class))
    }

    fn workers(&self) -> impl Iterator<Item = &'static Worker> {
        self.pool.workers().filter(|worker| worker.is_of(self.class) && !worker.is_retired())
    }

    fn has_jobs(&self) -> bool {
        self.gangs().any(|gang| gang.notice.engagement.round().width() > 0)
    }

    fn has_busy_workers(&self) -> bool {
        self.workers().any(|worker| worker.lease.state().is_busy())
    }

    /// Returns how soon to look again.
    fn look_at_jobs(&mut self, now: Nanos) -> Nanos {
        self.pool.budget.forget_rivals(now);
        let serials = self.gangs().map(|gang| gang.notice.engagement.round().serial()).sum();
        if std::mem::replace(&mut self.serials, serials) != serials {
            self.last_start = now;
        }
        let mut next_look = Nanos::MAX;
        for gang in self.gangs() {
            let age = now.saturating_sub(gang.notice.stamp.load(Relaxed));
            let Some(visitor) = (age > WORTH_A_WAKE).then(|| gang.visit()).flatten() else {
                continue;
            };
            let job = visitor.job();
            let client = Client { pool: self.pool, class: self.class, owner: job.region().owner() };
            job.open_wide();
            if job.has_room() && Rule::Feed.applies() {
                self.pool.board.set_wanted(gang, true);
                job.region().wake_enclosing_callers();
                if client.call_guest(true) {
                    next_look = SHORTEST_TICK;
                }
            }
            if let Some(backlog) = job.backlog().filter(|_| age > SHORTEST_TICK / 2) {
                next_look = next_look.min(backlog.patience);
                self.relieve(gang, client, &backlog, now);
            }
        }
        next_look
    }

    /// Work that waits by its own means cannot be told from work that computes, so a job whose backlog
    /// stands still gets threads, whatever the budget.
    fn relieve(&mut self, gang: &'static Gang, client: Client, backlog: &Backlog, now: Nanos) {
        let index = gang.index as usize;
        self.stalls.resize(self.stalls.len().max(index + 1), Stall::default());
        let (stall, serial) = (&mut self.stalls[index], gang.notice.engagement.round().serial());
        if stall.serial_and_units != (serial, backlog.units) {
            *stall = Stall { serial_and_units: (serial, backlog.units), since: now };
        }
        let lasted = now - stall.since.min(now);
        if lasted < backlog.patience {
            return;
        }
        let is_deadlock = now.saturating_sub(self.last_start) > DEADLOCK;
        if is_deadlock {
            // It is blamed on one job at a time.
            self.last_start = now;
        }
        for _ in 0..backlog.threads {
            let may_start =
                is_deadlock || lasted > STARVATION || client.helpers() < backlog.workers;
            let started = || may_start.then(|| client.start().inspect_err(warn_of).ok())?;
            let Some(reserved) = client.find_idle(0).or_else(started) else { return };
            reserved.order(&self.pool.budget, Order::Help(gang));
        }
        stall.since = now;
    }

    fn has_spare_workers(&self) -> bool {
        let size = if self.class.is_deserted() { 0 } else { self.pool.usable_cores() as usize };
        self.workers().count() > size && self.workers().any(Worker::is_in_pool)
    }

    /// And those that a callback has altered, so that other callers do not inherit that for long.
    fn end_spare_workers(&self, now: Nanos, is_in_use: bool) {
        // Not so under SCHED_RESET_ON_FORK, where every successor would seem altered too.
        let are_traits_inherited = self.class.describes(0, false);
        for worker in self.workers().collect::<Vec<_>>().into_iter().rev() {
            let is_spare = |state: State| {
                let has_slept = now > worker.asleep_since.load(Relaxed) + SPARE_LASTS;
                state.rest() != Rest::Spinning
                    && (has_slept || (self.class.is_deserted() && !is_in_use))
                    && worker.is_in_pool()
                    && self.has_spare_workers()
            };
            let is_unlike =
                are_traits_inherited && worker.is_in_pool() && worker.is_unlike(self.class);
            let is_altered =
                || is_unlike && worker.is_in_pool() && !worker.thread.is_customised.load(Relaxed);
            let should_end = |state| is_spare(state) || is_altered();
            worker.retire_if(&self.pool.board, &self.pool.budget, should_end);
        }
    }

    fn publish(&self, is_in_use: bool, contended: &mut Nanos) {
        let is_recent = |gang: &&Gang| {
            gang.notice.stamp.load(Relaxed) + REVIEW_EVERY > clock::now()
                || gang.notice.engagement.round().width() > 0
        };
        let widths =
            self.gangs().filter(is_recent).map(|gang| gang.notice.last_width.load(Relaxed));
        let total = Totals::now()[Counter::Contended];
        observe::publish(Gauges {
            width: widths.max().unwrap_or(0).max(is_in_use.into()),
            is_contended: total.saturating_sub(std::mem::replace(contended, total))
                > REVIEW_EVERY / 10,
            budget: self.pool.usable_cores(),
        });
    }
}
