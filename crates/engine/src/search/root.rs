//! Bounds every neuron over the whole cube, stage by stage, and drops those that are never on.

use rayon::prelude::*;
use safecount_core::network::Activation;
use safecount_core::number::{Interval, LARGEST, ROUNDOFF, TINY};

use super::dual::{Dual, Fact};
use super::net::{LANES, Net, Neuron};
use super::refine;
use crate::backend::{Layer, Program};

/// So many neighbouring neurons are refined together.
const TOGETHER: usize = 8;

pub(super) struct Root {
    pub net: Net,
    pub facts: Vec<Fact>,
    /// The neurons that the first root does not show to be straight throughout the cube.
    pub open: Vec<Neuron>,
    /// How many neurons have an activation.
    pub neurons: usize,
    /// The most splits for each end of a range, and what they have cost.
    pub splits: usize,
    pub work: usize,
    /// For each column, its outputs, and the most that one of its lines can add up to.
    outputs: Vec<(Interval, f64)>,
}

impl Root {
    /// With an `earlier` one, it is at least as close, and has the same open neurons.
    /// `None` if `abort` says so, or a value is too large.
    pub(super) fn new(
        program: &Program,
        earlier: Option<&Self>,
        splits: usize,
        abort: &(dyn Fn() -> bool + Sync),
    ) -> Option<Self> {
        let mut root = Self {
            net: Net::without_tiles(program),
            facts: vec![Fact::default(); program.columns()],
            open: Vec::new(),
            neurons: 0,
            splits,
            work: 0,
            outputs: vec![(Interval::new(-1.0, 1.0), 1.0); program.columns()],
        };
        for stage in program.stages() {
            root.add(stage, earlier, abort)?;
        }
        if let Some(earlier) = earlier {
            root.open.clone_from(&earlier.open);
        }
        Some(root)
    }

    /// How far the open neurons' ranges reach past their corners, in all.
    pub(super) fn looseness(&self) -> f64 {
        let ranges = self.open.iter().map(|it| (it, self.facts[it.column].range));
        let open = ranges.filter(|&(neuron, range)| is_open(neuron, range));
        open.map(|(neuron, range)| halve(neuron.activation, range).map(Interval::width))
            .map(|[below, above]| below.min(above))
            .sum()
    }

    fn add(
        &mut self,
        stage: &[Layer],
        earlier: Option<&Self>,
        abort: &(dyn Fn() -> bool + Sync),
    ) -> Option<()> {
        let known = self.net.tiles.len();
        self.push(stage);
        self.bound_by_intervals(known)?;
        let tiles = self.net.tiles[known..].iter();
        let neurons: Vec<Neuron> = tiles.flat_map(|tile| tile.neurons.clone()).collect();
        for (column, earlier) in neurons.iter().filter_map(|it| Some((it.column, earlier?))) {
            let range = &mut self.facts[column].range;
            *range = range.intersect(earlier.facts[column].range);
        }
        if known > 0 {
            self.tighten(&neurons, LANES / 2, |root, dual, batch| {
                (!abort()).then(|| root.back_substitute(dual, batch))
            })?;
            let together = if self.splits > 0 { TOGETHER } else { LANES / 2 };
            self.tighten(&neurons, together, |root, dual, batch| {
                refine::ranges(root, dual, batch, root.splits, abort)
            })?;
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

    /// Narrows the ranges of those neurons that are not yet straight, so many together.
    fn tighten(
        &mut self,
        neurons: &[Neuron],
        together: usize,
        bound: impl for<'a> Fn(&'a Self, &mut Dual<'a>, &[Neuron]) -> Option<Vec<Interval>> + Sync,
    ) -> Option<()> {
        let open = neurons
            .iter()
            .filter(|it| is_open(it, self.facts[it.column].range));
        let open: Vec<Neuron> = open.copied().collect();
        let share = open
            .len()
            .div_ceil(4 * together * rayon::current_num_threads());
        let batches = open.par_chunks(together).with_min_len(share.max(1));
        let each = batches.map_init(
            || Dual::new(&self.net),
            |dual, batch| Some((bound(self, dual, batch)?, std::mem::take(&mut dual.work))),
        );
        let (ranges, work): (Vec<_>, Vec<usize>) = each.collect::<Option<_>>()?;
        self.work += work.iter().sum::<usize>();
        for (neuron, closer) in open.iter().zip(ranges.concat()) {
            let range = &mut self.facts[neuron.column].range;
            *range = range.intersect(closer);
        }
        Some(())
    }

    /// The ranges of up to four neurons, without any tuning.
    fn back_substitute(&self, dual: &mut Dual, neurons: &[Neuron]) -> Vec<Interval> {
        dual.focus(neurons.iter().map(|it| it.column));
        dual.reset(&self.facts);
        for (index, neuron) in neurons.iter().enumerate() {
            dual.aim(2 * index, neuron.column, -1.0, false);
            dual.aim(2 * index + 1, neuron.column, 1.0, false);
        }
        let bounds = dual.optimise(0, f64::NEG_INFINITY);
        let ends = bounds.chunks(2).take(neurons.len());
        ends.map(|it| Interval::new(-it[0], it[1])).collect()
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

/// Parts a range at an activation's corner, or else in the middle.
pub(super) fn halve(
    activation: Option<Activation>,
    Interval { low, high }: Interval,
) -> [Interval; 2] {
    let corners = match activation {
        Some(Activation::Curved(curve)) if curve.is_piecewise_linear() => curve.bends(),
        Some(Activation::Curved(_)) => [low; 2],
        _ => [0.0; 2],
    };
    let corner = corners.into_iter().find(|&at| low < at && at < high);
    let at = corner.unwrap_or(low.midpoint(high));
    [Interval::new(low, at), Interval::new(at, high)]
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
                3.0 * curve.steepest_within(range) * size
                    + 2.0 * (level.offset.abs() + level.reach),
            )
        }
    }
}
