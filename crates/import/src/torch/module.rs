//! Pickled modules. Only PyTorch's own classes are known; any other `forward` is not in the file.

use safecount_core::error::{Error, Result};
use safecount_core::network::{Activation, Head};

use super::{ConvolutionSettings, MAX_NAME, hooked};
use crate::LayerEnd;
use crate::pickle::Value;

/// PyTorch's softplus is its argument above a threshold. From this one on, float32 cannot tell.
pub(crate) const FAR_THRESHOLD: f64 = 17.0;

/// A module's own name, if it is one of `torch.nn`.
fn builtin(class: &str) -> Option<&str> {
    class.strip_prefix("torch.nn.modules.")?.rsplit('.').next()
}

pub(super) fn name(module: Value<'_>) -> Option<&str> {
    builtin(module.class()?)
}

pub(super) fn is_builtin(module: Value) -> bool {
    name(module).is_some()
}

pub(super) fn has_weights(module: Value) -> bool {
    let read = [
        "Linear",
        "Conv1d",
        "Conv2d",
        "BatchNorm1d",
        "BatchNorm2d",
        "LayerNorm",
        "RMSNorm",
    ];
    name(module).is_some_and(|it| read.contains(&it))
}

/// Whether it changes nothing once `eval()` is called.
pub(super) fn is_identity(module: Value) -> bool {
    name(module).is_some_and(|it| it == "Identity" || it.contains("Dropout"))
}

pub(super) fn is_unread_without_weights(module: Value) -> bool {
    let parameters = module.attribute("_parameters");
    let has_none = parameters.is_none_or(|all| all.entries().all(|it| it.1.is_none()));
    let unread = ["Pool", "LayerNorm", "GroupNorm", "InstanceNorm", "RMSNorm"];
    let uses_batch = module
        .attribute("track_running_stats")
        .and_then(Value::bool)
        == Some(false);
    has_none
        && name(module).is_some_and(|name| uses_batch || unread.iter().any(|it| name.contains(it)))
}

pub(super) fn refuse_hooks(module: Value) -> Result<()> {
    let has = |key| {
        module
            .attribute(key)
            .is_some_and(|it| it.entries().len() > 0)
    };
    match has("_forward_hooks")
        || has("_forward_pre_hooks")
        || module.attribute("forward").is_some()
    {
        true => Err(hooked()),
        false => Ok(()),
    }
}

/// What a class of `torch.nn` computes when it is made without arguments.
pub(crate) fn default_end(class: &str) -> Option<LayerEnd> {
    end(builtin(class)?, |_, default| Some(default), None)
        .filter(|it| !matches!(it, LayerEnd::Head(_)))
}

fn end(
    name: &str,
    setting: impl Fn(&str, f64) -> Option<f64>,
    approximate: Option<&str>,
) -> Option<LayerEnd> {
    Some(LayerEnd::Activation(match name {
        "ReLU" => Activation::Relu,
        "LeakyReLU" => Activation::leaky_relu(setting("negative_slope", 0.01)?),
        "ELU" => Activation::elu(setting("alpha", 1.0)?),
        "Hardtanh" => Activation::clip(setting("min_val", -1.0)?, setting("max_val", 1.0)?),
        "ReLU6" => Activation::clip(setting("min_val", 0.0)?, setting("max_val", 6.0)?),
        "Tanh" => Activation::TANH,
        "Sigmoid" => Activation::SIGMOID,
        "SiLU" => Activation::SILU,
        "Softsign" => Activation::SOFTSIGN,
        "GELU" => gelu(approximate)?,
        "Mish" => Activation::MISH,
        "Softplus"
            if setting("beta", 1.0)? == 1.0 && setting("threshold", 20.0)? >= FAR_THRESHOLD =>
        {
            Activation::SOFTPLUS
        }
        "SELU" => return Some(LayerEnd::Selu),
        "Identity" => return Some(LayerEnd::Linear),
        "Softmax" => return Some(LayerEnd::Head(Head::Softmax)),
        "LogSoftmax" => return Some(LayerEnd::Head(Head::LogSoftmax)),
        _ => return None,
    }))
}

pub(super) fn gelu(approximate: Option<&str>) -> Option<Activation> {
    match approximate {
        None | Some("none") => Some(Activation::GELU),
        Some("tanh") => Some(Activation::GELU_TANH),
        Some(_) => None,
    }
}

pub(super) fn stored_end(module: Value) -> Result<LayerEnd> {
    let setting = |key: &str, _| module.attribute(key)?.number();
    let approximate = module
        .attribute("approximate")
        .map(|it| it.text().unwrap_or("?"));
    name(module)
        .and_then(|it| end(it, setting, approximate))
        .ok_or_else(|| {
            let class = module.class().unwrap_or("this");
            Error::unsupported(format!("`{class}` is not among the layers that are read"))
        })
}

pub(super) fn window(module: Value) -> Result<ConvolutionSettings> {
    let text = |key| module.attribute(key).and_then(Value::text);
    let mode = module
        .attribute("padding_mode")
        .map(|it| it.text().unwrap_or("?"));
    if let Some(mode) = mode.filter(|&it| it != "zeros") {
        let cause = format!(
            "only zeros are read as padding, not `{}`",
            super::shown(mode)
        );
        return Err(Error::unsupported(cause));
    }
    let sizes = |key| {
        let sizes = module.attribute(key).and_then(Value::sizes);
        sizes.ok_or_else(|| Error::invalid(format!("its `{key}` is damaged")))
    };
    Ok(ConvolutionSettings {
        stride: sizes("stride")?,
        padding: match text("padding") {
            Some("same") => None,
            Some("valid") => Some(vec![0]),
            _ => Some(sizes("padding")?),
        },
        dilation: sizes("dilation")?,
    })
}

pub(super) fn key_name(key: Value) -> String {
    match key.text() {
        Some(text) => text.chars().take(MAX_NAME + 1).collect(),
        None => key.int().map_or("?".into(), |it| it.to_string()),
    }
}
