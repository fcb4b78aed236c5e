//! Reads FlatBuffers tables, checking every offset.

use safecount_core::error::{Error, Result};
use safecount_core::limits::Limit;

/// In one list. Its entries may all be one table, and take four bytes each.
const TABLES: Limit = Limit::new("the model has", 1 << 16, "tensors or operators");

/// The default has no fields, like a table that was left out.
#[derive(Clone, Copy, Default)]
pub(super) struct Table<'a> {
    file: &'a [u8],
    start: usize,
    /// For each field, its 16-bit offset from `start`, or 0.
    slots: &'a [u8],
}

impl<'a> Table<'a> {
    pub(super) fn root(file: &'a [u8]) -> Result<Self> {
        Self::at(file, follow(file, 0)?)
    }

    fn at(file: &'a [u8], start: usize) -> Result<Self> {
        let back = i64::from(i32::from_le_bytes(array(file, start)?));
        let layout = usize::try_from(start as i64 - back).map_err(|_| damaged())?;
        let length = u16::from_le_bytes(array(file, layout)?).into();
        let slots = range(file, layout, length)?.get(4..).ok_or_else(damaged)?;
        Ok(Self { file, start, slots })
    }

    fn position(&self, field: usize) -> Option<usize> {
        let offset = u16::from_le_bytes(array(self.slots, 2 * field).ok()?);
        (offset != 0).then(|| self.start + usize::from(offset))
    }

    pub(super) fn has(&self, field: usize) -> bool {
        self.position(field).is_some()
    }

    /// The number of the last field that is set, if any is.
    pub(super) fn last_field(&self) -> Option<usize> {
        (0..self.slots.len() / 2).rfind(|&field| self.has(field))
    }

    /// A number's bytes, which are zero for a field that was left out.
    fn scalar<const N: usize>(&self, field: usize) -> Result<[u8; N]> {
        (self.position(field)).map_or(Ok([0; N]), |at| array(self.file, at))
    }

    pub(super) fn byte(&self, field: usize) -> Result<u8> {
        self.scalar(field).map(u8::from_le_bytes)
    }

    pub(super) fn flag(&self, field: usize) -> Result<bool> {
        Ok(self.byte(field)? != 0)
    }

    pub(super) fn int(&self, field: usize) -> Result<i64> {
        Ok(i32::from_le_bytes(self.scalar(field)?).into())
    }

    pub(super) fn long(&self, field: usize) -> Result<i64> {
        self.scalar(field).map(i64::from_le_bytes)
    }

    pub(super) fn float(&self, field: usize) -> Result<f64> {
        Ok(f32::from_le_bytes(self.scalar(field)?).into())
    }

    pub(super) fn table(&self, field: usize) -> Result<Self> {
        match self.position(field) {
            Some(at) => Self::at(self.file, follow(self.file, at)?),
            None => Ok(Self::default()),
        }
    }

    /// Where a vector's elements start, and their bytes.
    fn vector(&self, field: usize, element_size: usize) -> Result<(usize, &'a [u8])> {
        let Some(at) = self.position(field) else {
            return Ok((0, &[]));
        };
        let start = follow(self.file, at)?;
        let count = u32::from_le_bytes(array(self.file, start)?) as usize;
        let bytes = range(self.file, start + 4, count.saturating_mul(element_size))?;
        Ok((start + 4, bytes))
    }

    pub(super) fn bytes(&self, field: usize) -> Result<&'a [u8]> {
        Ok(self.vector(field, 1)?.1)
    }

    /// A name, cut to a length that suits a message.
    pub(super) fn name(&self, field: usize) -> Result<String> {
        let bytes = self.bytes(field)?;
        Ok(String::from_utf8_lossy(bytes.get(..200).unwrap_or(bytes)).into())
    }

    /// Sizes, axes or tensors' numbers, of which there are never many.
    pub(super) fn ints(&self, field: usize) -> Result<Vec<i64>> {
        let (chunks, _) = self.vector(field, 4)?.1.as_chunks();
        if chunks.len() > 1024 {
            return Err(damaged());
        }
        Ok(Vec::from_iter(
            chunks.iter().map(|&it| i32::from_le_bytes(it).into()),
        ))
    }

    pub(super) fn tables(&self, field: usize) -> Result<Vec<Self>> {
        let (start, bytes) = self.vector(field, 4)?;
        TABLES.check(bytes.len() / 4)?;
        let offsets = (start..start + bytes.len()).step_by(4);
        (offsets.map(|at| Self::at(self.file, follow(self.file, at)?))).collect()
    }
}

pub(super) fn range(file: &[u8], start: usize, length: usize) -> Result<&[u8]> {
    let rest = file.get(start..).ok_or_else(damaged)?;
    rest.get(..length).ok_or_else(damaged)
}

fn array<const N: usize>(file: &[u8], at: usize) -> Result<[u8; N]> {
    range(file, at, N)?.try_into().map_err(|_| damaged())
}

fn follow(file: &[u8], at: usize) -> Result<usize> {
    let offset = u32::from_le_bytes(array(file, at)?) as usize;
    at.checked_add(offset).ok_or_else(damaged)
}

pub(super) fn damaged() -> Error {
    Error::invalid("the TFLite model is truncated or damaged")
}
