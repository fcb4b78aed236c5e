//! The `Scaler` of the domain ai.onnx.ml, which skl2onnx writes for a `StandardScaler`.

use safecount_core::error::{Error, Result};

use super::arithmetic::{Operation, apply};
use crate::onnx::emitter::Emitter;
use crate::onnx::node::{Node, required};
use crate::onnx::tensor::float_list;
use crate::onnx::value::{Element, Value};

/// `(input - offset) * scale`.
pub(super) fn scaler(node: &mut Node, emitter: &mut Emitter) -> Result<Value> {
    let value = node.input(0)?;
    if value.element != Element::Float32 || value.shape.rank() > 2 {
        return Err(Error::unsupported(
            "only rows of float32 features are supported",
        ));
    }
    let offsets = required(node.floats("offset")?, "offset")?;
    let shifts = float_list(offsets.iter().map(|offset| -offset).collect())?;
    let factors = float_list(required(node.floats("scale")?, "scale")?)?;
    let shifts = emitter.broadcast(&shifts, &value.shape)?;
    let factors = emitter.broadcast(&factors, &value.shape)?;
    let centred = apply(emitter, Operation::Add, &value, &shifts)?;
    apply(emitter, Operation::Multiply, &centred, &factors)
}
