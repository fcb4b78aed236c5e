//! A scene's lines and discs in terms of its axes.

use fearless_simd::{Simd, f64x8, prelude::*};

use super::Shape;
use crate::number::rational::nearest;
use crate::number::{Affine, Rational};
use crate::query::Side;

/// `centre + reach * x[axis]`, each the float nearest to its true value.
#[derive(Clone, Copy, Debug, Default)]
pub struct Variable {
    pub centre: f64,
    pub free: Option<(usize, f64)>,
}

/// One of the parts that make up a shape.
#[derive(Clone, Copy, Debug)]
pub enum Outline {
    Line {
        distance: Variable,
        /// That of its normal.
        bearing: Variable,
        /// How far its middle is to the left of the normal's foot, and half its width.
        gap: Option<[Variable; 2]>,
    },
    /// Its centre and its radius.
    Disc([Variable; 3]),
}

impl Variable {
    pub(super) fn new(side: &Side, axis: Option<usize>) -> Self {
        let reach = (&side.high - &side.low) / Rational::from(2);
        Self {
            centre: nearest(&(&side.low + &reach)),
            free: axis.map(|axis| (axis, nearest(&reach))),
        }
    }

    /// In all lanes, over a cell that has a centre and half a width along each axis.
    #[inline(always)]
    pub(super) fn over<S: Simd, const N: usize>(self, simd: S, cell: &[[f64; 2]]) -> Affine<S, N> {
        let Some((axis, reach)) = self.free else {
            return Affine::splat(simd, 0.0).scaled(0.0, self.centre);
        };
        let mut coordinate = Affine::splat(simd, cell[axis][0]);
        let own = coordinate.slopes.get_mut(axis);
        *own.unwrap_or(&mut coordinate.remainder) = f64x8::splat(simd, cell[axis][1]);
        coordinate.scaled(reach, self.centre)
    }

    pub(super) fn scaled(self, factor: f64, term: f64) -> Self {
        Self {
            centre: factor * self.centre + term,
            free: self.free.map(|(axis, reach)| (axis, factor * reach)),
        }
    }
}

impl Outline {
    pub(super) fn of(shape: Shape, sides: &[Side], variables: &[Variable]) -> Vec<Self> {
        let line = |distance: usize, bearing: usize, turn: i32, gap| {
            let (Side { low, high, .. }, turn) = (&sides[bearing], Rational::from(turn));
            let axis = variables[bearing].free.map(|it| it.0);
            Self::Line {
                distance: variables[distance],
                bearing: Variable::new(&Side::closed(low + &turn, high + turn), axis),
                gap,
            }
        };
        match shape {
            Shape::Wall { distance, bearing } => vec![line(distance, bearing, 0, None)],
            Shape::Post { x, y, radius } => {
                vec![Self::Disc([x, y, radius].map(|it| variables[it]))]
            }
            Shape::Corridor {
                bearing,
                left,
                right,
                end,
            } => [(Some(left), 90), (Some(right), -90), (end, 0)]
                .into_iter()
                .filter_map(|(distance, turn)| Some(line(distance?, bearing, turn, None)))
                .collect(),
            Shape::Doorway {
                distance,
                bearing,
                offset,
                width,
            } => {
                let gap = [variables[offset], variables[width].scaled(0.5, 0.0)];
                vec![line(distance, bearing, 0, Some(gap))]
            }
        }
    }
}
