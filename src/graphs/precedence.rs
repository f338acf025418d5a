//! Which runs should give way to other work. It is advice: it moves helpers, and stops no run.

#![forbid(unsafe_code)]

use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::terms::Terms;
use crate::os::thread::yield_core;
use crate::scheduler::{OwnerId, PerProcess, Pool, lock};

static CLAIMS: PerProcess<Claims> = PerProcess::new();

/// The runs under way whose priority is not 0, by owner, so that their nodes' loops share it.
#[derive(Default)]
struct Claims {
    list: Mutex<Vec<(OwnerId, i64)>>,
    any: AtomicBool,
}

/// Whether a job of a higher priority, and of another owner, is asking for helpers.
#[inline]
pub fn is_outranked(pool: &Pool, owner: OwnerId, priority: i64) -> bool {
    let is_contested = |claims: &&Claims| claims.any.load(Relaxed) && pool.wants_helpers();
    CLAIMS.get().filter(is_contested).is_some_and(|claims| {
        let list = lock(&claims.list);
        let priority_of = |other| list.iter().rfind(|it| it.0 == other).map_or(0, |it| it.1);
        pool.owners_in_want().any(|other| other != owner && priority_of(other) > priority)
    })
}

/// Makes a run's priority known while it is being driven.
pub struct Precedence {
    pool: &'static Pool,
    owner: OwnerId,
    priority: i64,
}

impl Precedence {
    #[inline]
    pub fn claim(terms: &Terms, owner: OwnerId) -> Self {
        let priority = terms.request.priority;
        if priority != 0 {
            change_claims(|list| list.push((owner, priority)));
        }
        Self { pool: terms.pool, owner, priority }
    }

    /// Between two nodes, a background run's own thread lets others have its core first.
    #[inline]
    pub fn be_polite(&self) {
        if self.priority < 0 && self.pool.is_crowded() {
            yield_core();
        }
    }
}

impl Drop for Precedence {
    #[inline]
    fn drop(&mut self) {
        if self.priority != 0 {
            change_claims(|list| {
                let own = list.iter().rposition(|&claim| claim == (self.owner, self.priority));
                list.remove(own.expect("it was listed"));
            });
        }
    }
}

fn change_claims(change: impl FnOnce(&mut Vec<(OwnerId, i64)>)) {
    let claims = CLAIMS.get().unwrap_or_else(|| CLAIMS.init(Claims::default).0);
    let mut list = lock(&claims.list);
    change(&mut list);
    claims.any.store(!list.is_empty(), Relaxed);
}
