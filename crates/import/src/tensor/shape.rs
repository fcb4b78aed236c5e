//! Tensor shapes, and positions in row-major order.

use std::fmt;
use std::ops::Deref;

use safecount_core::error::{Error, Result};

const MAX_ELEMENTS: usize = 1 << 24;
const MAX_RANK: usize = 32;

/// The sizes of a tensor's axes. No product of them overflows.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Shape(Vec<usize>);

impl Shape {
    pub(crate) fn new(sizes: impl Into<Vec<usize>>) -> Result<Self> {
        let shape = Self(sizes.into());
        check_rank(shape.rank())?;
        if shape.span() > MAX_ELEMENTS {
            return Err(Error::unsupported(format!(
                "shape {shape} is too large: a tensor may hold {MAX_ELEMENTS} elements"
            )));
        }
        Ok(shape)
    }

    pub(crate) fn from_signed(sizes: &[i64]) -> Result<Self> {
        check_rank(sizes.len())?;
        let unsigned = sizes.iter().map(|&size| usize::try_from(size).ok());
        match unsigned.collect::<Option<Vec<_>>>() {
            Some(sizes) => Self::new(sizes),
            None => Err(Error::invalid(format!(
                "shape {sizes:?} has a negative size"
            ))),
        }
    }

    pub(crate) fn rank(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn elements(&self) -> usize {
        self.0.iter().product()
    }

    /// The number of elements, if no axis were empty.
    pub(crate) fn span(&self) -> usize {
        let sizes = self.0.iter().map(|&size| size.max(1));
        sizes.fold(1, usize::saturating_mul)
    }

    /// The shape that both broadcast to, by NumPy's rule.
    pub(crate) fn broadcast(&self, other: &Self) -> Result<Self> {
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
    pub(crate) fn offsets_as(&self, target: &Self) -> Result<Offsets> {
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
    pub(crate) fn offsets(&self) -> Offsets {
        let along = |axis: usize| {
            let stride = self.stride(axis);
            (0..self.0[axis]).map(|index| index * stride).collect()
        };
        Offsets((0..self.rank()).map(along).collect())
    }

    pub(crate) fn stride(&self, axis: usize) -> usize {
        self.0[axis + 1..].iter().product()
    }

    /// The sizes once `axes` are dropped, or left with size 1.
    pub(crate) fn reduced(&self, axes: &[usize], keep_axes: bool) -> Vec<usize> {
        let size = |axis: usize| match axes.contains(&axis) {
            true => keep_axes.then_some(1),
            false => Some(self.0[axis]),
        };
        (0..self.rank()).filter_map(size).collect()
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
pub(crate) struct Offsets(pub Vec<Vec<usize>>);

impl Offsets {
    pub(crate) fn shape(&self) -> Result<Shape> {
        Shape::new(self.0.iter().map(Vec::len).collect::<Vec<_>>())
    }

    /// The position of every element of the view, in row-major order.
    pub(crate) fn positions(&self) -> Result<Vec<usize>> {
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

pub(crate) fn check_rank(rank: usize) -> Result<()> {
    if rank > MAX_RANK {
        return Err(Error::unsupported(format!(
            "{rank} axes are too many: a tensor may have {MAX_RANK}"
        )));
    }
    Ok(())
}

/// An index below `count`, where negative ones count from the end.
pub(crate) fn index(index: i64, count: usize) -> Result<usize> {
    let from_start = if index < 0 {
        index + count as i64
    } else {
        index
    };
    let inside = usize::try_from(from_start).ok().filter(|&it| it < count);
    inside.ok_or_else(|| Error::invalid(format!("no index {index} among {count}")))
}

pub(crate) fn axis(axis: i64, rank: usize) -> Result<usize> {
    index(axis, rank).map_err(|_| Error::invalid(format!("no axis {axis} among {rank}")))
}

/// Axes that must all differ.
pub(crate) fn axes(axes: &[i64], rank: usize) -> Result<Vec<usize>> {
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

/// The number of elements in a shape, unless it is too large for a tensor.
pub(crate) fn count(sizes: &[usize]) -> Result<usize> {
    Ok(Shape::new(sizes)?.elements())
}
