//! Substitutes decided neurons away.

use fearless_simd::{Simd, f64x8, prelude::*};
use fearless_simd_macros::simd;

use super::residual::{BLOCK, Residual, Row};
use crate::number::{Ball, Interval, TINY, inflate};

/// What becomes of a row. `leak` bounds the error of that where the row has the other sign.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fate {
    Keep,
    /// Its ReLU passes it on.
    Pass {
        leak: f64,
    },
    /// Its ReLU gives 0, or nothing reads it.
    Drop {
        leak: f64,
    },
}

/// Ball coefficients, part by part.
struct Parts<T>(T, T, T);

impl Residual {
    /// The kept rows and their ranges, in terms of each other. `None` after an overflow.
    #[simd]
    pub(crate) fn reduce<S: Simd>(
        &self,
        simd: S,
        fates: &[Fate],
        ranges: &[Interval],
    ) -> Option<(Self, Vec<Interval>)> {
        let base = self.dimension + 1;
        let kept = self.layers.iter().enumerate().flat_map(|(layer, rows)| {
            rows.clone()
                .filter(|&row| fates[row] == Fate::Keep)
                .map(move |row| (self.rows[row].unit, layer))
        });
        let mut reduced = Self::laid_out(self.dimension, kept);
        reduced.allocate();
        let mut new_ranges = Vec::with_capacity(reduced.rows.len());
        // For each new column, the old one and its largest value.
        let mut columns = Vec::with_capacity(base + reduced.rows.len());
        columns.extend(0..base);
        let mut largest = vec![1.0; (base + reduced.rows.len()).next_multiple_of(BLOCK)];
        // The passed rows over the new columns, and the dropped rows that leak, by old column.
        let mut passed: Vec<(usize, Row)> = Vec::new();
        let mut spare = Parts(Vec::new(), Vec::new(), Vec::new());

        for layer in &self.layers {
            let (readable, earlier) = (columns.len(), passed.len());
            let width = readable.next_multiple_of(BLOCK);
            for row in layer.clone() {
                let old = self.rows[row];
                let new = new_ranges.len();
                let (known, target) = match fates[row] {
                    Fate::Keep => {
                        let at = reduced.rows[new].start..reduced.rows[new].start + width;
                        let Self {
                            heads,
                            tails,
                            radii,
                            ..
                        } = &mut reduced;
                        let target = Parts(
                            &mut heads[at.clone()],
                            &mut tails[at.clone()],
                            &mut radii[at],
                        );
                        (Parts(&spare.0[..], &spare.1[..], &spare.2[..]), target)
                    }
                    Fate::Pass { leak } => {
                        passed.push((
                            base + row,
                            Row {
                                start: spare.0.len(),
                                width,
                                leak,
                                ..old
                            },
                        ));
                        spare.grow(width)
                    }
                    Fate::Drop { leak } => {
                        if leak != 0.0 {
                            passed.push((
                                base + row,
                                Row {
                                    start: 0,
                                    width: 0,
                                    leak,
                                    ..old
                                },
                            ));
                        }
                        continue;
                    }
                };
                let leak = self.rewrite(
                    simd,
                    &old,
                    &columns[..readable],
                    &passed[..earlier],
                    known,
                    target,
                );
                if fates[row] == Fate::Keep {
                    reduced.rows[new].leak = leak;
                    let magnitude = reduced.measure(simd, new, &largest)?;
                    let range = ranges[row].intersect(Interval::new(-magnitude, magnitude));
                    largest[base + new] = range.high.max(0.0);
                    new_ranges.push(range);
                    columns.push(base + row);
                } else if let Some((_, row)) = passed.last_mut() {
                    row.leak = inflate(row.leak + leak);
                }
            }
        }
        Some((reduced, new_ranges))
    }

    /// Writes one row over the new `columns`, with the `passed` rows put in. Returns its leak.
    #[inline(always)]
    fn rewrite<S: Simd>(
        &self,
        simd: S,
        old: &Row,
        columns: &[usize],
        passed: &[(usize, Row)],
        known: Parts<&[f64]>,
        target: Parts<&mut [f64]>,
    ) -> f64 {
        let at = old.start..old.start + old.width;
        let source = Parts(
            &self.heads[at.clone()],
            &self.tails[at.clone()],
            &self.radii[at],
        );
        for (new, &column) in columns.iter().enumerate() {
            (target.0[new], target.1[new], target.2[new]) =
                (source.0[column], source.1[column], source.2[column]);
        }
        let mut leak = old.leak;
        for (column, row) in passed {
            let factor = Ball {
                head: source.0[*column],
                tail: source.1[*column],
                radius: source.2[*column],
            };
            if factor.is_zero() {
                continue;
            }
            if row.leak != 0.0 {
                leak = inflate(leak + (factor.head.abs() + factor.error()) * row.leak + TINY);
            }
            let factor = Ball::splat(simd, factor);
            for block in (0..row.width).step_by(BLOCK) {
                let sum = Parts(&*target.0, &*target.1, &*target.2).load(simd, block);
                let sum = factor.mul_add(known.load(simd, row.start + block), sum);
                sum.head.store_slice(&mut target.0[block..block + BLOCK]);
                sum.tail.store_slice(&mut target.1[block..block + BLOCK]);
                sum.radius.store_slice(&mut target.2[block..block + BLOCK]);
            }
        }
        leak
    }

    /// Sets a row's slop and bounds its magnitude, given the largest value of each column.
    #[inline(always)]
    fn measure<S: Simd>(&mut self, simd: S, row: usize, largest: &[f64]) -> Option<f64> {
        let Row { start, width, .. } = self.rows[row];
        let [mut size, mut radius, mut any] = [f64x8::splat(simd, 0.0); 3];
        for block in (0..width).step_by(BLOCK) {
            let ball =
                Parts(&self.heads[..], &self.tails[..], &self.radii[..]).load(simd, start + block);
            let largest = f64x8::from_slice(simd, &largest[block..block + BLOCK]);
            size = ball.head.abs().mul_add(largest, size);
            radius = ball.radius.mul_add(largest, radius);
            any += ball.head.abs() + ball.radius;
        }
        self.set_slop(
            row,
            size.reduce_sum(),
            radius.reduce_sum(),
            any.reduce_sum() == 0.0,
        )
    }
}

impl Parts<&[f64]> {
    #[inline(always)]
    fn load<S: Simd>(&self, simd: S, at: usize) -> Ball<f64x8<S>> {
        Ball {
            head: f64x8::from_slice(simd, &self.0[at..at + BLOCK]),
            tail: f64x8::from_slice(simd, &self.1[at..at + BLOCK]),
            radius: f64x8::from_slice(simd, &self.2[at..at + BLOCK]),
        }
    }
}

impl Parts<Vec<f64>> {
    /// Appends zeros, and returns the old entries and the new.
    #[inline(always)]
    fn grow(&mut self, by: usize) -> (Parts<&[f64]>, Parts<&mut [f64]>) {
        let [heads, tails, radii] = [&mut self.0, &mut self.1, &mut self.2].map(|part| {
            let old = part.len();
            part.reserve(if old == 0 { 8 * by } else { by });
            part.resize(old + by, 0.0);
            part.split_at_mut(old)
        });
        (
            Parts(heads.0, tails.0, radii.0),
            Parts(heads.1, tails.1, radii.1),
        )
    }
}
