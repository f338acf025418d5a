//! A list that only grows. It takes no lock, so a fork strands none.

use once_cell::race::OnceBox;

pub struct History<T>(OnceBox<(T, History<T>)>);

impl<T> History<T> {
    pub const fn new() -> Self {
        Self(OnceBox::new())
    }

    /// Oldest first.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        std::iter::successors(self.0.get(), |(_, rest)| rest.0.get()).map(|(value, _)| value)
    }

    /// Returns its position.
    pub fn push(&self, value: T) -> usize {
        let (mut end, mut position, mut entry) = (self, 0, Box::new((value, Self::new())));
        while let Err(refused) = end.0.set(entry) {
            end = end.0.get().map_or(end, |(_, rest)| rest);
            (position, entry) = (position + 1, refused);
        }
        position
    }
}
