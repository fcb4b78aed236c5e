//! The operators that compute new tensors. Arguments come in the order of ATen's schemas.

use safecount_core::error::{Error, Result};
use safecount_core::network::{Head, Norm};

use super::interpreter::Interpreter;
use super::scalars::real;
use super::signatures::{self, unknown};
use super::value::{Arguments, Value};
use crate::tensor::{Operation, Reduction, Shape, Tensor};
use crate::torch::operators::{arithmetic, batch_norm, layer_norm, softmax};
use crate::torch::{needs_input_shape, quantised, recurrent, shown};

impl<'a> Interpreter<'a> {
    pub(super) fn operator(&mut self, full: &str, all: &Arguments<'a>) -> Result<Value<'a>> {
        let prefixes = ["torch.", "ops.aten.", "ops.prim."];
        let name = prefixes.iter().find_map(|it| full.strip_prefix(it));
        let name = name.unwrap_or(full);
        let lengths = all.positional.iter().map(|it| match it {
            Value::List(items, _) => items.len(),
            Value::Text(text) => text.len(),
            _ => 0,
        });
        self.work(lengths.sum())?;
        if name == "RaiseException" {
            return Err(Error::mismatch(
                "the code raises an exception for this input",
            ));
        } else if name.contains("quantize") {
            return Err(quantised());
        } else if ["lstm", "gru", "rnn_"]
            .iter()
            .any(|it| name.starts_with(it))
        {
            return Err(recurrent(format!("it calls `{}`", shown(full))));
        }
        // Whatever may change its operands cannot be put off until the result is needed.
        let writes = [
            "append", "extend", "insert", "pop", "clear", "remove", "reverse", "sort",
        ];
        let writes = writes.contains(&name) || ["_set_item", "Delete"].contains(&name);
        if writes || full.starts_with("ops.") && name == full || !all.keyword("out").is_none() {
            return Err(unknown(full));
        }
        if let Some(name) = name.strip_suffix('_').filter(|it| !it.ends_with('_')) {
            return self.in_place(name, all);
        }
        let refused = all
            .positional
            .iter()
            .find(|it| matches!(it, Value::Refused(_)));
        let result = match (self.scalar(name, all), refused) {
            (Ok(Some(result)), _) => Ok(result),
            (_, Some(refused)) => Ok(refused.clone()),
            (Ok(None), None) => self.on_tensors(name, all),
            (Err(error), None) => Err(error),
        };
        Ok(self.defer(result))
    }

    fn in_place(&mut self, name: &str, all: &Arguments<'a>) -> Result<Value<'a>> {
        let handle = all.at(0).handle()?;
        let result = match name {
            "copy" | "fill" => signatures::check(name, all).map(|()| all.at(1).clone())?,
            "zero" => Value::Int(0),
            "t" | "transpose" => return Err(unknown(&format!("{name}_"))),
            "squeeze" | "unsqueeze" => {
                let view = self.on_tensors(name, all)?.handle()?;
                self.tensors.reshape(handle, view);
                return Ok(Value::Tensor(handle));
            }
            _ => self.on_tensors(name, all)?,
        };
        let result = self.tensor(&result)?;
        self.tensors.overwrite(&mut self.builder, handle, &result)?;
        Ok(Value::Tensor(handle))
    }

    pub(super) fn tensor(&self, value: &Value) -> Result<Tensor> {
        match real(value) {
            Some(number) => Tensor::scalar(number),
            None => self.tensors.get(value.handle()?),
        }
    }

    pub(super) fn optional(&self, value: &Value) -> Result<Option<Tensor>> {
        (!value.is_none()).then(|| self.tensor(value)).transpose()
    }

    /// Says that the last axis of `x` must have this size, which may be the input's unknown width.
    pub(super) fn fit(&mut self, x: &Tensor, width: usize) {
        if self.is_probing && x.varies() {
            self.input_width.get_or_insert(width);
        }
    }

    /// Refuses to go on if the shape of `x` only stands in for an unknown one.
    pub(super) fn measure(&self, x: &Tensor) -> Result<()> {
        match self.is_probing && x.varies() {
            true => Err(needs_input_shape()),
            false => Ok(()),
        }
    }

    fn on_tensors(&mut self, name: &str, all: &Arguments<'a>) -> Result<Value<'a>> {
        signatures::check(name, all)?;
        if let Some(indices) = self.indices(name, all)? {
            return Ok(self.tensors.add(indices, true));
        }
        keeps_precision(all.keyword("dtype"))?;
        let result = match (name, all.at(0), all.at(1)) {
            ("zeros" | "ones", sizes, _) => {
                self.filled(name, &Shape::from_signed(&sizes.ints()?)?)?
            }
            ("new_zeros" | "new_ones", _, sizes) => {
                self.filled(name, &Shape::from_signed(&sizes.ints()?)?)?
            }
            ("zeros_like" | "ones_like", x, _) => {
                let x = self.tensor(x)?;
                self.measure(&x)
                    .and_then(|()| self.filled(name, &x.shape))?
            }
            ("min" | "max", x, Value::Int(_)) => {
                let by = if name == "min" {
                    Reduction::Min
                } else {
                    Reduction::Max
                };
                let values = self.reduce(&self.tensor(x)?, all, by)?;
                return self.without_positions(values);
            }
            ("cat" | "concat" | "concatenate" | "stack" | "hstack", parts, axis) => {
                self.join(name, parts, axis.int_or(0)?)?
            }
            ("adaptive_max_pool1d" | "adaptive_max_pool2d", ..) => {
                let values = self.compute(name, all)?;
                return self.without_positions(values);
            }
            _ => match self.rearrange(name, all)? {
                Some(view) => return Ok(view),
                None => self.compute(name, all)?,
            },
        };
        Ok(self.tensors.add(result, false))
    }

    /// Whole numbers that are made into a tensor of int64, whose code is 4.
    fn indices(&self, name: &str, all: &Arguments) -> Result<Option<Tensor>> {
        Ok(match (name, all.keyword("dtype"), all.at(2)) {
            ("tensor", Value::Int(4), _) => {
                let values: Vec<_> = all.at(0).ints()?.into_iter().map(|it| it as f64).collect();
                Some(Tensor::floats(&[values.len()], &values)?)
            }
            ("to", _, Value::Int(4)) => Some(self.tensor(all.at(0))?.map(f64::trunc)?),
            _ => None,
        })
    }

    /// Extremes come with their positions, which are not read.
    fn without_positions(&mut self, values: Tensor) -> Result<Value<'a>> {
        let positions = self.defer(Err(unknown("argmax")));
        Value::list(vec![self.tensors.add(values, false), positions])
    }

    fn filled(&mut self, name: &str, shape: &Shape) -> Result<Tensor> {
        let filler = Tensor::scalar(if name.contains("ones") { 1.0 } else { 0.0 })?;
        self.builder.broadcast(&filler, shape)
    }

    fn compute(&mut self, name: &str, all: &Arguments<'a>) -> Result<Tensor> {
        let x = self.tensor(all.at(0)).map_err(|error| match all.at(0) {
            Value::Tensor(_) => error,
            _ => unknown(name),
        })?;
        for family in [Self::activated, Self::copied, Self::windowed] {
            if let Some(result) = family(self, name, &x, all)? {
                return Ok(result);
            }
        }
        match name {
            "clone" => Ok(x),
            "neg" => self.negate(&x),
            "sqrt" => self.builder.power(&x, 0.5),
            "rsqrt" => self.builder.power(&x, -0.5),
            "square" => self.builder.power(&x, 2.0),
            "reciprocal" => self.builder.power(&x, -1.0),
            "pow" => self.builder.power(&x, self.number(all.at(1))?),
            "exp" if !x.varies() => self
                .builder
                .spend(x.elements())
                .and_then(|()| x.map(f64::exp)),
            "min" | "minimum" if !all.at(1).is_none() => {
                self.builder.minimum(&x, &self.tensor(all.at(1))?)
            }
            "max" | "maximum" if !all.at(1).is_none() => {
                self.builder.maximum(&x, &self.tensor(all.at(1))?)
            }
            "min" | "amin" => self.reduce(&x, all, Reduction::Min),
            "max" | "amax" => self.reduce(&x, all, Reduction::Max),
            "layer_norm" | "rms_norm" => self.layer_norm(&x, all, name == "layer_norm"),
            "group_norm" => self.group_norm(&x, Some(all.at(1).int()?), all, [2, 3, 4]),
            "instance_norm" if all.at(5).bool()? => self.group_norm(&x, None, all, [1, 2, 7]),
            "add" | "sub" | "rsub" | "mul" | "div" | "true_divide" => self.binary(name, x, all),
            "linear" => {
                let (weight, bias) = (self.tensor(all.at(1))?, self.optional(all.at(2))?);
                self.linear(&x, &weight, bias.as_ref())
            }
            "matmul" | "mm" => self.product(&x, all.at(1), None),
            "addmm" => {
                let [alpha, beta] =
                    ["alpha", "beta"].map(|it| self.number_or(all.keyword(it), 1.0));
                match (alpha?, beta?) {
                    (1.0, 1.0) => self.product(&self.tensor(all.at(1))?, all.at(2), Some(&x)),
                    _ => Err(unknown("addmm with factors")),
                }
            }
            "batch_norm" => self.batch_norm(&x, all),
            "softmax" | "log_softmax" => {
                keeps_precision(all.at(2))?;
                let head = if name == "softmax" {
                    Head::Softmax
                } else {
                    Head::LogSoftmax
                };
                softmax(&mut self.builder, &x, all.at(1).int()?, head)
            }
            "sum" => self.reduce(&x, all, Reduction::Sum),
            "mean" => self.reduce(&x, all, Reduction::Mean),
            "argmax" => Err(Error::unsupported(
                "the result is an action's index; export the scores from before the argmax",
            )),
            _ => Err(unknown(name)),
        }
    }

    /// The factor of the second term of a sum.
    fn alpha(&self, all: &Arguments) -> Result<f64> {
        self.number_or(all.at(2), self.number_or(all.keyword("alpha"), 1.0)?)
    }

    fn binary(&mut self, name: &str, x: Tensor, all: &Arguments) -> Result<Tensor> {
        let other = self.tensor(all.at(1))?;
        for (operand, partner) in [(&x, &other), (&other, &x)] {
            if partner.elements() > 1 {
                self.fit(operand, partner.elements());
            }
        }
        let (left, mut right) = if name == "rsub" {
            (other, x)
        } else {
            (x, other)
        };
        let alpha = self.alpha(all)?;
        if alpha != 1.0 {
            right = arithmetic(
                &mut self.builder,
                Operation::Multiply,
                &right,
                &Tensor::scalar(alpha)?,
            )?;
        }
        let (operation, right) = match name {
            "add" => (Operation::Add, right),
            "sub" | "rsub" => (Operation::Add, self.negate(&right)?),
            "mul" => (Operation::Multiply, right),
            _ => (Operation::Divide, right),
        };
        arithmetic(&mut self.builder, operation, &left, &right)
    }

    /// A constant may be the infinite end of a clip.
    fn negate(&mut self, x: &Tensor) -> Result<Tensor> {
        self.builder.spend(x.elements())?;
        match x.known() {
            Some(_) => x.map(|it| -it),
            None => self.builder.negate(x),
        }
    }

    fn linear(&mut self, x: &Tensor, weight: &Tensor, bias: Option<&Tensor>) -> Result<Tensor> {
        self.fit(x, weight.shape.last().copied().unwrap_or(1));
        self.builder.linear(x, weight, bias)
    }

    fn product(&mut self, x: &Tensor, matrix: &Value, bias: Option<&Tensor>) -> Result<Tensor> {
        let weight = self.builder.transpose(&self.tensor(matrix)?, &[1, 0])?;
        self.linear(x, &weight, bias)
    }

    /// RMSNorm has no bias, and its epsilon comes in that place.
    fn layer_norm(&mut self, x: &Tensor, all: &Arguments, is_centred: bool) -> Result<Tensor> {
        let (sizes, weight) = (all.at(1).sizes()?, self.optional(all.at(2))?);
        self.fit(x, sizes.last().copied().unwrap_or(1));
        let (bias, epsilon) = match is_centred {
            true => (self.optional(all.at(3))?, self.number_or(all.at(4), 1e-5)?),
            false => (None, self.number_or(all.at(3), f32::EPSILON.into())?),
        };
        let norm = Norm {
            epsilon,
            is_centred,
        };
        layer_norm(
            &mut self.builder,
            x,
            &sizes,
            norm,
            [weight.as_ref(), bias.as_ref()],
        )
    }

    /// The arguments have its weight, its bias and its epsilon at `places`.
    fn group_norm(
        &mut self,
        x: &Tensor,
        groups: Option<i64>,
        all: &Arguments,
        places: [usize; 3],
    ) -> Result<Tensor> {
        self.measure(x)?;
        let [weight, bias, epsilon] = places.map(|at| all.at(at));
        let (weight, bias) = (self.optional(weight)?, self.optional(bias)?);
        let epsilon = self.number_or(epsilon, 1e-5)?;
        (self.builder).normalise_groups(x, groups, epsilon, [weight.as_ref(), bias.as_ref()])
    }

    fn batch_norm(&mut self, x: &Tensor, all: &Arguments) -> Result<Tensor> {
        if all.at(5).bool()? {
            return Err(in_training());
        }
        let [mean, variance, weight, bias] = [3, 4, 1, 2].map(|at| self.optional(all.at(at)));
        let tensors = [mean?, variance?, weight?, bias?];
        if let Some(mean) = &tensors[0] {
            self.fit(x, mean.elements());
        }
        let epsilon = self.number(all.at(7))?;
        batch_norm(
            &mut self.builder,
            x,
            tensors.each_ref().map(Option::as_ref),
            epsilon,
        )
    }
}

/// 6 and 7 are PyTorch's codes for float32 and float64.
pub(super) fn keeps_precision(dtype: &Value) -> Result<()> {
    match dtype {
        Value::None | Value::Int(6 | 7) => Ok(()),
        other => Err(other.unexpected("a conversion to float32 or float64")),
    }
}

pub(super) fn in_training() -> Error {
    Error::unsupported("this runs as in training; call eval() on the module before exporting it")
}
