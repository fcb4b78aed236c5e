//! A cell of the search: what is decided on it, and what to decide next.

use fearless_simd::Simd;
use safecount_core::number::{Ball, Interval, ROUNDOFF, inflate};
use safecount_core::query::Formula;

use crate::bounds::{Crown, Reducer, Reduction, Residual};
use crate::circuit::{Model, Phase};
use crate::geometry::{HalfSpace, MAX_DIMENSION, Points};

/// A unit that crosses zero by at most this many times its rounding error only grazes the cell.
const GRAZING: f64 = 4.0;

/// The largest share of the box that one grazing unit may leave in doubt.
const LARGEST_SLIVER: f64 = 1e-11;

/// Decided rows are carried along while they are at most one in this many.
const ROWS_PER_DECIDED: usize = 5;

/// What is known on a cell, about the rows of some [`Residual`].
#[derive(Default)]
pub(super) struct CellBounds {
    /// One for each unit of the model.
    pub phases: Vec<Phase>,
    /// One for each row.
    pub ranges: Vec<Interval>,
    /// Storage for [`CellBounds::reduce`].
    relevant: Vec<usize>,
}

/// How to decide a row.
pub(super) enum Move {
    /// Cut where the row is 0. It is on in this half-space.
    Cut(HalfSpace),
    Settle(Settled),
}

/// A row that has one phase on all of a cell but a sliver, which is too thin to cut off.
pub(super) struct Settled {
    pub phase: Phase,
    /// How far past zero the row may be there.
    pub deviation: f64,
    /// At least the sliver's share of the box.
    pub sliver: f64,
    /// Whether a cell found safe after this is still safe at every single point.
    pub keeps_proof: bool,
}

impl CellBounds {
    pub(super) fn copy_from(&mut self, other: &Self) {
        self.phases.clone_from(&other.phases);
        self.ranges.clone_from(&other.ranges);
    }

    /// Records that a row has the given phase throughout, after a cut.
    pub(super) fn assume(&mut self, residual: &Residual, row: usize, phase: Phase) {
        self.phases[residual.unit(row)] = phase;
        let range = &mut self.ranges[row];
        match phase {
            Phase::On => range.low = 0.0,
            _ => range.high = 0.0,
        }
    }

    /// Decides what bounds over `points` can decide.
    #[inline(always)]
    pub(super) fn crown<S: Simd>(
        &mut self,
        (simd, crown): (S, &mut Crown<S>),
        model: &Model,
        residual: &Residual,
        points: &Points,
        abort: &dyn Fn() -> bool,
    ) {
        let Self { phases, ranges, .. } = self;
        let is_open = |unit| phases[unit] == Phase::Open;
        crown.narrow(simd, residual, points, ranges, is_open, abort);
        for (unit, range) in residual.units().zip(ranges) {
            if phases[unit] == Phase::Open {
                phases[unit] = model.phase(unit, *range);
            }
        }
    }

    /// Whether the whole cell violates, or none of it, if that is known.
    pub(super) fn verdict(&self, formula: &Formula<usize>) -> Option<bool> {
        formula.truth(&mut |&unit| match self.phases[unit] {
            Phase::Open => None,
            phase => Some(phase == Phase::On),
        })
    }

    pub(super) fn is_open(&self, residual: &Residual, row: usize) -> bool {
        self.phases[residual.unit(row)] == Phase::Open
    }

    /// Whether a neuron is left to cut along, and so few rows are decided that they cost less to
    /// carry along than to substitute away.
    pub(super) fn can_keep(&self, model: &Model, residual: &Residual) -> bool {
        let rows = residual.units().len();
        let is_neuron = |row| !model.is_comparison(residual.unit(row));
        residual
            .first_layer()
            .any(|row| self.is_open(residual, row) && is_neuron(row))
            && {
                let open = (0..rows).filter(|&row| self.is_open(residual, row)).count();
                (rows - open) * ROWS_PER_DECIDED <= rows
            }
    }

    /// Substitutes the decided rows of `old` away. `deviation` is that of a row that was settled.
    pub(super) fn reduce<S: Simd>(
        &mut self,
        (simd, reducer): (S, &mut Reducer),
        model: &Model,
        (old, new): (&Residual, &mut Residual),
        deviation: Option<(usize, f64)>,
    ) -> Option<()> {
        let mut relevant = std::mem::take(&mut self.relevant);
        relevant.clear();
        self.open_comparisons(&model.formula, &mut relevant);
        relevant.sort_unstable();
        let reduction = |(row, unit): (usize, usize)| {
            let deviation = deviation
                .filter(|deviation| deviation.0 == row)
                .map_or(0.0, |deviation| deviation.1);
            match self.phases[unit] {
                _ if model.is_comparison(unit) && relevant.binary_search(&unit).is_err() => {
                    Reduction::Drop { deviation: 0.0 }
                }
                Phase::Open => Reduction::Keep,
                Phase::On => Reduction::Pass { deviation },
                Phase::Off => Reduction::Drop { deviation },
            }
        };
        reducer.reductions.clear();
        reducer
            .reductions
            .extend(old.units().enumerate().map(reduction));
        self.relevant = relevant;
        reducer.reduce(simd, old, new, &mut self.ranges)
    }

