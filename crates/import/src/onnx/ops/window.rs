//! The attributes of convolution and pooling.

use safecount_core::error::{Error, Result};

use crate::onnx::node::{Node, required};
use crate::tensor::{
    Padding, Pooling, Reduction, Shape, Tensor, TensorBuilder, Window, check_image,
};

const LARGEST: i64 = 1 << 24;

pub(super) fn conv(node: &mut Node, builder: &mut TensorBuilder) -> Result<Tensor> {
    let (value, weights, bias) = (node.input(0)?, node.input(1)?, node.optional_input(2));
    let kernel: Vec<_> = weights
        .shape
        .iter()
        .skip(2)
        .map(|&size| size as i64)
        .collect();
    if node.ints("kernel_shape")?.is_some_and(|it| it != kernel) {
        return Err(Error::invalid("`kernel_shape` contradicts the weights"));
    }
    let (_, window) = window(node, &value.shape, kernel, false)?;
    let groups = usize::try_from(node.int("group")?.unwrap_or(1)).unwrap_or(0);
    builder.convolve(&value, &weights, bias.as_ref(), groups, window)
}

pub(super) fn average_pool(node: &mut Node, builder: &mut TensorBuilder) -> Result<Tensor> {
    let counts_padding = node.flag("count_include_pad", false)?;
    pool(node, builder, Pooling::Mean { counts_padding })
}

pub(super) fn global_pool(
    node: &mut Node,
    builder: &mut TensorBuilder,
    by: Reduction,
) -> Result<Tensor> {
    let value = node.input(0)?;
    let axes: Vec<_> = (2..value.shape.rank() as i64).collect();
    builder.reduce(&value, by, &axes, true)
}

pub(super) fn max_pool(node: &mut Node, builder: &mut TensorBuilder) -> Result<Tensor> {
    // This concerns only the second output.
    node.ignore("storage_order");
    pool(node, builder, Pooling::Max)
}

fn pool(node: &mut Node, builder: &mut TensorBuilder, by: Pooling) -> Result<Tensor> {
    let value = node.input(0)?;
    let kernel = required(node.ints("kernel_shape")?, "kernel_shape")?;
    let rounds_up = node.flag("ceil_mode", false)?;
    let (kernel, window) = window(node, &value.shape, kernel, rounds_up)?;
    let is_dilated = (0..2).any(|at| kernel[at] > 1 && window.dilations[at] > 1);
    if is_dilated && matches!(window.padding, Padding::Same | Padding::SameLower) {
        return Err(disputed("`dilations`"));
    }
    builder.pool(&value, by, kernel, window, rounds_up)
}

/// The kernel's height and width, and how it moves.
fn window(
    node: &mut Node,
    shape: &Shape,
    kernel: Vec<i64>,
    rounds_up: bool,
) -> Result<([i64; 2], Window)> {
    check_image(shape)?;
    let count = shape.rank() - 2;
    let pair = |all: &[i64], flat| [if count == 2 { all[0] } else { flat }, all[count - 1]];
    let kernel = pair(&sizes(Some(kernel), "kernel_shape", count, 1)?, 1);
    let strides = pair(&sizes(node.ints("strides")?, "strides", count, 1)?, 1);
    let dilations = pair(&sizes(node.ints("dilations")?, "dilations", count, 1)?, 1);
    let pads = sizes(node.ints("pads")?, "pads", 2 * count, 0)?;
    let (before, after) = (pair(&pads, 0), pair(&pads[count..], 0));
    let size = pair(&Vec::from_iter(shape[2..].iter().map(|&it| it as i64)), 1);
    let unread = |at: usize| (size[at] - 1) % strides[at] - (kernel[at] - 1) * dilations[at];
    let padding = match node.text("auto_pad")?.as_deref() {
        None | Some("NOTSET") => Padding::Zeros([0, 1].map(|at| [before[at], after[at]])),
        _ if rounds_up || pads.iter().any(|&pad| pad > 0) => {
            let cause = "`auto_pad` together with `pads` or `ceil_mode` is ambiguous";
            return Err(Error::unsupported(cause));
        }
        Some("VALID") => Padding::Valid,
        // onnxruntime then moves the windows inwards, which others leave at the start.
        Some("SAME_UPPER" | "SAME_LOWER") if unread(0).max(unread(1)) > 1 => {
            return Err(disputed("a stride that leaves the end unread"));
        }
        Some("SAME_UPPER") => Padding::Same,
        Some("SAME_LOWER") => Padding::SameLower,
        Some(mode) => return Err(Error::invalid(format!("`{mode}` is no `auto_pad`"))),
    };
    Ok((
        kernel,
        Window {
            strides,
            dilations,
            padding,
        },
    ))
}

fn disputed(with: &str) -> Error {
    Error::unsupported(format!(
        "runtimes disagree on `auto_pad` together with {with}; export with explicit `pads`"
    ))
}

/// `count` numbers of at least `least`, which is also their default.
fn sizes(given: Option<Vec<i64>>, name: &str, count: usize, least: i64) -> Result<Vec<i64>> {
    let given = given.unwrap_or_else(|| vec![least; count]);
    if given.len() != count || given.iter().any(|size| !(least..=LARGEST).contains(size)) {
        return Err(Error::invalid(format!(
            "`{name}` must hold {count} numbers from {least} to {LARGEST}"
        )));
    }
    Ok(given)
}
