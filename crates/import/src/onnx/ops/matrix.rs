//! Matrix products with one constant operand.

use safecount_core::error::{Error, Result};
use safecount_core::network::Step;

use super::arithmetic::{Operation, apply, no_constant_factor, with_scalar};
use crate::onnx::emitter::Emitter;
use crate::onnx::node::Node;
use crate::onnx::shape::Shape;
use crate::onnx::value::{Data, Value};

pub(super) fn mat_mul(node: &mut Node, emitter: &mut Emitter) -> Result<Value> {
    product(emitter, &node.input(0)?, &node.input(1)?)
}

pub(super) fn gemm(node: &mut Node, emitter: &mut Emitter) -> Result<Value> {
    let (mut a, mut b) = (node.input(0)?, node.input(1)?);
    // Opset 29 lets A have any number of leading axes.
    if b.shape.rank() != 2 || (a.shape.rank() != 2 && node.opset < 29) {
        return Err(Error::invalid(format!(
            "shapes {} and {} are not both matrices",
            a.shape, b.shape
        )));
    }
    if node.flag("transA", false)? {
        a = transposed(emitter, &a)?;
    }
    if node.flag("transB", false)? {
        b = transposed(emitter, &b)?;
    }
    // Before opset 7 this permits the broadcasting of C, which later opsets always permit.
    node.ignore("broadcast");
    let alpha = node.float("alpha")?.unwrap_or(1.0);
    let beta = node.float("beta")?.unwrap_or(1.0);
    let product = product(emitter, &a, &b)?;
    let product = with_scalar(emitter, Operation::Multiply, &product, alpha)?;
    let Some(c) = node.optional_input(2).filter(|_| beta != 0.0) else {
        return Ok(product);
    };
    let c = emitter.broadcast(&c, &product.shape)?;
    let c = with_scalar(emitter, Operation::Multiply, &c, beta)?;
    apply(emitter, Operation::Add, &product, &c)
}

/// Swaps the last two axes, if there are two.
fn transposed(emitter: &mut Emitter, value: &Value) -> Result<Value> {
    let mut offsets = value.shape.offsets();
    if let [.., rows, columns] = &mut offsets.0[..] {
        std::mem::swap(rows, columns);
    }
    emitter.view(value, &offsets)
}

/// The product as `numpy.matmul` defines it.
fn product(emitter: &mut Emitter, left: &Value, right: &Value) -> Result<Value> {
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

    let mut stacked = |value: &Value, own: &[usize], matrix: [usize; 2]| {
        let value = value.reshaped([own, &matrix].concat())?;
        let value = emitter.broadcast(&value, &Shape::new([&stack, &matrix[..]].concat())?)?;
        value.reshaped([stack.elements(), matrix[0], matrix[1]])
    };
    let left = stacked(left, left_stack, [rows.unwrap_or(1), inner])?;
    let right = stacked(right, right_stack, [inner, columns.unwrap_or(1)])?;
    let right = transposed(emitter, &right)?;
    let result = match (&left.data, &right.data) {
        (_, Data::Floats(weights)) => dense_rows(emitter, &left, weights)?,
        (Data::Floats(weights), _) => {
            let by_column = dense_rows(emitter, &right, weights)?;
            transposed(emitter, &by_column)?
        }
        (Data::Integers(_), _) => {
            return Err(Error::unsupported("integer matrices are not supported"));
        }
        _ => return Err(no_constant_factor(&left, &right)),
    };
    result.reshaped(sizes)
}

/// From `[stack, rows, inner]` and weights `[stack, outputs, inner]` to `[stack, rows, outputs]`.
fn dense_rows(emitter: &mut Emitter, value: &Value, weights: &[f64]) -> Result<Value> {
    let (stack, rows, inner) = (value.shape[0], value.shape[1], value.shape[2]);
    let outputs = weights.len() / stack / inner;
    // A step takes as much memory as a few dozen weights, however few it holds.
    emitter.spend((stack * rows).saturating_mul(outputs * inner + 32))?;
    let mut results = Vec::new();
    for (index, weights) in weights.chunks(outputs * inner).enumerate() {
        for row in index * rows..(index + 1) * rows {
            let picks = (row * inner..(row + 1) * inner).map(|at| (0, at));
            let input = emitter.pick(&[value], Shape::new([inner])?, picks)?;
            let step = Step::Dense {
                input: emitter.vector(&input)?,
                weights: weights.to_vec(),
            };
            results.push(emitter.push(step, Shape::new([outputs])?, &[value])?);
        }
    }
    let picks = (0..results.len()).flat_map(|row| (0..outputs).map(move |at| (row, at)));
    let shape = Shape::new([stack, rows, outputs])?;
    emitter.pick(&Vec::from_iter(&results), shape, picks)
}
