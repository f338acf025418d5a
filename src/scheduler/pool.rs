//! The process's one pool, and the limits that it follows.

#![forbid(unsafe_code)]

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64, fence};

use once_cell::race::OnceBox;

use super::board::Board;
use super::budget::Budget;
use super::class::Class;
use super::region::OwnerId;
use super::thread::Thread;
use super::worker::Worker;
use crate::log::{self, Level};
use crate::observe::trace;
use crate::os::clock::{self, MILLISECOND, Nanos};
use crate::os::thread::{self, JoinHandle};
use crate::os::{affinity, cancellation, code, fork};
use crate::per_process::{PerProcess, lock};
use crate::protocol::Roll;
use crate::protocol::lease::Place;
use crate::rules::Rule;
use crate::settings::{Backend, Chosen, Settings};
use crate::topology::{Layout, UsableCores, fast_cores};
use crate::{backends, config};

pub const MAX_WORKERS: usize = 8192;
/// How stale the quota and the masks may get while the pool is in use.
const LIMITS_LAST: Nanos = 400 * MILLISECOND;

static POOL: PerProcess<Pool> = PerProcess::new();

pub struct Pool {
    pub settings: &'static Settings,
    /// The usable cores at the start.
    first_cores: u32,
    /// That of the thread that started the pool.
    pub(super) first_class: &'static Class,
    is_mobile: AtomicBool,
    pub(super) workers: Roll<Worker>,
    pub(super) budget: Budget,
    pub(super) board: Board,
    /// Each worker's thread. Held while one starts.
    pub(super) threads: Mutex<Vec<Option<JoinHandle>>>,
    pub(super) refused_at: AtomicU64,
    pub(super) classes: Mutex<Vec<&'static Class>>,
    /// Records of the program's threads, live or ended.
    pub(super) callers: Mutex<Vec<&'static Thread>>,
    limits: Mutex<Limits>,
    places: Mutex<BTreeSet<&'static [usize]>>,
    /// Called on a worker soon after the usable cores have become more.
    pub on_more_cores: OnceBox<fn()>,
}

#[derive(Default)]
struct Limits {
    /// A phrase for the user.
    reason: String,
    read_at: Nanos,
}

