use std::sync::Arc;

use super::{Data, model, share};
use crate::protocol::Parker;
use crate::protocol::lease::{Lease, Rest};
use crate::protocol::seat::{Door, Presence, Release, Round};

#[derive(Default)]
struct Gang {
    release: Release<usize>,
    doors: [Door; 2],
    /// By job and by seat.
    work: [[Data; 2]; 2],
    caller: Parker,
}

impl Gang {
    /// Does the work of each seat whose worker has not come. Each part must be done once.
    fn run(&self, job: usize, round: Round) {
        self.work[job].iter().for_each(|part| part.add(1));
        // SAFETY: there is one caller, and its last round has ended.
        unsafe { self.release.start(round, job, [0; 3]) };
        for (door, part) in self.doors.iter().zip(&self.work[job]).take(round.width() as usize) {
            if door.close(round) {
                part.add(1);
            }
            while !door.presence(round).has_left() {
                if door.watch(round) {
                    self.caller.park(None);
                }
            }
            if door.presence(round) == Presence::GroupLeft {
                break;
            }
        }
        assert!(self.work[job].iter().take(round.width() as usize).all(|part| part.get() == 2));
    }

    fn serve(&self, seat: usize) {
        let round = self.release.round();
        if self.doors[seat].enter(round) {
            // SAFETY: it has entered.
            self.work[unsafe { self.release.job() }][seat].add(1);
            let is_first_of_group = seat == 0 && round.width() == 2;
            let group_has_left = is_first_of_group && self.doors[1].presence(round).has_left();
            if self.doors[seat].leave(round, group_has_left) {
                self.caller.unpark();
            }
        }
    }
}

fn first_round(width: u32) -> Round {
    Round::default().next().with(width, false)
}

#[test]
fn a_worker_runs_a_round_or_is_turned_away_never_both() {
    model(|| {
        let gang = Arc::<Gang>::default();
        let worker = share(&gang, |gang| (0..2).for_each(|_| gang.serve(0)));
        gang.run(0, first_round(1));
        gang.run(1, first_round(1).next().with(1, false));
        worker.join().unwrap();
    });
}

#[test]
fn the_first_of_a_group_vouches_for_the_rest() {
    model(|| {
        let gang = Arc::<Gang>::default();
        let workers = [0, 1].map(|seat| share(&gang, move |gang| gang.serve(seat)));
        gang.run(0, first_round(2));
        workers.into_iter().for_each(|worker| worker.join().unwrap());
    });
}

#[test]
fn guests_use_a_door_one_after_another() {
    fn visit((door, data): &(Door, Data)) {
        if door.enter_as_guest(first_round(1)) {
            data.add(1);
            door.leave(first_round(1), false);
        }
    }
    model(|| {
        let world = Arc::default();
        let other = share(&world, visit);
        visit(&world);
        other.join().unwrap();
        assert!(world.1.get() > 0);
    });
}

#[test]
fn a_worker_that_is_falling_asleep_is_recalled() {
    model(|| {
        let world = Arc::new((Release::<()>::default(), Lease::<()>::new()));
        let worker = share(&world, |(release, lease)| {
            assert!(lease.rest(lease.state(), Rest::Asleep));
            release.round().recalls() > 0
        });
        world.0.recall();
        let is_woken = world.1.wake() == Rest::Asleep;
        assert!(worker.join().unwrap() || is_woken);
    });
}
