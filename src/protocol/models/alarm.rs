use std::sync::Arc;

use super::{model, share};
use crate::protocol::Alarm;
use crate::protocol::lease::Engagement;
use crate::protocol::seat::Round;

/// Starts a job while `monitor` runs, with a way to see whether there is none. Returns whether the
/// ring found a monitor, and what that returned.
fn ring_beside(monitor: fn(&Alarm, &dyn Fn() -> bool) -> bool) -> (bool, bool) {
    let world = Arc::new((Alarm::default(), Engagement::default()));
    world.0.start();
    let monitor = share(&world, move |(alarm, job)| monitor(alarm, &|| job.round().width() == 0));
    world.1.announce(Round::default().next().with(2, false));
    (world.0.ring(), monitor.join().unwrap())
}

#[test]
fn a_monitor_does_not_sleep_through_a_job() {
    model(|| assert!(ring_beside(|alarm, is_idle| alarm.sleep_if(is_idle)).0));
}

#[test]
fn a_job_is_told_if_the_monitor_has_left() {
    model(|| {
        let (is_watched, has_left) = ring_beside(|alarm, is_idle| alarm.leave_if(is_idle));
        assert_ne!(is_watched, has_left);
    });
}
