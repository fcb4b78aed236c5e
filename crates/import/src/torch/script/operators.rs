//! The operators that compute new tensors. Arguments come in the order of ATen's schemas.

use safecount_core::error::{Error, Result};
use safecount_core::network::{Activation, Head};

use super::interpreter::Interpreter;
use super::scalars::real;
use super::signatures::{self, unknown};
use super::value::{Arguments, Value};
use crate::tensor::{Operation, Tensor};
use crate::torch::operators::{arithmetic, batch_norm, convolve, softmax};
use crate::torch::{ConvolutionSettings, needs_input_shape, quantised, recurrent, shown};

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
        if self.tensors.get(handle)?.known().is_some() {
            let cause = "it changes a stored tensor, as a recurrent policy does; that is not read";
            return Err(Error::unsupported(cause));
        }
        let result = self.on_tensors(name, all)?;
        let result = self.tensor(&result)?;
        self.tensors.overwrite(handle, result);
        Ok(Value::Tensor(handle))
    }

    pub(super) fn tensor(&self, value: &Value) -> Result<Tensor> {
        match real(value) {
            Some(number) => Tensor::scalar(number),
            None => self.tensors.get(value.handle()?),
        }
    }

    fn optional(&self, value: &Value) -> Result<Option<Tensor>> {
        (!value.is_none()).then(|| self.tensor(value)).transpose()
    }

    /// Says that the last axis of `x` must have this size, which may be the input's unknown width.
    pub(super) fn fit(&mut self, x: &Tensor, width: usize) {
        if self.is_probing && x.known().is_none() {
            self.input_width.get_or_insert(width);
        }
    }

    /// Refuses to go on if the shape of `x` only stands in for an unknown one.
    pub(super) fn measure(&self, x: &Tensor) -> Result<()> {
        match self.is_probing && x.known().is_none() {
            true => Err(needs_input_shape()),
            false => Ok(()),
        }
    }

    fn on_tensors(&mut self, name: &str, all: &Arguments<'a>) -> Result<Value<'a>> {
        signatures::check(name, all)?;
        keeps_precision(all.keyword("dtype"))?;
        let result = match (name, all.at(0), all.at(1)) {
            ("abs", &Value::Tensor(x), _) => {
                // A view, so that it is seen if `x` changes before the division.
                let view = self.tensors.add(self.tensors.get(x)?, Some(x));
                return Ok(Value::Magnitude(view.handle()?, false));
            }
            ("add", &Value::Magnitude(x, false), one)
                if self.number(one)? == 1.0 && self.alpha(all)? == 1.0 =>
            {
                return Ok(Value::Magnitude(x, true));
            }
            ("div", x, &Value::Magnitude(of, true))
                if is_same(&self.tensor(x)?, &self.tensors.get(of)?) =>
            {
                self.builder
                    .activate(&self.tensor(x)?, Activation::SOFTSIGN)?
            }
            ("cat" | "concat" | "concatenate" | "stack" | "hstack", parts, axis) => {
                self.join(name, parts, axis.int_or(0)?)?
            }
            _ => match self.rearrange(name, all)? {
                Some(view) => return Ok(view),
                None => self.compute(name, all)?,
            },
        };
        Ok(self.tensors.add(result, None))
    }

    fn compute(&mut self, name: &str, all: &Arguments<'a>) -> Result<Tensor> {
        if let Some(activation) = self.activation(name, all)? {
            return self.builder.activate(&self.tensor(all.at(0))?, activation);
        }
        let x = self.tensor(all.at(0)).map_err(|error| match all.at(0) {
            Value::Tensor(_) | Value::Magnitude(..) => error,
            _ => unknown(name),
        })?;
        match name {
            "clone" => Ok(x),
            "neg" => self.negate(&x),
            "sqrt" if x.known().is_some() => {
                self.builder.spend(x.elements())?;
                x.map(f64::sqrt)
            }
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
            "conv1d" | "conv2d" | "_convolution" | "_convolution_mode" => {
                self.convolve(name, &x, all)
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
            "sum" | "mean" => self.reduce(&x, all, name == "mean"),
            "argmax" => Err(Error::unsupported(
                "the result is an action's index; export the scores from before the argmax",
            )),
            _ => Err(unknown(name)),
        }
    }

    fn activation(&self, name: &str, all: &Arguments) -> Result<Option<Activation>> {
        let number = |at, default| self.number_or(all.at(at), default);
        let far = f64::INFINITY;
        Ok(Some(match name {
            "relu" => Activation::Relu,
            "relu6" => Activation::clip(0.0, 6.0),
            "tanh" => Activation::TANH,
            "sigmoid" => Activation::SIGMOID,
            "silu" => Activation::SILU,
            "leaky_relu" => Activation::leaky_relu(number(1, 0.01)?),
            "elu" if [number(2, 1.0)?, number(3, 1.0)?] == [1.0; 2] => {
                Activation::elu(number(1, 1.0)?)
            }
            "hardtanh" => Activation::clip(number(1, -1.0)?, number(2, 1.0)?),
            "clamp" | "clip" => Activation::clip(number(1, -far)?, number(2, far)?),
            "clamp_min" => Activation::clip(number(1, -far)?, far),
            "clamp_max" => Activation::clip(-far, number(1, far)?),
            _ => return Ok(None),
        }))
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

    fn convolve(&mut self, name: &str, x: &Tensor, all: &Arguments) -> Result<Tensor> {
        self.measure(x)?;
        if name == "_convolution" && all.at(6).bool()? {
            return Err(unknown("conv_transpose"));
        }
        let sizes = |at, default| match all.at(at) {
            Value::None => Ok(vec![default]),
            Value::Text(text) if &**text == "valid" => Ok(vec![0]),
            given => given.sizes(),
        };
        let is_same = matches!(all.at(4), Value::Text(text) if &**text == "same");
        let window = ConvolutionSettings {
            stride: sizes(3, 1)?,
            padding: (!is_same).then(|| sizes(4, 0)).transpose()?,
            dilation: sizes(5, 1)?,
        };
        let (weight, bias) = (self.tensor(all.at(1))?, self.optional(all.at(2))?);
        let groups = all
            .at(if name == "_convolution" { 8 } else { 6 })
            .int_or(1)?;
        let channels = x
            .shape
            .iter()
            .rev()
            .nth(weight.shape.rank().saturating_sub(2));
        let depth = weight.shape.get(1).zip(usize::try_from(groups).ok());
        if channels.copied() != depth.and_then(|(depth, groups)| depth.checked_mul(groups)) {
            return Err(Error::mismatch(
                "the input's channels do not fit the weights and `groups`",
            ));
        }
        convolve(&mut self.builder, x, &weight, bias.as_ref(), &window)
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

fn is_same(x: &Tensor, other: &Tensor) -> bool {
    x.shape == other.shape && x.vector().is_some() && x.vector() == other.vector()
}
