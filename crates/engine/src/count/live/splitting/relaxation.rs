//! A program on a small box, as a linear program over the axes and the open activations' errors.
//!
//! Affine arithmetic has put an open ReLU's value `h` at `slope * z + reach * (1 + error)`. With
//! `h >= 0` and `h - z >= 0` that is the ReLU's convex hull, and pinning either makes it exact.

use safecount_core::number::Interval;

use super::simplex::Simplex;
use crate::backend::{Outline, Program};
use crate::relax::ReluLines;

/// With more open ReLUs than this, a deadline of milliseconds allows too few steps.
const MOST_OPEN: usize = 200;

pub(super) struct Relaxation {
    dimension: usize,
    /// The axes, the errors, and last the margin by which all comparisons hold.
    width: usize,
    /// In the order of their layers.
    pub open: Vec<Open>,
    /// The column of the first comparison, and each one's constant and factors.
    first: usize,
    comparisons: Vec<(f64, Vec<f64>)>,
    /// Beyond any comparison.
    largest: f64,
}

pub(super) struct Open {
    pub column: usize,
    /// The variable of its error.
    error: usize,
    range: Interval,
    slope: f64,
    reach: f64,
    /// The constant and the factors of `z`.
    input: (f64, Vec<f64>),
}

fn value((constant, factors): &(f64, Vec<f64>), point: &[f64]) -> f64 {
    constant + factors.iter().zip(point).map(|(a, b)| a * b).sum::<f64>()
}

impl Relaxation {
    pub(super) fn new(program: &Program, outline: &Outline) -> Option<Self> {
        let (dimension, ranges, last) =
            (program.dimension, outline.ranges(), program.layers.last()?);
        let (mut terms, mut relus) = (Vec::from_iter(1..=dimension), Vec::new());
        let mut has_error = vec![false; program.columns()];
        for (index, &column) in outline.origins().iter().enumerate() {
            let layer =
                &program.layers[program.layers.partition_point(|it| it.writes.end <= column)];
            let range = ranges[column];
            let is_open =
                layer.rectified[column - layer.writes.start] && range.low < 0.0 && 0.0 < range.high;
            // Float32's noise is left to the certificate.
            if (is_open || layer.curve.is_some())
                && !std::mem::replace(&mut has_error[column], true)
            {
                relus.extend(is_open.then_some((column, terms.len())));
                terms.push(1 + dimension + index);
            }
        }
        if relus.len() > MOST_OPEN {
            return None;
        }
        let form = |column: usize| {
            let factors = terms.iter().map(|&term| outline.term(column, term));
            (
                outline.term(column, 0),
                Vec::from_iter(factors.chain([0.0])),
            )
        };
        let open = |&(column, error): &(usize, usize)| {
            let (range, (constant, mut factors)) = (ranges[column], form(column));
            let ReluLines { slope, gap } = ReluLines::chord(range.low, range.high);
            factors[error] = 0.0;
            factors.iter_mut().for_each(|it| *it /= slope);
            Open {
                column,
                error,
                range,
                slope,
                reach: gap / 2.0,
                input: ((constant - gap / 2.0) / slope, factors),
            }
        };
        Some(Self {
            dimension,
            width: terms.len() + 1,
            open: relus.iter().map(open).collect(),
            first: last.writes.start,
            comparisons: last.writes.clone().map(form).collect(),
            largest: (last.writes.clone()).fold(1.0, |most, it| most + ranges[it].magnitude()),
        })
    }

    /// The variable that is 0 where an open ReLU is off, or that which is 0 where it is on.
    pub(super) fn variable(&self, relu: usize, is_on: bool) -> usize {
        self.width + 2 * relu + usize::from(is_on)
    }

    /// Maximises the least of these comparisons.
    pub(super) fn simplex(&self, comparisons: &[usize]) -> Simplex {
        let (margin, mut table) = (self.width - 1, Vec::new());
        let mut bounds = vec![[-1.0, 1.0]; self.width];
        bounds[margin] = [-self.largest, self.largest];
        for it in &self.open {
            for (slope, most) in [(it.slope, it.range.high), (it.slope - 1.0, -it.range.low)] {
                let (start, constant) = (table.len(), slope * it.input.0 + it.reach);
                table.extend(it.input.1.iter().map(|factor| slope * factor));
                table[start + it.error] = it.reach;
                bounds.push([-constant, most - constant]);
            }
        }
        for (constant, factors) in comparisons.iter().map(|&it| &self.comparisons[it]) {
            table.extend(factors[..margin].iter().chain(&[-1.0]));
            bounds.push([-constant, 4.0 * self.largest - constant]);
        }
        table.extend((0..self.width).map(|it| f64::from(it == margin)));
        Simplex::new(table, self.width, bounds)
    }

    /// The simplex's multipliers, for the program's columns. No comparison's is negative.
    pub(super) fn by_column(
        &self,
        multipliers: &[f64],
        comparisons: &[usize],
        columns: usize,
    ) -> Vec<Option<f64>> {
        let mut all = vec![None; columns];
        for (relu, it) in self.open.iter().enumerate() {
            let chord = multipliers[it.error] * it.slope / it.reach;
            all[it.column] = Some(multipliers[self.variable(relu, true)] + chord);
        }
        for (comparison, own) in comparisons
            .iter()
            .zip(&multipliers[self.variable(self.open.len(), false)..])
        {
            all[self.first + comparison] = Some((-own).max(0.0));
        }
        all
    }

    /// The solution's place in the cube, and roughly the least of these comparisons that the network
    /// itself gives there.
    pub(super) fn margin(&self, simplex: &Simplex, comparisons: &[usize]) -> (Vec<f64>, f64) {
        let mut point = vec![0.0; self.width];
        let axes = point[..self.dimension].iter_mut().zip(&simplex.values);
        axes.for_each(|(own, value)| *own = value.clamp(-1.0, 1.0));
        for it in &self.open {
            let input = value(&it.input, &point[..it.error]);
            point[it.error] = (input.max(0.0) - it.slope * input) / it.reach - 1.0;
        }
        let values = comparisons
            .iter()
            .map(|&it| value(&self.comparisons[it], &point));
        let least = values.fold(f64::INFINITY, f64::min);
        point.truncate(self.dimension);
        (point, least)
    }

    /// The ReLU whose hull gains the solution the most, and whether it is nearer to being on. None is
    /// split twice, although an unfinished solution may still be off its pin.
    pub(super) fn branch(&self, simplex: &Simplex, comparisons: &[usize]) -> Option<(usize, bool)> {
        let multipliers = simplex.multipliers();
        let weights = &multipliers[self.variable(self.open.len(), false)..];
        let scored = self.open.iter().enumerate().filter_map(|(relu, it)| {
            let [off, on] = [false, true].map(|is_on| simplex.excess(self.variable(relu, is_on)));
            let each = comparisons.iter().zip(weights);
            let direct: f64 = each
                .map(|(&own, weight)| weight * self.comparisons[own].1[it.error])
                .sum();
            let weight = (multipliers[it.error].abs() + 0.1 * direct.abs()) / it.reach + 1e-9;
            let is_split = [false, true]
                .iter()
                .any(|&is_on| simplex.is_pinned(self.variable(relu, is_on)));
            (off.min(on) > 1e-7 && !is_split).then(|| ((off * on).sqrt() * weight, relu, on < off))
        });
        scored
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .map(|it| (it.1, it.2))
    }
}
