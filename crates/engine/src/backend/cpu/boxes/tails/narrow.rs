//! Narrows a table to a part of its box: new slopes, the gaps' tails, and fewer neurons.
//!
//! A neuron's old gap is its new gap, plus the change of its slope times its input, plus the offset
//! of a straight part. So each new row is the old one, plus multiples of the new rows before it.

use fearless_simd::{Simd, f64x8, prelude::*};
use fearless_simd_macros::simd;
use safecount_core::network::Activation;
use safecount_core::number::{LARGEST, ROUNDOFF, TINY};

use super::gap::{Flatness, Line};
use super::table::{Neuron, Stage, Table};
use super::tail::{Norms, Tail, Tails};
use crate::backend::program::PADDING;

/// How many rows are multiplied at once.
pub(super) const TILE: usize = 4;

/// Bounding a neuron is worth about this many multiplications for each term, this many more, and
/// this many more again for a curve.
const TERM_WORK: usize = 24;
const NEURON_WORK: usize = 800;
const CURVE_WORK: usize = 8000;

/// The most work between two looks at the clock.
const UNWATCHED_WORK: u64 = 10_000_000;

pub(super) enum Failure {
    Aborted,
    Overflow,
}

/// A part of a box, in the box's coordinates. Each reach is a power of 2, and both are padded.
#[derive(Default)]
pub(super) struct Part {
    pub centres: Vec<f64>,
    pub reaches: Vec<f64>,
}

/// A neuron's input: its constant, a linear function of the coordinates, and the rest.
pub(super) struct Input {
    pub norms: Norms,
    /// Those of the constant and the rest together, rounding included.
    pub rest: Tails,
    pub whole: Tails,
}

/// The scratch space for narrowing, and what the latest narrowing found.
#[derive(Default)]
pub(super) struct Narrower {
    /// For each neuron of the new table, the comparisons included.
    pub inputs: Vec<Input>,
    /// For each of those but the comparisons.
    pub gaps: Vec<Tails>,
    /// The multiplications that all narrowings so far were worth.
    pub work: u64,
    /// For each gap, at least its magnitude and that of its levels, and its neuron in the old table.
    sizes: Vec<f64>,
    origins: Vec<usize>,
    /// Each old gap less its new one is within its blur of its constant plus its row.
    changes: Vec<Stage>,
    rows: Vec<f64>,
    constants: Vec<f64>,
    blurs: Vec<f64>,
    /// Covers the rounding of any sum here twice over, relative to its terms' magnitudes.
    rounding: f64,
}

impl Narrower {
    /// Roughly the most work of narrowing a table with these stages.
    pub(super) fn most_work(stages: &[Stage]) -> f64 {
        let each = |it: &Stage| (it.start + TERM_WORK * it.stride + NEURON_WORK) as f64;
        (stages.iter().map(|it| it.neurons.len() as f64 * each(it))).sum()
    }

    #[simd]
    pub(super) fn narrow<S: Simd>(
        &mut self,
        simd: S,
        (from, to): (&Table, &mut Table),
        part: &Part,
        abort: &dyn Fn() -> bool,
    ) -> Result<(), Failure> {
        self.reset(from);
        to.reset(from);
        let mut watched = self.work;
        for (index, old) in from.stages.iter().enumerate() {
            let (first, is_last) = (to.neurons.len(), index + 1 == from.stages.len());
            let new = Stage::new(first..first, to.terms.len(), to.axes);
            let change = Stage {
                neurons: old.neurons.clone(),
                start: self.rows.len(),
                stride: new.stride,
            };
            self.rows.resize(change.end() + TILE * new.stride, 0.0);
            for start in old.neurons.clone().step_by(TILE) {
                self.substitute(simd, (from, old), (&change, start), (part, first));
                for neuron in start..(start + TILE).min(old.neurons.end) {
                    let rows = (&from.terms[old.row(neuron)], change.row(neuron));
                    let moved = self.moved(simd, &from.neurons[neuron], rows.0, part);
                    self.settle(simd, (neuron, moved), (rows.1, first), is_last, to)?;
                }
                if self.work > watched + UNWATCHED_WORK {
                    watched = self.work;
                    (!abort()).then_some(()).ok_or(Failure::Aborted)?;
                }
            }
            self.rows.truncate(change.end());
            self.changes.push(change);
            let neurons = first..to.neurons.len();
            to.stages.push(Stage { neurons, ..new });
        }
        Ok(())
    }

