//! Operators that move, repeat or drop elements.

use safecount_core::error::{Error, Result};

use super::builder::TensorBuilder;
use super::shape::{self, Offsets, Shape};
use super::value::Tensor;

/// One part of a subscript, as in NumPy.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Index {
    At(i64),
    /// Start, stop and step.
    Range(Option<i64>, Option<i64>, i64),
    Ellipsis,
    NewAxis,
}

impl Index {
    pub(crate) fn range(start: i64, stop: i64) -> Self {
        Self::Range(Some(start), Some(stop), 1)
    }
}

impl TensorBuilder {
    pub(crate) fn index(&mut self, value: &Tensor, parts: &[Index]) -> Result<Tensor> {
        let takes_axis = |part: &&Index| matches!(part, Index::At(_) | Index::Range(..));
        let named = parts.iter().filter(takes_axis).count();
        let spare = value.shape().len().checked_sub(named);
        let mut spare = spare.ok_or_else(|| Error::invalid("the subscript has too many parts"))?;
        let (mut result, mut axis) = (value.clone(), 0);
        for &part in parts {
            result = match part {
                Index::Ellipsis => result,
                Index::NewAxis => self.unsqueeze(&result, &[axis as i64])?,
                Index::At(_) | Index::Range(..) => self.along(&result, axis, part)?,
            };
            axis += match part {
                Index::Ellipsis => std::mem::take(&mut spare),
                Index::At(_) => 0,
                Index::NewAxis | Index::Range(..) => 1,
            };
        }
        Ok(result)
    }

    /// Applies a position or a range to one axis, which must exist.
    pub(crate) fn along(&mut self, value: &Tensor, axis: usize, part: Index) -> Result<Tensor> {
        let size = value.shape()[axis] as i64;
        let positions = match part {
            Index::At(position) => Tensor::integers(&[position])?.reshaped(&[])?,
            Index::Range(start, stop, step) if step != 0 => {
                let (first, last) = if step > 0 { (0, size) } else { (size - 1, -1) };
                let place = |at: i64| {
                    (if at < 0 { at + size } else { at }).clamp(first.min(last), first.max(last))
                };
                let (start, stop) = (start.map_or(first, place), stop.map_or(last, place));
                let all = std::iter::successors(Some(start), |at| at.checked_add(step));
                let inside = all.take_while(|&at| if step > 0 { at < stop } else { at > stop });
                Tensor::integers(&inside.collect::<Vec<_>>())?
            }
            _ => return Err(Error::invalid("a step is zero")),
        };
        self.gather(value, &positions, axis as i64)
    }

    /// One of `lengths` may be -1, for the rest.
    pub(crate) fn split(
        &mut self,
        value: &Tensor,
        axis: i64,
        lengths: &[i64],
    ) -> Result<Vec<Tensor>> {
        let axis = value.axis(axis)?;
        let size = value.shape()[axis] as i64;
        let given = (lengths.iter()).fold(0_i64, |all, &it| all.saturating_add(it.max(0)));
        let open = lengths.iter().filter(|&&length| length < 0).count();
        if given > size || open > 1 || (open == 0 && given < size) {
            let cause = format!("its parts do not add up to the size {size} of axis {axis}");
            return Err(Error::invalid(cause));
        }
        let mut next = 0;
        let parts = lengths.iter().map(|&length| {
            let start = next;
            next += if length < 0 { size - given } else { length };
            self.along(value, axis, Index::range(start, next))
        });
        parts.collect()
    }

    pub(crate) fn split_evenly(
        &mut self,
        value: &Tensor,
        axis: i64,
        count: i64,
    ) -> Result<Vec<Tensor>> {
        let size = value.shape()[value.axis(axis)?] as i64;
        if !(1..=size).contains(&count) {
            return Err(Error::invalid(format!(
                "{size} elements make no {count} parts"
            )));
        }
        self.split(value, axis, &vec![size / count; count as usize])
    }

    pub(crate) fn unstack(&mut self, value: &Tensor, axis: i64) -> Result<Vec<Tensor>> {
        let axis = value.axis(axis)?;
        let positions = (0..value.shape()[axis] as i64).map(Index::At);
        positions.map(|at| self.along(value, axis, at)).collect()
    }

    pub(crate) fn stack(&mut self, parts: &[Tensor], axis: i64) -> Result<Tensor> {
        let parts = parts.iter().map(|part| self.unsqueeze(part, &[axis]));
        let parts = parts.collect::<Result<Vec<_>>>()?;
        self.concatenate(&parts, axis)
    }

    pub(crate) fn gather(&mut self, value: &Tensor, indices: &Tensor, axis: i64) -> Result<Tensor> {
        self.charge([value, indices])?;
        let axis = value.axis(axis)?;
        let (size, stride) = (value.shape[axis], value.shape.stride(axis));
        let chosen = indices
            .as_integers()?
            .iter()
            .map(|&index| Ok(shape::index(index, size)? * stride));
        let mut offsets = value.shape.offsets();
        offsets.0[axis] = chosen.collect::<Result<_>>()?;
        let sizes = [
            &value.shape[..axis],
            &indices.shape,
            &value.shape[axis + 1..],
        ]
        .concat();
        self.view(value, &offsets)?.reshaped(&sizes)
    }

