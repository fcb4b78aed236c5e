//! Tensor shapes, and positions in row-major order.

use std::fmt;
use std::ops::Deref;

use safecount_core::error::{Error, Result};

const MAX_ELEMENTS: usize = 1 << 24;
const MAX_RANK: usize = 32;

/// The sizes of a tensor's axes. No product of them overflows.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Shape(Vec<usize>);

impl Shape {
    pub(super) fn new(sizes: impl Into<Vec<usize>>) -> Result<Self> {
        let shape = Self(sizes.into());
        check_rank(shape.rank())?;
        if shape.span() > MAX_ELEMENTS {
            return Err(Error::unsupported(format!(
                "shape {shape} is too large: a tensor may hold {MAX_ELEMENTS} elements"
            )));
        }
        Ok(shape)
    }

    pub(super) fn from_signed(sizes: &[i64]) -> Result<Self> {
        check_rank(sizes.len())?;
        let unsigned = sizes.iter().map(|&size| usize::try_from(size).ok());
        match unsigned.collect::<Option<Vec<_>>>() {
            Some(sizes) => Self::new(sizes),
            None => Err(Error::invalid(format!(
                "shape {sizes:?} has a negative size"
            ))),
        }
    }

    pub(super) fn rank(&self) -> usize {
        self.0.len()
    }

    pub(super) fn elements(&self) -> usize {
        self.0.iter().product()
    }

    /// The number of elements, if no axis were empty.
    pub(super) fn span(&self) -> usize {
        let sizes = self.0.iter().map(|&size| size.max(1));
        sizes.fold(1, usize::saturating_mul)
    }

    /// The shape that both broadcast to, by NumPy's rule.
    pub(super) fn broadcast(&self, other: &Self) -> Result<Self> {
        let rank = self.rank().max(other.rank());
        let pairs = self.padded(rank).into_iter().zip(other.padded(rank));
        let sizes = pairs.map(|pair| match pair {
            (1, size) | (size, 1) => Ok(size),
            (left, right) if left == right => Ok(left),
            _ => Err(Error::invalid(format!(
                "shapes {self} and {other} do not match"
            ))),
        });
        Self::new(sizes.collect::<Result<Vec<_>>>()?)
    }

    /// The offsets that read a tensor of this shape as if it had the shape `target`.
    pub(super) fn offsets_as(&self, target: &Self) -> Result<Offsets> {
        if self.broadcast(target)? != *target {
            return Err(Error::invalid(format!(
                "shape {self} does not broadcast to {target}"
            )));
        }
        let mut offsets = Self(self.padded(target.rank())).offsets();
        for (axis, &size) in offsets.0.iter_mut().zip(&target.0) {
            axis.resize(size, 0);
        }
        Ok(offsets)
    }

    /// The offsets that read a tensor of this shape as it is.
    pub(super) fn offsets(&self) -> Offsets {
        let along = |axis: usize| {
            let stride = self.stride(axis);
            (0..self.0[axis]).map(|index| index * stride).collect()
        };
        Offsets((0..self.rank()).map(along).collect())
    }

    pub(super) fn stride(&self, axis: usize) -> usize {
        self.0[axis + 1..].iter().product()
    }

    fn padded(&self, rank: usize) -> Vec<usize> {
        [&vec![1; rank - self.rank()][..], &self.0].concat()
    }
}

impl Deref for Shape {
    type Target = [usize];

    fn deref(&self) -> &[usize] {
        &self.0
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.0)
    }
}

/// A view of a tensor: element `[i, j]` of the view is at position `offsets[0][i] + offsets[1][j]`.
///
/// Slicing, transposing, gathering and broadcasting each edit these lists.
pub(super) struct Offsets(pub Vec<Vec<usize>>);

impl Offsets {
    pub(super) fn shape(&self) -> Result<Shape> {
        Shape::new(self.0.iter().map(Vec::len).collect::<Vec<_>>())
    }

    /// The position of every element of the view, in row-major order.
    pub(super) fn positions(&self) -> Result<Vec<usize>> {
        self.shape()?;
        Ok(self.0.iter().fold(vec![0], |starts, axis| {
            let mut positions = Vec::with_capacity(starts.len() * axis.len());
            for start in starts {
                positions.extend(axis.iter().map(|offset| start + offset));
            }
            positions
        }))
    }
}

pub(super) fn check_rank(rank: usize) -> Result<()> {
    if rank > MAX_RANK {
        return Err(Error::unsupported(format!(
            "{rank} axes are too many: a tensor may have {MAX_RANK}"
        )));
    }
    Ok(())
}

/// An index below `count`, where negative ones count from the end.
pub(super) fn wrap(index: i64, count: usize) -> Option<usize> {
    let index = if index < 0 {
        index + count as i64
    } else {
        index
    };
    usize::try_from(index).ok().filter(|&index| index < count)
}

pub(super) fn axis(axis: i64, rank: usize) -> Result<usize> {
    wrap(axis, rank).ok_or_else(|| Error::invalid(format!("no axis {axis} among {rank}")))
}

/// Axes that must all differ.
pub(super) fn axes(axes: &[i64], rank: usize) -> Result<Vec<usize>> {
    check_rank(rank)?;
    let mut resolved = Vec::new();
    for &given in axes {
        let next = axis(given, rank)?;
        if resolved.contains(&next) {
            return Err(Error::invalid(format!("axis {next} is named twice")));
        }
        resolved.push(next);
    }
    Ok(resolved)
}
