//! Operators that move, repeat or drop elements.

use safecount_core::error::{Error, Result};

use crate::onnx::node::{Node, required};
use crate::tensor::{Shape, Tensor, TensorBuilder, shape};

pub(super) fn expand(node: &mut Node, builder: &mut TensorBuilder) -> Result<Tensor> {
    let value = node.input(0)?;
    let target = Shape::from_signed(node.input(1)?.as_integers()?)?;
    builder.broadcast(&value, &value.shape.broadcast(&target)?)
}

pub(super) fn slice(node: &mut Node, builder: &mut TensorBuilder) -> Result<Tensor> {
    let value = node.input(0)?;
    let starts = required(node.moved_ints("starts", 10, 1)?, "starts")?;
    let ends = required(node.moved_ints("ends", 10, 2)?, "ends")?;
    let count = starts.len();
    let axes = node.moved_ints("axes", 10, 3)?;
    let axes = axes.unwrap_or_else(|| (0..count as i64).collect());
    let axes = shape::axes(&axes, value.shape.rank())?;
    let steps = match node.opset {
        ..10 => None,
        _ => node.moved_ints("steps", 10, 4)?,
    };
    let steps = steps.unwrap_or_else(|| vec![1; count]);
    if [ends.len(), axes.len(), steps.len()] != [count; 3] {
        return Err(Error::invalid(
            "starts, ends, axes and steps differ in length",
        ));
    }
    let mut offsets = value.shape.offsets();
    for (index, &axis) in axes.iter().enumerate() {
        offsets.0[axis] = sliced(&offsets.0[axis], starts[index], ends[index], steps[index])?;
    }
    builder.view(&value, &offsets)
}

fn sliced(all: &[usize], start: i64, end: i64, step: i64) -> Result<Vec<usize>> {
    if step == 0 {
        return Err(Error::invalid("a step is zero"));
    }
    // The specification makes this empty, while onnxruntime runs on to the first element.
    if step < 0 && [i64::MAX, i32::MAX.into()].contains(&end) {
        return Err(Error::unsupported(format!(
            "a backward slice that ends at {end} is ambiguous"
        )));
    }
    let size = all.len() as i64;
    let [start, end] = [start, end].map(|at| if at < 0 { at + size } else { at });
    let clamp = |at: i64| at.clamp(0, size) as usize;
    let stride = usize::try_from(step.unsigned_abs()).unwrap_or(usize::MAX);
    Ok(if step > 0 {
        let range = all.get(clamp(start)..clamp(end)).unwrap_or_default();
        range.iter().step_by(stride).copied().collect()
    } else {
        let range = clamp(end.saturating_add(1))..clamp(start.max(0).saturating_add(1));
        let range = all.get(range).unwrap_or_default();
        range.iter().rev().step_by(stride).copied().collect()
    })
}

pub(super) fn split(node: &mut Node, builder: &mut TensorBuilder) -> Result<Vec<Tensor>> {
    let value = node.input(0)?;
    let axis = shape::axis(node.int("axis")?.unwrap_or(0), value.shape.rank())?;
    let (size, count) = (value.shape[axis], node.outputs);
    let mismatch = || {
        Error::invalid(format!(
            "the parts for {count} outputs do not add up to the size {size} of axis {axis}"
        ))
    };
    let parts: Vec<usize> = match node.moved_ints("split", 13, 1)? {
        Some(parts) => {
            let parts = parts.into_iter().map(|part| usize::try_from(part).ok());
            parts.collect::<Option<_>>().ok_or_else(mismatch)?
        }
        None if node.opset < 18 => vec![size / count; count],
        None if required(node.int("num_outputs")?, "num_outputs")? != count as i64 => {
            return Err(Error::invalid(format!("`num_outputs` is not {count}")));
        }
        None => {
            let part = size.div_ceil(count);
            let mut parts = vec![part; count - 1];
            parts.push(size.saturating_sub(part * (count - 1)));
            parts
        }
    };
    let total = parts.iter().copied().fold(0, usize::saturating_add);
    if parts.len() != count || total != size {
        return Err(mismatch());
    }
    let mut offsets = value.shape.offsets();
    let mut rest = std::mem::take(&mut offsets.0[axis]).into_iter();
    let results = parts.into_iter().map(|part| {
        offsets.0[axis] = rest.by_ref().take(part).collect();
        builder.view(&value, &offsets)
    });
    results.collect()
}

/// `Where`, with a constant condition.
pub(super) fn choose(node: &mut Node, builder: &mut TensorBuilder) -> Result<Tensor> {
    let (condition, yes, no) = (node.input(0)?, node.input(1)?, node.input(2)?);
    let shape = condition
        .shape
        .broadcast(&yes.shape.broadcast(&no.shape)?)?;
    let condition = builder.broadcast(&condition, &shape)?;
    let yes = builder.broadcast(&yes, &shape)?;
    let no = builder.broadcast(&no, &shape)?;
    let flags = condition.as_integers()?.iter().enumerate();
    let picks = flags.map(|(at, &flag)| (usize::from(flag == 0), at));
    builder.pick(&[&yes, &no], shape, picks)
}

pub(super) fn transpose(node: &mut Node, builder: &mut TensorBuilder) -> Result<Tensor> {
    let value = node.input(0)?;
    let reversed = || (0..value.shape.rank() as i64).rev().collect();
    builder.transpose(&value, &node.ints("perm")?.unwrap_or_else(reversed))
}

pub(super) fn gather(node: &mut Node, builder: &mut TensorBuilder) -> Result<Tensor> {
    let (value, indices) = (node.input(0)?, node.input(1)?);
    builder.gather(&value, &indices, node.int("axis")?.unwrap_or(0))
}

pub(super) fn concat(node: &mut Node, builder: &mut TensorBuilder) -> Result<Tensor> {
    let axis = node.int("axis")?.or((node.opset < 4).then_some(1));
    builder.concatenate(&node.all_inputs()?, required(axis, "axis")?)
}
