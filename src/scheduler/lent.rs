//! A loop whose helpers come from a foreign pool.
//!
//! Nothing is assumed of who comes: each helper takes the seat of its index, or any that is free, and
//! the caller runs what is left when the lender returns. The lender's own fork and join keep the job
//! alive for its helpers.

use std::ptr;

use super::cursor::Cursor;
use super::job::{Job, Work};
use super::lead::Lead;
use super::local::Local;
use super::monitor;
use super::plan::{Concurrency, Plan};
use crate::backends::{Lender, Loan};
use crate::error::CallbackResult;
use crate::observe::Kind;
use crate::os::{FpMode, without_unwinding};

/// The job follows the loan as `Loan::join` expects, so that a helper's cache misses overlap.
#[repr(C)]
struct LentJob<W> {
    loan: Loan,
    job: Job<W>,
}

#[inline(never)]
pub fn run_lent<W: Work>(local: &Local, plan: &Plan, lender: &Lender, work: W) -> CallbackResult {
    // Helpers are counted here, so that none has to write the budget's line.
    let lead = Lead::unleased(local, plan.seats, plan.width - 1, !local.in_region());
    let client = lead.client;
    if plan.concurrency == Concurrency::OnStall {
        monitor::summon(client.pool, client.class);
    }
    let max_threads = plan.threads.min(client.pool.loop_width()).max(plan.width) as i32;
    let loan = Loan { help: help::<W>, threads: plan.width as i32, max_threads };
    let lent = LentJob { loan, job: Job::with_shares(local, plan, &lead, plan.width, work) };
    // SAFETY: the job stays here until it is finished, and the loan lies at its start.
    without_unwinding(|| unsafe {
        let started = lent.job.open(local, lead);
        lender.lend(ptr::from_ref(&lent).cast());
        lent.job.finish(local, started)
    })
}

/// # Safety
/// `loan` is that of a live `LentJob<W>`.
#[inline(never)]
unsafe extern "C" fn help<W: Work>(loan: *const Loan, index: i32) {
    // SAFETY: by this function's contract.
    let Job { work, deal } = unsafe { &(*loan.cast::<LentJob<W>>()).job };
    let shares = u32::from(deal.shares);
    let mut seats = Some(index as u32).filter(|&own| own < shares).into_iter().chain(1..shares);
    let Some(seat) = seats.find(|&seat| deal.gang.seat(seat).door.enter_as_guest(deal.round))
    else {
        return;
    };
    Local::with(|local| {
        let was_counted = local.is_counted.replace(true);
        let state =
            deal.region.state.as_ref().filter(|_| !ptr::eq(local.thread, deal.region.caller));
        let run = || {
            local
                .observer
                .time
                .working(Kind::Loop, || work.run(&mut Cursor::thorough(deal, local, seat)))
        };
        // The thread goes back to its pool as it came.
        FpMode::preserved(|| deal.region.as_foreigner(local, state, run));
        local.is_counted.set(was_counted);
    });
    deal.leave_as_guest(seat);
}
