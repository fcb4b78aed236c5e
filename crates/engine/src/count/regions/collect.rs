//! Keeps the largest regions, whatever the order in which they come.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use safecount_core::number::{Rational, rational};

use super::{Cover, Region, Shape};

/// A region's share, and a digest that settles ties. Non-negative floats sort as their bits do.
type Rank = (u64, Vec<u64>);

pub(super) struct Collector {
    most: usize,
    most_bytes: usize,
    kept: Mutex<Kept>,
}

#[derive(Default)]
struct Kept {
    regions: BTreeMap<Rank, Region>,
    bytes: usize,
    /// The rank of the largest region that there was no room for.
    cutoff: Rank,
}

impl Collector {
    pub(super) fn new(most: usize, most_bytes: usize) -> Self {
        Self {
            most,
            most_bytes,
            kept: Mutex::default(),
        }
    }

    fn kept(&self) -> MutexGuard<'_, Kept> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `make` gives a region whose share is at most `ceiling`, and is called only if that could do.
    pub(super) fn offer(&self, ceiling: f64, make: impl FnOnce() -> Option<Region>) {
        if ceiling <= 0.0 || ceiling.to_bits() < self.kept().cutoff.0 {
            return;
        }
        let Some(region) = make().filter(|region| region.share > 0.0) else {
            return;
        };
        let digest = numbers(&region.network).map(|number| !number.to_bits());
        let rank = (region.share.to_bits(), digest.collect());
        let mut kept = self.kept();
        if rank > kept.cutoff {
            kept.bytes += bytes(&region);
            kept.regions.insert(rank, region);
        }
        while kept.regions.len() > self.most || kept.bytes > self.most_bytes {
            let Some((rank, smallest)) = kept.regions.pop_first() else {
                break;
            };
            kept.bytes -= bytes(&smallest);
            kept.cutoff = rank;
        }
    }

    pub(super) fn finish(&self) -> Cover {
        let regions = std::mem::take(&mut self.kept().regions);
        let regions: Vec<Region> = regions.into_values().rev().collect();
        let shares = regions.iter().map(|it| rational::from_float(it.share));
        Cover {
            share: rational::floor(&shares.fold(Rational::ZERO, |sum, share| sum + share)),
            regions,
        }
    }
}

fn numbers(shape: &Shape) -> impl Iterator<Item = &f64> {
    let rows = shape.half_spaces.iter();
    let rows = rows.flat_map(|row| row.coefficients.iter().chain([&row.bound]));
    shape.lower.iter().chain(&shape.upper).chain(rows)
}

/// Both shapes and the digest.
fn bytes(region: &Region) -> usize {
    3 * size_of::<f64>() * numbers(&region.network).count() + 2 * size_of::<Region>()
}
