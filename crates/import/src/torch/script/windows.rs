//! Convolution, pooling and padding. Arguments come in the order of ATen's schemas.

use safecount_core::error::{Error, Result};

use super::interpreter::Interpreter;
use super::signatures::unknown;
use super::value::{Arguments, Value};
use crate::tensor::{Pooling, Tensor};
use crate::torch::ConvolutionSettings;
use crate::torch::operators::{PoolWindows, convolve, pad, pool};

impl Interpreter<'_> {
    /// `None` if this is no such operator.
    pub(super) fn windowed(
        &mut self,
        name: &str,
        x: &Tensor,
        all: &Arguments,
    ) -> Result<Option<Tensor>> {
        let (stem, rank) = match (name.strip_suffix("1d"), name.strip_suffix("2d")) {
            (Some(stem), _) => (stem, 1),
            (_, stem) => (stem.unwrap_or(name), 2),
        };
        let result = match (stem, all.at(2)) {
            ("conv" | "_convolution" | "_convolution_mode", _) => self.convolve(name, x, all),
            ("max_pool" | "avg_pool" | "adaptive_max_pool" | "adaptive_avg_pool", _) => {
                self.pool(stem, rank, x, all)
            }
            ("pad", Value::Text(mode)) => self.pad(x, all, mode, all.at(3)),
            ("pad", Value::None) => self.pad(x, all, "constant", all.at(3)),
            ("constant_pad_nd", filler) => self.pad(x, all, "constant", filler),
            ("reflection_pad", _) => self.pad(x, all, "reflect", &Value::None),
            ("replication_pad", _) => self.pad(x, all, "replicate", &Value::None),
            _ => return Ok(None),
        };
        result.map(Some)
    }

    fn pad(&mut self, x: &Tensor, all: &Arguments, mode: &str, filler: &Value) -> Result<Tensor> {
        self.measure(x)?;
        let filler = self.number_or(filler, 0.0)?;
        pad(&mut self.builder, x, &all.at(1).ints()?, mode, filler)
    }

    fn pool(&mut self, name: &str, rank: usize, x: &Tensor, all: &Arguments) -> Result<Tensor> {
        self.measure(x)?;
        let sizes = |at, default: &[usize]| match all.at(at) {
            Value::None => Ok(default.to_vec()),
            given => given.sizes(),
        };
        let flag = |at, default| match all.at(at) {
            Value::None => Ok(default),
            given => given.bool(),
        };
        let is_max = name.contains("max");
        let windows = match name.starts_with("adaptive") {
            true => PoolWindows::Adaptive(sizes(1, &[])?),
            false => PoolWindows::Sliding {
                kernel: sizes(1, &[])?,
                stride: sizes(2, &[])?,
                padding: sizes(3, &[0])?,
                dilation: if is_max { sizes(4, &[1])? } else { vec![1] },
                rounds_up: flag(if is_max { 5 } else { 4 }, false)?,
            },
        };
        let by = match is_max {
            true => Pooling::Max,
            false => Pooling::Mean {
                counts_padding: flag(5, true)?,
            },
        };
        pool(&mut self.builder, x, rank, by, &windows)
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
}
