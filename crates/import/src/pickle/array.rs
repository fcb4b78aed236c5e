//! Strided views of stored numbers, which is what both NumPy and PyTorch save.

use half::{bf16, f16};
use safecount_core::error::{Error, Result};

pub(super) const MAX_RANK: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Element {
    Half,
    BrainHalf,
    Single,
    Double,
    /// With its size in bytes, from 1 to 8.
    Signed(usize),
    Unsigned(usize),
}

/// Every element lies inside `bytes`.
#[derive(Clone)]
pub(crate) struct Array<'a> {
    bytes: &'a [u8],
    element: Element,
    is_big_endian: bool,
    shape: Vec<usize>,
    strides: Vec<usize>,
}

impl Element {
    pub(crate) fn size(self) -> usize {
        match self {
            Self::Half | Self::BrainHalf => 2,
            Self::Single => 4,
            Self::Double => 8,
            Self::Signed(size) | Self::Unsigned(size) => size,
        }
    }

    fn decode(self, bits: u64) -> f64 {
        match self {
            Self::Half => f16::from_bits(bits as u16).into(),
            Self::BrainHalf => bf16::from_bits(bits as u16).into(),
            Self::Single => f32::from_bits(bits as u32).into(),
            Self::Double => f64::from_bits(bits),
            Self::Signed(size) => (((bits << (64 - 8 * size)) as i64) >> (64 - 8 * size)) as f64,
            Self::Unsigned(_) => bits as f64,
        }
    }
}

impl<'a> Array<'a> {
    /// `strides` count elements. Without them, the last axis varies fastest.
    pub(crate) fn new(
        bytes: &'a [u8],
        element: Element,
        shape: Vec<usize>,
        strides: Option<Vec<usize>>,
    ) -> Result<Self> {
        let strides = strides.unwrap_or_else(|| {
            let after = |axis: usize| count(&shape[axis + 1..]);
            (0..shape.len().min(MAX_RANK)).map(after).collect()
        });
        let reach =
            |(size, stride): (&usize, &usize)| size.saturating_sub(1).saturating_mul(*stride);
        let last = shape.iter().zip(&strides).map(reach);
        let last = last.fold(0, usize::saturating_add);
        let stored = bytes.len() / element.size();
        // Strides of 0 repeat elements, and so could make much of little.
        let fits = last < stored && count(&shape) <= stored.max(1 << 16);
        if strides.len() != shape.len() || !(fits || shape.contains(&0)) {
            return Err(Error::invalid(format!(
                "the shape {shape:?} does not fit the {stored} numbers stored for it"
            )));
        }
        Ok(Self {
            bytes,
            element,
            is_big_endian: false,
            shape,
            strides,
        })
    }

    pub(crate) fn big_endian(self, is_big_endian: bool) -> Self {
        Self {
            is_big_endian,
            ..self
        }
    }

    pub(crate) fn shape(&self) -> &[usize] {
        &self.shape
    }

    pub(crate) fn len(&self) -> usize {
        count(&self.shape)
    }

    pub(crate) fn is_float(&self) -> bool {
        !matches!(self.element, Element::Signed(_) | Element::Unsigned(_))
    }

    /// The elements, with the last axis varying fastest.
    pub(crate) fn values(&self) -> Vec<f64> {
        let size = self.element.size();
        let value = |mut index: usize| {
            let mut position = 0;
            for (length, stride) in self.shape.iter().zip(&self.strides).rev() {
                position += index % length * stride;
                index /= length;
            }
            let bytes = self.bytes[position * size..][..size].iter();
            let join = |bits: u64, byte: &u8| bits << 8 | u64::from(*byte);
            self.element.decode(match self.is_big_endian {
                true => bytes.fold(0, join),
                false => bytes.rev().fold(0, join),
            })
        };
        (0..self.len()).map(value).collect()
    }
}

fn count(shape: &[usize]) -> usize {
    shape.iter().fold(1, |all, size| size.saturating_mul(all))
}
