//! The operators that ask for shapes, or that move elements without changing them.

use safecount_core::error::{Error, Result};

use super::operators::{in_training, keeps_precision};
use super::reader::Reader;
use super::value::{Arguments, Handle, Value};
use crate::torch::flow::Tensor;
use crate::torch::shape;

impl<'a> Reader<'a> {
    /// `None` if this is no such operator. Tensors in the result may share memory with the operand.
    pub(super) fn rearrange(&mut self, name: &str, all: &Arguments) -> Result<Option<Value<'a>>> {
        let Value::Tensor(handle) = *all.at(0) else {
            return Ok(None);
        };
        let (x, second, third) = (self.tensors.get(handle)?, all.at(1), all.at(2));
        let view = match name {
            "dim" => return Ok(Some(Value::Int(x.shape.len() as i64))),
            "size" => return self.size(&x, second).map(Some),
            "chunk" | "split" | "split_with_sizes" => {
                return self.split(handle, name == "chunk", all).map(Some);
            }
            "dropout" | "feature_dropout" | "alpha_dropout" => {
                if third.bool()? && self.number(second)? != 0.0 {
                    return Err(in_training());
                }
                return Ok(Some(Value::Tensor(handle)));
            }
            "contiguous" | "detach" | "cpu" | "cuda" | "data" => x,
            "to" => {
                let types = all.positional[1..].iter();
                let mut types = types.filter(|it| !matches!(it, Value::Bool(_)));
                types.try_for_each(keeps_precision).map(|()| x)?
            }
            "flatten" => x.flatten(second.int_or(0)?, third.int_or(-1)?)?,
            "unsqueeze" => unsqueeze(&x, second.int()?)?,
            "squeeze" => squeeze(&x, second)?,
            "view" | "reshape" => {
                // A single number is a type, as which `view` reads the bits.
                let sizes = second.items().and_then(|_| second.ints())?;
                self.fit_sizes(&x, &sizes)?;
                x.reshape(&sizes)?
            }
            "unflatten" => {
                let sizes = third.ints()?;
                self.fit_sizes(&x, &sizes)?;
                x.unflatten(second.int()?, &sizes)?
            }
            "slice" | "select" | "t" | "transpose" | "permute" | "expand_as" => {
                self.measure(&x)?;
                self.strided(name, &x, all)?
            }
            _ => return Ok(None),
        };
        self.flow.reserve(&view.shape)?;
        Ok(Some(self.tensors.add(view, Some(handle))))
    }

    fn strided(&mut self, name: &str, x: &Tensor, all: &Arguments) -> Result<Tensor> {
        let (second, third) = (all.at(1), all.at(2));
        match name {
            "slice" => {
                let ends = [third.int_or(0)?, all.at(3).int_or(i64::MAX)?];
                let step = usize::try_from(all.at(4).int_or(1)?)
                    .ok()
                    .filter(|&it| it > 0);
                let step = step.ok_or_else(|| all.at(4).unexpected("a positive step"))?;
                self.flow.slice(x, x.axis(second.int_or(0)?)?, ends, step)
            }
            "select" => {
                let axis = x.axis(second.int()?)?;
                let index = shape::position(third.int()?, x.shape[axis])? as i64;
                let part = self.flow.slice(x, axis, [index, index + 1], 1)?;
                Ok(without(&part, &[axis]))
            }
            "permute" => self.flow.permute(x, &axes(x, second)?),
            "expand_as" => self.flow.expand(x, &self.tensor(second)?.shape),
            _ => {
                let mut order: Vec<_> = (0..x.shape.len()).collect();
                order.swap(x.axis(second.int_or(0)?)?, x.axis(third.int_or(-1)?)?);
                self.flow.permute(x, &order)
            }
        }
    }

    fn size(&self, x: &Tensor, axis: &Value) -> Result<Value<'a>> {
        let size = |axis: usize| {
            let known = if axis == 0 { Ok(()) } else { self.measure(x) };
            self.defer(known.map(|()| Value::Int(x.shape[axis] as i64)))
        };
        match axis {
            Value::None => Value::list((0..x.shape.len()).map(size).collect()),
            _ => Ok(size(x.axis(axis.int()?)?)),
        }
    }

    /// Sizes fix the input's width unless a -1 stands for more than the batch.
    fn fit_sizes(&mut self, x: &Tensor, sizes: &[i64]) -> Result<()> {
        let known: Vec<usize> = sizes.iter().flat_map(|&it| it.try_into()).collect();
        match shape::count(&known) {
            1 => {}
            _ if sizes.iter().skip(1).any(|&it| it < 0) => self.measure(x)?,
            width => self.fit(x, width),
        }
        Ok(())
    }

    fn split(&mut self, handle: Handle, is_count: bool, all: &Arguments) -> Result<Value<'a>> {
        let x = self.tensors.get(handle)?;
        self.measure(&x)?;
        let axis = x.axis(all.at(2).int_or(0)?)?;
        let (length, mut sizes) = (x.shape[axis], all.at(1).sizes()?);
        if let (Value::Int(_), &[given @ (1..)]) = (all.at(1), &sizes[..]) {
            let each = if is_count {
                length.div_ceil(given)
            } else {
                given
            };
            let starts = (0..length).step_by(each);
            sizes = starts.map(|start| each.min(length - start)).collect();
        }
        self.work(sizes.len())?;
        if sizes.iter().copied().fold(0, usize::saturating_add) != length {
            return Err(Error::mismatch(format!(
                "the parts do not add up to {length}"
            )));
        }
        let (mut start, mut parts) = (0, Vec::new());
        for size in sizes {
            let part = self.flow.slice(&x, axis, [start, start + size as i64], 1)?;
            parts.push(self.tensors.add(part, Some(handle)));
            start += size as i64;
        }
        Value::list(parts)
    }

    pub(super) fn join(&mut self, name: &str, list: &Value, mut axis: i64) -> Result<Tensor> {
        let mut parts = Vec::new();
        for item in list.items()? {
            let part = self.tensor(item)?;
            self.measure(&part)?;
            if name == "hstack" {
                axis = (part.shape.len() > 1).into();
            }
            parts.push(if name == "stack" {
                unsqueeze(&part, axis)?
            } else {
                part
            });
        }
        self.flow.concatenate(&parts, axis)
    }

    pub(super) fn reduce(&mut self, x: &Tensor, all: &Arguments, is_mean: bool) -> Result<Tensor> {
        self.measure(x)?;
        let axes = axes(x, all.at(1))?;
        let mut result = self.flow.sum(x, &axes)?;
        if is_mean {
            let count = Tensor::scalar((x.len() / result.len()) as f64);
            result = self.flow.divide(&result, &count)?;
        }
        let keeps_axes = !all.at(2).is_none() && all.at(2).bool()?;
        Ok(if keeps_axes {
            result
        } else {
            without(&result, &axes)
        })
    }
}

/// The axes that a value names. Naming none means all.
fn axes(x: &Tensor, chosen: &Value) -> Result<Vec<usize>> {
    match chosen.is_none() || chosen.items().is_ok_and(<[_]>::is_empty) {
        true => Ok((0..x.shape.len()).collect()),
        false => chosen.ints()?.into_iter().map(|it| x.axis(it)).collect(),
    }
}

/// Drops axes of size 1.
fn without(x: &Tensor, axes: &[usize]) -> Tensor {
    let kept = (0..x.shape.len()).filter(|axis| !axes.contains(axis));
    x.with_shape(kept.map(|axis| x.shape[axis]).collect())
}

fn unsqueeze(x: &Tensor, axis: i64) -> Result<Tensor> {
    let mut sizes = x.shape.clone();
    sizes.insert(shape::position(axis, sizes.len() + 1)?, 1);
    Ok(x.with_shape(sizes))
}

fn squeeze(x: &Tensor, chosen: &Value) -> Result<Tensor> {
    let mut axes = axes(x, chosen)?;
    axes.retain(|&axis| x.shape[axis] == 1);
    Ok(without(x, &axes))
}
