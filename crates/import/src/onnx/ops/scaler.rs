//! The `Scaler` of the domain ai.onnx.ml, which skl2onnx writes for a `StandardScaler`.

use safecount_core::error::{Error, Result};

use crate::onnx::node::{Node, required};
use crate::tensor::{Element, Operation, Tensor, TensorBuilder};

/// `(input - offset) * scale`.
pub(super) fn scaler(node: &mut Node, builder: &mut TensorBuilder) -> Result<Tensor> {
    let value = node.input(0)?;
    if value.element != Element::Float32 || value.shape.rank() > 2 {
        return Err(Error::unsupported(
            "only rows of float32 features are supported",
        ));
    }
    let offsets = required(node.floats("offset")?, "offset")?;
    let factors = required(node.floats("scale")?, "scale")?;
    let shifts = Tensor::floats(&[offsets.len()], &offsets)?.map(|offset| -offset)?;
    let factors = Tensor::floats(&[factors.len()], &factors)?;
    let shifts = builder.broadcast(&shifts, &value.shape)?;
    let factors = builder.broadcast(&factors, &value.shape)?;
    let centred = builder.apply(Operation::Add, &value, &shifts)?;
    builder.apply(Operation::Multiply, &centred, &factors)
}
