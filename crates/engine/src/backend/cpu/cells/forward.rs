//! Bounds a net over a cell: a plane and one lumped remainder for each value.
//!
//! The lump forgets that errors cancel. Back-substitution restores that where it matters: for open
//! neurons, and for the outputs. `docs/soundness.md` derives the allowances for rounding.

use fearless_simd::{Simd, f64x8, prelude::*};
use fearless_simd_macros::simd;
use safecount_core::number::{Affine, Band, Bands, Curve, Interval, LARGEST, Plane, TINY};

use super::backward::{Backward, Lines, Live};
use super::narrow::Term;
use super::net::{Block, Eight, Layer, Net};
use crate::backend::single;

/// An input that moves less than this is as good as constant.
const STILL: f64 = 1e-12;

/// An open neuron is tightened if its remainder exceeds this many times its slopes, or that many in a
/// small curved layer, which most likely ends the network unless it squares.
const LOOSE: f64 = 1.5;
const LOOSE_HEAD: f64 = 0.01;

/// Tightening ends once one neuron in this many is open, and at least that many. The cell is then far
/// too large for it to help, unless it is a point whose inputs are only this far in doubt.
const MOST_OPEN: (usize, usize) = (40, 128);
const POINT_DOUBT: f64 = 0.1;

/// Float32 is too coarse where its rounding is this share of an output's remainder, and that share
/// of its swing.
const ROUNDED: (f64, f64) = (0.25, 1.0 / 256.0);

/// Multiplications that take as long as one group's activation does.
const RELU_WORK: usize = 800;
const CURVE_WORK: usize = 6000;

pub(super) struct Propagator<S: Simd, const N: usize> {
    /// For each group. The caller writes the inputs'.
    pub values: Vec<Affine<S, N>>,
    pub lines: Vec<Lines>,
    pub backward: Backward<S>,
    /// Whether wide layers are run in float32. It is cleared where that is too coarse.
    pub may_narrow: bool,
    live: Live,
    terms: Vec<Term<N>>,
    most_open: usize,
    columns: Vec<usize>,
    /// For each column, how much its penalty moves the outputs that are still open.
    exposure: Vec<Eight>,
}

impl<S: Simd, const N: usize> Propagator<S, N> {
    /// It serves `net` and its reductions.
    pub(super) fn new(simd: S, net: &Net) -> Self {
        let groups = net.groups();
        Self {
            values: vec![Affine::splat(simd, 0.0); groups],
            lines: vec![Lines::default(); groups],
            backward: Backward::new(simd, groups),
            may_narrow: true,
            live: Live::default(),
            terms: Vec::new(),
            most_open: (8 * groups / MOST_OPEN.0).max(MOST_OPEN.1),
            columns: Vec::new(),
            exposure: vec![Eight::default(); groups],
        }
    }

    /// Whether the latest run was in float32, and must be repeated without it.
    pub(super) fn was_coarse(&self) -> bool {
        self.live.is_narrow && !self.may_narrow
    }

    /// False if a value has overflowed.
    #[simd]
    pub(super) fn run(&mut self, simd: S, net: &Net) -> bool {
        self.live.clear();
        self.live.is_narrow = self.may_narrow && net.has_narrow_layers();
        for (value, lines) in self.values.iter().zip(&mut self.lines[..net.inputs]) {
            lines.shift = Eight::of(value.centre);
            lines.penalty = Eight::of(value.remainder);
            lines.size = Eight::of(value.size());
            let varies = value.swing().simd_gt(0.0) | value.remainder.simd_gt(STILL);
            lines.open = varies.to_bitmask() as u8;
        }
        let inputs = &self.values[..net.inputs];
        let is_point = inputs.iter().all(|it| {
            it.swing().simd_lt(STILL).all_true() && it.remainder.simd_lt(POINT_DOUBT).all_true()
        });
        let mut open = 0;
        for stage in 0..net.stages.len() {
            for layer in net.stage(stage) {
                if !self.multiply(simd, layer, net.rounding()) {
                    self.may_narrow = false;
                    return false;
                }
            }
            if stage + 1 == net.stages.len() {
                break;
            }
            if stage > 0 && (open <= self.most_open || is_point) {
                self.tighten_stage(simd, net, stage);
            }
            for layer in net.stage(stage) {
                for (block, group) in layer.blocks.iter().zip(layer.first..) {
                    self.activate(simd, block, layer.curve, group);
                    open += self.lines[group].open.count_ones() as usize;
                }
            }
        }
        true
    }

