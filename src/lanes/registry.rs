//! The present process's stations and their threads, for a shutdown and a forked child to find.

#![forbid(unsafe_code)]

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, Weak};

use super::lane::Spec;
use super::station::Station;
use crate::os::thread::JoinHandle;
use crate::scheduler::{PerProcess, lock};

static REGISTRY: PerProcess<Registry> = PerProcess::new();

pub struct Registry {
    pub io: Arc<Station>,
    lanes: Mutex<Vec<Weak<Station>>>,
    /// The stations of lanes that were made before a fork.
    inherited: Mutex<Vec<Arc<Station>>>,
    /// Threads that have not been joined, and whether each has left its station.
    threads: Mutex<Vec<(JoinHandle, Arc<AtomicBool>)>>,
    /// Held while a shutdown joins threads, so that another waits for those too.
    joining: Mutex<()>,
}

pub fn get() -> &'static Registry {
    let make = || Registry {
        io: Station::new(None),
        lanes: Mutex::default(),
        inherited: Mutex::default(),
        threads: Mutex::default(),
        joining: Mutex::default(),
    };
    REGISTRY.get().unwrap_or_else(|| REGISTRY.init(make).0)
}

impl Registry {
    pub fn add_lane(&self, spec: &Arc<Spec>) -> Arc<Station> {
        let station = Station::new(Some(Arc::clone(spec)));
        let mut lanes = lock(&self.lanes);
        lanes.retain(|lane| lane.strong_count() > 0);
        lanes.push(Arc::downgrade(&station));
        station
    }

    pub fn inherit_lane(&self, spec: &Arc<Spec>) -> Arc<Station> {
        let mut inherited = lock(&self.inherited);
        inherited.iter().find(|station| station.is_of(spec)).cloned().unwrap_or_else(|| {
            let station = self.add_lane(spec);
            inherited.push(Arc::clone(&station));
            station
        })
    }

    pub fn forget_lane(&self, spec: &Arc<Spec>) -> Option<Arc<Station>> {
        lock(&self.inherited).extract_if(.., |station| station.is_of(spec)).next()
    }

    pub fn add_thread(&self, thread: JoinHandle, has_left: Arc<AtomicBool>) {
        lock(&self.threads).push((thread, has_left));
    }

    /// The threads that have left their stations, for the caller to join.
    pub fn take_leavers(&self) -> Vec<JoinHandle> {
        let mut threads = lock(&self.threads);
        let leavers = threads.extract_if(.., |(_, has_left)| has_left.load(Relaxed));
        leavers.map(|(thread, _)| thread).collect()
    }
}

/// Ends and joins each station's threads, once it has no work.
pub fn retire_threads() {
    let Some(registry) = REGISTRY.get() else { return };
    let lanes: Vec<_> = lock(&registry.lanes).iter().filter_map(Weak::upgrade).collect();
    lanes.iter().chain([&registry.io]).for_each(|station| station.dismiss_threads());
    let _joining = lock(&registry.joining);
    registry.take_leavers().into_iter().for_each(JoinHandle::join);
}
