//! Sums, means and extremes, along axes or across tensors.

use safecount_core::error::{Error, Result};
use safecount_core::network::Step;

use super::arithmetic::Operation;
use super::builder::TensorBuilder;
use super::layout::Index;
use super::shape::{self, Offsets, Shape};
use super::value::{Data, Tensor};

#[derive(Clone, Copy)]
pub(crate) enum Reduction {
    Sum,
    Mean,
    Max,
    Min,
}

impl TensorBuilder {
    /// Combines tensors element by element.
    pub(crate) fn combine(&mut self, terms: &[Tensor], by: Reduction) -> Result<Tensor> {
        let none = || Error::invalid("it has no operands");
        let (first, rest) = terms.split_first().ok_or_else(none)?;
        let total = rest.iter().try_fold(first.clone(), |all, term| match by {
            Reduction::Sum | Reduction::Mean => self.add(&all, term),
            Reduction::Max => self.maximum(&all, term),
            Reduction::Min => self.minimum(&all, term),
        })?;
        match by {
            Reduction::Mean => self.with_scalar(Operation::Divide, &total, terms.len() as f64),
            _ => Ok(total),
        }
    }

    /// Without `axes`, it changes nothing.
    pub(crate) fn reduce(
        &mut self,
        value: &Tensor,
        by: Reduction,
        axes: &[i64],
        keep_axes: bool,
    ) -> Result<Tensor> {
        if axes.is_empty() {
            return Ok(value.clone());
        }
        if let Reduction::Max | Reduction::Min = by {
            let mut result = value.clone();
            for &axis in axes {
                self.spend_on(&result)?;
                result = self.extreme_along(result, by, value.axis(axis)?)?;
            }
            return match keep_axes {
                true => Ok(result),
                false => self.squeeze(&result, axes),
            };
        }
        let (shape, groups) = self.groups(value, axes, keep_axes)?;
        let (count, input) = (groups[0].len() as f64, self.vector(value)?);
        let sum = self.push(Step::Sum { input, groups }, shape, &[value])?;
        match by {
            Reduction::Mean => self.with_scalar(Operation::Divide, &sum, count),
            _ => Ok(sum),
        }
    }

    /// Only of sizes, as TensorFlow computes them around a dense layer.
    pub(crate) fn reduce_product(
        &mut self,
        value: &Tensor,
        axes: &[i64],
        keep_axes: bool,
    ) -> Result<Tensor> {
        let (shape, groups) = self.groups(value, axes, keep_axes)?;
        let sizes = value.as_integers()?;
        let products = groups.iter().map(|group| {
            let mut factors = group.iter().map(|&at| sizes[at]);
            let product = factors.try_fold(1, i64::checked_mul);
            product.ok_or_else(|| Error::invalid("an integer overflows"))
        });
        Ok(Tensor {
            data: Data::Integers(products.collect::<Result<_>>()?),
            element: value.element,
            shape,
        })
    }

    /// The result's shape, and the positions that each of its elements combines. None is empty.
    fn groups(
        &mut self,
        value: &Tensor,
        axes: &[i64],
        keep_axes: bool,
    ) -> Result<(Shape, Vec<Vec<usize>>)> {
        let axes = shape::axes(axes, value.shape.rank())?;
        if value.elements() == 0 {
            return Err(Error::unsupported("the operand has no elements"));
        }
        let shape = Shape::new(value.shape.reduced(&axes, keep_axes))?;
        self.charge([value])?;
        // Each group is a list of its own, which takes the memory of a few elements more.
        self.spend(value.elements() + 4 * shape.elements())?;
        let mut sides = [Vec::new(), Vec::new()];
        for (axis, offsets) in value.shape.offsets().0.into_iter().enumerate() {
            sides[usize::from(axes.contains(&axis))].push(offsets);
        }
        let [starts, members] = sides.map(|side| Offsets(side).positions());
        let members = members?;
        let group = |start| members.iter().map(|offset| start + offset).collect();
        Ok((shape, starts?.into_iter().map(group).collect()))
    }

    /// Halves an axis until one element is left, so that the network grows only a few layers.
    fn extreme_along(&mut self, mut value: Tensor, by: Reduction, axis: usize) -> Result<Tensor> {
        while let size @ 2.. = value.shape()[axis] as i64 {
            let halves = [
                Index::range(0, (size + 1) / 2),
                Index::range(size / 2, size),
            ];
            let [left, right] = halves.map(|half| self.along(&value, axis, half));
            value = self.combine(&[left?, right?], by)?;
        }
        Ok(value)
    }
}
