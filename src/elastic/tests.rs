//! The policy, on made-up machines with a made-up clock.

use std::collections::BTreeSet;

use super::neighbours::{Neighbours, Reading};
use super::shares::Shares;
use crate::os::clock::{MILLISECOND, Nanos};
use crate::topology::Load;

/// Sends a request, waits for the answer, and rests.
#[derive(Clone, Copy)]
struct Client {
    process: usize,
    work_ms: u64,
    rest_ms: u64,
    next_ms: u64,
    share: Option<u32>,
}

#[derive(Default)]
struct Process {
    shares: Shares,
    neighbours: Neighbours,
    used: f64,
}

#[derive(Default)]
struct Machine {
    cpus: u32,
    /// A quota that all the processes share, on a machine with CPUs to spare.
    quota: Option<u32>,
    busy_threads: u32,
    now_ms: u64,
    used: f64,
    processes: [Process; 4],
    clients: Vec<Client>,
}

impl Machine {
    fn new(cpus: u32) -> Self {
        Self { cpus, now_ms: 5_000, ..Self::default() }
    }

    fn add_client(&mut self, process: usize, work_ms: u64, rest_ms: u64, delay_ms: u64) {
        let next_ms = self.now_ms + delay_ms;
        self.clients.push(Client { process, work_ms, rest_ms, next_ms, share: None });
    }

    /// Returns the shares that were given.
    fn run(&mut self, time_ms: u64) -> Vec<u32> {
        let mut given = Vec::new();
        for _ in 0..time_ms {
            for index in 0..self.clients.len() {
                while self.clients[index].next_ms == self.now_ms {
                    given.extend(self.turn(index));
                }
            }
            let threads = self.busy_threads + self.held().iter().sum::<u32>();
            let running = f64::from(threads.min(self.quota.unwrap_or(self.cpus)));
            for client in &self.clients {
                let part = f64::from(client.share.unwrap_or(0)) / f64::from(threads.max(1));
                self.processes[client.process].used += running * part * 1e6;
            }
            self.used += running * 1e6;
            self.now_ms += 1;
        }
        given
    }

    fn turn(&mut self, index: usize) -> Option<u32> {
        let (client, now) = (&mut self.clients[index], self.now_ms * MILLISECOND);
        let (process, cores) =
            (&mut self.processes[client.process], self.quota.unwrap_or(self.cpus));
        let callers = process.shares.callers();
        if process.neighbours.wants_reading(now, callers > 0, client.share.is_none() || callers > 1)
        {
            let idle = now * u64::from(self.cpus) - self.used as Nanos;
            let load = Load {
                idle: Some(idle - idle % (10 * MILLISECOND)),
                quota_used: self.quota.map(|_| self.used as Nanos),
                machine_cpus: self.cpus.into(),
            };
            process
                .neighbours
                .take_in(Reading { at: now, load, own: process.used as Nanos }, cores);
        }
        let free = process.neighbours.free_of(cores);
        match client.share.take() {
            Some(share) => process.shares.leave(now, free, share),
            None => client.share = Some(process.shares.enter(now, free)),
        }
        client.next_ms += if client.share.is_some() { client.work_ms } else { client.rest_ms };
        client.share
    }

    fn held(&self) -> Vec<u32> {
        self.clients.iter().filter_map(|client| client.share).collect()
    }

    /// The counts that are given once a second has passed.
    fn settled(&mut self) -> Vec<u32> {
        self.run(1_000);
        BTreeSet::from_iter(self.run(3_000)).into_iter().collect()
    }
}

#[test]
fn counts_add_up_to_the_cores_and_are_few() {
    let mut all = BTreeSet::new();
    for callers in 1..=64 {
        let mut machine = Machine::new(64);
        (0..callers).for_each(|caller| machine.add_client(0, 20 + caller % 7, 0, caller));
        machine.run(1_000);
        let held = machine.held();
        assert_eq!(held.iter().sum::<u32>(), 64, "{held:?}");
        assert!(held.iter().max() <= held.iter().min().map(|least| 2 * least).as_ref(), "{held:?}");
        machine.run(500);
        assert_eq!(machine.held(), held, "each caller keeps its count");
        all.extend(held);
    }
    assert_eq!(Vec::from_iter(all), [1, 2, 4, 8, 16, 32, 64]);
}

