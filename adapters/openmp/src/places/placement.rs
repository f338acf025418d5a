//! Which place a member gets. It follows from the member's ancestry, so nothing is stored.

use std::ops::Range;

use super::Binding;
use crate::environment::places;
use crate::region::Task;

/// Indices into the list of places.
#[derive(PartialEq, Debug)]
pub struct Placement {
    pub place: usize,
    /// What the member's own regions may use. It includes `place`.
    pub partition: Range<usize>,
}

impl Placement {
    /// `None` if threads are not bound.
    pub fn of(task: &Task) -> Option<Self> {
        let member = task.member();
        let Some(parent) = member.team().parent() else {
            let places = places().len();
            return (places > 0).then_some(Self { place: 0, partition: 0..places });
        };
        let (size, number) = (member.team().size as usize, member.number as usize);
        Some(Self::of(parent)?.for_member(task.icvs.get().team_binding, size, number))
    }

    /// For a member of a team that a thread with this placement opens.
    fn for_member(self, binding: Binding, size: usize, number: usize) -> Self {
        let (first, places) = (self.partition.start, self.partition.len());
        let own = self.place - first;
        match binding {
            Binding::Off | Binding::Primary => self,
            Binding::Spread if size <= places => {
                let part = (part_of(own, places, size) + number) % size;
                let [start, end] =
                    [part, part + 1].map(|part| first + start_of(part, places, size));
                Self { place: if number == 0 { self.place } else { start }, partition: start..end }
            }
            Binding::InTurn => Self { place: first + (own + number) % places, ..self },
            _ => {
                let place = first + (own + part_of(number, size, places)) % places;
                let is_spread = binding == Binding::Spread;
                Self { place, partition: if is_spread { place..place + 1 } else { self.partition } }
            }
        }
    }
}

/// Where `part` starts when `items` are cut into even `parts`, the larger ones first.
fn start_of(part: usize, items: usize, parts: usize) -> usize {
    part * (items / parts) + part.min(items % parts)
}

fn part_of(item: usize, items: usize, parts: usize) -> usize {
    let (small, larger_parts) = (items / parts, items % parts);
    if item < larger_parts * (small + 1) {
        item / (small + 1)
    } else {
        (item - larger_parts) / small
    }
}

#[test]
fn policies() {
    let team = |binding, size, place, partition: Range<usize>| -> Vec<_> {
        let parent = || Placement { place, partition: partition.clone() };
        let members = (0..size).map(|number| parent().for_member(binding, size, number));
        members.map(|member| (member.place, member.partition)).collect()
    };
    assert_eq!(team(Binding::Primary, 2, 3, 2..6), [(3, 2..6), (3, 2..6)]);
    assert_eq!(team(Binding::Close, 3, 4, 2..6), [(4, 2..6), (5, 2..6), (2, 2..6)]);
    assert_eq!(team(Binding::Close, 3, 1, 0..2), [(1, 0..2), (1, 0..2), (0, 0..2)]);
    assert_eq!(team(Binding::InTurn, 3, 0, 0..2), [(0, 0..2), (1, 0..2), (0, 0..2)]);
    assert_eq!(team(Binding::Spread, 3, 4, 0..8), [(4, 3..6), (6, 6..8), (0, 0..3)]);
    assert_eq!(team(Binding::Spread, 3, 2, 2..4), [(2, 2..3), (2, 2..3), (3, 3..4)]);
}