    fn reset(&mut self, from: &Table) {
        self.inputs.clear();
        self.gaps.clear();
        self.origins.clear();
        self.changes.clear();
        self.rows.clear();
        let longest = from.stages.last().map_or(0, |stage| stage.stride);
        self.rows.reserve_exact(from.terms.len() + TILE * longest);
        for values in [&mut self.sizes, &mut self.constants, &mut self.blurs] {
            values.clear();
            values.resize(from.neurons.len() + PADDING, 0.0);
        }
        self.rounding = 4.0 * (from.axes + from.neurons.len() + 16) as f64 * ROUNDOFF;
    }

    /// Writes the new rows of a tile of neurons, which read `gaps` gaps. A short tile repeats its last.
    #[inline(always)]
    fn substitute<S: Simd>(
        &mut self,
        simd: S,
        (from, old): (&Table, &Stage),
        (change, start): (&Stage, usize),
        (part, gaps): (&Part, usize),
    ) {
        let sources: [&[f64]; TILE] = std::array::from_fn(|offset| {
            &from.terms[old.row((start + offset).min(old.neurons.end - 1))]
        });
        let (earlier, rows) = self.rows.split_at_mut(change.row(start).start);
        for (row, source) in rows.chunks_exact_mut(change.stride).zip(sources) {
            for at in (0..from.axes).step_by(PADDING) {
                let scaled = load(simd, source, at) * load(simd, &part.reaches, at);
                scaled.store_slice(&mut row[at..at + PADDING]);
            }
            for (term, origin) in row[from.axes..].iter_mut().zip(&self.origins[..gaps]) {
                *term = source[from.axes + origin];
            }
        }
        for stage in &self.changes {
            let factors = sources.map(|it| &it[from.axes..][stage.neurons.clone()]);
            let changes = (&earlier[stage.start..stage.end()], stage.stride);
            add_product(simd, (rows, change.stride), factors, changes);
        }
        self.work += (TILE * change.start) as u64;
    }

    /// A neuron with its new constant and slack.
    #[inline(always)]
    fn moved<S: Simd>(&self, simd: S, old: &Neuron, row: &[f64], part: &Part) -> Neuron {
        let (factors, weights) = row.split_at(part.centres.len());
        let [mut constant, mut blur] = [f64x8::splat(simd, 0.0); 2];
        for at in (0..factors.len()).step_by(PADDING) {
            constant = load(simd, factors, at).mul_add(load(simd, &part.centres, at), constant);
        }
        for at in (0..weights.len()).step_by(PADDING) {
            let weight = load(simd, weights, at);
            constant = weight.mul_add(load(simd, &self.constants, at), constant);
            blur = weight.abs().mul_add(load(simd, &self.blurs, at), blur);
        }
        Neuron {
            constant: old.constant + constant.reduce_sum(),
            slack: old.slack + blur.reduce_sum() + self.rounding * old.size + TINY,
            ..*old
        }
    }

    /// Bounds a neuron whose new row is written, keeps it unless it is straight, and turns that row
    /// into the change of its gap.
    #[inline(always)]
    fn settle<S: Simd>(
        &mut self,
        simd: S,
        (index, mut neuron): (usize, Neuron),
        (place, gaps): (std::ops::Range<usize>, usize),
        is_comparison: bool,
        to: &mut Table,
    ) -> Result<(), Failure> {
        let row = &self.rows[place.clone()];
        let (input, flatness) = self.bound(simd, &mut neuron, row.split_at(to.axes), gaps)?;
        let is_curve = matches!(neuron.activation, Some(Activation::Curved(_)));
        let work = TERM_WORK * row.len() + NEURON_WORK + CURVE_WORK * usize::from(is_curve);
        self.work += work as u64;
        let activation = neuron.activation.filter(|_| !is_comparison);
        let Line { slope, offset, gap } = Line::new(simd, activation, &input.whole, flatness);
        let mut gap_size = 0.0;
        if let Some(gap @ [up, down]) = gap {
            let levels = up.lanes(simd).0.abs().max(down.lanes(simd).0.abs());
            gap_size = levels.reduce_max() + TINY;
            self.sizes[self.gaps.len()] = gap_size;
            self.gaps.push(gap);
            self.origins.push(index);
        }
        if gap.is_some() || is_comparison {
            to.terms.extend_from_slice(row);
            to.neurons.push(Neuron { slope, ..neuron });
            self.inputs.push(input);
        }

        let change = slope - neuron.slope;
        for block in self.rows[place].as_chunks_mut::<PADDING>().0 {
            (f64x8::from_slice(simd, block) * change).store_slice(block);
        }
        self.constants[index] = change * neuron.constant + offset;
        let size = change.abs() * neuron.size + offset.abs() + gap_size;
        self.blurs[index] = change.abs() * neuron.slack + self.rounding * size + TINY;
        (size < LARGEST).then_some(()).ok_or(Failure::Overflow)
    }

