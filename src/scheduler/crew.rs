//! How long a crew lasts, and the adapter's state that ends with it.

use std::ffi::c_void;
use std::ptr;

use crossbeam_utils::atomic::AtomicCell;

use super::local::{Crew, Local};
use super::pool::Pool;
use super::region::{Context, OwnerId};

pub type StateDestructor = unsafe extern "C" fn(*mut c_void);

static DESTRUCTOR: AtomicCell<Option<StateDestructor>> = AtomicCell::new(None);

/// A thread calls this before it leaves any state behind.
pub fn set_state_destructor(destructor: StateDestructor) {
    DESTRUCTOR.store(Some(destructor));
}

impl Crew {
    /// Callbacks of one job may run at once, so their crews cannot go by the owner's name.
    #[inline]
    fn id(&self) -> OwnerId {
        let (owner, region) = self.scope;
        OwnerId(if region.is_null() { owner.addr() } else { ptr::from_ref(self).addr() })
    }

    pub(super) fn dismiss(&self) {
        self.workers.iter().for_each(|worker| worker.dismiss(self.id()));
    }
}

impl Local {
    /// The name of the running thread's or callback's crew, which a callback that has none lacks.
    #[inline]
    pub(super) fn crew_id(&self) -> Option<OwnerId> {
        let Context { owner, region, .. } = self.context.get();
        if region.is_null() {
            return Some(self.owner_id());
        }
        let crews = self.crews.borrow();
        crews.last().filter(|crew| crew.scope == (owner, region)).map(|crew| crew.id())
    }

    /// Makes the last of `crews` the running thread's or callback's. It lasts as long as the adapter's
    /// state there, so there must be one.
    #[inline]
    pub(super) fn form_crew(&self) {
        let (Context { owner, region, .. }, mut crews) =
            (self.context.get(), self.crews.borrow_mut());
        if crews.last().is_none_or(|crew| crew.scope != (owner, region)) {
            crews.push(Box::new(Crew { scope: (owner, region), workers: Vec::new() }));
        }
    }

    /// Ends what an adapter has left in a context that is ending.
    #[inline]
    pub(super) fn end_state(&self) {
        if !self.context.get().state.is_null() {
            self.end_state_and_crew();
        }
    }

    #[cold]
    fn end_state_and_crew(&self) {
        let state = self.context.get().state;
        // SAFETY: its adapter has promised that it takes any state that is left when a callback ends.
        DESTRUCTOR.load().inspect(|destructor| unsafe { destructor(state) });
        self.dismiss_crew();
    }

    /// Returns the workers that the running thread or callback keeps to the pool.
    pub(super) fn dismiss_crew(&self) {
        let Context { owner, region, .. } = self.context.get();
        if let Some(crew) = self.crews.borrow_mut().pop_if(|crew| crew.scope == (owner, region)) {
            crew.dismiss();
            // They may be spare now, and of a class that their owner has left.
            Pool::get().classes().iter().for_each(|class| _ = class.alarm.ring());
        }
    }

    /// A member may have changed its own priority or mask, which the next caller must not inherit.
    pub(super) fn retire_altered_workers(&self) {
        let (pool, class) = (self.pool.get(), self.class.get());
        for worker in self.crews.borrow().iter().flat_map(|crew| &crew.workers) {
            if ptr::eq(pool, Pool::get())
                && worker.owner() == self.owner_id()
                && worker.is_unlike(class)
            {
                worker.retire_if(&pool.board, &pool.budget, |_| true);
            }
        }
    }
}
