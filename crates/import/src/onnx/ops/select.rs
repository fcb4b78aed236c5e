//! Operators that move, repeat or drop elements.

use safecount_core::error::{Error, Result};

use crate::onnx::emitter::Emitter;
use crate::onnx::node::{Node, required};
use crate::onnx::shape::{self, Offsets, Shape};
use crate::onnx::value::Value;

pub(super) fn transpose(node: &mut Node, emitter: &mut Emitter) -> Result<Value> {
    let value = node.input(0)?;
    let rank = value.shape.rank();
    let order = match node.ints("perm")? {
        Some(order) => shape::axes(&order, rank)?,
        None => (0..rank).rev().collect(),
    };
    if order.len() != rank {
        return Err(Error::invalid(format!(
            "`perm` does not name each of the {rank} axes"
        )));
    }
    let Offsets(mut axes) = value.shape.offsets();
    let moved = order.iter().map(|&axis| std::mem::take(&mut axes[axis]));
    emitter.view(&value, &Offsets(moved.collect()))
}

pub(super) fn expand(node: &mut Node, emitter: &mut Emitter) -> Result<Value> {
    let value = node.input(0)?;
    let target = Shape::from_signed(node.input(1)?.as_integers()?)?;
    emitter.broadcast(&value, &value.shape.broadcast(&target)?)
}

pub(super) fn tile(node: &mut Node, emitter: &mut Emitter) -> Result<Value> {
    let value = node.input(0)?;
    let repeats = Shape::from_signed(node.input(1)?.as_integers()?)?;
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
    emitter.view(&value, &offsets)
}

pub(super) fn gather(node: &mut Node, emitter: &mut Emitter) -> Result<Value> {
    let (value, indices) = (node.input(0)?, node.input(1)?);
    let axis = shape::axis(node.int("axis")?.unwrap_or(0), value.shape.rank())?;
    let (size, stride) = (value.shape[axis], value.shape.stride(axis));
    let chosen = indices.as_integers()?.iter().map(|&index| {
        let offset = shape::wrap(index, size).map(|index| index * stride);
        offset.ok_or_else(|| Error::invalid(format!("no index {index} among {size}")))
    });
    let mut offsets = value.shape.offsets();
    offsets.0[axis] = chosen.collect::<Result<_>>()?;
    let sizes = [
        &value.shape[..axis],
        &indices.shape,
        &value.shape[axis + 1..],
    ]
    .concat();
    emitter.view(&value, &offsets)?.reshaped(sizes)
}

pub(super) fn slice(node: &mut Node, emitter: &mut Emitter) -> Result<Value> {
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
    emitter.view(&value, &offsets)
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

pub(super) fn split(node: &mut Node, emitter: &mut Emitter) -> Result<Vec<Value>> {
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
        emitter.view(&value, &offsets)
    });
    results.collect()
}

pub(super) fn concat(node: &mut Node, emitter: &mut Emitter) -> Result<Value> {
    let parts = node.all_inputs()?;
    let first = &parts[0].shape;
    let axis = node.int("axis")?.or((node.opset < 4).then_some(1));
    let axis = shape::axis(required(axis, "axis")?, first.rank())?;
    let mut sizes = first.to_vec();
    for Value { shape, .. } in &parts[1..] {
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
    emitter.pick(&Vec::from_iter(&parts), shape, picks)
}

/// `Where`, with a constant condition.
pub(super) fn choose(node: &mut Node, emitter: &mut Emitter) -> Result<Value> {
    let (condition, yes, no) = (node.input(0)?, node.input(1)?, node.input(2)?);
    let shape = condition
        .shape
        .broadcast(&yes.shape.broadcast(&no.shape)?)?;
    let condition = emitter.broadcast(&condition, &shape)?;
    let yes = emitter.broadcast(&yes, &shape)?;
    let no = emitter.broadcast(&no, &shape)?;
    let flags = condition.as_integers()?.iter().enumerate();
    let picks = flags.map(|(at, &flag)| (usize::from(flag == 0), at));
    emitter.pick(&[&yes, &no], shape, picks)
}
