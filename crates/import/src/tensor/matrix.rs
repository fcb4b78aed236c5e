//! Matrix products with one constant operand.

use safecount_core::error::{Error, Result};
use safecount_core::network::Step;

use super::arithmetic::no_constant_factor;
use super::builder::TensorBuilder;
use super::shape::Shape;
use super::value::{Data, Tensor};

impl TensorBuilder {
    /// The matrix product, where each flag swaps an operand's last two axes first.
    pub(crate) fn product(
        &mut self,
        operands: [&Tensor; 2],
        transposed: [bool; 2],
    ) -> Result<Tensor> {
        let [left, right] = [0, 1].map(|side| match transposed[side] {
            true => operands[side]
                .axis(-2)
                .and_then(|_| self.transposed(operands[side])),
            false => Ok(operands[side].clone()),
        });
        self.matmul(&left?, &right?)
    }

    /// `x` times the transpose of `weight`, plus `bias`. All rows of `x` take one step together.
    pub(crate) fn linear(
        &mut self,
        x: &Tensor,
        weight: &Tensor,
        bias: Option<&Tensor>,
    ) -> Result<Tensor> {
        let (outputs, taps) = match (&weight.shape[..], x.shape.last()) {
            (&[outputs, taps], Some(&given)) if given == taps && taps > 0 => (outputs, taps),
            (stored, _) => {
                return Err(Error::mismatch(format!(
                    "weights of shape {stored:?} do not fit an input of shape {}",
                    x.shape
                )));
            }
        };
        let shape = Shape::new([&x.shape[..x.shape.rank() - 1], &[outputs]].concat())?;
        // The rows share their weights, so the products take time, but no memory.
        self.spend(weight.elements() + x.elements() + x.elements().saturating_mul(outputs) / 4)?;
        let (input, weights) = (self.vector(x)?, weight.constants()?.to_vec());
        let step = match x.elements() == taps {
            true => Step::Dense { input, weights },
            false => Step::Convolve {
                input,
                taps,
                windows: (0..x.elements()).map(Some).collect(),
                weights,
            },
        };
        let product = self.push(step, shape, &[x])?;
        bias.map_or(Ok(product.clone()), |bias| self.add(&product, bias))
    }

    /// Swaps the last two axes, if there are two.
    fn transposed(&mut self, value: &Tensor) -> Result<Tensor> {
        let mut offsets = value.shape.offsets();
        if let [.., rows, columns] = &mut offsets.0[..] {
            std::mem::swap(rows, columns);
        }
        self.view(value, &offsets)
    }

    /// The product as `numpy.matmul` defines it.
    fn matmul(&mut self, left: &Tensor, right: &Tensor) -> Result<Tensor> {
        self.charge([left, right])?;
        left.check_same_element(right)?;
        let mismatch = || {
            Error::invalid(format!(
                "shapes {} and {} cannot be multiplied",
                left.shape, right.shape
            ))
        };
        let (left_stack, rows, inner) = match &*left.shape {
            [] => return Err(mismatch()),
            &[inner] => (&[][..], None, inner),
            [stack @ .., rows, inner] => (stack, Some(*rows), *inner),
        };
        let (right_stack, columns) = match &*right.shape {
            &[size] if size == inner => (&[][..], None),
            [stack @ .., size, columns] if *size == inner => (stack, Some(*columns)),
            _ => return Err(mismatch()),
        };
        let stack = Shape::new(left_stack)?.broadcast(&Shape::new(right_stack)?)?;
        let sizes: Vec<_> = stack.iter().copied().chain(rows).chain(columns).collect();
        if inner == 0 || Shape::new(&*sizes)?.elements() == 0 {
            return Err(mismatch());
        }

        let mut stacked = |value: &Tensor, own: &[usize], matrix: [usize; 2]| {
            let value = value.reshaped(&[own, &matrix].concat())?;
            let value = self.broadcast(&value, &Shape::new([&stack, &matrix[..]].concat())?)?;
            value.reshaped(&[stack.elements(), matrix[0], matrix[1]])
        };
        let left = stacked(left, left_stack, [rows.unwrap_or(1), inner])?;
        let right = stacked(right, right_stack, [inner, columns.unwrap_or(1)])?;
        let right = self.transposed(&right)?;
        let result = match (&left.data, &right.data) {
            (_, Data::Floats(weights)) => self.dense_rows(&left, weights)?,
            (Data::Floats(weights), _) => {
                let by_column = self.dense_rows(&right, weights)?;
                self.transposed(&by_column)?
            }
            (Data::Integers(_), _) => {
                return Err(Error::unsupported("integer matrices are not supported"));
            }
            _ => return Err(no_constant_factor(&left, &right)),
        };
        result.reshaped(&sizes)
    }

    /// From `[stack, rows, inner]` and weights `[stack, outputs, inner]` to `[stack, rows, outputs]`.
    fn dense_rows(&mut self, value: &Tensor, weights: &[f64]) -> Result<Tensor> {
        let (stack, rows, inner) = (value.shape[0], value.shape[1], value.shape[2]);
        let outputs = weights.len() / stack / inner;
        // A step takes as much memory as a few dozen weights, however few it holds.
        self.spend((stack * rows).saturating_mul(outputs * inner + 32))?;
        let mut results = Vec::new();
        for (index, weights) in weights.chunks(outputs * inner).enumerate() {
            for row in index * rows..(index + 1) * rows {
                let picks = (row * inner..(row + 1) * inner).map(|at| (0, at));
                let input = self.pick(&[value], Shape::new([inner])?, picks)?;
                let step = Step::Dense {
                    input: self.vector(&input)?,
                    weights: weights.to_vec(),
                };
                results.push(self.push(step, Shape::new([outputs])?, &[value])?);
            }
        }
        let picks = (0..results.len()).flat_map(|row| (0..outputs).map(move |at| (row, at)));
        let shape = Shape::new([stack, rows, outputs])?;
        self.pick(&Vec::from_iter(&results), shape, picks)
    }
}