#[test]
fn other_numbers_of_cores_are_neither_exceeded_nor_left_idle() {
    for (cores, callers) in (1..=40).flat_map(|cores| (1..=cores).map(move |n| (cores, n))) {
        let mut machine = Machine::new(cores);
        (0..callers).for_each(|caller| machine.add_client(0, 20, 0, caller.into()));
        machine.run(1_000);
        let sum: u32 = machine.held().iter().sum();
        assert!(sum <= cores && 3 * sum >= 2 * cores, "{cores}: {:?}", machine.held());
    }
}

#[test]
fn a_caller_between_two_requests_keeps_its_cores() {
    let mut machine = Machine::new(8);
    (0..2).for_each(|caller| machine.add_client(0, 30 + caller, 3, 0));
    assert_eq!(machine.settled(), [4]);
}

#[test]
fn the_last_caller_gets_every_core_back() {
    let mut machine = Machine::new(64);
    (0..100).for_each(|caller| machine.add_client(0, 30, 0, caller));
    assert_eq!(machine.settled(), [1]);
    machine.clients[1..].iter_mut().for_each(|client| client.rest_ms = 1 << 30);
    assert_eq!(machine.settled(), [64]);
}

#[test]
fn a_busy_neighbour_is_seen_to_come_and_go() {
    for (cpus, busy_threads, left) in [(2, 1, 1), (8, 2, 6), (64, 16, 48)] {
        for (work_ms, rest_ms) in [(1, 0), (30, 2), (400, 2)] {
            let mut machine = Machine::new(cpus);
            machine.add_client(0, work_ms, rest_ms, 0);
            assert_eq!(machine.settled(), [cpus]);
            machine.busy_threads = busy_threads;
            assert_eq!(machine.settled(), [left], "{work_ms} ms");
            machine.busy_threads = 0;
            assert_eq!(machine.settled(), [cpus], "{work_ms} ms");
        }
    }
}

#[test]
fn so_it_is_when_requests_are_rare() {
    for (work_ms, rest_ms) in [(5, 48), (30, 171)] {
        let mut machine = Machine::new(2);
        machine.add_client(0, work_ms, rest_ms, 0);
        machine.busy_threads = 1;
        let mostly = |given: Vec<u32>, share| {
            10 * given.iter().filter(|&&it| it == share).count() >= 8 * given.len()
        };
        machine.run(1_000);
        assert!(mostly(machine.run(10_000), 1), "{work_ms} ms");
        machine.busy_threads = 0;
        machine.run(1_000);
        assert!(mostly(machine.run(10_000), 2), "{work_ms} ms");
    }
}

#[test]
fn workers_that_take_turns_each_get_every_core() {
    for work_ms in [5, 30, 700] {
        let mut machine = Machine::new(2);
        machine.add_client(0, work_ms, work_ms + 2, 0);
        machine.add_client(1, work_ms, work_ms + 2, work_ms + 1);
        assert_eq!(machine.settled(), [2], "{work_ms} ms");
    }
}

#[test]
fn workers_that_meet_share_the_cores_or_the_quota() {
    for (cpus, quota, workers) in [(2, None, 2), (64, None, 4), (64, Some(2), 2), (64, Some(8), 2)]
    {
        let mut machine = Machine { quota, ..Machine::new(cpus) };
        (0..workers).for_each(|worker| machine.add_client(worker, 30, 0, 7 * worker as u64));
        let part = quota.unwrap_or(cpus) / workers as u32;
        let settled = machine.settled();
        assert!(settled.iter().all(|share| share.abs_diff(part) <= part / 4), "{settled:?}");
    }
}