impl Pool {
    #[inline]
    pub fn get() -> &'static Self {
        POOL.get().unwrap_or_else(Self::start)
    }

    #[cold]
    fn start() -> &'static Self {
        let settings = config::settings();
        trace::follow_settings();
        let (pool, is_new) = POOL.init(|| Self::new(settings));
        if is_new && settings.verbose {
            pool.describe().lines().for_each(|line| log::write(Level::Info, line));
        }
        pool
    }

    #[inline(never)]
    fn new(settings: &'static Settings) -> Self {
        clock::calibrate();
        // In a child, the lock that older loaders take for this may be held for good.
        if fork::generation() == 0 {
            cancellation::held_off(code::prepare_unwinder);
        }
        let first_class = &*Box::leak(Box::new(class_of_this_thread().0));
        let mut pool = Self {
            settings,
            first_cores: 0,
            first_class,
            is_mobile: false.into(),
            workers: Roll::with_capacity(MAX_WORKERS),
            budget: Budget::default(),
            board: Board::new(),
            threads: Mutex::default(),
            refused_at: 0.into(),
            classes: vec![first_class].into(),
            callers: Mutex::default(),
            limits: Mutex::default(),
            places: Mutex::default(),
            on_more_cores: OnceBox::new(),
        };
        pool.read_limits();
        pool.first_cores = pool.usable_cores();
        pool
    }

    /// The class that the calling thread belongs to, as it is now, and any binding of its that the
    /// program did not choose.
    #[cold]
    pub(super) fn find_class(&self) -> (&'static Class, Option<&'static [usize]>) {
        let (new, place) = class_of_this_thread();
        let mut classes = lock(&self.classes);
        let traits = |it: &Class| (it.priority, it.stack_size);
        let known = classes.iter().find(|it| traits(it) == traits(&new) && it.cpus == new.cpus);
        let class = known.copied().unwrap_or_else(|| {
            classes.push(Box::leak(Box::new(new)));
            classes[classes.len() - 1]
        });
        class.has_bound_threads.fetch_or(place.is_some(), Relaxed);
        (class, place.map(|place| self.intern(&place)))
    }

    /// A copy of `cpus` that lasts, of which there is only one.
    pub(super) fn intern(&self, cpus: &[usize]) -> &'static [usize] {
        let mut places = lock(&self.places);
        let place = places.get(cpus).copied().unwrap_or_else(|| cpus.to_vec().leak());
        places.insert(place);
        place
    }

    pub(super) fn classes(&self) -> Vec<&'static Class> {
        lock(&self.classes).clone()
    }

    /// That of the CPUs of the thread that started the pool.
    pub fn layout(&self) -> &Layout {
        self.first_class.layout()
    }

    #[inline]
    pub(super) fn workers(&self) -> impl Iterator<Item = &'static Worker> + Clone {
        (0..self.workers.len()).map(|index| self.workers.get(index))
    }

    #[inline]
    pub(super) fn worker(&self, index: u32) -> &'static Worker {
        self.workers.get(index as usize)
    }

    /// Ends a class's idle workers if it has neither a caller nor a monitor, as after a pause: they would
    /// keep the process alive. A caller calls this once it is gone, and a worker once it is at rest. All
    /// of that is sequentially consistent, so one of the two sees the other.
    pub(super) fn retire_if_forsaken(&self, class: &Class) {
        if class.is_deserted() && class.alarm.is_absent() {
            fence(SeqCst);
            for worker in self.workers().filter(|worker| worker.is_of(class)) {
                worker.retire_if(&self.board, &self.budget, |_| worker.is_in_pool());
            }
        }
    }

    pub fn live_workers(&self) -> usize {
        self.workers().filter(|worker| !worker.is_retired()).count()
    }

    /// The lowest of the container's quota and the CPUs of the process's threads.
    #[inline]
    pub fn usable_cores(&self) -> u32 {
        self.budget.cores()
    }

    /// Reads the limits again, unless that was done lately.
    pub(super) fn follow_limits(&self) {
        if clock::now().saturating_sub(lock(&self.limits).read_at) > LIMITS_LAST {
            self.read_limits();
        }
    }

    /// Takes up the masks, the quota and the backend's choice of cores. Returns whether that changed
    /// the number of cores.
    pub fn read_limits(&self) -> bool {
        let mut limits = lock(&self.limits);
        let is_mobile = config::backend().value == Backend::Mobile;
        let cpus = self.cpus_in_use();
        let (UsableCores { count, reason }, fast) = cancellation::held_off(|| {
            let fast = is_mobile.then(|| fast_cores(Path::new("/"), &cpus));
            (UsableCores::detect(Path::new("/"), &cpus), fast.filter(|it| it.len() < cpus.len()))
        });
        let count = fast.as_ref().map_or(count, |fast| count.min(fast.len() as u32));
        let prefix = fast.map(|fast| format!("the fast CPUs are {fast:?}; ")).unwrap_or_default();
        *limits = Limits { reason: prefix + &reason, read_at: clock::now() };
        self.is_mobile.store(is_mobile, Relaxed);
        self.budget.resize(count) != count
    }

    /// Those of the main thread, the callers and the workers that they keep, as they are unless bound.
    /// In order.
    pub fn cpus_in_use(&self) -> Vec<usize> {
        let mut threads = lock(&self.callers).clone();
        let mut cpus = BTreeSet::new();
        for class in self.classes() {
            let is_hidden =
                class.has_bound_threads.load(Relaxed) && class.callers.load(Relaxed) > 0;
            if is_hidden || threads.is_empty() {
                cpus.extend(&class.cpus);
            }
        }
        threads.extend(self.workers().filter(|it| it.is_kept()).map(|worker| &worker.thread));
        let ids = threads.iter().filter_map(|thread| thread.id());
        cpus.extend(ids.chain([std::process::id() as _]).flat_map(affinity::cpus_of));
        if cpus.is_empty() { self.first_class.cpus.clone() } else { cpus.into_iter().collect() }
    }

    #[inline]
    pub(super) fn is_mobile(&self) -> bool {
        self.is_mobile.load(Relaxed)
    }

    /// The process's intra-op count.
    #[inline]
    pub fn num_threads(&self) -> u32 {
        config::num_threads().map_or(self.usable_cores(), |chosen| chosen.value)
    }

    pub fn default_num_threads(&self) -> u32 {
        self.settings.num_threads.map_or(self.first_cores, |chosen| chosen.value)
    }

    #[inline]
    pub fn interop_threads(&self) -> u32 {
        config::interop_threads().map_or(self.usable_cores(), |chosen| chosen.value)
    }

    /// The most threads that may run one loop, its caller included.
    #[inline]
    pub fn loop_width(&self) -> u32 {
        self.num_threads().min(self.usable_cores())
    }

    #[inline]
    pub fn is_crowded(&self) -> bool {
        self.budget.is_exceeded()
    }

    /// Whether callers compete, and `place` is within its own caller's share. A guest that stays has seat
    /// 0, and stands for the first that is empty.
    #[inline]
    pub(super) fn is_in_share(&self, Place { gang, seat }: Place) -> bool {
        let first_empty = || self.board.gang(gang).notice.last_width.load(Relaxed);
        self.budget.rivals() > 1
            && (if seat == 0 { first_empty() } else { seat }) < self.budget.share()
            && Rule::Lease.applies()
    }

    /// Has the budget count threads that are being woken, or no longer.
    pub fn expect_threads(&self, threads: i32) {
        self.budget.add(threads);
    }

    /// Whether a job is asking for threads that have nothing better to do.
    #[inline]
    pub fn wants_helpers(&self) -> bool {
        self.board.has_wanted()
    }

    /// The owners of those jobs.
    pub fn owners_in_want(&self) -> impl Iterator<Item = OwnerId> {
        self.board.wanted().map(|gang| gang.owner())
    }

    pub fn describe(&self) -> String {
        self.follow_limits();
        let why = |chosen: Option<Chosen<u32>>| chosen.map_or("the usable cores", |by| by.variable);
        let (settings, reason) = (self.settings, lock(&self.limits).reason.clone());
        [
            format!("Treadle {}", env!("CARGO_PKG_VERSION")),
            backends::describe(),
            format!("intra-op threads: {} ({})", self.num_threads(), why(config::num_threads())),
            format!(
                "inter-op threads: {} ({})",
                self.interop_threads(),
                why(config::interop_threads())
            ),
            format!("usable cores: {} ({reason})", self.usable_cores()),
            format!("pools: {}", settings.pools.name()),
            format!("wait policy: {}", settings.wait_policy.name()),
            format!("pinning: {}", if settings.pin { "on" } else { "off" }),
            format!("worker stack: {} KiB", config::stack_size() / 1024),
        ]
        .join("\n")
    }
}

/// Also any binding of its that the program did not choose.
fn class_of_this_thread() -> (Class, Option<Vec<usize>>) {
    let (cpus, place) = affinity::chosen_cpus();
    let class = Class::new(cpus, thread::priority_of(0), config::stack_size());
    class.has_bound_threads.store(place.is_some(), Relaxed);
    (class, place)
}
