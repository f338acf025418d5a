//! A run on one thread. It keeps no counts and takes no lock, so it costs little more than a loop.

#![forbid(unsafe_code)]

use super::Stop;
use super::plan::Plan;
use super::precedence::Precedence;
use super::terms::Terms;
use crate::scheduler::Local;

/// Runs the plan's order from `first`, until the end or until `should_pause` between two nodes.
/// Returns how far it got.
#[inline]
pub fn run(
    local: &Local,
    plan: &Plan,
    terms: &Terms,
    first: usize,
    should_pause: impl Fn() -> bool,
) -> Result<usize, Stop> {
    terms.with_region(local, |region| {
        let precedence = Precedence::claim(terms, region.owner());
        region.as_caller(local, || {
            for (index, &node) in plan.order.iter().enumerate().skip(first) {
                if index > first && should_pause() {
                    return Ok(index);
                }
                precedence.be_polite();
                let result = terms.call(local, region, plan, &[], node);
                result.map_err(|code| plan.draft.failure(node, code))?;
            }
            Ok(plan.order.len())
        })
    })
}
