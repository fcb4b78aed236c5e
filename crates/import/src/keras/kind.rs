//! The kinds of layer that are refused whatever their operands.

use safecount_core::error::{Error, Result};

use super::call::check_float;
use super::config::{LayerConfig, is_standard};
use crate::tensorflow::{quantised, recurrent};

/// Names what no description can repair, before any fault in the layer's operands.
pub(super) fn check_kind(layer: &LayerConfig) -> Result<()> {
    let class = layer.class;
    if class == "Bidirectional" || ["LSTM", "GRU", "RNN"].iter().any(|it| class.contains(it)) {
        return Err(recurrent("this layer"));
    }
    if class.contains("Quantize")
        || ["QDense", "QConv", "QActivation"]
            .iter()
            .any(|it| class.starts_with(it))
        || !layer.config["quantization_config"].is_null()
    {
        return Err(quantised("this layer"));
    }
    if !is_standard(layer.entry) {
        return Err(unknown());
    }
    check_float(&layer.config["dtype"])
}

pub(super) fn unknown() -> Error {
    Error::unsupported(
        "this layer is not supported; if it is your own, export the model as a SavedModel, \
         which records what it computes",
    )
}
