//! One module's weights, and what their names and shapes say that it computes.

use safecount_core::error::{Error, Result};

use super::ConvolutionSettings;
use super::{module, names, operators};
use crate::pickle::{Array, Value};
use crate::tensor::{Operation, Tensor, TensorBuilder};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ModuleKind {
    Dense,
    Convolution,
    /// `(x - running_mean) / sqrt(running_var + epsilon)`, then any weight and bias.
    BatchNorm,
    /// `(x - _mean) / (_std + epsilon)`, as rsl_rl normalises observations.
    Normaliser,
    Unread,
}

pub(super) struct WeightedModule<'a> {
    pub name: String,
    pub kind: ModuleKind,
    /// For a convolution, the channels of one group.
    pub inputs: usize,
    pub outputs: usize,
    parts: Vec<(String, Array<'a>)>,
    /// Its settings, if the whole module was saved.
    pub module: Option<Value<'a>>,
}

impl<'a> WeightedModule<'a> {
    /// Takes the parts that make a layer, if any do.
    pub(super) fn take(
        name: &str,
        parts: &mut Vec<(String, Array<'a>)>,
        module: Option<Value<'a>>,
    ) -> Option<Self> {
        let shape = |name: &str| Some(parts.iter().find(|it| it.0 == name)?.1.shape());
        let statistics = |mean, spread| shape(spread).and(shape(mean));
        let (kind, inputs, outputs, own): (_, _, _, &[&str]) = match (
            statistics("running_mean", "running_var"),
            statistics("_mean", "_std"),
            shape("weight"),
        ) {
            (Some(shape @ ([] | [_])), ..) => {
                let own = &["running_mean", "running_var", "weight", "bias", "count"];
                let width = shape.first().copied().unwrap_or(1);
                (ModuleKind::BatchNorm, width, width, own)
            }
            (_, Some(&[width] | &[1, width]), None) => (
                ModuleKind::Normaliser,
                width,
                width,
                &["_mean", "_std", "_var", "count"],
            ),
            (.., Some(&[outputs, inputs])) => {
                (ModuleKind::Dense, inputs, outputs, &["weight", "bias"])
            }
            (.., Some(&[filters, channels, _] | &[filters, channels, _, _])) => (
                ModuleKind::Convolution,
                channels,
                filters,
                &["weight", "bias"],
            ),
            (.., Some(_)) => (ModuleKind::Unread, 0, 0, &["weight", "bias"]),
            _ => return None,
        };
        // Of two parts with one name, the second stays behind.
        let mut take = |name: &&str| Some(parts.remove(parts.iter().position(|it| it.0 == *name)?));
        let is_read = module.is_none_or(|it| !module::is_builtin(it) || module::has_weights(it));
        Some(Self {
            name: name.into(),
            kind: if is_read { kind } else { ModuleKind::Unread },
            inputs,
            outputs,
            parts: own.iter().filter_map(&mut take).collect(),
            module,
        })
    }

    pub(super) fn normalises(&self) -> bool {
        matches!(self.kind, ModuleKind::BatchNorm | ModuleKind::Normaliser)
    }

    pub(super) fn unread(&self) -> Error {
        let cause = match self.module.and_then(Value::class) {
            Some(class) => format!("`{class}` is not among the layers that are read"),
            None => "its weights are those of a layer that is not read, such as LayerNorm or PReLU"
                .into(),
        };
        Error::unsupported(cause).at(names::quoted(&self.name))
    }

    pub(super) fn stored_window(&self) -> Result<Option<ConvolutionSettings>> {
        let window = self.module.filter(|&it| module::is_builtin(it));
        let window = window.map(module::window).transpose();
        window.map_err(|error| error.at(names::quoted(&self.name)))
    }

    pub(super) fn stored_epsilon(&self) -> Option<f64> {
        self.module?.attribute("eps")?.number()
    }

    /// The caller has found the window of a convolution, and the epsilon of a normalisation.
    pub(super) fn apply(
        &self,
        builder: &mut TensorBuilder,
        x: &Tensor,
        window: Option<&ConvolutionSettings>,
        epsilon: Option<f64>,
    ) -> Result<Tensor> {
        if self.kind == ModuleKind::Unread {
            return Err(self.unread());
        }
        let result = self.compute(builder, x, window, epsilon);
        result.map_err(|error| error.at(names::quoted(&self.name)))
    }

    fn compute(
        &self,
        builder: &mut TensorBuilder,
        x: &Tensor,
        window: Option<&ConvolutionSettings>,
        epsilon: Option<f64>,
    ) -> Result<Tensor> {
        let mut load = |name: &str| {
            let part = self.parts.iter().find(|it| it.0 == name);
            part.map(|it| operators::load(builder, &it.1)).transpose()
        };
        let (weight, bias) = (load("weight")?, load("bias")?);
        let mean = load("running_mean")?.or(load("_mean")?);
        let spread = load("running_var")?.or(load("_std")?);
        if bias
            .as_ref()
            .is_some_and(|it| it.elements() != self.outputs)
        {
            return Err(Error::mismatch("its bias does not fit its weights"));
        }
        match (
            self.kind,
            &weight,
            window,
            epsilon,
            mean.as_ref().zip(spread.as_ref()),
        ) {
            (ModuleKind::Dense, Some(weight), ..) => builder.linear(x, weight, bias.as_ref()),
            (ModuleKind::Convolution, Some(weight), Some(window), ..) => {
                operators::convolve(builder, x, weight, bias.as_ref(), window)
            }
            (ModuleKind::BatchNorm, _, _, Some(epsilon), _) => {
                let all = [&mean, &spread, &weight, &bias];
                operators::batch_norm(builder, x, all.map(Option::as_ref), epsilon)
            }
            (ModuleKind::Normaliser, _, _, Some(epsilon), Some((mean, deviation))) => {
                let centred = builder.subtract(x, mean)?;
                let divisor = operators::arithmetic(
                    builder,
                    Operation::Add,
                    deviation,
                    &Tensor::scalar(epsilon)?,
                )?;
                builder.divide(&centred, &divisor)
            }
            _ => Err(Error::invalid("its settings are missing")),
        }
    }
}
