//! The boxes that are still undecided, and the sum of those that are not.

use safecount_core::number::Interval;

use super::Strata;

/// Shares of the cube are whole multiples of 2^-62, so that sums are exact and in any order.
pub(super) const WHOLE: u64 = 1 << 62;

/// A box is halved at most this often, which leaves it a share of one unit.
pub(super) const MAX_DEPTH: u32 = 62;

/// One side of a box. The cube's side is 1, and the lower and upper halves of side `s` are `2s` and
/// `2s + 1`, so a side is halved at most 31 times.
pub(super) type Code = u32;

/// The `axis` of a box that halving cannot help, or that cannot be halved.
pub(super) const NO_AXIS: u32 = u32::MAX;

/// What is known about one box.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub(super) struct Record {
    /// Bounds on the violating part's share of the cube.
    pub low: u64,
    pub high: u64,
    /// How often it has been halved: its share is `WHOLE >> depth`.
    pub depth: u32,
    /// Where to halve it next, or [`NO_AXIS`].
    pub axis: u32,
}

/// The cube, divided into open boxes and a settled rest.
#[derive(Clone, Debug)]
pub(crate) struct Frontier {
    pub(super) dimension: usize,
    /// `dimension` sides for each open box.
    pub(super) codes: Vec<Code>,
    pub(super) records: Vec<Record>,
    /// Bounds on the violating share of all other boxes: decided ones, and open ones that were given
    /// up. A box that is not proved free of violations adds at least one unit to the upper bound.
    pub(super) settled: [u64; 2],
}

/// Where a frontier stands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Refinement {
    /// Bounds on the violating share of the cube. The upper is 0 only if no point violates.
    pub share: Interval,
    /// Boxes that can still be halved.
    pub open: usize,
    /// Boxes bounded so far.
    pub bounded: u64,
}

impl Refinement {
    pub(super) const UNBOUNDED: Self = Self {
        share: Interval::UNIT,
        open: 1,
        bounded: 0,
    };
}

/// The centre and half the width of a side, exactly.
#[inline(always)]
pub(super) fn side(code: Code) -> [f64; 2] {
    let level = code.ilog2();
    let reach = 1.0 / f64::from(1u32 << level);
    [
        (2.0 * f64::from(code - (1 << level)) + 1.0) * reach - 1.0,
        reach,
    ]
}

/// The floats around bounds that are in units.
pub(super) fn share([low, high]: [u64; 2]) -> Interval {
    let down = |units: u64| {
        if units as f64 as u64 > units {
            (units as f64).next_down()
        } else {
            units as f64
        }
    };
    let up = |units: u64| {
        if (units as f64 as u64) < units {
            (units as f64).next_up()
        } else {
            units as f64
        }
    };
    Interval::new(down(low) / WHOLE as f64, up(high) / WHOLE as f64)
}

impl Frontier {
    /// The cube as one open box.
    pub(crate) fn whole(dimension: usize) -> Self {
        let record = Record {
            low: 0,
            high: WHOLE,
            depth: 0,
            axis: if dimension == 0 { NO_AXIS } else { 0 },
        };
        Self {
            dimension,
            codes: vec![1; dimension],
            records: vec![record],
            settled: [0, 0],
        }
    }

    /// The bytes that one open box takes.
    pub(super) fn box_bytes(dimension: usize) -> usize {
        dimension * size_of::<Code>() + size_of::<Record>()
    }

    /// Bounds on the violating share of the cube, in units.
    pub(super) fn total(&self) -> [u64; 2] {
        self.records
            .iter()
            .fold(self.settled, |[low, high], record| {
                [low + record.low, high + record.high]
            })
    }

    /// Bounds on the violating share of the cube that lies outside the open boxes.
    pub(crate) fn settled(&self) -> Interval {
        share(self.settled)
    }

    /// The share of the cube that the open boxes take, roughly.
    pub(crate) fn open_share(&self) -> f64 {
        let units: u64 = self.records.iter().map(|it| WHOLE >> it.depth).sum();
        units as f64 / WHOLE as f64
    }

    /// The open boxes, if there are any.
    pub(crate) fn strata(&self) -> Option<Strata> {
        let shares: Vec<f64> = self
            .records
            .iter()
            .map(|record| 0.5f64.powi(record.depth as i32))
            .collect();
        let sides = || self.codes.iter().map(|&code| side(code)).collect();
        (!shares.is_empty()).then(|| Strata::new(self.dimension, sides(), &shares))
    }
}
