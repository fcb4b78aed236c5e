//! The dual simplex method on a dense table, where every variable has both bounds.
//!
//! Nothing here need be right: its multipliers only go into a certificate.

use fearless_simd::{Level, Simd};
use fearless_simd_macros::simd;
use safecount_core::number::with_simd;

/// A variable may be this far outside its bounds, and a smaller entry is no pivot.
const TOLERANCE: f64 = 1e-9;

/// Maximises a linear function of the first variables. Each further one is a linear function of those.
#[derive(Clone)]
pub(super) struct Simplex {
    level: Level,
    /// Each basic variable in terms of the others, and then likewise the objective.
    table: Vec<f64>,
    basic: Vec<usize>,
    /// Each is at the bound that is better for the objective.
    others: Vec<usize>,
    bounds: Vec<[f64; 2]>,
    pub values: Vec<f64>,
}

pub(super) enum Solved {
    Optimal,
    /// For each variable a multiplier, with which the objective is their weighted sum. That is below
    /// the target within the bounds.
    Below(Vec<f64>),
    /// It has taken too many steps.
    Stuck,
}

impl Simplex {
    /// `table` has a row for each further variable, and then the objective.
    pub(super) fn new(table: Vec<f64>, width: usize, bounds: Vec<[f64; 2]>) -> Self {
        let costs = &table[table.len() - width..];
        let ends = costs
            .iter()
            .zip(&bounds)
            .map(|(cost, ends)| ends[usize::from(*cost > 0.0)]);
        let mut values: Vec<f64> = ends.collect();
        for row in table.chunks_exact(width).take(bounds.len() - width) {
            values.push(row.iter().zip(&values).map(|(a, b)| a * b).sum());
        }
        Self {
            level: Level::new(),
            table,
            basic: (width..bounds.len()).collect(),
            others: (0..width).collect(),
            bounds,
            values,
        }
    }

    fn row(&self, row: usize) -> &[f64] {
        &self.table[row * self.others.len()..][..self.others.len()]
    }

    /// At least the maximum, and just that once it is optimal.
    pub(super) fn objective(&self) -> f64 {
        let terms = self.row(self.basic.len()).iter().zip(&self.others);
        terms
            .map(|(cost, &variable)| cost * self.values[variable])
            .sum()
    }

    pub(super) fn multipliers(&self) -> Vec<f64> {
        let mut multipliers = vec![0.0; self.values.len()];
        let terms = self.row(self.basic.len()).iter().zip(&self.others);
        terms.for_each(|(&cost, &variable)| multipliers[variable] = cost);
        multipliers
    }

    /// How far a variable is above its lower bound.
    pub(super) fn excess(&self, variable: usize) -> f64 {
        self.values[variable] - self.bounds[variable][0]
    }

    pub(super) fn is_pinned(&self, variable: usize) -> bool {
        self.bounds[variable][0] == self.bounds[variable][1]
    }

    /// Holds a variable at its lower bound.
    pub(super) fn pin(&mut self, variable: usize) {
        let low = self.bounds[variable][0];
        self.bounds[variable][1] = low;
        if let Some(column) = self.others.iter().position(|it| *it == variable) {
            self.set(column, low);
        }
    }

    fn set(&mut self, column: usize, value: f64) {
        let change = value - std::mem::replace(&mut self.values[self.others[column]], value);
        for (row, &variable) in self.table.chunks_exact(self.others.len()).zip(&self.basic) {
            self.values[variable] += row[column] * change;
        }
    }

    /// Stops early once the maximum is known to be below `target`.
    pub(super) fn solve(&mut self, target: f64) -> Solved {
        let mut moves = Vec::new();
        for _ in 0..4 * self.values.len() {
            let objective = self.objective();
            if objective < target {
                return Solved::Below(self.multipliers());
            }
            let Some((row, shortfall)) = with_simd!(self.level, simd => self.worst_row(simd))
            else {
                return Solved::Optimal;
            };
            // The moves that help, by what they cost the objective. The cheapest go all the way.
            let (sign, mut left) = (shortfall.signum(), shortfall.abs());
            moves.clear();
            let columns = self
                .row(row)
                .iter()
                .zip(self.row(self.basic.len()))
                .zip(&self.others);
            for (column, ((&entry, cost), &variable)) in columns.enumerate() {
                let end = self.bounds[variable][usize::from(entry * sign > 0.0)];
                let gain = (entry * (end - self.values[variable])).abs();
                if entry.abs() > TOLERANCE && gain > 0.0 {
                    moves.push(((cost / entry).abs(), column, end, gain));
                }
            }
            moves.sort_unstable_by_key(|it| it.0.to_bits());
            let is_enough = |it: &(f64, usize, f64, f64)| {
                left -= it.3;
                left <= TOLERANCE
            };
            let Some(last) = moves.iter().position(is_enough) else {
                let length =
                    moves.last().map_or(0.0, |it| it.0) + 2.0 * (objective - target) / left;
                return Solved::Below(self.along_ray(row, sign * length));
            };
            moves[..last].iter().for_each(|it| self.set(it.1, it.2));
            let (column, leaving) = (moves[last].1, self.basic[row]);
            let bound = self.bounds[leaving][usize::from(sign < 0.0)];
            let step = (bound - self.values[leaving]) / self.row(row)[column];
            self.set(column, self.values[self.others[column]] + step);
            self.values[leaving] = bound;
            with_simd!(self.level, simd => self.pivot(simd, row, column));
        }
        Solved::Stuck
    }

    /// The multipliers plus a multiple of a row whose variable cannot reach its bounds.
    fn along_ray(&self, row: usize, multiple: f64) -> Vec<f64> {
        let mut multipliers = self.multipliers();
        for (entry, &variable) in self.row(row).iter().zip(&self.others) {
            multipliers[variable] += multiple * entry;
        }
        multipliers[self.basic[row]] = -multiple;
        multipliers
    }

    /// The row that is the farthest outside its bounds for its length, and what it lacks.
    #[simd]
    fn worst_row<S: Simd>(&self, _simd: S) -> Option<(usize, f64)> {
        let (mut worst, mut most) = (None, 0.0);
        for (row, &variable) in self.basic.iter().enumerate() {
            let ([low, high], value) = (self.bounds[variable], self.values[variable]);
            let shortfall = value.max(low).min(high) - value;
            if shortfall.abs() > 10.0 * TOLERANCE {
                let mut squares = [TOLERANCE; 8];
                for entries in self.row(row).chunks(8) {
                    squares
                        .iter_mut()
                        .zip(entries)
                        .for_each(|(sum, it)| *sum += it * it);
                }
                let distance = shortfall * shortfall / squares.iter().sum::<f64>();
                if distance > most {
                    (worst, most) = (Some((row, shortfall)), distance);
                }
            }
        }
        worst
    }

    #[simd]
    fn pivot<S: Simd>(&mut self, _simd: S, row: usize, column: usize) {
        let (width, entry) = (self.others.len(), self.row(row)[column]);
        let mut entering: Vec<f64> = self.row(row).iter().map(|it| -it / entry).collect();
        entering[column] = entry.recip();
        for other in self.table.chunks_exact_mut(width) {
            let factor = std::mem::take(&mut other[column]);
            if factor != 0.0 {
                other
                    .iter_mut()
                    .zip(&entering)
                    .for_each(|(own, it)| *own += factor * it);
            }
        }
        self.table[row * width..][..width].copy_from_slice(&entering);
        std::mem::swap(&mut self.basic[row], &mut self.others[column]);
    }
}
