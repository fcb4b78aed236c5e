//! The operators that ask for shapes, or that move elements without changing them.

use safecount_core::error::{Error, Result};

use super::interpreter::Interpreter;
use super::operators::{in_training, keeps_precision};
use super::signatures::unknown;
use super::tensors::Handle;
use super::value::{Arguments, Value};
use crate::tensor::{Index, Reduction, Shape, Tensor, shape};
use crate::torch::operators::{check_no_softmax, flatten, unflatten};

impl<'a> Interpreter<'a> {
    /// `None` if this is no such operator. Tensors in the result may share memory with the operand.
    pub(super) fn rearrange(&mut self, name: &str, all: &Arguments) -> Result<Option<Value<'a>>> {
        let Value::Tensor(handle) = *all.at(0) else {
            return Ok(None);
        };
        let (x, second) = (self.tensors.get(handle)?, all.at(1));
        let is_surely_view = match name {
            "dim" => return Ok(Some(Value::Int(x.shape.rank() as i64))),
            "size" => return self.size(&x, second).map(Some),
            "numel" => {
                return self
                    .measure(&x)
                    .map(|()| Some(Value::Int(x.elements() as i64)));
            }
            "chunk" | "split" | "split_with_sizes" | "unbind" => {
                return self.split(handle, name, all).map(Some);
            }
            "dropout" | "feature_dropout" | "alpha_dropout" => {
                if all.at(2).bool()? && self.number(second)? != 0.0 {
                    return Err(in_training());
                }
                return Ok(Some(Value::Tensor(handle)));
            }
            "detach" | "data" | "unsqueeze" | "squeeze" | "view" | "unflatten" | "slice"
            | "narrow" | "select" | "t" | "transpose" | "permute" | "expand" | "expand_as" => true,
            "contiguous" | "cpu" | "cuda" | "to" | "type_as" | "flatten" | "reshape" => false,
            _ => return Ok(None),
        };
        let view = self.view(handle, is_surely_view, |this, x| this.viewed(name, x, all));
        view.map(Some)
    }

    fn viewed(&mut self, name: &str, x: &Tensor, all: &Arguments) -> Result<Tensor> {
        let (second, third) = (all.at(1), all.at(2));
        match name {
            "contiguous" | "detach" | "cpu" | "cuda" | "data" => Ok(x.clone()),
            "type_as" if self.tensor(second)?.varies() => Ok(x.clone()),
            "type_as" => Err(second.unexpected("the type of a computed tensor")),
            "to" => {
                let types = all.positional[1..].iter();
                let mut types = types.filter(|it| !matches!(it, Value::Bool(_)));
                types.try_for_each(keeps_precision).map(|()| x.clone())
            }
            "flatten" => flatten(x, second.int_or(0)?, third.int_or(-1)?),
            "unsqueeze" => self.builder.unsqueeze(x, &[second.int()?]),
            "squeeze" => {
                let mut axes = axes(x, second)?;
                axes.retain(|&axis| x.shape[axis] == 1);
                x.reshaped(&x.shape.reduced(&axes, false))
            }
            "view" | "reshape" => {
                // A single number is a type, as which `view` reads the bits.
                let sizes = second.items().and_then(|_| second.ints())?;
                self.fit_sizes(x, &sizes)?;
                self.builder.reshape(x, &sizes)
            }
            "unflatten" => {
                let sizes = third.ints()?;
                self.fit_sizes(x, &sizes)?;
                unflatten(&mut self.builder, x, second.int()?, &sizes)
            }
            _ => self.measure(x).and_then(|()| self.strided(name, x, all)),
        }
    }

    /// Rearranges a tensor, and alike the positions of its elements if the result shares their memory.
    fn view(
        &mut self,
        of: Handle,
        is_shared: bool,
        rearrange: impl Fn(&mut Self, &Tensor) -> Result<Tensor>,
    ) -> Result<Value<'a>> {
        let view = rearrange(self, &self.tensors.get(of)?)?;
        if view.elements() == 0 {
            return Err(Error::unsupported(format!(
                "a result of shape {} is empty",
                view.shape
            )));
        }
        self.builder.spend_on(&view)?;
        let places = is_shared.then(|| self.tensors.places(of)).flatten();
        let places = places.map(|it| {
            self.builder
                .spend_on(&it)
                .and_then(|()| rearrange(self, &it))
        });
        Ok(self.tensors.add_view(view, of, places.transpose()?))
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
            "narrow" => {
                let (axis, start) = (x.axis(second.int()?)?, third.int()?);
                let start = shape::index(start, x.shape[axis])? as i64;
                let part = Index::range(start, start.saturating_add(all.at(3).int()?.max(0)));
                self.builder.along(x, axis, part)
            }
            "expand" => {
                let mut sizes = second.ints()?;
                for (size, &own) in sizes.iter_mut().rev().zip(x.shape.iter().rev()) {
                    *size = if *size == -1 { own as i64 } else { *size };
                }
                self.builder.broadcast(x, &Shape::from_signed(&sizes)?)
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

    fn split(&mut self, handle: Handle, name: &str, all: &Arguments) -> Result<Value<'a>> {
        let x = self.tensors.get(handle)?;
        self.measure(&x)?;
        if name == "unbind" {
            let axis = x.axis(all.at(1).int_or(0)?)?;
            self.work(x.shape[axis])?;
            let part = |at| {
                self.view(handle, true, |this, x| {
                    this.builder.along(x, axis, Index::At(at))
                })
            };
            return Value::list((0..x.shape[axis] as i64).map(part).collect::<Result<_>>()?);
        }
        let axis = x.axis(all.at(2).int_or(0)?)?;
        let (length, mut sizes) = (x.shape[axis], all.at(1).sizes()?);
        if let (Value::Int(_), &[given @ (1..)]) = (all.at(1), &sizes[..]) {
            let each = if name == "chunk" {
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
            let part = Index::range(start, start + size as i64);
            parts.push(self.view(handle, true, |this, x| this.builder.along(x, axis, part))?);
            start += size as i64;
        }
        Value::list(parts)
    }

    /// The operators that copy elements. `None` if this is none of them.
    pub(super) fn copied(
        &mut self,
        name: &str,
        x: &Tensor,
        all: &Arguments,
    ) -> Result<Option<Tensor>> {
        if !["repeat", "flip", "roll", "index", "index_select", "unfold"].contains(&name) {
            return Ok(None);
        }
        self.measure(x)?;
        let mut x = x.clone();
        match name {
            "repeat" => {
                let repeats = all.at(1).ints()?;
                let ones = vec![1; repeats.len().saturating_sub(x.shape.rank())];
                x = self
                    .builder
                    .tile(&x.reshaped(&[&ones, &x.shape[..]].concat())?, &repeats)?;
            }
            "flip" => {
                for axis in all.at(1).ints()? {
                    x = self
                        .builder
                        .along(&x, x.axis(axis)?, Index::Range(None, None, -1))?;
                }
            }
            "roll" => {
                let (shifts, axes) = (all.at(1).ints()?, all.at(2).ints()?);
                if shifts.len() != axes.len() {
                    return Err(all.at(2).unexpected("an axis for each shift"));
                }
                for (shift, axis) in shifts.into_iter().zip(axes) {
                    let size = x.shape[x.axis(axis)?] as i64;
                    let from: Vec<_> = (0..size)
                        .map(|at| (at - shift % size).rem_euclid(size))
                        .collect();
                    x = self.builder.gather(&x, &Tensor::integers(&from)?, axis)?;
                }
            }
            "unfold" => {
                let (axis, size, step) = (
                    x.axis(all.at(1).int()?)?,
                    all.at(2).sizes()?,
                    all.at(3).sizes()?,
                );
                let (&[size @ (1..)], &[step @ (1..)], length) =
                    (&size[..], &step[..], x.shape[axis])
                else {
                    return Err(all.at(2).unexpected("a positive size and step"));
                };
                let last = length
                    .checked_sub(size)
                    .ok_or_else(|| all.at(2).unexpected("a size that fits"))?;
                let (mut offsets, stride) = (x.shape.offsets(), x.shape.stride(axis));
                offsets.0[axis] = (0..=last).step_by(step).map(|at| at * stride).collect();
                offsets.0.push((0..size).map(|at| at * stride).collect());
                x = self.builder.view(&x, &offsets)?;
            }
            "index" => {
                let mut given = (0..).zip(all.at(1).items()?).filter(|it| !it.1.is_none());
                let (Some((axis, indices)), None) = (given.next(), given.next()) else {
                    return Err(all.at(1).unexpected("indices for one axis"));
                };
                // Types are not kept, so these could be a mask.
                let (size, stored) = (x.shape[x.axis(axis)?], self.tensor(indices)?);
                if stored.shape.first() == Some(&size)
                    && stored.constants()?.iter().all(|&it| it == 0.0 || it == 1.0)
                {
                    return Err(unknown("index with a mask"));
                }
                x = self.selected(&x, axis, indices)?;
            }
            _ => x = self.selected(&x, all.at(1).int()?, all.at(2))?,
        }
        Ok(Some(x))
    }

    fn selected(&mut self, x: &Tensor, axis: i64, indices: &Value) -> Result<Tensor> {
        let stored = self.tensor(indices)?;
        let from: Vec<_> = stored.constants()?.iter().map(|&it| it as i64).collect();
        self.builder
            .gather(x, &Tensor::shaped_integers(stored.shape, from), axis)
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

    pub(super) fn reduce(&mut self, x: &Tensor, all: &Arguments, by: Reduction) -> Result<Tensor> {
        self.measure(x)?;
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
