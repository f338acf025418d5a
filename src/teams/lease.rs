//! Reserving the threads of members 1 and up.

use std::cell::UnsafeCell;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use smallvec::SmallVec;

use super::{Plan, Staffing, watchdog};
use crate::error::{Error, Outcome};
use crate::scheduler::{Assignment, Keeper, Local, Reach, Refusal, Region, Reserved, Search};

/// Up to this many members are listed without allocating.
pub const SMALL_TEAM: usize = 16;
/// How long a team keeps asking for a thread that the system has refused.
const RETRY_FOR: Duration = Duration::from_secs(1);
const RETRY_EVERY: Duration = Duration::from_millis(5);

/// One member's thread.
pub struct Leased {
    pub assignment: Assignment,
    /// Another thread has taken the member back from this one, or is trying to.
    pub is_taken_over: AtomicBool,
    reserved: UnsafeCell<Option<Reserved>>,
}

// SAFETY: only one thread takes the reservation.
unsafe impl Sync for Leased {}

impl Leased {
    #[inline]
    fn new(reserved: Reserved) -> Self {
        let assignment = reserved.assignment();
        Self { assignment, is_taken_over: false.into(), reserved: Some(reserved).into() }
    }

    /// # Safety
    /// It is called once.
    #[inline]
    pub unsafe fn take(&self) -> Reserved {
        // SAFETY: this is the only access.
        unsafe { (*self.reserved.get()).take() }.expect("a member is started once")
    }
}

pub type Lease = SmallVec<[Leased; SMALL_TEAM]>;

/// Reserves a thread for every member, or for none. A flexible team may get only its first few.
#[inline]
pub fn fill(lease: &mut Lease, plan: &Plan, local: &Local, region: &Region) -> Outcome {
    let may_start_short = match plan.staffing {
        Staffing::Flexible => true,
        Staffing::Learning => local.history.are_members_independent(plan.origin),
        Staffing::Leased | Staffing::Spinning | Staffing::Kept => false,
    };
    if may_start_short {
        let mut search = Search::new(region.pool, region.owner(), Reach::Sleeping);
        lease.extend((1..plan.size).map_while(|member| search.helper_for(member)).map(Leased::new));
        // A team that may shrink has to know now whether its threads can be had.
        if lease.len() + 1 == plan.size as usize
            || (plan.retries && watchdog::hire(local, region.pool))
        {
            return Ok(());
        }
    }
    let mut retry = Retry::default();
    while let Err(refusal) = fill_the_rest(lease, plan, local, region) {
        // Two teams that each kept half of what they need would starve each other.
        lease
            .drain(..)
            .filter_map(|leased| leased.reserved.into_inner())
            .for_each(Reserved::release);
        if !(plan.retries && retry.pause()) {
            return Err(Error::NoThreads(format!("no team of {}: {refusal}", plan.size).into()));
        }
    }
    Ok(())
}

#[inline]
fn fill_the_rest(
    lease: &mut Lease,
    plan: &Plan,
    local: &Local,
    region: &Region,
) -> Result<(), Refusal> {
    let is_top_level = local.region().is_none();
    let is_kept = plan.staffing == Staffing::Kept && is_top_level;
    // An inner team keeps off the crew, whose thread-local values are an outer team's.
    let client = if is_top_level { region.owner() } else { Keeper::ANYONE };
    for member in lease.len() as u32 + 1..plan.size {
        lease.push(Leased::new(match is_kept {
            true => local.reserve_crew(region.pool, member)?,
            false => region.pool.draft_member(client, member)?,
        }));
    }
    Ok(())
}

#[derive(Default)]
pub struct Retry(Option<Instant>);

impl Retry {
    /// Sleeps until the next try, or returns false when it is time to give up.
    #[cold]
    pub fn pause(&mut self) -> bool {
        let has_time = self.0.get_or_insert_with(Instant::now).elapsed() < RETRY_FOR;
        if has_time {
            crate::os::cancellation::sleep(RETRY_EVERY);
        }
        has_time
    }
}
