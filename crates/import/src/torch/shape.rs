//! Shapes, and where the elements of a rearranged tensor come from.

use safecount_core::error::{Error, Result};

pub(super) const MAX_RANK: usize = 8;

pub(super) fn count(shape: &[usize]) -> usize {
    shape.iter().fold(1, |all, size| size.saturating_mul(all))
}

/// Python's index among `length` things, which counts from the end if it is negative.
pub(super) fn position(index: i64, length: usize) -> Result<usize> {
    let from_start = if index < 0 {
        index + length as i64
    } else {
        index
    };
    let position = usize::try_from(from_start).ok().filter(|&it| it < length);
    position.ok_or_else(|| Error::mismatch(format!("index {index} is not among {length}")))
}

/// The shape with `elements` elements in which a size of -1 stands for whatever remains.
pub(super) fn resolve(sizes: &[i64], elements: usize) -> Result<Vec<usize>> {
    let known: Vec<usize> = sizes.iter().flat_map(|&it| it.try_into()).collect();
    let rest = elements.checked_div(count(&known)).unwrap_or(0);
    let size = |&size: &i64| size.try_into().unwrap_or(rest);
    let shape: Vec<usize> = sizes.iter().map(size).collect();
    if count(&shape) != elements || sizes.len() > MAX_RANK.min(known.len() + 1) {
        let cause = format!("{elements} values do not fit the shape {sizes:?}");
        return Err(Error::mismatch(cause));
    }
    Ok(shape)
}

pub(super) fn strides(shape: &[usize]) -> Vec<usize> {
    let after = |axis: usize| count(&shape[axis + 1..]);
    (0..shape.len()).map(after).collect()
}

/// The position of each element of a strided view.
pub(super) fn walk(shape: &[usize], strides: &[usize], offset: usize) -> Vec<usize> {
    let position = |mut index: usize| {
        let mut position = offset;
        for (size, stride) in shape.iter().zip(strides).rev() {
            position += index % size * stride;
            index /= size;
        }
        position
    };
    (0..count(shape)).map(position).collect()
}

/// The shape to which both broadcast.
pub(super) fn common(left: &[usize], right: &[usize]) -> Result<Vec<usize>> {
    let size = |shape: &[usize], back| shape.iter().rev().nth(back).copied().unwrap_or(1);
    let common = |back| match (size(left, back), size(right, back)) {
        (1, size) | (size, 1) => Ok(size),
        (size, other) if size == other => Ok(size),
        _ => Err(Error::mismatch(format!(
            "the shapes {left:?} and {right:?} do not fit each other"
        ))),
    };
    (0..left.len().max(right.len())).rev().map(common).collect()
}
