//! The adaptive rules, by name, so that `scripts/bench rules` can show what each is worth.
//!
//! A rule decides only who runs work, and how a thread waits. All of them apply, and asking costs
//! nothing, except in a build with the feature `ablation`: there `TREADLE_WITHOUT` names one to omit.

#![forbid(unsafe_code)]

#[derive(Clone, Copy, Debug)]
pub enum Rule {
    /// A job gets only the helpers that its last run would have paid for.
    Forecast,
    /// A short job gets a few of them, in one cache, rather than none or all.
    Width,
    /// The caller of a balanced loop takes what it can run while its helpers come and go.
    HeadStart,
    /// A job that is sometimes large stays wide.
    Peak,
    /// Small jobs that come thick and fast wake workers between them.
    Burst,
    /// After a pause, a caller wakes its first worker before it looks at its own traits.
    WakeAhead,
    /// In a wide job, one worker reports for each group.
    Groups,
    /// After the join, a caller asks for the lines that its helpers have read, to write them again.
    Reclaim,
    /// Idle workers answer the board one after another.
    Stagger,
    /// A gang's seats follow the caches.
    Caches,
    /// A caller's share of the workers stays with it through a short gap.
    Lease,
    /// The loops inside a narrow one lease workers, each its part of the cores.
    Nest,
    /// A thief looks at no more shares than its work has paid for.
    Reach,
    /// The monitor calls guests to a job that outlasts its forecast.
    Feed,
    /// An idle worker spins through the gaps that it has seen, rather than for a fixed time.
    Gaps,
    /// Spinning for a thread stops when that thread's CPU clock does.
    Pulse,
    /// A waiter whose core is wanted yields it, rather than sleeps.
    Yield,
    /// One that loses much time that way sleeps instead for a while, and loops leave it alone.
    BackOff,
    /// Teammates on one core sleep now and then, so that waking moves one to a core that is idle.
    Resettle,
    /// The threads of a team that never yields stay awake through each other's preemptions.
    StayAwake,
    /// A thread that keeps losing tasks to their launchers looks less often.
    Glance,
}

impl Rule {
    #[cfg(not(feature = "ablation"))]
    #[inline(always)]
    pub fn applies(self) -> bool {
        true
    }

    #[cfg(feature = "ablation")]
    #[inline]
    pub fn applies(self) -> bool {
        use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

        const UNKNOWN: u8 = 0;
        const APPLIES: u8 = 1;
        const OMITTED: u8 = 2;
        static ANSWERS: [AtomicU8; 32] = [const { AtomicU8::new(UNKNOWN) }; 32];

        #[cold]
        fn look_up(rule: Rule) -> u8 {
            let name = std::env::var("TREADLE_WITHOUT").unwrap_or_default();
            if name == format!("{rule:?}") { OMITTED } else { APPLIES }
        }
        let answer = &ANSWERS[self as usize];
        if answer.load(Relaxed) == UNKNOWN {
            answer.store(look_up(self), Relaxed);
        }
        answer.load(Relaxed) == APPLIES
    }
}
