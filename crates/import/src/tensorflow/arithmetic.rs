//! Element-wise operations, products and reductions.

use safecount_core::error::{Error, Result};
use safecount_core::network::{Activation, Head};

use super::{Index, Program, Tensor};

#[derive(Clone, Copy)]
pub(crate) enum Reduction {
    Sum,
    Mean,
    Max,
    Min,
}

impl Program {
    pub(crate) fn add(&mut self, left: &Tensor, right: &Tensor) -> Result<Tensor> {
        self.apply("Add", &[left, right], &[])
    }

    pub(crate) fn subtract(&mut self, left: &Tensor, right: &Tensor) -> Result<Tensor> {
        self.apply("Sub", &[left, right], &[])
    }

    pub(crate) fn multiply(&mut self, left: &Tensor, right: &Tensor) -> Result<Tensor> {
        self.apply("Mul", &[left, right], &[])
    }

    pub(crate) fn divide(&mut self, left: &Tensor, right: &Tensor) -> Result<Tensor> {
        self.apply("Div", &[left, right], &[])
    }

    pub(crate) fn negate(&mut self, value: &Tensor) -> Result<Tensor> {
        self.apply("Neg", &[value], &[])
    }

    pub(crate) fn maximum(&mut self, left: &Tensor, right: &Tensor) -> Result<Tensor> {
        self.apply("Max", &[left, right], &[])
    }

    pub(crate) fn minimum(&mut self, left: &Tensor, right: &Tensor) -> Result<Tensor> {
        self.apply("Min", &[left, right], &[])
    }

    pub(crate) fn clip(&mut self, value: &Tensor, ends: [&Tensor; 2]) -> Result<Tensor> {
        let single = |end: &Tensor| {
            end.known()
                .filter(|_| end.shape().is_empty())
                .map(|it| it[0])
        };
        if let [Some(low), Some(high)] = ends.map(single) {
            return self.activate(value, Activation::clip(low, high));
        }
        let capped = self.minimum(value, ends[1])?;
        self.maximum(&capped, ends[0])
    }

    pub(crate) fn activate(&mut self, value: &Tensor, by: Activation) -> Result<Tensor> {
        self.extend(value, value.shape(), |builder, it| builder.activate(it, by))
    }

    /// The network ends at the scores that choose the index.
    pub(crate) fn arg_max(&mut self, value: &Tensor, axis: i64) -> Result<Tensor> {
        self.apply("ArgMax", &[value], &[("axis", &[axis]), ("keepdims", &[0])])
    }

    pub(crate) fn normalise(&mut self, value: &Tensor, head: Head, axis: i64) -> Result<Tensor> {
        match head {
            Head::None => Ok(value.clone()),
            Head::Softmax => self.apply("Softmax", &[value], &[("axis", &[axis])]),
            Head::LogSoftmax => self.apply("LogSoftmax", &[value], &[("axis", &[axis])]),
        }
    }

    /// Batch normalisation outside training. The constants broadcast to `value`.
    pub(crate) fn standardise(
        &mut self,
        value: &Tensor,
        [mean, variance]: [&Tensor; 2],
        epsilon: f64,
    ) -> Result<Tensor> {
        let mean = self.broadcast(mean, value.shape())?;
        let variance = self.broadcast(variance, value.shape())?;
        let (mean, variance) = (mean.constants()?, variance.constants()?);
        self.extend(value, value.shape(), |builder, input| {
            builder.standardise(input, mean, variance, epsilon)
        })
    }

    /// The matrix product, where each flag swaps an operand's last two axes first.
    pub(crate) fn product(
        &mut self,
        operands: [&Tensor; 2],
        transposed: [bool; 2],
    ) -> Result<Tensor> {
        let [left, right] = [0, 1].map(|side| {
            if !transposed[side] {
                return Ok(operands[side].clone());
            }
            let mut order: Vec<_> = (0..operands[side].shape().len() as i64).collect();
            order.swap(operands[side].axis(-1)?, operands[side].axis(-2)?);
            self.transpose(operands[side], &order)
        });
        self.apply("MatMul", &[&left?, &right?], &[])
    }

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
            Reduction::Mean => self.divide(&total, &Tensor::scalar(terms.len() as f64)?),
            _ => Ok(total),
        }
    }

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
        let (keep, list) = ([i64::from(keep_axes)], Tensor::integers(axes)?);
        match by {
            Reduction::Sum => self.apply("ReduceSum", &[value, &list], &[("keepdims", &keep)]),
            Reduction::Mean => self.apply("ReduceMean", &[value, &list], &[("keepdims", &keep)]),
            Reduction::Max | Reduction::Min => {
                let mut result = value.clone();
                for &axis in axes {
                    self.spend_on(&result)?;
                    result = self.extreme(result, by, value.axis(axis)?)?;
                }
                match keep_axes {
                    true => Ok(result),
                    false => self.squeeze(&result, axes),
                }
            }
        }
    }

    /// Only of sizes.
    pub(crate) fn reduce_product(
        &mut self,
        value: &Tensor,
        axes: &[i64],
        keep_axes: bool,
    ) -> Result<Tensor> {
        let attributes = [
            ("keepdims", &[keep_axes.into()][..]),
            ("noop_with_empty_axes", &[1]),
        ];
        self.apply(
            "ReduceProd",
            &[value, &Tensor::integers(axes)?],
            &attributes,
        )
    }

    /// Halves an axis until one element is left, so that the network grows only a few layers.
    fn extreme(&mut self, mut value: Tensor, by: Reduction, axis: usize) -> Result<Tensor> {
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