    /// Adds up the tails of a row's terms. The neuron's slack grows to cover that, and its size is set.
    #[inline(always)]
    fn bound<S: Simd>(
        &self,
        simd: S,
        neuron: &mut Neuron,
        (factors, weights): (&[f64], &[f64]),
        gaps: usize,
    ) -> Result<(Input, Flatness), Failure> {
        let mut sums = [[f64x8::splat(simd, 0.0); 2]; 2];
        for (weight, tails) in weights.iter().zip(&self.gaps[..gaps]) {
            let sign = usize::from(weight.is_sign_negative());
            let (same, other) = (tails[sign].lanes(simd), tails[1 - sign].lanes(simd));
            let ([up, down], size) = (sums, weight.abs());
            sums = [
                [same.0.mul_add(size, up[0]), same.1.mul_add(size, up[1])],
                [
                    other.0.mul_add(size, down[0]),
                    other.1.mul_add(size, down[1]),
                ],
            ];
        }
        let mut size = f64x8::splat(simd, 0.0);
        for at in (0..weights.len()).step_by(PADDING) {
            size = (load(simd, weights, at).abs()).mul_add(load(simd, &self.sizes, at), size);
        }
        let (norms, gap_size) = (Norms::of(simd, factors), size.reduce_sum());
        let (size, more) = (
            neuron.constant.abs() + norms.sum + gap_size,
            1.0 + self.rounding,
        );
        neuron.slack = (neuron.slack + self.rounding * size) * more;
        neuron.size = size + neuron.slack;
        (neuron.size < LARGEST)
            .then_some(())
            .ok_or(Failure::Overflow)?;

        let linear = norms.tail(simd).lanes(simd);
        let mut input = Input {
            norms,
            rest: Tails::default(),
            whole: Tails::default(),
        };
        for (sign, constant) in [neuron.constant, -neuron.constant].into_iter().enumerate() {
            let [level, excess] = sums[sign];
            let (level, excess) = (
                level + (constant + neuron.slack),
                excess.mul_add(more, TINY),
            );
            input.rest[sign] = Tail::new(level, excess);
            input.whole[sign] = Tail::new(level + linear.0, linear.1.mul_add(more, excess));
        }
        let width = norms.flat_width() * (1.0 - self.rounding);
        let slack = neuron.slack + gap_size * more;
        Ok((input, Flatness { width, slack }))
    }
}

#[inline(always)]
pub(super) fn load<S: Simd>(simd: S, values: &[f64], at: usize) -> f64x8<S> {
    f64x8::from_slice(simd, &values[at..at + PADDING])
}

/// Adds to each of a tile's rows its factors times some shorter rows. Both come with their length.
#[inline(always)]
fn add_product<S: Simd>(
    simd: S,
    (rows, stride): (&mut [f64], usize),
    [a, b, c, d]: [&[f64]; TILE],
    (terms, length): (&[f64], usize),
) {
    let count = a.len();
    let (b, c, d) = (&b[..count], &c[..count], &d[..count]);
    for at in (0..length).step_by(PADDING) {
        let mut sums = [f64x8::splat(simd, 0.0); TILE];
        for index in 0..count {
            let term = load(simd, terms, index * length + at);
            sums = [
                term.mul_add(a[index], sums[0]),
                term.mul_add(b[index], sums[1]),
                term.mul_add(c[index], sums[2]),
                term.mul_add(d[index], sums[3]),
            ];
        }
        for (row, sum) in sums.into_iter().enumerate() {
            let at = row * stride + at;
            (load(simd, rows, at) + sum).store_slice(&mut rows[at..at + PADDING]);
        }
    }
}
