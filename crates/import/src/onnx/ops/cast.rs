//! Casts that change no value.

use half::{bf16, f16};
use safecount_core::error::{Error, Result};

use crate::onnx::node::{Node, required};
use crate::onnx::stored;
use crate::tensor::{Data, Element, Tensor, TensorBuilder};

/// A float64 holds every integer up to this one.
const LARGEST_EXACT_INTEGER: u64 = 1 << 53;

pub(super) fn cast(node: &mut Node, builder: &mut TensorBuilder) -> Result<Tensor> {
    let target = stored::element(required(node.int("to")?, "to")?)?;
    convert(node, builder, target)
}

pub(super) fn cast_like(node: &mut Node, builder: &mut TensorBuilder) -> Result<Tensor> {
    let target = node.input(1)?.element;
    convert(node, builder, target)
}

fn convert(node: &mut Node, builder: &mut TensorBuilder, target: Element) -> Result<Tensor> {
    // These concern only 8-bit floats.
    node.ignore("saturate");
    node.ignore("round_mode");
    let value = node.input(0)?;
    let source = value.element;
    if source == target {
        return Ok(value);
    }
    builder.spend(value.shape.elements())?;
    let data = match &value.data {
        Data::Integers(values) if !target.is_float() => {
            let fits = values.iter().all(|&value| holds(target, value as f64));
            fits.then(|| value.data.clone())
        }
        Data::Integers(values) => {
            let floats = values.iter().map(|&value| {
                let exact = value.unsigned_abs() <= LARGEST_EXACT_INTEGER;
                (exact && holds(target, value as f64)).then_some(value as f64)
            });
            floats.collect::<Option<_>>().map(Data::Floats)
        }
        Data::Floats(values) if !values.iter().all(|&value| holds(target, value)) => None,
        Data::Floats(values) if !target.is_float() => {
            Some(Data::Integers(values.iter().map(|&v| v as i64).collect()))
        }
        Data::Floats(_) => Some(value.data.clone()),
        Data::Ends(values) => {
            let fits = target.is_float() && values.iter().all(|&value| holds(target, value));
            fits.then(|| value.data.clone())
        }
        Data::Chosen(_) => (target.bytes() >= 4).then(|| value.data.clone()),
        Data::Computed { .. } | Data::Normalised(_) | Data::LogSum(_) => {
            let widens = target.is_float() && target.bytes() > source.bytes();
            widens.then(|| value.data.clone())
        }
    };
    let data = data.ok_or_else(|| {
        Error::unsupported(format!(
            "a cast from {source} to {target} changes values; export the policy in float32"
        ))
    })?;
    Ok(Tensor {
        shape: value.shape,
        element: target,
        data,
    })
}

fn holds(element: Element, value: f64) -> bool {
    let stored: f64 = match element {
        Element::Float16 => f16::from_f64(value).into(),
        Element::BFloat16 => bf16::from_f64(value).into(),
        Element::Float32 => (value as f32).into(),
        Element::Float64 => value,
        Element::Bool => (value != 0.0).into(),
        Element::Int32 => (value as i32).into(),
        Element::Int64 => value as i64 as f64,
    };
    stored == value
}
