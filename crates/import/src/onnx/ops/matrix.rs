//! `Gemm`: a matrix product with factors and a bias.

use safecount_core::error::{Error, Result};

use crate::onnx::node::Node;
use crate::tensor::{Operation, Tensor, TensorBuilder};

pub(super) fn gemm(node: &mut Node, builder: &mut TensorBuilder) -> Result<Tensor> {
    let (a, b) = (node.input(0)?, node.input(1)?);
    // Opset 29 lets A have any number of leading axes.
    if b.shape.rank() != 2 || (a.shape.rank() != 2 && node.opset < 29) {
        return Err(Error::invalid(format!(
            "shapes {} and {} are not both matrices",
            a.shape, b.shape
        )));
    }
    let transposed = [
        node.flag("transA", false)? && a.shape.rank() > 1,
        node.flag("transB", false)?,
    ];
    // Before opset 7 this permits the broadcasting of C, which later opsets always permit.
    node.ignore("broadcast");
    let alpha = node.float("alpha")?.unwrap_or(1.0);
    let beta = node.float("beta")?.unwrap_or(1.0);
    let product = builder.product([&a, &b], transposed)?;
    let product = builder.with_scalar(Operation::Multiply, &product, alpha)?;
    let Some(c) = node.optional_input(2).filter(|_| beta != 0.0) else {
        return Ok(product);
    };
    let c = builder.broadcast(&c, &product.shape)?;
    let c = builder.with_scalar(Operation::Multiply, &c, beta)?;
    builder.apply(Operation::Add, &product, &c)
}
