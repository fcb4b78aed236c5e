//! The lines and discs that make up shapes, as a moving robot sees them.

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::Outline;
use super::driver::State;
use crate::number::Affine;

/// All lanes of its values are alike.
#[derive(Clone, Copy)]
pub(super) enum Part<S: Simd, const N: usize> {
    Line {
        distance: Affine<S, N>,
        bearing: Affine<S, N>,
        /// How far its middle is to the left of the normal's foot, and half its width.
        gap: Option<[Affine<S, N>; 2]>,
    },
    /// Its centre and its radius.
    Disc([Affine<S, N>; 3]),
}

impl<S: Simd, const N: usize> Part<S, N> {
    #[simd]
    pub(super) fn new(simd: S, cell: &[[f64; 2]], outline: &Outline) -> Self {
        match *outline {
            Outline::Line {
                distance,
                bearing,
                gap,
            } => Self::Line {
                distance: distance.over(simd, cell),
                bearing: bearing.over(simd, cell),
                gap: gap.map(
                    #[inline(always)]
                    |[middle, half]| [middle.over(simd, cell), half.over(simd, cell)],
                ),
            },
            Outline::Disc([x, y, radius]) => Self::Disc([
                x.over(simd, cell),
                y.over(simd, cell),
                radius.over(simd, cell),
            ]),
        }
    }

    /// In the robot's frame. Only a line with a gap can be seen from behind.
    #[simd]
    pub(super) fn seen_from(&self, simd: S, state: &State<N>) -> Self {
        let (x, y) = (Affine::of(simd, &state[0]), Affine::of(simd, &state[1]));
        let heading = Affine::of(simd, &state[2]);
        match *self {
            Self::Disc([own_x, own_y, radius]) => {
                let [x, y] = turned(simd, &[own_x - x, own_y - y], &heading);
                Self::Disc([x, y, radius])
            }
            Self::Line {
                distance,
                bearing,
                gap,
            } => {
                let [along, aside] = turned(simd, &[x, y], &bearing);
                let (distance, bearing) = (distance - along, bearing - heading);
                match gap {
                    Some([middle, half]) if distance.range().1[0] < 0.0 => Self::Line {
                        distance: -distance,
                        bearing: bearing.scaled(1.0, 180.0),
                        gap: Some([aside - middle, half]),
                    },
                    Some([middle, half]) => Self::Line {
                        distance,
                        bearing,
                        gap: Some([middle - aside, half]),
                    },
                    None => Self::Line {
                        distance,
                        bearing,
                        gap,
                    },
                }
            }
        }
    }

    /// How far it is from the robot. That is negative beyond a whole line, and inside a disc.
    #[simd]
    pub(super) fn clearance(&self, simd: S, state: &State<N>) -> Affine<S, N> {
        let (x, y) = (Affine::of(simd, &state[0]), Affine::of(simd, &state[1]));
        match *self {
            Self::Disc([own_x, own_y, radius]) => length(simd, &[own_x - x, own_y - y]) - radius,
            Self::Line {
                distance,
                bearing,
                gap,
            } => {
                let [along, aside] = turned(simd, &[x, y], &bearing);
                let Some([middle, half]) = gap else {
                    return distance - along;
                };
                let off = middle - aside;
                let to_edge = (half - off.greatest(-off)).greatest(Affine::splat(simd, 0.0));
                length(simd, &[distance - along, to_edge])
            }
        }
    }
}

/// A vector in the frame that is turned by `degrees`.
#[simd]
pub(super) fn turned<S: Simd, const N: usize>(
    _simd: S,
    [x, y]: &[Affine<S, N>; 2],
    degrees: &Affine<S, N>,
) -> [Affine<S, N>; 2] {
    let [sine, cosine] = degrees.sin_cos();
    [
        x.times(cosine) + y.times(sine),
        y.times(cosine) - x.times(sine),
    ]
}

#[simd]
pub(super) fn length<S: Simd, const N: usize>(
    _simd: S,
    [x, y]: &[Affine<S, N>; 2],
) -> Affine<S, N> {
    (x.squared() + y.squared()).root()
}
