//! Activations, whether they are named, layers of their own or serialised inside another layer.

use safecount_core::error::{Error, Result};
use safecount_core::network::{Activation, Head};
use serde_json::Value;

use super::call::{CallSite, major};
use super::config::{LayerConfig, is_standard};
use super::json::shown;
use super::kind::check_kind;
use crate::tensor::{SELU, Tensor};

/// The slope of the function `leaky_relu`, and that of the layer `LeakyReLU`.
pub(super) const FUNCTION_SLOPE: f64 = 0.2;
const LAYER_SLOPE: f64 = 0.3;

/// Applies the layer's option `activation`.
pub(super) fn follow(site: &mut CallSite, value: Tensor) -> Result<Tensor> {
    match site.option("activation") {
        None => Ok(value),
        Some(entry) => serialised(site, entry, &value).map_err(|error| error.at("activation")),
    }
}

fn serialised(site: &mut CallSite, entry: &Value, value: &Tensor) -> Result<Tensor> {
    let unknown = || Error::unsupported(format!("{} is not supported", shown(entry)));
    if let Some(name) = entry.as_str() {
        return named(site, name, value)?.ok_or_else(unknown);
    }
    if entry["class_name"] == "function" {
        let name = entry["config"].as_str().ok_or_else(unknown)?;
        // Keras 3 files all other packages under `builtins`, TensorFlow and the user's code alike.
        // A name is trusted where it leaves no constant open.
        let is_open = matches!(name, "leaky_relu" | "elu" | "celu" | "hard_sigmoid");
        if !is_standard(entry) && (entry["module"] != "builtins" || is_open) {
            return Err(Error::unsupported(format!(
                "`{}` is a function from outside Keras, which the file only names; \
                 use the one in `keras.activations`, or export the model as a SavedModel",
                name.escape_debug()
            )));
        }
        return named(site, name, value)?.ok_or_else(unknown);
    }
    let inner = LayerConfig::parse(entry)?;
    check_kind(&inner)?;
    let mut site = site.inner(&inner);
    let result = layer(&mut site, value)?.ok_or_else(unknown)?;
    site.check_all_read().map(|()| result)
}

/// `None` if the name is not known.
pub(super) fn named(site: &mut CallSite, name: &str, value: &Tensor) -> Result<Option<Tensor>> {
    let activation = match name {
        "linear" => return Ok(Some(value.clone())),
        "softmax" | "softmax_v2" => {
            return site.builder.softmax(value, Head::Softmax, -1).map(Some);
        }
        "log_softmax" | "log_softmax_v2" => {
            return site.builder.softmax(value, Head::LogSoftmax, -1).map(Some);
        }
        "selu" => return site.builder.selu(value, SELU).map(Some),
        "hard_sigmoid" => return hard_sigmoid(site, value).map(Some),
        "relu" => Activation::Relu,
        "relu6" => Activation::clip(0.0, 6.0),
        "leaky_relu" => Activation::leaky_relu(site.rounded(FUNCTION_SLOPE)),
        "hard_tanh" => Activation::clip(-1.0, 1.0),
        "tanh" => Activation::TANH,
        "sigmoid" => Activation::SIGMOID,
        "elu" | "celu" => Activation::elu(1.0),
        "silu" | "swish" => Activation::SILU,
        "softsign" => Activation::SOFTSIGN,
        "gelu" => Activation::GELU,
        "mish" => Activation::MISH,
        "softplus" => Activation::SOFTPLUS,
        _ => return Ok(None),
    };
    site.builder.activate(value, activation).map(Some)
}

/// Its slope is 1/5 in Keras 2, and 1/6 in Keras 3.
fn hard_sigmoid(site: &mut CallSite, value: &Tensor) -> Result<Tensor> {
    let builder = &mut *site.builder;
    match site.source.version.as_deref().and_then(major) {
        Some(2) => builder.hard_sigmoid(value, 0.2_f32.into(), 0.5),
        Some(3) => builder.hard_sigmoid_by_sixths(value),
        _ => Err(Error::unsupported(
            "hard_sigmoid differs between Keras 2 and 3, and the file names neither",
        )),
    }
}

/// `None` if the layer is no activation.
pub(super) fn layer(site: &mut CallSite, value: &Tensor) -> Result<Option<Tensor>> {
    Ok(Some(match site.layer.class {
        "Activation" => follow(site, value.clone())?,
        "ReLU" => relu(site, value)?,
        "LeakyReLU" => {
            let slope = site.number("negative_slope")?.or(site.number("alpha")?);
            let slope = slope.unwrap_or(site.rounded(LAYER_SLOPE));
            site.builder
                .activate(value, Activation::leaky_relu(slope))?
        }
        "ELU" => {
            let alpha = site.number("alpha")?.unwrap_or(1.0);
            site.builder.activate(value, Activation::elu(alpha))?
        }
        "PReLU" => {
            // The slopes' own shape shows which axes share them.
            site.option("shared_axes");
            let slopes = site.weight("alpha")?;
            site.builder.prelu(value, &slopes)?
        }
        "ThresholdedReLU" if site.layer.config["theta"] == 0.0 => {
            site.option("theta");
            site.builder.activate(value, Activation::Relu)?
        }
        "Softmax" => {
            // This concerns only masks, which are refused.
            site.option("robust_masking");
            let axis = site.softmax_axis(value)?;
            site.builder.softmax(value, Head::Softmax, axis)?
        }
        _ => return Ok(None),
    }))
}

fn relu(site: &mut CallSite, value: &Tensor) -> Result<Tensor> {
    let slope = site.number("negative_slope")?.unwrap_or(0.0);
    let most = site.number("max_value")?;
    if site.number("threshold")?.is_some_and(|it| it != 0.0) {
        let cause = "a `threshold` other than 0 makes it jump, which is not supported";
        return Err(Error::unsupported(cause));
    }
    let builder = &mut *site.builder;
    match most {
        None => builder.activate(value, Activation::leaky_relu(slope)),
        Some(most) if slope == 0.0 => builder.activate(value, Activation::clip(0.0, most)),
        Some(most) if most >= 0.0 => {
            let capped = builder.activate(value, Activation::clip(f64::NEG_INFINITY, most))?;
            builder.activate(&capped, Activation::leaky_relu(slope))
        }
        Some(_) => Err(Error::invalid("`max_value` is below 0")),
    }
}
