//! What Keras layers, SavedModel graphs and TFLite share, beyond the tensor builder's operators.
//!
//! Tensors keep their batch axis, with size 1. A part of a model that cannot be lowered yields an
//! error in place of its tensor, so it matters only if the chosen output depends on it.

mod ends;
mod layout;
mod windows;

use safecount_core::error::{Error, Result};

use crate::tensor::{Tensor, shape};
pub(super) use ends::{Input, Outputs, check_inputs, trace};

/// The error for a policy with memory. `what` is the part that has it.
pub(super) fn recurrent(what: &str) -> Error {
    Error::unsupported(format!(
        "the policy is recurrent ({what}): its action depends on earlier observations, \
         and only feed-forward policies are supported"
    ))
}

/// The error for a policy that rounds to integers. `what` is the part that does.
pub(super) fn quantised(what: &str) -> Error {
    Error::unsupported(format!(
        "the policy is quantised ({what}), and only float policies are supported; \
         give the model from before quantisation"
    ))
}

pub(super) fn size(value: i64) -> Result<usize> {
    usize::try_from(value).map_err(|_| Error::invalid(format!("{value} is no size")))
}

pub(super) fn sizes(values: &[i64]) -> Result<Vec<usize>> {
    values.iter().map(|&value| size(value)).collect()
}

/// The operands of an operation that takes exactly `N`.
pub(super) fn exactly<T, const N: usize>(operands: &[T]) -> Result<&[T; N]> {
    let count = operands.len();
    let wrong = |_| Error::invalid(format!("it has {count} operands instead of {N}"));
    operands.try_into().map_err(wrong)
}

/// The nodes among `count` that `roots` depend on, each after those that it reads.
pub(super) fn in_order(
    count: usize,
    roots: impl IntoIterator<Item = usize>,
    reads: impl Fn(usize) -> Vec<usize>,
) -> Result<Vec<usize>> {
    let (mut entered, mut done) = (vec![false; count], vec![false; count]);
    let mut stack: Vec<_> = roots.into_iter().map(|root| (root, false)).collect();
    let mut order = Vec::new();
    while let Some((node, is_leaving)) = stack.pop() {
        if is_leaving {
            done[node] = true;
            order.push(node);
        } else if !entered[node] {
            entered[node] = true;
            stack.push((node, true));
            stack.extend(reads(node).into_iter().rev().map(|read| (read, false)));
        } else if !done[node] {
            return Err(recurrent("its graph has a cycle"));
        }
    }
    Ok(order)
}

/// Little-endian numbers of one type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum DataType {
    Float16,
    BFloat16,
    Float32,
    Float64,
    Int32,
    Int64,
}

impl DataType {
    pub(super) fn is_float(self) -> bool {
        !matches!(self, Self::Int32 | Self::Int64)
    }

    pub(super) fn decode(self, shape: &[usize], bytes: &[u8]) -> Result<Tensor> {
        fn all<T, const N: usize>(bytes: &[u8], read: fn([u8; N]) -> T) -> Result<Vec<T>> {
            match bytes.as_chunks() {
                (chunks, []) => {
                    shape::count(&[chunks.len()])?;
                    Ok(chunks.iter().copied().map(read).collect())
                }
                _ => Err(Error::invalid("its data ends within a number")),
            }
        }
        let integers = |values: Vec<i64>| Tensor::integers(&values)?.reshaped(shape);
        let floats = match self {
            Self::Float16 => all(bytes, |it| half::f16::from_le_bytes(it).into()),
            Self::BFloat16 => all(bytes, |it| half::bf16::from_le_bytes(it).into()),
            Self::Float32 => all(bytes, |it| f32::from_le_bytes(it).into()),
            Self::Float64 => all(bytes, f64::from_le_bytes),
            Self::Int32 => return integers(all(bytes, |it| i32::from_le_bytes(it).into())?),
            Self::Int64 => return integers(all(bytes, i64::from_le_bytes)?),
        };
        Tensor::floats(shape, &floats?)
    }
}

impl Tensor {
    pub(crate) fn as_integer(&self) -> Result<i64> {
        exactly(self.as_integers()?).map(|&[value]| value)
    }
}
