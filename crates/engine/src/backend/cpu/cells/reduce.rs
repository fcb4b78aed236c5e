//! A smaller net for the inside of a cell: only the open neurons stay, and read each other directly.
//!
//! That makes every part of the cell cheaper to bound, and tighter too, since errors cancel within
//! the merged weights.

use fearless_simd::{Simd, f64x8, prelude::*};
use fearless_simd_macros::simd;
use safecount_core::number::Curve;

use super::backward::{Backward, Lines, Live};
use super::forward::set_bits;
use super::net::{Block, Eight, Layer, Net};

/// A reduction must leave less than this share of the blocks.
const WORTHWHILE: f64 = 0.8;

/// A unit that stays.
struct Unit {
    column: usize,
    bias: f64,
    rectified: f64,
    curve: Option<Curve>,
}

/// Whether few enough neurons are open to repay a reduction.
pub(super) fn is_worthwhile(net: &Net, lines: &[Lines]) -> bool {
    let blocks = |stage: usize| {
        let groups = net.stage(stage).iter().flat_map(Layer::groups);
        (groups
            .map(|group| lines[group].open.count_ones())
            .sum::<u32>())
        .div_ceil(8)
    };
    // Squares never close, and would each read all that is open.
    if net.layers.iter().any(|it| it.curve == Some(Curve::Square)) {
        return false;
    }
    let needed: u32 = (0..net.stages.len() - 1).map(blocks).sum();
    f64::from(needed) < WORTHWHILE * (net.first_output() / 8 - net.inputs) as f64
}

/// Makes `lines` hold for another case of the same cell too.
pub(super) fn merge(lines: &mut [Lines], others: &[Lines]) {
    for (own, other) in lines.iter_mut().zip(others) {
        own.open |= other.open;
        for lane in 0..8 {
            let line = |it: &Lines| (it.slope.0[lane], it.shift.0[lane]);
            own.open |= u8::from(line(own) != line(other)) << lane;
            own.penalty.0[lane] = own.penalty.0[lane].max(other.penalty.0[lane]);
            own.error.0[lane] = own.error.0[lane].max(other.error.0[lane]);
            own.size.0[lane] = own.size.0[lane].max(other.size.0[lane]);
        }
    }
}

/// `None` unless the result is smaller, and all its numbers are finite.
#[simd]
pub(super) fn reduce<S: Simd>(
    simd: S,
    net: &Net,
    mut lines: Vec<Lines>,
    backward: &mut Backward<S>,
) -> Option<Net> {
    let mut live = Live::default();
    for layer in &net.layers {
        live.push(layer, &lines);
    }
    for own in &mut lines {
        set_bits(own.open).for_each(|lane| own.slope.0[lane] = 0.0);
    }
    let mut reduced = Net {
        layers: Vec::new(),
        stages: Vec::new(),
        ..*net
    };
    let (mut renamed, mut room) = (Vec::from_iter(0..8 * net.groups()), net.weights());
    for stage in 0..net.stages.len() {
        let (units, start) = (staying(net, stage, &lines), reduced.layers.len());
        let alike = units.chunk_by(|a, b| a.curve == b.curve);
        for units in alike.flat_map(|alike| alike.chunks(8)) {
            let columns: Vec<_> = units.iter().map(|unit| unit.column).collect();
            backward.run(simd, (net, stage), &columns, (&lines, &live));
            let first = reduced.groups();
            let mut layer = layer(simd, units, &backward.reached, &lines, net.rounding())?;
            layer.first = first;
            layer.reads.iter_mut().for_each(|it| *it = renamed[*it]);
            (columns.iter().zip(8 * first..)).for_each(|(&old, new)| renamed[old] = new);
            room = room.checked_sub(8 * layer.reads.len())?;
            reduced.layers.push(layer);
        }
        if reduced.layers.len() > start {
            reduced.stages.push(start..reduced.layers.len());
        }
    }
    (reduced.groups() <= net.groups()).then_some(reduced)
}

fn staying(net: &Net, stage: usize, lines: &[Lines]) -> Vec<Unit> {
    let mut units = Vec::new();
    for layer in net.stage(stage) {
        for (block, group) in layer.blocks.iter().zip(layer.first..) {
            let is_last = stage + 1 == net.stages.len();
            let lanes = set_bits(if is_last { u8::MAX } else { lines[group].open });
            units.extend(lanes.filter(|&lane| lane < block.units).map(|lane| Unit {
                column: 8 * group + lane,
                bias: block.bias.0[lane],
                rectified: block.rectified.0[lane],
                curve: layer.curve,
            }));
        }
    }
    units
}

/// One block that reads the open ones of the columns that reach it, by their old numbers.
#[inline(always)]
fn layer<S: Simd>(
    simd: S,
    units: &[Unit],
    reached: &[(usize, f64x8<S>)],
    lines: &[Lines],
    rounding: f64,
) -> Option<Layer> {
    let mut block = Block {
        units: units.len(),
        ..Block::default()
    };
    for (lane, unit) in units.iter().enumerate() {
        (block.bias.0[lane], block.rectified.0[lane]) = (unit.bias, unit.rectified);
        block.error.0[lane] = lines[unit.column / 8].error.0[unit.column % 8];
    }
    let (mut bias, mut error) = (block.bias.load(simd), block.error.load(simd));
    let mut reads = Vec::with_capacity(reached.len());
    let mut weights = Vec::with_capacity(reached.len());
    let mut overflow = f64x8::splat(simd, 0.0);
    for &(column, factors) in reached {
        let (own, lane) = (&lines[column / 8], column % 8);
        if own.open >> lane & 1 == 1 {
            reads.push(column);
            weights.push(Eight::of(factors));
            overflow = factors.mul_add(0.0, overflow);
        } else {
            let shift = own.shift.0[lane];
            bias = factors.mul_add(shift, bias);
            error = (factors.abs()).mul_add(own.penalty.0[lane] + rounding * shift.abs(), error);
        }
    }
    (block.bias, block.error) = (Eight::of(bias), Eight::of(error * (1.0 + 2.0 * rounding)));
    let is_finite = (overflow + bias + error)
        .abs()
        .simd_lt(f64::INFINITY)
        .all_true();
    is_finite.then(|| Layer {
        reads,
        first: 0,
        blocks: vec![block],
        weights,
        stride: 1,
        narrow: None,
        noise: 0.0,
        curve: units[0].curve,
    })
}
