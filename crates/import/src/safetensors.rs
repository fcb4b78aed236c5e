//! safetensors files, which hold a state dict in no particular order.

use ::safetensors::{Dtype, SafeTensors};
use safecount_core::error::{Error, Result};
use safecount_core::limits::Limit;

use super::pickle::{Array, Element};
use super::{Hints, Imported, torch};

/// It takes many times its size in memory.
const HEADER: Limit = Limit::new("its header holds", 8 << 20, "bytes");

pub(super) fn read(bytes: &[u8], hints: &Hints) -> Result<Imported> {
    let header = bytes.first_chunk().map_or(0, |it| u64::from_le_bytes(*it));
    // One that does not fit the file is damaged, which says more.
    if header < bytes.len() as u64 {
        HEADER.check(header)?;
    }
    let file = SafeTensors::deserialize(bytes).map_err(|cause| {
        let cause = torch::shown(&cause.to_string());
        Error::invalid(format!("a truncated or damaged safetensors file ({cause})"))
    })?;
    let mut tensors = Vec::new();
    for (name, view) in file.tensors() {
        let array = element(view.dtype())
            .and_then(|element| Array::new(view.data(), element, view.shape().into(), None));
        let array = array.map_err(|error| error.at(format!("`{}`", torch::shown(&name))))?;
        tensors.push((name, array));
    }
    tensors.sort_by(|left, right| left.0.cmp(&right.0));
    let header = SafeTensors::read_metadata(bytes).map_err(Error::invalid)?.1;
    let entries = header.metadata().iter().flatten();
    let numbers = entries.filter(|it| it.1.contains(char::is_numeric));
    let mut metadata: Vec<_> = numbers.map(|it| it.0.clone()).collect();
    metadata.sort();
    torch::read_named(tensors, metadata, hints, "safetensors")
}

fn element(dtype: Dtype) -> Result<Element> {
    Ok(match dtype {
        Dtype::F16 => Element::Half,
        Dtype::BF16 => Element::BrainHalf,
        Dtype::F32 => Element::Single,
        Dtype::F64 => Element::Double,
        Dtype::I8 | Dtype::I16 | Dtype::I32 | Dtype::I64 => Element::Signed(dtype.bitsize() / 8),
        Dtype::BOOL | Dtype::U8 | Dtype::U16 | Dtype::U32 | Dtype::U64 => {
            Element::Unsigned(dtype.bitsize() / 8)
        }
        _ if dtype.bitsize() <= 8 => return Err(torch::quantised()),
        _ => return Err(Error::unsupported(format!("{dtype} numbers are not read"))),
    })
}