    /// The comparisons that can still change an undecided formula.
    fn open_comparisons(&self, formula: &Formula<usize>, found: &mut Vec<usize>) {
        match formula {
            Formula::Atom(unit) => found.push(*unit),
            Formula::All(parts) | Formula::Any(parts) => {
                for part in parts.iter().filter(|part| self.verdict(part).is_none()) {
                    self.open_comparisons(part, found);
                }
            }
        }
    }

    /// The row to decide next, among those that are affine on the cell.
    pub(super) fn choose(&self, model: &Model, residual: &Residual) -> Option<usize> {
        let score = |row: usize| {
            let Interval { low, high } = self.ranges[row];
            // The comparison that is most often false leaves the least to be measured. Among
            // neurons, take the one whose relaxation is the loosest.
            if model.is_comparison(residual.unit(row)) {
                -low / (high - low)
            } else {
                -low * high / (high - low)
            }
        };
        residual
            .first_layer()
            .filter(|&row| self.is_open(residual, row))
            .max_by(|&a, &b| score(a).total_cmp(&score(b)))
    }

    /// With `is_pointwise` even a sliver is cut off, so that nothing deviates. `heights` become those
    /// of the row's normal.
    pub(super) fn plan<S: Simd>(
        &self,
        (simd, heights): (S, &mut Vec<f64>),
        model: &Model,
        residual: &Residual,
        row: usize,
        points: &Points,
        is_pointwise: bool,
    ) -> Move {
        let unit = residual.unit(row);
        let on = self.half_space(model, residual, row);
        points.heights(simd, &on.normal, heights);
        let (mut lowest, mut highest) = (f64::INFINITY, f64::NEG_INFINITY);
        for &height in &*heights {
            // No height is NaN, and this is quicker than `min` and `max`.
            lowest = if height < lowest { height } else { lowest };
            highest = if height > highest { height } else { highest };
        }
        let noise = inflate(on.error + on.noise(points.dimension(), points.drift()));
        let range = Interval::new(lowest, highest)
            + Interval::new(on.offset, on.offset)
            + Interval::new(-noise, noise);
        let deviation = residual.deviation(row);

        let certain = model.phase(unit, range);
        let likely = if range.high >= -range.low {
            Phase::On
        } else {
            Phase::Off
        };
        let phase = if certain == Phase::Open {
            likely
        } else {
            certain
        };
        let overshoot = if phase == Phase::On {
            -range.low
        } else {
            range.high
        };
        // Calling a comparison true can never hide a violation, but calling it false can.
        let may_hide = model.is_comparison(unit) && phase == Phase::Off;
        let may_graze = !may_hide && !is_pointwise;
        if certain != Phase::Open || (may_graze && overshoot <= GRAZING * (noise + deviation)) {
            let sliver = if certain == Phase::Open {
                points.slab_share(&on.normal, overshoot)
            } else {
                0.0
            };
            let keeps_proof = !may_hide || model.phase(unit, range.widened(deviation)) == phase;
            // In float32, a cut keeps the proof for the rest of the cell.
            if sliver <= LARGEST_SLIVER && (keeps_proof || !model.is_float32()) {
                return Move::Settle(Settled {
                    phase,
                    deviation: inflate((overshoot + deviation).max(0.0)),
                    sliver,
                    keeps_proof,
                });
            }
        }
        Move::Cut(HalfSpace { deviation, ..on })
    }

    /// Where a row of the first layer is at least 0, deviation aside.
    fn half_space(&self, model: &Model, residual: &Residual, row: usize) -> HalfSpace {
        let mut balls = [Ball::ZERO; MAX_DIMENSION + 1];
        balls
            .iter_mut()
            .zip(residual.affine_part(row))
            .for_each(|(slot, ball)| *slot = ball);
        let rounded = HalfSpace::enclosing(&balls[..=model.dimension]);
        // More error than float64 itself explains means that nearly all digits have cancelled.
        if rounded.error > 8.0 * ROUNDOFF * rounded.size() {
            return HalfSpace::enclosing(&model.exact_row(residual.unit(row), &self.phases));
        }
        rounded
    }
}