    #[inline(always)]
    pub(super) fn output(&self, net: &Net, index: usize) -> Plane<N> {
        let column = net.first_output() + index;
        self.values[column / 8].lane(column % 8)
    }

    #[inline(always)]
    fn multiply(&mut self, simd: S, layer: &Layer, rounding: f64) -> bool {
        let narrow = layer.narrow.as_ref().filter(|_| self.live.is_narrow);
        let reads = self.live.push(layer, &self.lines);
        let (earlier, own) = self.values.split_at_mut(layer.first);
        let (lines, zero) = (&mut self.lines[layer.first..], f64x8::splat(simd, 0.0));
        let rounding = 4.0 * rounding + 1.001 * layer.noise;
        let mut is_finite = true;
        if let Some(narrow) = narrow {
            is_finite = narrow.gather(reads, earlier, &mut self.terms);
            let back = single::rounding(8 * layer.blocks.len());
            for (pair, blocks) in layer.blocks.chunks(2).enumerate() {
                let sums = narrow.sums(simd, pair, &self.terms);
                for ((block, (sum, size)), index) in blocks.iter().zip(sums).zip(2 * pair..) {
                    let error = size.mul_add(single::rounding(reads.len()), sum.remainder * back)
                        + single::TINY;
                    own[index] = sum;
                    is_finite &= finish(
                        block,
                        &mut own[index],
                        &mut lines[index],
                        (size, rounding),
                        error,
                    );
                }
            }
            self.backward.work += 4 * reads.len() * ((N + 4) * layer.blocks.len() + 16);
            return is_finite;
        }
        for (index, block) in layer.blocks.iter().enumerate() {
            let (mut sum, mut size) = (Affine::<S, N>::constant(zero), zero);
            let weights = layer.weights.get(index..).unwrap_or_default();
            for read in reads {
                let (input, lane) = (&earlier[read.column as usize / 8], read.column as usize % 8);
                let weights = weights[read.row as usize * layer.stride].load(simd);
                sum.centre = weights.mul_add(input.centre[lane], sum.centre);
                for (sum, slopes) in sum.slopes.iter_mut().zip(&input.slopes) {
                    *sum = weights.mul_add(slopes[lane], *sum);
                }
                sum.remainder = weights.abs().mul_add(input.remainder[lane], sum.remainder);
                size = weights.abs().mul_add(read.size, size);
            }
            own[index] = sum;
            is_finite &= finish(
                block,
                &mut own[index],
                &mut lines[index],
                (size, rounding),
                zero,
            );
        }
        self.backward.work += 8 * reads.len() * ((N + 4) * layer.blocks.len() + 4);
        is_finite
    }

    /// Tightens the open neurons whose remainders are a good part of their ranges.
    #[inline(always)]
    fn tighten_stage(&mut self, simd: S, net: &Net, stage: usize) {
        self.columns.clear();
        for layer in net.stage(stage) {
            for (block, group) in layer.blocks.iter().zip(layer.first..) {
                let value = &self.values[group];
                let is_head =
                    layer.curve.is_some_and(|it| it != Curve::Square) && layer.blocks.len() == 1;
                let loose = if is_head { LOOSE_HEAD } else { LOOSE };
                let is_loose = value.remainder.simd_gt(value.swing() * loose);
                let lanes = bending(simd, block, layer.curve, value.range());
                let lanes = lanes & is_loose.to_bitmask() as u8;
                self.columns
                    .extend(set_bits(lanes).map(|it| 8 * group + it));
            }
        }
        for start in (0..self.columns.len()).step_by(8) {
            self.tighten(simd, net, stage, start);
        }
    }

    /// Takes the remainders of up to eight of `columns` from back-substitution, where that is closer.
    #[inline(always)]
    fn tighten(&mut self, simd: S, net: &Net, stage: usize, start: usize) {
        let columns = &self.columns[start..self.columns.len().min(start + 8)];
        (self.backward).run(simd, (net, stage), columns, (&self.lines, &self.live));
        let mut errors = f64x8::splat(simd, 0.0);
        for (column, factors) in &self.backward.reached {
            let penalty = self.lines[column / 8].penalty.0[column % 8];
            errors = factors.abs().mul_add(penalty, errors);
        }
        for (lane, &column) in columns.iter().enumerate() {
            let error = errors[lane] + self.lines[column / 8].error.0[column % 8];
            let remainder = &mut self.values[column / 8].remainder[column % 8];
            *remainder = remainder.min(error * (1.0 + 2.0 * net.rounding()));
        }
    }

