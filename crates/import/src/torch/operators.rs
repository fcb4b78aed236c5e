//! PyTorch's conventions for the tensor builder's operators.
//!
//! No tensor here is empty, and a softmax comes last.

use safecount_core::error::{Error, Result};
use safecount_core::network::{Head, Network};

use crate::hints::ConvolutionSettings;
use crate::pickle::Array;
use crate::tensor::{Operation, Padding, Tensor, TensorBuilder, Window, shape};

/// Starts a network whose input has this shape, and returns that input.
pub(crate) fn start(shape: &[usize]) -> Result<(TensorBuilder, Tensor)> {
    if !shape::count(shape).is_ok_and(|count| count > 0) {
        let cause = format!("an input of shape {shape:?} is empty or too large");
        return Err(Error::unsupported(cause));
    }
    // A zipped file's size says little, so any gets the largest budget.
    let (builder, mut inputs) = TensorBuilder::new(&[shape], usize::MAX)?;
    Ok((builder, inputs.remove(0)))
}

pub(super) fn finish(builder: TensorBuilder, output: &Tensor) -> Result<Network> {
    if !output.varies() {
        return Err(Error::invalid("the output does not depend on the input"));
    }
    builder.finish(output, &mut Vec::new())
}

pub(crate) fn load(builder: &mut TensorBuilder, array: &Array) -> Result<Tensor> {
    if array.len() == 0 {
        return Err(Error::invalid("a tensor is empty"));
    }
    builder.spend(shape::count(array.shape())?)?;
    Tensor::floats(array.shape(), &array.values())
}

/// Arithmetic on constants alone, such as a deviation plus its epsilon, is done in float64.
pub(super) fn arithmetic(
    builder: &mut TensorBuilder,
    operation: Operation,
    left: &Tensor,
    right: &Tensor,
) -> Result<Tensor> {
    let result = builder.apply(operation, left, right)?;
    builder.folded(result)
}

pub(super) fn flatten(x: &Tensor, first: i64, last: i64) -> Result<Tensor> {
    let first = x.axis(first)?;
    let (axes, mut sizes) = (first..=x.axis(last)?.max(first), x.shape.to_vec());
    sizes.splice(axes.clone(), [x.shape[axes].iter().product()]);
    x.reshaped(&sizes)
}

pub(super) fn unflatten(
    builder: &mut TensorBuilder,
    x: &Tensor,
    axis: i64,
    sizes: &[i64],
) -> Result<Tensor> {
    let (axis, mut all) = (x.axis(axis)?, x.sizes()?.as_integers()?.to_vec());
    all.splice(axis..=axis, sizes.iter().copied());
    builder.reshape(x, &all)
}

pub(super) fn check_no_softmax(x: &Tensor) -> Result<()> {
    match x.is_normalised() {
        true => Err(Error::unsupported("a softmax can only come last")),
        false => Ok(()),
    }
}

pub(super) fn softmax(
    builder: &mut TensorBuilder,
    x: &Tensor,
    axis: i64,
    head: Head,
) -> Result<Tensor> {
    if x.shape[x.axis(axis)?] != x.elements() {
        return Err(Error::unsupported("the softmax is not over all outputs"));
    }
    check_no_softmax(x)?;
    builder.softmax(x, head, axis)
}

/// The batch axis may be left out, and the weights settle the number of groups.
pub(super) fn convolve(
    builder: &mut TensorBuilder,
    x: &Tensor,
    weight: &Tensor,
    bias: Option<&Tensor>,
    window: &ConvolutionSettings,
) -> Result<Tensor> {
    let rank = weight.shape.rank().saturating_sub(2);
    let unfit = || {
        Error::mismatch(format!(
            "a kernel of shape {} does not fit an input of shape {}, or its strides",
            weight.shape, x.shape
        ))
    };
    let pair = |sizes: &[usize], flat| {
        let pair = match (rank, sizes) {
            (1, &[width]) => [flat, width],
            (2, &[both]) => [both; 2],
            (2, &[height, width]) => [height, width],
            _ => return Err(unfit()),
        };
        Ok(pair.map(|size| i64::try_from(size).unwrap_or(i64::MAX)))
    };
    let window = Window {
        strides: pair(&window.stride, 1)?,
        dilations: pair(&window.dilation, 1)?,
        padding: match &window.padding {
            Some(zeros) => Padding::Zeros(pair(zeros, 0)?.map(|zeros| [zeros; 2])),
            None => Padding::Same,
        },
    };
    let start = x.shape.rank().checked_sub(rank + 1).ok_or_else(unfit)?;
    let (batch, image) = x.shape.split_at(start);
    let groups = image[0] / weight.shape[1];
    let image = x.reshaped(&[&[1], image].concat()).map_err(|_| unfit())?;
    let result = builder.convolve(&image, weight, bias, groups, window)?;
    result.reshaped(&[batch, &result.shape[1..]].concat())
}

/// Takes the mean, variance, weight and bias, each with one number for each channel.
pub(super) fn batch_norm(
    builder: &mut TensorBuilder,
    x: &Tensor,
    [mean, variance, weight, bias]: [Option<&Tensor>; 4],
    epsilon: f64,
) -> Result<Tensor> {
    let (Some(mean), Some(variance)) = (mean, variance) else {
        let cause = "a batch normalisation without running statistics depends on its batch";
        return Err(Error::unsupported(cause));
    };
    let by_channel = |it: &Tensor| {
        let (count, shape) = (it.constants()?.len(), &x.shape);
        if shape.get(1) != Some(&count) {
            let cause = format!("{count} channels do not fit an input of shape {shape}");
            return Err(Error::mismatch(cause));
        }
        it.reshaped(&[&[count], &vec![1; shape.rank() - 2][..]].concat())
    };
    let mut result =
        builder.standardise(x, [&by_channel(mean)?, &by_channel(variance)?], epsilon)?;
    for (operation, operand) in [(Operation::Multiply, weight), (Operation::Add, bias)] {
        if let Some(operand) = operand {
            result = builder.apply(operation, &result, &by_channel(operand)?)?;
        }
    }
    Ok(result)
}
