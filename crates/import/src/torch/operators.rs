//! PyTorch's conventions for the tensor builder's operators.
//!
//! No tensor here is empty, and a softmax comes last.

use safecount_core::error::{Error, Result};
use safecount_core::network::{Head, Network, Norm};

use crate::hints::ConvolutionSettings;
use crate::pickle::Array;
use crate::tensor::{Operation, PadMode, Padding, Pooling, Tensor, TensorBuilder, Window, shape};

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
    let result = match operation {
        Operation::Add => builder.add(left, right),
        Operation::Multiply => builder.multiply(left, right),
        Operation::Divide => builder.divide(left, right),
    }?;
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
    let pair = |sizes: &[usize], flat| pair(rank, sizes, flat).ok_or_else(unfit);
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
pub(crate) fn batch_norm(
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

/// Over the last axes, which have these sizes.
pub(super) fn layer_norm(
    builder: &mut TensorBuilder,
    x: &Tensor,
    sizes: &[usize],
    norm: Norm,
    parameters: [Option<&Tensor>; 2],
) -> Result<Tensor> {
    if !x.shape.ends_with(sizes) {
        let cause = format!(
            "the sizes {sizes:?} do not end an input of shape {}",
            x.shape
        );
        return Err(Error::mismatch(cause));
    }
    builder.normalise(x, sizes.iter().product(), norm, parameters)
}

/// `counts` has a pair for each axis, from the last one on.
pub(super) fn pad(
    builder: &mut TensorBuilder,
    x: &Tensor,
    counts: &[i64],
    mode: &str,
    filler: f64,
) -> Result<Tensor> {
    let mode = match mode {
        "constant" => PadMode::Constant,
        "replicate" => PadMode::Edge,
        "circular" => PadMode::Wrap,
        "reflect" => PadMode::Reflect,
        _ => {
            return Err(Error::unsupported(format!(
                "`{}` is no known padding",
                super::shown(mode)
            )));
        }
    };
    let (pairs, []) = counts.as_chunks() else {
        return Err(Error::invalid("the paddings do not come in pairs"));
    };
    x.axis(-(pairs.len().max(1) as i64))?;
    let pads = (0..x.shape.rank()).rev().zip(pairs.iter().copied());
    builder.pad(x, pads, mode, &Tensor::scalar(filler)?)
}

/// The windows of a pooling. Each list has one number for all axes, or one for each.
pub(super) enum PoolWindows {
    Sliding {
        kernel: Vec<usize>,
        /// Empty for the kernel's.
        stride: Vec<usize>,
        padding: Vec<usize>,
        dilation: Vec<usize>,
        rounds_up: bool,
    },
    /// How many there are.
    Adaptive(Vec<usize>),
}

/// Over the last one or two axes. The batch axis may be left out.
pub(super) fn pool(
    builder: &mut TensorBuilder,
    x: &Tensor,
    rank: usize,
    by: Pooling,
    windows: &PoolWindows,
) -> Result<Tensor> {
    let unfit = || {
        Error::mismatch(format!(
            "its windows do not fit an input of shape {}",
            x.shape
        ))
    };
    let pair = |sizes: &[usize], flat| pair(rank, sizes, flat).ok_or_else(unfit);
    let start = x
        .shape
        .rank()
        .checked_sub(rank)
        .filter(|it| (1..=2).contains(it));
    let (channels, sizes) = x.shape.split_at(start.ok_or_else(unfit)?);
    let image = x.reshaped(&[&[1, channels.iter().product()], sizes].concat())?;
    let result = match windows {
        PoolWindows::Adaptive(places) => {
            builder.pool_adaptively(&image, by, pair(places, 1)?.map(|it| it as usize))?
        }
        PoolWindows::Sliding {
            kernel,
            stride,
            padding,
            dilation,
            rounds_up,
        } => {
            let window = Window {
                strides: pair(if stride.is_empty() { kernel } else { stride }, 1)?,
                dilations: pair(dilation, 1)?,
                padding: Padding::Zeros(pair(padding, 0)?.map(|zeros| [zeros; 2])),
            };
            builder.pool(&image, by, pair(kernel, 1)?, window, *rounds_up)?
        }
    };
    result.reshaped(&[channels, &result.shape[2..]].concat())
}

/// A height and a width. With one axis, the height is `flat`.
fn pair(rank: usize, sizes: &[usize], flat: usize) -> Option<[i64; 2]> {
    let pair = match (rank, sizes) {
        (1, &[width]) => [flat, width],
        (2, &[both]) => [both; 2],
        (2, &[height, width]) => [height, width],
        _ => return None,
    };
    Some(pair.map(|size| i64::try_from(size).unwrap_or(i64::MAX)))
}
