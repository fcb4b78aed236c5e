//! Writes parts of the cube in a user's units, rounded inward. `docs/soundness.md` has the argument.

use safecount_core::number::rational::{ceil, floor, from_float, nearest};
use safecount_core::number::{Ball, ROUNDOFF, Rational, TINY, inflate};
use safecount_core::query::Encoding;
use safecount_core::query::Side;

use super::{Inequality, Shape};
use crate::backend::Tile;
use crate::geometry::{HalfSpace, Point, Polytope};

/// One piece's box in the network's units, or in those of a description.
pub(super) struct Frame<'a> {
    whole: Shape,
    axes: Vec<Axis<'a>>,
    /// At least the share of the box that `whole` leaves out.
    loss: f64,
}

/// A free input. The network sees `centre + reach * u` at the cube's coordinate `u`.
struct Axis<'a> {
    input: usize,
    centre: Rational,
    reach: Rational,
    scale: Option<&'a dyn Encoding>,
    /// If the scale is linear, `u` is the first times the frame's value, plus the second.
    line: Option<[Ball; 2]>,
    /// At most the share of the side that lies between its written ends.
    kept: f64,
}

impl<'a> Frame<'a> {
    /// `scales` has one for each input, or none for the network's units. `None` if no two floats
    /// lie on some free side.
    pub(super) fn new(sides: &[Side], scales: &[&'a dyn Encoding]) -> Option<Self> {
        let (mut lower, mut upper, mut axes) = (Vec::new(), Vec::new(), Vec::new());
        for (input, side) in sides.iter().enumerate() {
            let scale = scales.get(input).copied();
            let mut ends = [(&side.low, side.low_open), (&side.high, side.high_open)]
                .map(|(end, is_open)| (decoded(scale, end), is_open));
            ends.sort();
            let [low, high] = match ends {
                [(value, _), _] if !side.is_free() => [nearest(&value); 2],
                [(low, low_open), (high, high_open)] => [
                    if low_open {
                        floor(&low).next_up()
                    } else {
                        ceil(&low)
                    },
                    if high_open {
                        ceil(&high).next_down()
                    } else {
                        floor(&high)
                    },
                ],
            };
            if side.is_free() {
                axes.push(Axis::new(input, side, scale, [low, high])?);
            }
            lower.push(low);
            upper.push(high);
        }
        Some(Self {
            loss: inflate(axes.iter().map(|axis| 1.0 - axis.kept).sum()),
            whole: Shape {
                lower,
                upper,
                half_spaces: Vec::new(),
            },
            axes,
        })
    }

    /// Whether a half-space of the cube is one in this frame too.
    pub(super) fn is_linear(&self) -> bool {
        self.axes.iter().all(|axis| axis.line.is_some())
    }

    /// A box inside the tile, and at most its share of the cube.
    pub(super) fn tile(&self, tile: &Tile) -> Option<(Shape, f64)> {
        let mut shape = self.whole.clone();
        let mut shares: Vec<f64> = self.axes.iter().map(|axis| axis.kept).collect();
        for &(index, ends) in &tile.sides {
            let axis = &self.axes[index];
            let mut ends = ends.map(|end| axis.at(end));
            ends.sort();
            let low = ceil(&ends[0]).max(shape.lower[axis.input]);
            let high = floor(&ends[1]).min(shape.upper[axis.input]);
            shares[index] = axis.share([low, high])?;
            (shape.lower[axis.input], shape.upper[axis.input]) = (low, high);
        }
        Some((shape, shares.into_iter().fold(1.0, times_down)))
    }

    /// A polytope in which the true function of every cut is above 0, and at most its share of the
    /// cube, given at most the cell's own. The polytope holds only if that share is above 0.
    pub(super) fn cell(&self, cell: &Polytope, share: f64) -> Option<(Shape, f64)> {
        let (mut shape, mut loss, points) = (self.whole.clone(), self.loss, cell.points());
        for cut in cell.half_spaces() {
            let margin = inflate(cut.error + cut.deviation) + TINY;
            let height = |point: Point| -> f64 {
                let terms = point.iter().zip(&cut.normal);
                terms.map(|(x, factor)| x * factor).sum()
            };
            let lowest = points.iter().map(height).fold(f64::INFINITY, f64::min);
            let noise = cut.noise(points.dimension(), points.drift());
            let lowest = ((lowest + cut.offset).next_down() - noise).next_down();
            if lowest > margin {
                continue;
            }
            let (inequality, reach) = self.inequality(cut, margin)?;
            loss = inflate(loss + points.slab_share(&cut.normal, inflate(reach - lowest)));
            shape.half_spaces.push(inequality);
        }
        shape.half_spaces.reverse();
        let share = match loss {
            0.0 => share,
            _ => (share - loss).next_down(),
        };
        Some((shape, share))
    }

    /// An inequality that puts the cut's rounded function at `margin` or above, even if it is
    /// checked in float64, and a level of that function from which the inequality is met.
    fn inequality(&self, cut: &HalfSpace, margin: f64) -> Option<(Inequality, f64)> {
        let mut coefficients = vec![0.0; self.whole.lower.len()];
        let (mut constant, mut error) = (Ball::exact(cut.offset), TINY);
        let summation = 2.0 * (self.axes.len() + 2) as f64 * ROUNDOFF;
        for (axis, &factor) in self.axes.iter().zip(&cut.normal) {
            let [gain, shift] = axis.line?;
            let slope = Ball::exact(factor) * gain;
            constant = Ball::exact(factor).mul_add(shift, constant);
            coefficients[axis.input] = 0.0 - slope.head;
            let largest = self.whole.upper[axis.input].max(-self.whole.lower[axis.input]);
            error += (slope.error() + summation * slope.head.abs()) * largest;
        }
        let (constant, error) = (constant.interval(), inflate(error));
        let bound = (constant.low - inflate(error + margin)).next_down();
        let reach = inflate((constant.high - bound).next_up() + error);
        let inequality = Inequality {
            coefficients,
            bound,
        };
        reach.is_finite().then_some((inequality, reach))
    }
}

impl<'a> Axis<'a> {
    fn new(
        input: usize,
        side: &Side,
        scale: Option<&'a dyn Encoding>,
        ends: [f64; 2],
    ) -> Option<Self> {
        let reach = (&side.high - &side.low) / Rational::from(2);
        let mut axis = Self {
            input,
            centre: &side.low + &reach,
            reach,
            scale,
            line: None,
            kept: 0.0,
        };
        axis.kept = axis.share(ends)?;
        // A scale that is not linear is convex or concave, so it misses the middle of its chord.
        let [first, middle, last] = [-1.0, 0.0, 1.0].map(|u| axis.at(u));
        let run = &last - &middle;
        axis.line = (&middle - first == run)
            .then(|| [Rational::ONE / &run, -middle / &run].map(|it| Ball::around(&it)));
        Some(axis)
    }

    /// The frame's value at a coordinate of the cube.
    fn at(&self, u: f64) -> Rational {
        decoded(self.scale, &(&self.centre + &self.reach * from_float(u)))
    }

    /// At most the share of the side between two of the frame's values. `None` if that has no width.
    fn share(&self, [low, high]: [f64; 2]) -> Option<f64> {
        (low < high && (high - low).is_finite()).then(|| {
            let encoded = |end| {
                self.scale
                    .map_or(from_float(end), |it| it.encode(&from_float(end)))
            };
            let share = (encoded(high) - encoded(low)) / (&self.reach + &self.reach);
            floor(&share.clone().max(-share))
        })
    }
}

fn decoded(scale: Option<&dyn Encoding>, value: &Rational) -> Rational {
    scale.map_or_else(|| value.clone(), |scale| scale.decode(value))
}

/// At most the product of two shares.
pub(super) fn times_down(a: f64, b: f64) -> f64 {
    let product = a * b;
    match a.mul_add(b, -product) {
        _ if product < TINY => 0.0,
        ..0.0 => product.next_down(),
        _ => product,
    }
}
