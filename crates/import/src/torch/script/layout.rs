//! The operators that ask for shapes, or that move elements without changing them.

use safecount_core::error::{Error, Result};

use super::interpreter::Interpreter;
use super::operators::{in_training, keeps_precision};
use super::value::{Arguments, Handle, Value};
use crate::tensor::{Index, Reduction, Tensor};
use crate::torch::operators::{check_no_softmax, flatten, unflatten};

impl<'a> Interpreter<'a> {
    /// `None` if this is no such operator. Tensors in the result may share memory with the operand.
    pub(super) fn rearrange(&mut self, name: &str, all: &Arguments) -> Result<Option<Value<'a>>> {
        let Value::Tensor(handle) = *all.at(0) else {
            return Ok(None);
        };
        let (x, second, third) = (self.tensors.get(handle)?, all.at(1), all.at(2));
        let view = match name {
            "dim" => return Ok(Some(Value::Int(x.shape.rank() as i64))),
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
            "flatten" => flatten(&x, second.int_or(0)?, third.int_or(-1)?)?,
            "unsqueeze" => self.builder.unsqueeze(&x, &[second.int()?])?,
            "squeeze" => {
                let mut axes = axes(&x, second)?;
                axes.retain(|&axis| x.shape[axis] == 1);
                x.reshaped(&x.shape.reduced(&axes, false))?
            }
            "view" | "reshape" => {
                // A single number is a type, as which `view` reads the bits.
                let sizes = second.items().and_then(|_| second.ints())?;
                self.fit_sizes(&x, &sizes)?;
                self.builder.reshape(&x, &sizes)?
            }
            "unflatten" => {
                let sizes = third.ints()?;
                self.fit_sizes(&x, &sizes)?;
                unflatten(&mut self.builder, &x, second.int()?, &sizes)?
            }
            "slice" | "select" | "t" | "transpose" | "permute" | "expand_as" => {
                self.measure(&x)?;
                self.strided(name, &x, all)?
            }
            _ => return Ok(None),
        };
        self.view(view, handle).map(Some)
    }

    fn view(&mut self, view: Tensor, of: Handle) -> Result<Value<'a>> {
        if view.elements() == 0 {
            return Err(Error::unsupported(format!(
                "a result of shape {} is empty",
                view.shape
            )));
        }
        self.builder.spend_on(&view)?;
        Ok(self.tensors.add(view, Some(of)))
    }

    fn strided(&mut self, name: &str, x: &Tensor, all: &Arguments) -> Result<Tensor> {
        let (second, third) = (all.at(1), all.at(2));
        match name {
            "slice" => {
                let (start, stop) = (third.int_or(0)?, all.at(3).int_or(i64::MAX)?);
                let step @ 1.. = all.at(4).int_or(1)? else {
                    return Err(all.at(4).unexpected("a positive step"));
                };
                let part = Index::Range(Some(start), Some(stop), step);
                self.builder.along(x, x.axis(second.int_or(0)?)?, part)
            }
            "select" => self
                .builder
                .along(x, x.axis(second.int()?)?, Index::At(third.int()?)),
            "permute" => self.builder.transpose(x, &signed(axes(x, second)?)),
            "expand_as" => self
                .builder
                .broadcast(x, &x.shape.broadcast(&self.tensor(second)?.shape)?),
            _ => {
                let mut order: Vec<_> = (0..x.shape.rank() as i64).collect();
                order.swap(x.axis(second.int_or(0)?)?, x.axis(third.int_or(-1)?)?);
                self.builder.transpose(x, &order)
            }
        }
    }

    fn size(&self, x: &Tensor, axis: &Value) -> Result<Value<'a>> {
        let size = |axis: usize| {
            let known = if axis == 0 { Ok(()) } else { self.measure(x) };
            self.defer(known.map(|()| Value::Int(x.shape[axis] as i64)))
        };
        match axis {
            Value::None => Value::list((0..x.shape.rank()).map(size).collect()),
            _ => Ok(size(x.axis(axis.int()?)?)),
        }
    }

    /// Sizes fix the input's width unless a -1 stands for more than the batch.
    fn fit_sizes(&mut self, x: &Tensor, sizes: &[i64]) -> Result<()> {
        let known = sizes.iter().flat_map(|&it| usize::try_from(it));
        match known.fold(1, usize::saturating_mul) {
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
            let part = self
                .builder
                .along(&x, axis, Index::range(start, start + size as i64))?;
            parts.push(self.view(part, handle)?);
            start += size as i64;
        }
        Value::list(parts)
    }

    pub(super) fn join(&mut self, name: &str, list: &Value, mut axis: i64) -> Result<Tensor> {
        let mut parts = Vec::new();
        for item in list.items()? {
            let part = self.tensor(item)?;
            self.measure(&part)?;
            check_no_softmax(&part)?;
            if name == "hstack" {
                axis = (part.shape.rank() > 1).into();
            }
            parts.push(if name == "stack" {
                self.builder.unsqueeze(&part, &[axis])?
            } else {
                part
            });
        }
        self.builder.concatenate(&parts, axis)
    }

    pub(super) fn reduce(&mut self, x: &Tensor, all: &Arguments, is_mean: bool) -> Result<Tensor> {
        self.measure(x)?;
        let by = if is_mean {
            Reduction::Mean
        } else {
            Reduction::Sum
        };
        let keeps_axes = !all.at(2).is_none() && all.at(2).bool()?;
        self.builder
            .reduce(x, by, &signed(axes(x, all.at(1))?), keeps_axes)
    }
}

/// The axes that a value names. Naming none means all.
fn axes(x: &Tensor, chosen: &Value) -> Result<Vec<usize>> {
    match chosen.is_none() || chosen.items().is_ok_and(<[_]>::is_empty) {
        true => Ok((0..x.shape.rank()).collect()),
        false => chosen.ints()?.into_iter().map(|it| x.axis(it)).collect(),
    }
}

fn signed(axes: Vec<usize>) -> Vec<i64> {
    axes.into_iter().map(|axis| axis as i64).collect()
}