    #[inline(always)]
    fn activate(&mut self, simd: S, block: &Block, curve: Option<Curve>, group: usize) {
        let (value, lines) = (&mut self.values[group], &mut self.lines[group]);
        let (low, high) = value.range();
        let bands = value.rounded(match curve {
            Some(curve) => curved(simd, curve, value.centre, value.radius()),
            None => {
                let (is_plain, one) = (
                    block.rectified.load(simd).simd_eq(0.0),
                    f64x8::splat(simd, 1.0),
                );
                Bands::relu(is_plain.select(one, low), is_plain.select(one, high))
            }
        });
        *value = value.along(bands);
        lines.slope = Eight::of(bands.slope);
        lines.shift = Eight::of(bands.slope.mul_add(block.bias.load(simd), bands.offset));
        lines.penalty = Eight::of(
            bands
                .slope
                .abs()
                .mul_add(lines.error.load(simd), bands.reach),
        );
        lines.size = Eight::of(value.size());
        lines.open = bending(simd, block, curve, (low, high));
        self.backward.work += if curve.is_some() {
            CURVE_WORK
        } else {
            RELU_WORK
        };
    }

    /// Tightens these outputs, and notes what makes up the remainders of those that may be 0.
    /// From `first_plain` on they are wanted for their values, and not for their signs.
    #[simd]
    pub(super) fn tighten_outputs(
        &mut self,
        simd: S,
        net: &Net,
        outputs: &[usize],
        first_plain: usize,
    ) {
        self.exposure[..net.groups()].fill(Eight::default());
        self.columns.clear();
        (self.columns).extend(outputs.iter().map(|it| net.first_output() + it));
        for (outputs, start) in outputs.chunks(8).zip((0..).step_by(8)) {
            self.tighten(simd, net, net.stages.len() - 1, start);
            let mut is_open = f64x8::splat(simd, 0.0);
            for (lane, &output) in outputs.iter().enumerate() {
                let (low, high) = self.output(net, output).range();
                is_open[lane] = f64::from(low <= 0.0 && high >= 0.0);
            }
            if self.live.is_narrow {
                self.check_rounding(simd, net, outputs, (is_open, first_plain));
            }
            if is_open.simd_ne(0.0).any_true() {
                for (column, factors) in &self.backward.reached {
                    self.exposure[column / 8].0[column % 8] +=
                        (factors.abs() * is_open).reduce_sum();
                }
            }
        }
    }

    /// Gives up float32 if its rounding blurs one of the latest outputs that still matters.
    #[inline(always)]
    fn check_rounding(
        &mut self,
        simd: S,
        net: &Net,
        outputs: &[usize],
        (is_open, first_plain): (f64x8<S>, usize),
    ) {
        let mut rounding = f64x8::splat(simd, 0.0);
        for (column, factors) in &self.backward.reached {
            let (lines, lane) = (&self.lines[column / 8], column % 8);
            rounding = factors
                .abs()
                .mul_add(lines.slope.0[lane].abs() * lines.error.0[lane], rounding);
        }
        for (lane, &output) in outputs.iter().enumerate() {
            let (plane, matters) = (
                self.output(net, output),
                is_open[lane] > 0.0 || output >= first_plain,
            );
            let column = net.first_output() + output;
            let own = rounding[lane] + self.lines[column / 8].error.0[column % 8];
            // Factors that have overflowed give no number.
            let is_fine = own <= (ROUNDED.0 * plane.remainder).max(ROUNDED.1 * plane.swing());
            self.may_narrow &= is_fine || !matters;
        }
    }

    /// Shares out those remainders among the axes that their causes vary along. What the inputs'
    /// slopes do not explain comes second.
    #[simd]
    pub(super) fn blame(&self, simd: S, net: &Net) -> ([f64; N], f64) {
        let zero = f64x8::splat(simd, 0.0);
        let (mut sums, mut rest) = ([zero; N], zero);
        for (group, value) in self.values[..net.first_output() / 8].iter().enumerate() {
            let blame = self.exposure[group].load(simd) * self.lines[group].penalty.load(simd);
            let share = blame / (value.swing() + value.remainder + TINY);
            for (sum, slopes) in sums.iter_mut().zip(&value.slopes) {
                *sum = slopes.abs().mul_add(share, *sum);
            }
            if group < net.inputs {
                rest = share.mul_add(value.remainder, rest);
            }
        }
        (totals(sums), rest.reduce_sum())
    }

