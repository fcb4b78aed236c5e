//! One module's weights, and what their names and shapes say that it computes.

use safecount_core::error::{Error, Result};
use safecount_core::network::Norm;

use super::ConvolutionSettings;
use super::{module, names, operators};
use crate::naming;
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
    /// Over the last axis, then any weight and bias.
    LayerNorm,
    Unread,
}

pub(super) struct WeightedModule<'a> {
    pub name: String,
    pub kind: ModuleKind,
    /// For a convolution, the channels of one group.
    pub inputs: usize,
    pub outputs: usize,
    parts: Vec<(String, Array<'a>)>,
    /// The mean and the spread of statistics that are saved beside the layers.
    moments: Option<[Vec<f64>; 2]>,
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
            (.., Some(&[width])) if is_layer_norm(name, shape("bias").is_some(), module) => {
                (ModuleKind::LayerNorm, width, width, &["weight", "bias"])
            }
            (.., Some(_)) => (ModuleKind::Unread, 0, 0, &["weight", "bias"]),
            _ => return None,
        };
        // Of two parts with one name, the second stays behind.
        let mut take = |name: &&str| Some(parts.remove(parts.iter().position(|it| it.0 == *name)?));
        let is_read = module.is_none_or(|it| !module::is_builtin(it) || module::has_weights(it));
        let is_norm = module
            .and_then(module::name)
            .is_some_and(|it| ["LayerNorm", "RMSNorm"].contains(&it));
        let is_read = is_read && (!is_norm || kind == ModuleKind::LayerNorm);
        Some(Self {
            name: name.into(),
            moments: None,
            kind: if is_read { kind } else { ModuleKind::Unread },
            inputs,
            outputs,
            parts: own.iter().filter_map(&mut take).collect(),
            module,
        })
    }

    /// `spread` is a variance for a `BatchNorm`, and a deviation for a `Normaliser`.
    pub(super) fn of_moments(name: &str, kind: ModuleKind, [mean, spread]: [Vec<f64>; 2]) -> Self {
        Self {
            name: name.into(),
            kind,
            inputs: mean.len(),
            outputs: mean.len(),
            parts: Vec::new(),
            moments: Some([mean, spread]),
            module: None,
        }
    }

    /// Whether it is known to normalise observations, rather than be a layer like any other.
    pub(super) fn is_for_observations(&self) -> bool {
        self.kind == ModuleKind::Normaliser
            || self.moments.is_some()
            || naming::is_statistic(&self.name)
    }

    /// What it is and its sizes, where the user is to complete it.
    pub(super) fn shown(&self) -> String {
        let kind = if self.kind == ModuleKind::LayerNorm {
            "LayerNorm, "
        } else {
            ""
        };
        format!("{} ({kind}{} -> {})", self.name, self.inputs, self.outputs)
    }

    pub(super) fn has_epsilon(&self) -> bool {
        self.normalises() || self.kind == ModuleKind::LayerNorm
    }

    /// Whether it does so by stored statistics.
    pub(super) fn normalises(&self) -> bool {
        matches!(self.kind, ModuleKind::BatchNorm | ModuleKind::Normaliser)
    }

    pub(super) fn unread(&self) -> Error {
        let cause = match self.module.and_then(Value::class) {
            Some(class) => format!("`{class}` is not among the layers that are read"),
            None => "its weights are those of a layer that is not read, such as GroupNorm or PReLU"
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
        let stored = self.module?.attribute("eps")?;
        // That is RMSNorm's default.
        stored
            .number()
            .or(stored.is_none().then_some(f32::EPSILON.into()))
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
        let [mean, spread] = match &self.moments {
            Some(both) => both
                .each_ref()
                .map(|it| Tensor::floats(&[it.len()], it).map(Some)),
            None => [["running_mean", "_mean"], ["running_var", "_std"]]
                .map(|[usual, other]| Ok(load(usual)?.or(load(other)?))),
        };
        let (mean, spread) = (mean?, spread?);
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
            (ModuleKind::LayerNorm, Some(weight), _, Some(epsilon), _) => {
                // Behind a convolution, the same tensors are more likely another normalisation's.
                if self.module.is_none() && x.shape.rank() > 2 {
                    return Err(self.unread());
                }
                let is_centred = self.module.and_then(module::name) != Some("RMSNorm");
                let norm = Norm {
                    epsilon,
                    is_centred,
                };
                operators::layer_norm(
                    builder,
                    x,
                    weight.shape(),
                    norm,
                    [Some(weight), bias.as_ref()],
                )
            }
            _ => Err(Error::invalid("its settings are missing")),
        }
    }
}

/// Other normalisations have the same tensors, so without its class it goes by what its name rules out.
fn is_layer_norm(name: &str, has_bias: bool, module: Option<Value>) -> bool {
    let others = [
        "group",
        "groupnorm",
        "gn",
        "instance",
        "batch",
        "batchnorm",
        "bn",
        "rms",
    ];
    match module {
        Some(module) => matches!(module::name(module), Some("LayerNorm" | "RMSNorm")),
        None => has_bias && !names::says(name.rsplit('.').next().unwrap_or(name), &others),
    }
}
