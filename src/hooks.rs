//! Frameworks' hooks: thread-local state that travels with a job, and workers' start and exit.

use std::ffi::c_void;
use std::sync::Arc;

use crate::error::{Error, Outcome};
use crate::protocol::Published;

pub const MAX_SETS: usize = 16;

/// A pointer that one hook returns and another receives. Treadle never reads through it.
#[derive(Clone, Copy)]
pub struct Token(pub *mut c_void);

// SAFETY: the header tells hooks' authors that their state crosses threads.
unsafe impl Send for Token {}
// SAFETY: as for `Send`.
unsafe impl Sync for Token {}

impl Token {
    pub const NULL: Self = Self(std::ptr::null_mut());
}

/// See `treadle_hooks` for when each is called.
pub trait HookSet: Send + Sync {
    fn capture(&self) -> Token;
    fn enter(&self, state: Token) -> Token;
    fn leave(&self, saved: Token);
    fn release(&self, state: Token);
    fn worker_start(&self);
    fn worker_exit(&self);
}

#[derive(Clone)]
struct Registered {
    id: u64,
    hooks: Arc<dyn HookSet>,
}

#[derive(Clone, Default)]
struct Registry {
    /// In order of id.
    sets: Vec<Registered>,
    last_id: u64,
}

static REGISTRY: Published<Registry> = Published::new();

#[inline]
fn registered() -> &'static [Registered] {
    REGISTRY.get().map_or(&[], |registry| &registry.sets)
}

pub fn add(hooks: Box<dyn HookSet>) -> Result<u64, Error> {
    let hooks = Arc::from(hooks);
    let registry = REGISTRY.update(|old| {
        let mut registry = old.cloned().unwrap_or_default();
        if registry.sets.len() == MAX_SETS {
            return Err(Error::InvalidState("TREADLE_MAX_HOOK_SETS sets of hooks are registered"));
        }
        registry.last_id += 1;
        registry.sets.push(Registered { id: registry.last_id, hooks: Arc::clone(&hooks) });
        Ok(registry)
    })?;
    Ok(registry.last_id)
}

pub fn remove(id: u64) -> Outcome {
    let removed = REGISTRY.update(|old| {
        let mut registry = old.cloned().unwrap_or_default();
        let Some(index) = registry.sets.iter().position(|set| set.id == id) else {
            return Err(Error::InvalidArgument(format!("no set of hooks has the id {id}").into()));
        };
        registry.sets.remove(index);
        Ok(registry)
    });
    removed.map(drop)
}

/// The submitting thread's state, as each set captured it. Dropping it releases the state.
#[repr(C)]
pub struct Captured {
    sets: &'static [Registered],
    states: [Token; MAX_SETS],
}

impl Captured {
    /// `None` when no hooks are registered, which costs one load.
    #[inline]
    pub fn take() -> Option<Self> {
        let sets = registered();
        (!sets.is_empty()).then(|| Self::from_sets(sets))
    }

    #[inline(never)]
    fn from_sets(sets: &'static [Registered]) -> Self {
        let mut states = [Token::NULL; MAX_SETS];
        sets.iter().zip(&mut states).for_each(|(set, state)| *state = set.hooks.capture());
        Self { sets, states }
    }

    /// Runs `work` with the state, if there is any, installed on this thread.
    #[inline]
    pub fn around<R>(captured: Option<&Self>, work: impl FnOnce() -> R) -> R {
        let entered = captured.map(|captured| (captured, captured.enter()));
        let result = work();
        if let Some((captured, saved)) = &entered {
            captured.sets.iter().zip(saved).rev().for_each(|(set, &saved)| set.hooks.leave(saved));
        }
        result
    }

    #[inline(never)]
    fn enter(&self) -> [Token; MAX_SETS] {
        let mut tokens = self.states;
        self.sets.iter().zip(&mut tokens).for_each(|(set, token)| *token = set.hooks.enter(*token));
        tokens
    }
}

impl Drop for Captured {
    fn drop(&mut self) {
        self.sets.iter().zip(self.states).rev().for_each(|(set, state)| set.hooks.release(state));
    }
}

/// Which sets' start hooks a worker has run: those up to this id.
#[derive(Default, Clone, Copy, PartialEq)]
pub struct StartedSets(u64);

impl StartedSets {
    #[inline]
    #[must_use]
    pub fn start_new_sets(self) -> Self {
        let sets = registered();
        match sets.last() {
            Some(newest) if newest.id > self.0 => {
                sets.iter().filter(|set| set.id > self.0).for_each(|set| set.hooks.worker_start());
                Self(newest.id)
            }
            _ => self,
        }
    }

    pub fn exit(self) {
        let started = registered().iter().filter(|set| set.id <= self.0);
        started.rev().for_each(|set| set.hooks.worker_exit());
    }
}