    /// How much each axis moves the inputs, by their influences, and then how much their remainders do.
    #[simd]
    pub(super) fn effects(&self, simd: S, influences: &[f64]) -> ([f64; N], f64) {
        let zero = f64x8::splat(simd, 0.0);
        let (mut sums, mut rest) = ([zero; N], zero);
        for (value, influences) in self.values.iter().zip(influences.chunks_exact(8)) {
            let influences = f64x8::from_slice(simd, influences);
            for (sum, slopes) in sums.iter_mut().zip(&value.slopes) {
                *sum = slopes.abs().mul_add(influences, *sum);
            }
            rest = value.remainder.mul_add(influences, rest);
        }
        (totals(sums), rest.reduce_sum())
    }

    /// Writes how fast an output rises with each of the first columns.
    pub(super) fn gradient(&mut self, simd: S, net: &Net, output: usize, gradient: &mut [f64]) {
        let (last, column) = (net.stages.len() - 1, net.first_output() + output);
        (self.backward).run(simd, (net, last), &[column], (&self.lines, &self.live));
        gradient.fill(0.0);
        for (column, factors) in &self.backward.reached {
            if let Some(slope) = gradient.get_mut(*column) {
                *slope = factors[0];
            }
        }
    }
}

/// Adds the bias and the errors to a product whose terms' magnitudes add up to `size`.
/// False if it is too large.
#[inline(always)]
fn finish<S: Simd, const N: usize>(
    block: &Block,
    sum: &mut Affine<S, N>,
    lines: &mut Lines,
    (size, rounding): (f64x8<S>, f64),
    in_float32: f64x8<S>,
) -> bool {
    let (bias, stated) = (
        block.bias.load(size.simd),
        block.error.load(size.simd) + in_float32,
    );
    let size = size + bias.abs() + stated;
    let error = size
        .simd_eq(0.0)
        .select(size, size.mul_add(rounding, stated + TINY));
    sum.centre += bias;
    sum.remainder += error;
    lines.error = Eight::of(error);
    (size + error).simd_lt(LARGEST).all_true()
}

#[inline(always)]
fn totals<S: Simd, const N: usize>(sums: [f64x8<S>; N]) -> [f64; N] {
    let mut totals = [0.0; N];
    for (total, sum) in totals.iter_mut().zip(sums) {
        *total = sum.reduce_sum();
    }
    totals
}

pub(super) fn set_bits(bits: u8) -> impl Iterator<Item = usize> {
    let rest = std::iter::successors(Some(bits), |bits| Some(bits & bits.wrapping_sub(1)));
    rest.take_while(|&bits| bits != 0)
        .map(|bits| bits.trailing_zeros() as usize)
}

/// A bit for each unit whose activation is not one straight line over its range.
#[inline(always)]
fn bending<S: Simd>(
    simd: S,
    block: &Block,
    curve: Option<Curve>,
    (low, high): (f64x8<S>, f64x8<S>),
) -> u8 {
    let Some(curve) = curve else {
        let is_relu = block.rectified.load(simd).simd_gt(0.0);
        return (is_relu & low.simd_lt(0.0) & high.simd_gt(0.0)).to_bitmask() as u8;
    };
    let bit = |lane: usize| u8::from(!curve.is_straight(low[lane], high[lane])) << lane;
    (0..block.units).map(bit).sum()
}

#[simd]
fn curved<S: Simd>(simd: S, curve: Curve, centre: f64x8<S>, radius: f64x8<S>) -> Bands<S> {
    let (centre, radius) = (centre.to_array(), radius.to_array());
    let mut parts = [[0.0; 8]; 3];
    let mut set = |lane: usize, band: Band| {
        (parts[0][lane], parts[1][lane], parts[2][lane]) = (band.slope, band.offset, band.reach);
    };
    // With the curve named, the lanes are computed together.
    for named in [Curve::Tanh, Curve::Sigmoid] {
        if curve == named {
            for lane in 0..8 {
                set(lane, named.short_band(centre[lane], radius[lane]));
            }
        }
    }
    for lane in (0..8).filter(|&lane| !curve.has_short_band(radius[lane])) {
        let range = Interval::new(centre[lane] - radius[lane], centre[lane] + radius[lane]);
        set(lane, curve.band(range, false));
    }
    Bands {
        slope: f64x8::load_array(simd, parts[0]),
        offset: f64x8::load_array(simd, parts[1]),
        reach: f64x8::load_array(simd, parts[2]),
    }
}
