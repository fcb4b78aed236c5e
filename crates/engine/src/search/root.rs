//! Bounds every neuron over the whole cube, stage by stage, and drops those that are never on.

use rayon::prelude::*;
use safecount_core::network::Activation;
use safecount_core::number::{Interval, LARGEST, ROUNDOFF, TINY};

use super::dual::{Dual, Fact};
use super::net::{LANES, Net, Neuron};
use crate::backend::{Layer, Program};

/// The steps of tuning for each end of the range of a neuron that is not straight.
const STEPS: usize = 12;

pub(super) struct Root {
    pub net: Net,
    pub facts: Vec<Fact>,
    /// The neurons that are not straight throughout the cube.
    pub open: Vec<Neuron>,
    /// How many neurons have an activation.
    pub neurons: usize,
    /// For each column, its outputs, and the most that one of its lines can add up to.
    outputs: Vec<(Interval, f64)>,
}

impl Root {
    /// `None` if `abort` says so, or a value is too large.
    pub(super) fn new(program: &Program, abort: &(dyn Fn() -> bool + Sync)) -> Option<Self> {
        let mut root = Self {
            net: Net::without_tiles(program),
            facts: vec![Fact::default(); program.columns()],
            open: Vec::new(),
            neurons: 0,
            outputs: vec![(Interval::new(-1.0, 1.0), 1.0); program.columns()],
        };
        for stage in program.stages() {
            root.add(stage, abort)?;
        }
        Some(root)
    }

    fn add(&mut self, stage: &[Layer], abort: &(dyn Fn() -> bool + Sync)) -> Option<()> {
        let known = self.net.tiles.len();
        self.push(stage);
        self.bound_by_intervals(known)?;
        let tiles = self.net.tiles[known..].iter();
        let neurons: Vec<Neuron> = tiles.flat_map(|tile| tile.neurons.clone()).collect();
        if known > 0 {
            self.tighten(&neurons, 0, abort)?;
            self.tighten(&neurons, STEPS, abort)?;
        }
        for neuron in neurons {
            let range = self.facts[neuron.column].range;
            self.outputs[neuron.column] = outputs(neuron.activation, range);
            self.neurons += usize::from(neuron.activation.is_some());
            if is_open(&neuron, range) {
                self.open.push(neuron);
            }
        }
        self.net.tiles.truncate(known);
        self.push(stage);
        Some(())
    }

    fn push(&mut self, stage: &[Layer]) {
        for layer in stage {
            self.net
                .push(layer, &|column| self.outputs[column].1 != 0.0);
        }
    }

    /// Sets the facts of the tiles from `first` on.
    ///
    /// A neuron's factor takes part in sums of at most twice as many terms as there are columns: in
    /// the factors of the columns that it reads, and in the bound. Its share of the terms' magnitudes
    /// is at most three times its `size`.
    fn bound_by_intervals(&mut self, first: usize) -> Option<()> {
        let rounding = 16.0 * (self.net.columns + 16) as f64 * ROUNDOFF;
        for tile in &self.net.tiles[first..] {
            for (index, neuron) in tile.neurons.iter().enumerate() {
                let (mut low, mut high) = (neuron.bias, neuron.bias);
                let (mut size, mut terms) = (neuron.bias.abs() + neuron.error, 0.0);
                for (&column, weights) in tile.reads.iter().zip(&tile.weights) {
                    let (weight, (range, own)) = (weights[index], self.outputs[column as usize]);
                    let (a, b) = (weight * range.low, weight * range.high);
                    (low, high, size) =
                        (low + a.min(b), high + a.max(b), size + weight.abs() * own);
                    terms += a.abs().max(b.abs());
                }
                let slack = neuron.error + neuron.noise * terms + rounding * size + TINY;
                let range = Interval::new(low - slack, high + slack);
                self.facts[neuron.column] = Fact { range, slack };
                (size < LARGEST).then_some(())?;
            }
        }
        Some(())
    }

    /// Narrows the ranges of those neurons that are not yet straight, by back-substitution.
    fn tighten(
        &mut self,
        neurons: &[Neuron],
        steps: usize,
        abort: &(dyn Fn() -> bool + Sync),
    ) -> Option<()> {
        let open = neurons
            .iter()
            .filter(|it| is_open(it, self.facts[it.column].range));
        let columns: Vec<usize> = open.map(|neuron| neuron.column).collect();
        let bound = |dual: &mut Dual, columns: &[usize]| {
            (!abort()).then_some(())?;
            dual.focus(columns.iter().copied());
            dual.reset(&self.facts);
            for (index, &column) in columns.iter().enumerate() {
                dual.aim(2 * index, column, -1.0, false);
                dual.aim(2 * index + 1, column, 1.0, false);
            }
            Some(dual.optimise(steps, f64::NEG_INFINITY))
        };
        let threads = rayon::current_num_threads();
        let batches = columns.par_chunks(LANES / 2);
        let bounds: Vec<[f64; LANES]> = batches
            .with_min_len(columns.len().div_ceil(2 * LANES * threads).max(1))
            .map_init(|| Dual::new(&self.net), bound)
            .collect::<Option<_>>()?;
        for (column, ends) in columns.into_iter().zip(bounds.as_flattened().chunks(2)) {
            let range = &mut self.facts[column].range;
            *range = range.intersect(Interval::new(-ends[0], ends[1]));
        }
        Some(())
    }
}

/// Whether splitting this range would bring a neuron's lines closer.
pub(super) fn is_open(neuron: &Neuron, Interval { low, high }: Interval) -> bool {
    match neuron.activation {
        None => false,
        Some(Activation::Relu) => low < 0.0 && high > 0.0,
        Some(Activation::Curved(curve)) if curve.is_straight(low, high) => false,
        Some(Activation::Curved(curve)) => {
            curve.is_piecewise_linear() || high - low > 1e-6 * (1.0 + high.abs())
        }
    }
}

/// An activation's outputs over a range, and the most that the two terms of a line add up to, for
/// any part of that range. The second is 0 only if the output is.
fn outputs(activation: Option<Activation>, range: Interval) -> (Interval, f64) {
    let size = range.low.abs().max(range.high.abs());
    match activation {
        None => (range, size + TINY),
        Some(Activation::Relu) if range.high <= 0.0 => (Interval::ZERO, 0.0),
        Some(Activation::Relu) => (
            Interval::new(range.low.max(0.0), range.high),
            2.0 * size + TINY,
        ),
        Some(Activation::Curved(curve)) => {
            let level = curve.band(range, true);
            let ends = Interval::new(level.offset, level.offset)
                + Interval::new(-level.reach, level.reach);
            (
                ends,
                3.0 * curve.steepest() * size + 2.0 * (level.offset.abs() + level.reach),
            )
        }
    }
}
