//! The process's one pool.

#![forbid(unsafe_code)]

use std::path::Path;
use std::sync::Mutex;

use once_cell::race::OnceBox;

use super::board::Board;
use super::budget::Budget;
use super::cores::Mobile;
use super::roster::Roster;
use super::thread::Thread;
use crate::log::{self, Level};
use crate::observe::trace;
use crate::os::{affinity, cancellation, clock, code, fork};
use crate::per_process::PerProcess;
use crate::settings::{Chosen, Settings};
use crate::topology::{Layout, UsableCores};
use crate::{backends, config};

static POOL: PerProcess<Pool> = PerProcess::new();

pub struct Pool {
    pub settings: &'static Settings,
    pub cores: UsableCores,
    pub allowed_cpus: Vec<usize>,
    layout: OnceBox<Layout>,
    pub(super) mobile: Mobile,
    pub(super) budget: Budget,
    pub(super) board: Board,
    pub(super) roster: Roster,
    /// Records of callers that have ended.
    pub(super) spare_threads: Mutex<Vec<&'static Thread>>,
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
        let (pool, is_new) = POOL.init(|| cancellation::held_off(|| Self::new(settings)));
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
            code::prepare_unwinder();
        }
        let allowed_cpus = affinity::allowed_cpus();
        let cores = UsableCores::detect(Path::new("/"), &allowed_cpus);
        let pool = Self {
            settings,
            mobile: Mobile::default(),
            budget: Budget::new(cores.count),
            cores,
            allowed_cpus,
            layout: OnceBox::new(),
            board: Board::new(),
            roster: Roster::new(),
            spare_threads: Mutex::default(),
        };
        pool.follow_backend();
        pool
    }

    /// Read from sysfs only when pinning or a wide job needs it.
    pub fn layout(&self) -> &Layout {
        let detect = || Layout::detect(Path::new("/"), &self.allowed_cpus);
        self.layout.get_or_init(|| Box::new(cancellation::held_off(detect)))
    }

    /// The process's intra-op count.
    #[inline]
    pub fn num_threads(&self) -> u32 {
        config::num_threads().map_or(self.usable_cores(), |chosen| chosen.value)
    }

    pub fn default_num_threads(&self) -> u32 {
        self.settings.num_threads.map_or(self.usable_cores(), |chosen| chosen.value)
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

    /// Whether a loop is asking for threads that have nothing better to do.
    #[inline]
    pub fn wants_helpers(&self) -> bool {
        self.board.has_wanted()
    }

    pub fn describe(&self) -> String {
        let why = |chosen: Option<Chosen<u32>>| chosen.map_or("the usable cores", |by| by.variable);
        let settings = self.settings;
        [
            format!("Treadle {}", env!("CARGO_PKG_VERSION")),
            backends::describe(),
            format!("intra-op threads: {} ({})", self.num_threads(), why(config::num_threads())),
            format!(
                "inter-op threads: {} ({})",
                self.interop_threads(),
                why(config::interop_threads())
            ),
            format!("usable cores: {} ({})", self.usable_cores(), self.reason_for_cores()),
            format!("pools: {}", settings.pools.name()),
            format!("wait policy: {}", settings.wait_policy.name()),
            format!("pinning: {}", if settings.pin { "on" } else { "off" }),
            format!("worker stack: {} KiB", crate::config::stack_size() / 1024),
        ]
        .join("\n")
    }
}
