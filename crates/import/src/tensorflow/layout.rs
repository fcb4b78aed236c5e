//! TensorFlow's own ways to slice, pad and rearrange.

use safecount_core::error::{Error, Result};

use super::sizes;
use crate::tensor::{Index, PadMode, Tensor, TensorBuilder, shape};

impl Index {
    /// The subscript of a `StridedSlice`. The masks are begin, end, ellipsis, new axis and shrink.
    pub(crate) fn strided(limits: [&Tensor; 3], masks: [i64; 5]) -> Result<Vec<Self>> {
        let [starts, stops, steps] = limits.map(Tensor::as_integers);
        let (starts, stops, steps) = (starts?, stops?, steps?);
        if starts.len() != stops.len() || starts.len() != steps.len() || starts.len() > 32 {
            return Err(Error::invalid("its starts, ends and strides do not match"));
        }
        let part = |at: usize| match masks.map(|mask| mask >> at & 1 == 1) {
            [_, _, true, _, _] => Self::Ellipsis,
            [_, _, _, true, _] => Self::NewAxis,
            [_, _, _, _, true] => Self::At(starts[at]),
            [from_start, to_end, ..] => Self::Range(
                (!from_start).then_some(starts[at]),
                (!to_end).then_some(stops[at]),
                steps[at],
            ),
        };
        Ok((0..starts.len()).map(part).collect())
    }
}

impl TensorBuilder {
    /// A size of -1 reaches the end of its axis.
    pub(crate) fn slice(&mut self, [value, starts, lengths]: &[Tensor; 3]) -> Result<Tensor> {
        let pairs = starts.as_integers()?.iter().zip(lengths.as_integers()?);
        let parts = pairs.map(|(&start, &length)| {
            let stop = (length >= 0).then(|| start.saturating_add(length));
            Index::Range(Some(start), stop, 1)
        });
        // One part too many is enough to be refused.
        let parts: Vec<_> = parts.take(value.shape().len() + 1).collect();
        self.index(value, &parts)
    }

    /// `zeros` holds two counts for each axis: before and after.
    pub(crate) fn pad_zeros(&mut self, value: &Tensor, zeros: &[i64]) -> Result<Tensor> {
        if zeros.len() != 2 * value.shape.rank() {
            return Err(Error::invalid(format!(
                "the padding does not fit shape {}",
                value.shape
            )));
        }
        let pads = zeros.as_chunks().0.iter().copied().enumerate();
        self.pad(value, pads, PadMode::Constant, &Tensor::scalar(0.0)?)
    }

    /// Moves each phase of the spatial axes into the batch, which is how graphs spell dilation.
    pub(crate) fn space_to_batch(
        &mut self,
        [value, blocks, zeros]: &[Tensor; 3],
    ) -> Result<Tensor> {
        let blocks = block_sizes(value, blocks)?;
        let mut zeros = [&[0, 0], zeros.as_integers()?].concat();
        zeros.resize(2 * value.shape().len(), 0);
        let mut result = self.pad_zeros(value, &zeros)?;
        for (axis, &block) in blocks.iter().enumerate().rev() {
            let phases = (0..block as i64).map(|at| Index::Range(Some(at), None, block as i64));
            let phases = phases.map(|phase| self.along(&result, axis + 1, phase));
            let phases = phases.collect::<Result<Vec<_>>>()?;
            result = self.concatenate(&phases, 0)?;
        }
        Ok(result)
    }

    pub(crate) fn batch_to_space(
        &mut self,
        [value, blocks, crops]: &[Tensor; 3],
    ) -> Result<Tensor> {
        let blocks = block_sizes(value, blocks)?;
        let (crops, _) = crops.as_integers()?.as_chunks();
        if crops.len() != blocks.len() {
            return Err(Error::invalid("the crops do not fit the blocks"));
        }
        let mut result = value.clone();
        for (axis, (&block, &[before, after])) in (1..).zip(blocks.iter().zip(crops)) {
            let phases = self.split_evenly(&result, 0, block as i64)?;
            let mut shape = phases[0].shape().to_vec();
            shape[axis] *= block;
            let interleaved = self.stack(&phases, axis as i64 + 1)?.reshaped(&shape)?;
            let stop = (shape[axis] as i64).saturating_sub(after);
            result = self.along(&interleaved, axis, Index::range(before, stop))?;
        }
        Ok(result)
    }
}

fn block_sizes(value: &Tensor, blocks: &Tensor) -> Result<Vec<usize>> {
    let blocks = sizes(blocks.as_integers()?)?;
    if !(1..=4096).contains(&shape::count(&blocks)?) || blocks.len() >= value.shape().len() {
        let cause = format!("blocks {blocks:?} do not fit shape {:?}", value.shape());
        return Err(Error::invalid(cause));
    }
    Ok(blocks)
}
