//! One loop for tiles of any number of dimensions, on top of the balanced loop.

#![forbid(unsafe_code)]

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::{Loop, balanced};
use crate::error::{CallbackResult, Error, Outcome};
use crate::scheduler::{Local, Origin};

pub const MAX_DIMENSIONS: usize = 8;

type Corner = [i64; MAX_DIMENSIONS];

pub struct Tiling<'a> {
    extents: &'a [i64],
    tiles: &'a [i64],
    count: i64,
}

fn invalid<T>(message: String) -> Result<T, Error> {
    Err(Error::InvalidArgument(message.into()))
}

fn tiles_along(extent: i64, tile: i64) -> i64 {
    extent.unsigned_abs().div_ceil(tile.unsigned_abs()) as i64
}

impl<'a> Tiling<'a> {
    pub fn check_dimensions(dimensions: usize) -> Outcome {
        match dimensions {
            1..=MAX_DIMENSIONS => Ok(()),
            _ => invalid(format!("dimensions is {dimensions}; it must be 1 to {MAX_DIMENSIONS}")),
        }
    }

    /// The two have one length, which `check_dimensions` has passed.
    pub fn new(extents: &'a [i64], tiles: &'a [i64]) -> Result<Self, Error> {
        if let Some(d) = extents.iter().position(|&extent| extent < 0) {
            return invalid(format!("extents[{d}] is {}; it must be at least 0", extents[d]));
        }
        if let Some(d) = tiles.iter().position(|&tile| tile < 1) {
            return invalid(format!("tiles[{d}] is {}; it must be at least 1", tiles[d]));
        }
        let mut sides = extents.iter().zip(tiles).map(|(&extent, &tile)| tiles_along(extent, tile));
        match if extents.contains(&0) { Some(0) } else { sides.try_fold(1, i64::checked_mul) } {
            Some(count) => Ok(Self { extents, tiles, count }),
            None => invalid("the extents make more than INT64_MAX tiles".into()),
        }
    }

    /// The bounds of tile `number`.
    fn locate(&self, mut number: i64) -> (Corner, Corner) {
        let (mut begin, mut end) = (Corner::default(), Corner::default());
        for d in (0..self.extents.len()).rev() {
            let along = tiles_along(self.extents[d], self.tiles[d]);
            begin[d] = number % along * self.tiles[d];
            end[d] = self.end_of(d, begin[d]);
            number /= along;
        }
        (begin, end)
    }

    /// Moves on to the next tile, without dividing.
    #[inline]
    fn advance(&self, begin: &mut Corner, end: &mut Corner) {
        for d in (0..self.extents.len()).rev() {
            let wraps = end[d] == self.extents[d];
            begin[d] = if wraps { 0 } else { end[d] };
            end[d] = self.end_of(d, begin[d]);
            if !wraps {
                break;
            }
        }
    }

    #[inline]
    fn end_of(&self, d: usize, begin: i64) -> i64 {
        begin.saturating_add(self.tiles[d]).min(self.extents[d])
    }
}

pub fn tiled(
    tiling: &Tiling,
    limit: Option<u32>,
    origin: Origin,
    body: impl Fn(&Corner, &Corner) -> CallbackResult + Sync,
) -> CallbackResult {
    let failed = AtomicBool::new(false);
    balanced(&Loop::new(0, tiling.count, 1, limit, origin), |first, last| {
        Local::with(|local| {
            let (mut begin, mut end) = tiling.locate(first);
            for _ in (first..last).take_while(|_| !failed.load(Relaxed)) {
                let result = local.call_inline(local.id(), None, || body(&begin, &end));
                result.inspect_err(|_| failed.store(true, Relaxed))?;
                tiling.advance(&mut begin, &mut end);
            }
            Ok(())
        })
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn stepping_agrees_with_locating_and_fills_the_box(
            sides in prop::collection::vec((1..7i64, 1..9i64), 1..5),
        ) {
            let (extents, tiles): (Vec<_>, Vec<_>) = sides.into_iter().unzip();
            let tiling = Tiling::new(&extents, &tiles).unwrap();
            let (mut begin, mut end) = tiling.locate(0);
            let mut volume = 0;
            for number in 0..tiling.count {
                prop_assert_eq!((begin, end), tiling.locate(number));
                volume += (0..extents.len()).map(|d| end[d] - begin[d]).product::<i64>();
                tiling.advance(&mut begin, &mut end);
            }
            prop_assert_eq!(volume, extents.iter().product::<i64>());
        }
    }
}
