//! The policies by which members get their places.

/// An `omp_proc_bind_t`.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Binding {
    Off,
    On,
    Primary,
    Close,
    Spread,
    /// `KMP_AFFINITY`'s: each member takes the next place, round and round.
    InTurn,
}

impl Binding {
    pub fn name(self) -> &'static str {
        ["false", "true", "primary", "close", "spread", "intel"][self as usize]
    }

    /// A `proc_bind` clause chooses the policy, but cannot turn binding on.
    pub fn with_clause(self, clause: u32) -> Self {
        let mut policies = [Self::Primary, Self::Close, Self::Spread].into_iter();
        policies.find(|&policy| policy as u32 == clause && self != Self::Off).unwrap_or(self)
    }
}
