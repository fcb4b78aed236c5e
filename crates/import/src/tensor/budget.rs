//! Bounds the time and memory of lowering: broadcasting, shared weights and nested calls all let a
//! tiny file describe a huge network. The unit is one element that is written out.

use safecount_core::error::{Error, Result};

use super::value::{Data, Tensor};

/// What any file may spend. Each of its bytes adds a little.
const BASE: usize = 1 << 24;
const PER_BYTE: usize = 4;
const MOST: usize = 1 << 26;

/// An operator's result and step take the memory of this many elements, however few they hold.
pub(super) const OPERATOR: usize = 32;

pub(super) struct Budget {
    for_size: usize,
    spent: usize,
}

impl Budget {
    pub(super) fn new(file_size: usize) -> Self {
        Self {
            for_size: file_size.saturating_mul(PER_BYTE).min(MOST - BASE),
            spent: 0,
        }
    }

    /// After one failure all spending fails, since some formats go on past an error.
    pub(super) fn spend(&mut self, elements: usize) -> Result<()> {
        self.spent = self.spent.saturating_add(elements);
        match self.spent > BASE + self.for_size {
            true => Err(too_large()),
            false => Ok(()),
        }
    }

    /// For a model that is lowered several times. `earlier` adds up what its size does not explain.
    pub(super) fn add_to(&self, earlier: &mut usize) -> Result<()> {
        *earlier = earlier.saturating_add(self.spent.saturating_sub(self.for_size));
        match *earlier > 4 * BASE {
            true => Err(too_large()),
            false => Ok(()),
        }
    }
}

/// What an operator may spend on looking at an operand, whatever becomes of it.
pub(super) fn reading(value: &Tensor) -> usize {
    match value.data {
        // Lists of axes and sizes are copied and walked, and an empty tensor's other axes too.
        Data::Integers(_) => 1 + value.shape.span(),
        _ if value.shape.elements() == 0 => value.shape.span(),
        _ => 1 + value.shape.elements() / 8,
    }
}

fn too_large() -> Error {
    Error::unsupported("the network is too large once its tensors are written out")
}