    /// `value` with the elements of `updates` at these positions, which must differ.
    pub(crate) fn scatter(
        &mut self,
        value: &Tensor,
        positions: &[usize],
        updates: &Tensor,
    ) -> Result<Tensor> {
        self.charge([value, updates])?;
        self.spend(value.elements())?;
        if positions.len() != updates.elements() {
            return Err(Error::invalid("the updates do not fit their positions"));
        }
        let mut picks: Vec<_> = (0..value.elements()).map(|at| (0, at)).collect();
        for (update, &at) in positions.iter().enumerate() {
            match picks.get_mut(at) {
                Some(pick @ (0, _)) => *pick = (1, update),
                _ => return Err(Error::unsupported("one element is written twice")),
            }
        }
        self.pick(&[value, updates], value.shape.clone(), picks.into_iter())
    }

    pub(crate) fn concatenate(&mut self, parts: &[Tensor], axis: i64) -> Result<Tensor> {
        self.charge(parts)?;
        let first = &parts
            .first()
            .ok_or_else(|| Error::invalid("nothing is joined"))?
            .shape;
        let axis = shape::axis(axis, first.rank())?;
        let mut sizes = first.to_vec();
        for Tensor { shape, .. } in &parts[1..] {
            let agrees = |other: usize| other == axis || shape[other] == first[other];
            if shape.rank() != first.rank() || !(0..first.rank()).all(agrees) {
                return Err(Error::invalid(format!(
                    "shapes {first} and {shape} cannot be joined along axis {axis}"
                )));
            }
            sizes[axis] = sizes[axis].saturating_add(shape[axis]);
        }
        let shape = Shape::new(sizes)?;
        let (blocks, stride) = (first[..axis].iter().product(), first.stride(axis));
        let lengths = parts.iter().map(|part| part.shape[axis] * stride);
        let lengths: Vec<_> = lengths.enumerate().filter(|&(_, n)| n > 0).collect();
        let picks = (0..blocks).flat_map(|block| {
            lengths.iter().flat_map(move |&(part, length)| {
                (block * length..(block + 1) * length).map(move |at| (part, at))
            })
        });
        self.pick(&Vec::from_iter(parts), shape, picks)
    }

    pub(crate) fn transpose(&mut self, value: &Tensor, order: &[i64]) -> Result<Tensor> {
        self.charge([value])?;
        let rank = value.shape.rank();
        let order = shape::axes(order, rank)?;
        if order.len() != rank {
            return Err(Error::invalid(format!(
                "the order does not name each of the {rank} axes"
            )));
        }
        let Offsets(mut axes) = value.shape.offsets();
        let moved = order.iter().map(|&axis| std::mem::take(&mut axes[axis]));
        self.view(value, &Offsets(moved.collect()))
    }

    pub(crate) fn tile(&mut self, value: &Tensor, repeats: &[i64]) -> Result<Tensor> {
        self.charge([value])?;
        let repeats = Shape::from_signed(repeats)?;
        if repeats.rank() != value.shape.rank() {
            return Err(Error::invalid(format!(
                "repeats {repeats} do not fit shape {}",
                value.shape
            )));
        }
        let pairs = value.shape.iter().zip(&*repeats);
        let sizes: Vec<_> = pairs.map(|(size, n)| size.saturating_mul(*n)).collect();
        Shape::new(sizes)?;
        let axes = value.shape.offsets().0.into_iter().zip(&*repeats);
        let offsets = Offsets(axes.map(|(axis, &n)| axis.repeat(n)).collect());
        self.view(value, &offsets)
    }

    /// One size may be -1, for the rest.
    pub(crate) fn reshape(&mut self, value: &Tensor, target: &[i64]) -> Result<Tensor> {
        self.charge([])?;
        shape::check_rank(target.len())?;
        let mismatch = || Error::invalid(format!("shape {} cannot become {target:?}", value.shape));
        let open = target.iter().position(|&size| size == -1);
        let sizes = target
            .iter()
            .enumerate()
            .map(|(axis, &size)| match open == Some(axis) {
                true => Some(1),
                false => usize::try_from(size).ok(),
            });
        let mut sizes: Vec<_> = sizes.collect::<Option<_>>().ok_or_else(mismatch)?;
        if let Some(axis) = open {
            let (all, known) = (value.shape.elements(), Shape::new(&*sizes)?.elements());
            if known == 0 || all % known != 0 {
                return Err(mismatch());
            }
            sizes[axis] = all / known;
        }
        value.reshaped(&sizes)
    }

    /// Without `axes`, it drops all of size 1.
    pub(crate) fn squeeze(&mut self, value: &Tensor, axes: &[i64]) -> Result<Tensor> {
        self.charge([])?;
        let (sizes, rank) = (&value.shape, value.shape.rank());
        let axes = match axes {
            [] => (0..rank).filter(|&axis| sizes[axis] == 1).collect(),
            axes => shape::axes(axes, rank)?,
        };
        if let Some(axis) = axes.iter().find(|&&axis| sizes[axis] != 1) {
            return Err(Error::invalid(format!(
                "axis {axis} of shape {sizes} does not have size 1"
            )));
        }
        value.reshaped(&sizes.reduced(&axes, false))
    }

    /// `axes` are those of the result.
    pub(crate) fn unsqueeze(&mut self, value: &Tensor, axes: &[i64]) -> Result<Tensor> {
        self.charge([])?;
        let mut axes = shape::axes(axes, value.shape.rank() + axes.len())?;
        axes.sort_unstable();
        let mut sizes = value.shape.to_vec();
        for axis in axes {
            sizes.insert(axis, 1);
        }
        value.reshaped(&sizes)
    }
}
