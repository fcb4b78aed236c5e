//! Writes parts of the cube in a user's units, rounded inward. `docs/soundness.md` has the argument.

use super::{Inequality, Shape};
use crate::backend::Tile;
use crate::geometry::{HalfSpace, Polytope};
use crate::number::rational::{ceil, floor, from_float, nearest};
use crate::number::{Ball, ROUNDOFF, Rational, TINY, inflate};
use crate::policy::Scale;
use crate::property::Side;

/// One piece's box in the network's units, or in those of a description.
pub(super) struct Frame {
    whole: Shape,
    axes: Vec<Axis>,
    /// At least the share of the box that `whole` leaves out.
    loss: f64,
}

/// A free input. Its value is `centre + reach * u` at the cube's coordinate `u`.
struct Axis {
    input: usize,
    centre: Rational,
    /// Negative if the scale is inverted.
    reach: Rational,
    /// The other way round: `u` is `gain * value + shift`.
    gain: Ball,
    shift: Ball,
    /// At most the share of the side that lies between its written ends.
    kept: f64,
}

impl Frame {
    /// `scales` has one for each input, or none for the network's units. With `is_open` the faces
    /// of the box are left out. `None` if no two floats lie on some free side.
    pub(super) fn new(sides: &[Side], scales: &[&Scale], is_open: bool) -> Option<Self> {
        let (mut lower, mut upper, mut axes) = (Vec::new(), Vec::new(), Vec::new());
        for (input, side) in sides.iter().enumerate() {
            let decode =
                |end: &Rational| scales.get(input).map_or(end.clone(), |it| it.decode(end));
            let (first, last) = (decode(&side.low), decode(&side.high));
            if !side.is_free() {
                lower.push(nearest(&first));
                upper.push(nearest(&first));
                continue;
            }
            let reach = (&last - &first) / Rational::from(2);
            let centre = &first + &reach;
            let mut ends = [(first, side.low_open), (last, side.high_open)];
            ends.sort();
            let [(low, low_open), (high, high_open)] = ends;
            let low = match is_open || low_open {
                true => ceil(&low).next_up(),
                false => ceil(&low),
            };
            let high = match is_open || high_open {
                true => floor(&high).next_down(),
                false => floor(&high),
            };
            let mut axis = Axis {
                input,
                gain: Ball::around(&(Rational::ONE / &reach)),
                shift: Ball::around(&(-&centre / &reach)),
                centre,
                reach,
                kept: 0.0,
            };
            axis.kept = axis.share(low, high)?;
            lower.push(low);
            upper.push(high);
            axes.push(axis);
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

    /// A box inside the tile, and at most its share of the cube.
    pub(super) fn tile(&self, tile: &Tile) -> Option<(Shape, f64)> {
        let mut shape = self.whole.clone();
        let mut shares: Vec<f64> = self.axes.iter().map(|axis| axis.kept).collect();
        for &(index, ends) in &tile.sides {
            let axis = &self.axes[index];
            let mut ends = ends.map(|end| &axis.centre + &axis.reach * from_float(end));
            ends.sort();
            let low = ceil(&ends[0]).max(shape.lower[axis.input]);
            let high = floor(&ends[1]).min(shape.upper[axis.input]);
            shares[index] = axis.share(low, high)?;
            (shape.lower[axis.input], shape.upper[axis.input]) = (low, high);
        }
        Some((shape, shares.into_iter().fold(1.0, times_down)))
    }

    /// A polytope in which the true function of every cut is above 0, and at most its share of the
    /// cube, given at most the cell's own. The polytope holds only if that share is above 0.
    pub(super) fn cell(&self, cell: &Polytope, share: f64) -> Option<(Shape, f64)> {
        let (mut shape, mut loss, points) = (self.whole.clone(), self.loss, cell.points());
        for cut in cell.half_spaces() {
            let margin = inflate(cut.error + cut.leak) + TINY;
            let height = |point: &[f64]| -> f64 {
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
            let slope = Ball::exact(factor) * axis.gain;
            constant = Ball::exact(factor).mul_add(axis.shift, constant);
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

impl Axis {
    /// At most the share of the side from `low` to `high`. `None` if that has no width.
    fn share(&self, low: f64, high: f64) -> Option<f64> {
        (low < high).then(|| {
            let half = (from_float(high) - from_float(low)) / Rational::from(2);
            floor(&(half / self.reach.clone().max(-&self.reach)))
        })
    }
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
