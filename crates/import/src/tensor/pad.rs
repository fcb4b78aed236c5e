//! Padding with a constant, or with a tensor's own elements.

use safecount_core::error::{Error, Result};

use super::builder::TensorBuilder;
use super::shape::Shape;
use super::value::Tensor;

#[derive(Clone, Copy)]
pub(crate) enum PadMode {
    Constant,
    Edge,
    Wrap,
    Reflect,
}

impl TensorBuilder {
    /// `pads` holds axes of `value`, each with its counts before and after. `filler` is the constant.
    pub(crate) fn pad(
        &mut self,
        value: &Tensor,
        pads: impl Iterator<Item = (usize, [i64; 2])>,
        mode: PadMode,
        filler: &Tensor,
    ) -> Result<Tensor> {
        self.charge([value])?;
        let mut value = value.clone();
        for (axis, ends) in pads {
            if ends.iter().any(|pad| pad.unsigned_abs() > 1 << 24) {
                return Err(Error::invalid(format!(
                    "padding {ends:?} does not fit shape {}",
                    value.shape
                )));
            }
            let mut sizes = value.shape.to_vec();
            sizes[axis] = (sizes[axis] as i64 + ends[0] + ends[1]).max(0) as usize;
            let shape = Shape::new(sizes)?;
            self.spend(shape[axis])?;
            let sources = sources(value.shape[axis], ends, mode)?;
            let (size, stride) = (value.shape[axis], value.shape.stride(axis));
            let picks = (0..shape.elements()).map(|at| {
                let (block, along) = (at / stride / sources.len(), at / stride % sources.len());
                let position = |source| (0, (block * size + source) * stride + at % stride);
                sources[along].map_or((1, 0), position)
            });
            value = self.pick(&[&value, filler], shape, picks)?;
        }
        Ok(value)
    }
}

/// For each index along the padded axis, the one that it copies. Negative pads crop, before the
/// others are added.
fn sources(size: usize, [before, after]: [i64; 2], mode: PadMode) -> Result<Vec<Option<usize>>> {
    let (first, kept) = (-before.min(0), size as i64 + before.min(0) + after.min(0));
    if kept < 1 {
        return Err(Error::invalid("it leaves no element of an axis"));
    }
    let source = |at: i64| match mode {
        PadMode::Constant => (0..kept).contains(&at).then_some(at),
        PadMode::Edge => Some(at.clamp(0, kept - 1)),
        PadMode::Wrap => Some(at.rem_euclid(kept)),
        PadMode::Reflect => {
            let period = (2 * (kept - 1)).max(1);
            Some(at.rem_euclid(period).min((-at).rem_euclid(period)))
        }
    };
    let indices = -before.max(0)..kept + after.max(0);
    Ok(indices
        .map(|at| Some((first + source(at)?) as usize))
        .collect())
}
