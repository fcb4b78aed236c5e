//! Decodes stored tensors.

use std::rc::Rc;

use half::{bf16, f16};
use safecount_core::error::{Error, Result};

use super::proto;
use crate::tensor::{Data, Element, Shape, Tensor};

pub(super) fn decode(tensor: &proto::Tensor) -> Result<Tensor> {
    let shape = Shape::from_signed(&tensor.dims)?;
    let element = element(tensor.element.into())?;
    let data = if tensor.raw.is_empty() {
        typed(tensor, element)
    } else {
        let (given, needed) = (tensor.raw.len(), shape.elements() * element.bytes());
        if given != needed {
            return Err(Error::invalid(format!(
                "it holds {given} bytes, but {element} of shape {shape} takes {needed}"
            )));
        }
        raw(&tensor.raw, element)
    };
    let given = match &data {
        Elements::Integers(values) => values.len(),
        Elements::Floats(values) => values.len(),
    };
    if given != shape.elements() {
        return Err(Error::invalid(format!(
            "it holds {given} elements, but its shape is {shape}"
        )));
    }
    let data = match data {
        Elements::Integers(values) => Data::Integers(values),
        Elements::Floats(values) => Data::floats(values)?,
    };
    Ok(Tensor {
        shape,
        element,
        data,
    })
}

enum Elements {
    Integers(Rc<[i64]>),
    Floats(Rc<[f64]>),
}

fn typed(tensor: &proto::Tensor, element: Element) -> Elements {
    use Elements::{Floats, Integers};
    let bits = tensor.int32s.iter().map(|&bits| bits as u16);
    match element {
        Element::Float16 => Floats(bits.map(|bits| f16::from_bits(bits).into()).collect()),
        Element::BFloat16 => Floats(bits.map(|bits| bf16::from_bits(bits).into()).collect()),
        Element::Float32 => Floats(tensor.floats.iter().map(|&value| value.into()).collect()),
        Element::Float64 => Floats(tensor.doubles.as_slice().into()),
        Element::Bool => Integers(tensor.int32s.iter().map(|&v| (v != 0).into()).collect()),
        Element::Int32 => Integers(tensor.int32s.iter().map(|&value| value.into()).collect()),
        Element::Int64 => Integers(tensor.int64s.as_slice().into()),
    }
}

fn raw(bytes: &[u8], element: Element) -> Elements {
    use Elements::{Floats, Integers};
    match element {
        Element::Float16 => Floats(each(bytes, f16::from_le_bytes)),
        Element::BFloat16 => Floats(each(bytes, bf16::from_le_bytes)),
        Element::Float32 => Floats(each(bytes, f32::from_le_bytes)),
        Element::Float64 => Floats(each(bytes, f64::from_le_bytes)),
        Element::Bool => Integers(each(bytes, |[byte]| byte != 0)),
        Element::Int32 => Integers(each(bytes, i32::from_le_bytes)),
        Element::Int64 => Integers(each(bytes, i64::from_le_bytes)),
    }
}

fn each<const N: usize, Narrow: Into<Wide>, Wide>(
    bytes: &[u8],
    read: impl Fn([u8; N]) -> Narrow,
) -> Rc<[Wide]> {
    let (chunks, _) = bytes.as_chunks();
    chunks.iter().map(|&chunk| read(chunk).into()).collect()
}

/// The type that ONNX gives this number.
pub(super) fn element(code: i64) -> Result<Element> {
    let name = match code {
        1 => return Ok(Element::Float32),
        6 => return Ok(Element::Int32),
        7 => return Ok(Element::Int64),
        9 => return Ok(Element::Bool),
        10 => return Ok(Element::Float16),
        11 => return Ok(Element::Float64),
        16 => return Ok(Element::BFloat16),
        2 => "uint8".into(),
        3 => "int8".into(),
        4 => "uint16".into(),
        5 => "int16".into(),
        8 => "string".into(),
        12 => "uint32".into(),
        13 => "uint64".into(),
        _ => format!("number {code}"),
    };
    let advice = match code {
        2..=5 | 17..=26 => "; if the model is quantised, export the float one",
        _ => "",
    };
    Err(Error::unsupported(format!(
        "element type {name} is not supported{advice}"
    )))
}
