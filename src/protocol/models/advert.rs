use std::sync::Arc;

use super::{Data, model, share};
use crate::protocol::{Advert, Parker};

#[derive(Default)]
struct World {
    advert: Advert<usize>,
    jobs: [Data; 2],
    caller: Parker,
}

impl World {
    fn run_job(&self, job: usize) {
        self.jobs[job].add(1);
        // SAFETY: there is one caller, which closes the advert below.
        unsafe { self.advert.open(job) };
        while !self.advert.try_close() {
            if self.advert.watch() {
                self.caller.park(None);
            }
        }
        // The job's stack is reused.
        self.jobs[job].add(1);
    }

    fn visit(&self) {
        if let Some((job, visit)) = self.advert.visit() {
            assert_eq!(self.jobs[job].get(), 1, "the job is alive");
            if visit.leave() {
                self.caller.unpark();
            }
        }
    }
}

#[test]
fn a_job_outlives_its_visitors() {
    model(|| {
        let world = Arc::<World>::default();
        let visitors = [share(&world, World::visit), share(&world, World::visit)];
        world.run_job(0);
        visitors.into_iter().for_each(|visitor| visitor.join().unwrap());
    });
}

#[test]
fn an_advert_passes_from_job_to_job() {
    model(|| {
        let world = Arc::<World>::default();
        let visitor = share(&world, World::visit);
        world.run_job(0);
        world.run_job(1);
        visitor.join().unwrap();
    });
}
