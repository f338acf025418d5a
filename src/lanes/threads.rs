//! The life of a station's thread, and how a lane's goes on serving while it waits.

use std::cell::Cell;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::registry;
use super::station::{Entry, Station};
use crate::error::Outcome;
use crate::hooks::StartedSets;
use crate::os::thread::JoinHandle;
use crate::os::tsan;
use crate::scheduler::{self, Local, Refusal, Spin, lock};

/// How long an I/O thread stays without work.
const RETIRE_AFTER: Duration = Duration::from_secs(1);
/// The kernel keeps no more of a thread's name.
const LONGEST_NAME: usize = 15;

thread_local! {
    /// The lane that this thread serves, or null.
    static LANE: Cell<*const Station> = const { Cell::new(ptr::null()) };
}

fn thread_name(station: &Station) -> String {
    let mut name = station.lane.as_ref().map_or("treadle-io", |lane| &lane.name).to_owned();
    while name.len() > LONGEST_NAME {
        name.pop();
    }
    name
}

/// The station must be locked, and count the thread if it starts.
pub(super) fn spawn(station: Arc<Station>) -> Result<(), Refusal> {
    let (name, has_left) = (thread_name(&station), Arc::new(AtomicBool::new(false)));
    let flag = Arc::clone(&has_left);
    let main = move || {
        let earlier_leavers = Local::with(|local| {
            let earlier_leavers = Member::arrive(&station, local).serve(&flag);
            station.lane.iter().map(Arc::as_ptr).for_each(tsan::release);
            // This may destroy a lane's context.
            local.call_inline(0, None, || drop(station));
            earlier_leavers
        });
        // Here, where it holds up no work: those threads may be in slow destructors.
        earlier_leavers.into_iter().for_each(JoinHandle::join);
    };
    let thread =
        Local::with(|local| scheduler::spawn(local, &name, main)).map_err(Refusal::System)?;
    registry::get().add_thread(thread, has_left);
    Ok(())
}

/// The calling thread, at its station.
struct Member<'a> {
    station: &'a Station,
    local: &'a Local,
    hooks: StartedSets,
    /// What the lane's start hook said.
    fitness: Outcome,
}

impl<'a> Member<'a> {
    fn arrive(station: &'a Station, local: &'a Local) -> Self {
        let hooks = local.call_inline(0, None, || StartedSets::default().start_new_sets());
        let fitness = station.lane.as_ref().map_or(Ok(()), |lane| {
            lane.prepare_thread(local, station.pool).inspect(|()| LANE.set(station))
        });
        // For the lane's maker, who waits for the start hook.
        tsan::release(station);
        lock(&station.state).members.push(local.waker());
        Self { station, local, hooks, fitness }
    }

    fn run(&mut self, Entry { errand, part }: Entry) {
        self.hooks = self.local.call_inline(0, None, || self.hooks.start_new_sets());
        match &self.fitness {
            Ok(()) => errand.run(self.local, part, self.station),
            Err(cause) => errand.refuse(self.local, part, cause.clone()),
        }
    }

    /// Returns threads that left before this one, which therefore cannot be joining it.
    fn serve(mut self, has_left: &AtomicBool) -> Vec<JoinHandle> {
        let (station, waker) = (self.station, self.local.waker());
        let mut idle_since = None;
        let mut state = lock(&station.state);
        while !state.is_overstaffed() {
            if let Some(next) = station.take_next(&mut state) {
                drop(state);
                self.run(next);
                (state, idle_since) = (lock(&station.state), None);
                continue;
            }
            let idle_for = idle_since.get_or_insert_with(Instant::now).elapsed();
            let time_left = (!station.is_lane()).then(|| RETIRE_AFTER.saturating_sub(idle_for));
            // An unfit thread leaves, so that later work tries the hook again.
            if state.dismissals > 0 || self.fitness.is_err() || time_left == Some(Duration::ZERO) {
                break;
            }
            if !station.is_lane() {
                state.idle.push(waker);
            }
            drop(state);
            self.rest(time_left);
            state = lock(&station.state);
            state.idle.retain(|&other| other != waker);
        }
        state.members.retain(|&other| other != waker);
        state.threads -= 1;
        let earlier_leavers = registry::get().take_leavers();
        has_left.store(true, Relaxed);
        drop(state);
        self.depart();
        earlier_leavers
    }

    fn rest(&self, timeout: Option<Duration>) {
        let Self { station, local, .. } = *self;
        if station.is_lane() {
            let mut spin = Spin::for_task(local);
            while spin.keep_on() {
                if station.has_work() {
                    return;
                }
            }
            local.pass_core_on(station.pool);
        }
        local.park(timeout);
    }

    fn depart(self) {
        LANE.set(ptr::null());
        self.local.call_inline(0, None, || self.hooks.exit());
    }
}

/// The lane whose thread this is. Work that is queued for it unparks the thread.
#[derive(Clone, Copy)]
pub struct OwnLane<'a>(&'a Station);

impl<'a> OwnLane<'a> {
    #[inline]
    pub fn of(_: &'a Local) -> Option<Self> {
        // SAFETY: the pointer is null or the station of this thread's `Member`, which is further
        // down its stack than the call into Treadle that `Local` was borrowed for.
        unsafe { LANE.get().as_ref() }.map(Self)
    }

    pub fn has_work(self) -> bool {
        self.0.has_work()
    }

    /// Runs the lane's next errand, inside the one that is waiting. Returns whether there was one.
    pub fn serve_one(self, local: &Local) -> bool {
        let station = self.0;
        let mut next = station.take_next(&mut lock(&station.state));
        let was_one = next.is_some();
        if was_one && !local.has_stack_for_task() {
            local.without_a_core(station.pool, || Self::run_on_fresh_stack(station, &mut next));
        }
        if let Some(next) = next {
            next.errand.run(local, next.part, station);
        }
        was_one
    }

    /// A thread stands in for this one, which sleeps meanwhile, so the lane still runs one errand at
    /// a time. It inherits the masks of CPUs and signals. If it is refused, `next` stays.
    #[cold]
    fn run_on_fresh_stack(station: &Station, next: &mut Option<Entry>) {
        let stand_in = || {
            Local::with(|local| {
                let mut member = Member::arrive(station, local);
                member.run(next.take().expect("there is an errand"));
                lock(&station.state).members.pop();
                member.depart();
            })
        };
        let builder = std::thread::Builder::new()
            .name(thread_name(station))
            .stack_size(crate::config::stack_size());
        crate::os::cancellation::held_off(|| {
            std::thread::scope(|scope| {
                _ = builder.spawn_scoped(scope, stand_in).map(|it| it.join())
            })
        });
    }
}
