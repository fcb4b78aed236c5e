//! Operations that move, repeat or drop elements.

use safecount_core::error::{Error, Result};

use super::{Program, Tensor, sizes};

/// One part of a subscript, as in NumPy.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Index {
    At(i64),
    /// Start, stop and step.
    Range(Option<i64>, Option<i64>, i64),
    Ellipsis,
    NewAxis,
}

impl Index {
    pub(crate) fn range(start: i64, stop: i64) -> Self {
        Self::Range(Some(start), Some(stop), 1)
    }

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

impl Program {
    pub(crate) fn index(&mut self, value: &Tensor, parts: &[Index]) -> Result<Tensor> {
        let takes_axis = |part: &&Index| matches!(part, Index::At(_) | Index::Range(..));
        let named = parts.iter().filter(takes_axis).count();
        let spare = value.shape().len().checked_sub(named);
        let mut spare = spare.ok_or_else(|| Error::invalid("the subscript has too many parts"))?;
        let (mut result, mut axis) = (value.clone(), 0);
        for &part in parts {
            result = match part {
                Index::Ellipsis => result,
                Index::NewAxis => self.expand_dims(&result, axis as i64)?,
                Index::At(_) | Index::Range(..) => self.along(&result, axis, part)?,
            };
            axis += match part {
                Index::Ellipsis => std::mem::take(&mut spare),
                Index::At(_) => 0,
                Index::NewAxis | Index::Range(..) => 1,
            };
        }
        Ok(result)
    }

    /// Applies a position or a range to one axis, which must exist.
    pub(super) fn along(&mut self, value: &Tensor, axis: usize, part: Index) -> Result<Tensor> {
        let size = value.shape()[axis] as i64;
        let positions = match part {
            Index::At(position) => Tensor::integers(&[position])?.reshaped(&[])?,
            Index::Range(start, stop, step) if step != 0 => {
                let (first, last) = if step > 0 { (0, size) } else { (size - 1, -1) };
                let place = |at: i64| {
                    (if at < 0 { at + size } else { at }).clamp(first.min(last), first.max(last))
                };
                let (start, stop) = (start.map_or(first, place), stop.map_or(last, place));
                let all = std::iter::successors(Some(start), |at| at.checked_add(step));
                let inside = all.take_while(|&at| if step > 0 { at < stop } else { at > stop });
                Tensor::integers(&inside.collect::<Vec<_>>())?
            }
            _ => return Err(Error::invalid("a step is zero")),
        };
        self.gather(value, &positions, axis as i64)
    }

    pub(crate) fn gather(
        &mut self,
        value: &Tensor,
        positions: &Tensor,
        axis: i64,
    ) -> Result<Tensor> {
        self.apply("Gather", &[value, positions], &[("axis", &[axis])])
    }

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

    /// One of `lengths` may be -1, for the rest.
    pub(crate) fn split(
        &mut self,
        value: &Tensor,
        axis: i64,
        lengths: &[i64],
    ) -> Result<Vec<Tensor>> {
        let axis = value.axis(axis)?;
        let size = value.shape()[axis] as i64;
        let given = (lengths.iter()).fold(0_i64, |all, &it| all.saturating_add(it.max(0)));
        let open = lengths.iter().filter(|&&length| length < 0).count();
        if given > size || open > 1 || (open == 0 && given < size) {
            let cause = format!("its parts do not add up to the size {size} of axis {axis}");
            return Err(Error::invalid(cause));
        }
        let mut next = 0;
        let parts = lengths.iter().map(|&length| {
            let start = next;
            next += if length < 0 { size - given } else { length };
            self.along(value, axis, Index::range(start, next))
        });
        parts.collect()
    }

    pub(crate) fn split_evenly(
        &mut self,
        value: &Tensor,
        axis: i64,
        count: i64,
    ) -> Result<Vec<Tensor>> {
        let size = value.shape()[value.axis(axis)?] as i64;
        if !(1..=size).contains(&count) {
            return Err(Error::invalid(format!(
                "{size} elements make no {count} parts"
            )));
        }
        self.split(value, axis, &vec![size / count; count as usize])
    }

    pub(crate) fn unstack(&mut self, value: &Tensor, axis: i64) -> Result<Vec<Tensor>> {
        let axis = value.axis(axis)?;
        let positions = (0..value.shape()[axis] as i64).map(Index::At);
        positions.map(|at| self.along(value, axis, at)).collect()
    }

    pub(crate) fn concatenate(&mut self, parts: &[Tensor], axis: i64) -> Result<Tensor> {
        self.apply("Concat", &Vec::from_iter(parts), &[("axis", &[axis])])
    }

    pub(crate) fn stack(&mut self, parts: &[Tensor], axis: i64) -> Result<Tensor> {
        let parts = parts.iter().map(|part| self.expand_dims(part, axis));
        let parts = parts.collect::<Result<Vec<_>>>()?;
        self.concatenate(&parts, axis)
    }

    /// One of `shape` may be -1, for the rest.
    pub(crate) fn reshape(&mut self, value: &Tensor, shape: &[i64]) -> Result<Tensor> {
        let shape = Tensor::integers(shape)?;
        self.apply("Reshape", &[value, &shape], &[("allowzero", &[1])])
    }

    /// Without `axes`, it drops all of size 1.
    pub(crate) fn squeeze(&mut self, value: &Tensor, axes: &[i64]) -> Result<Tensor> {
        match axes {
            [] => self.apply("Squeeze", &[value], &[]),
            axes => self.apply("Squeeze", &[value, &Tensor::integers(axes)?], &[]),
        }
    }

    pub(crate) fn expand_dims(&mut self, value: &Tensor, axis: i64) -> Result<Tensor> {
        self.apply("Unsqueeze", &[value, &Tensor::integers(&[axis])?], &[])
    }

    pub(crate) fn transpose(&mut self, value: &Tensor, order: &[i64]) -> Result<Tensor> {
        self.apply("Transpose", &[value], &[("perm", order)])
    }

    pub(crate) fn broadcast(&mut self, value: &Tensor, to: &[usize]) -> Result<Tensor> {
        let target: Vec<_> = to.iter().map(|&size| size as i64).collect();
        let result = self.apply("Expand", &[value, &Tensor::integers(&target)?], &[])?;
        if result.shape() != to {
            let cause = format!("shape {:?} does not fit {to:?}", value.shape());
            return Err(Error::invalid(cause));
        }
        Ok(result)
    }

    /// `zeros` holds two counts for each axis: before and after.
    pub(crate) fn pad(&mut self, value: &Tensor, zeros: &[i64]) -> Result<Tensor> {
        let (befores, afters) = (zeros.iter().step_by(2), zeros.iter().skip(1).step_by(2));
        let pads = Tensor::integers(&befores.chain(afters).copied().collect::<Vec<_>>())?;
        self.apply("Pad", &[value, &pads], &[])
    }

    /// Moves each phase of the spatial axes into the batch, which is how graphs spell dilation.
    pub(crate) fn space_to_batch(
        &mut self,
        [value, blocks, zeros]: &[Tensor; 3],
    ) -> Result<Tensor> {
        let blocks = block_sizes(value, blocks)?;
        let mut zeros = [&[0, 0], zeros.as_integers()?].concat();
        zeros.resize(2 * value.shape().len(), 0);
        let mut result = self.pad(value, &zeros)?;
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
            let woven = self.stack(&phases, axis as i64 + 1)?.reshaped(&shape)?;
            let stop = (shape[axis] as i64).saturating_sub(after);
            result = self.along(&woven, axis, Index::range(before, stop))?;
        }
        Ok(result)
    }
}

fn block_sizes(value: &Tensor, blocks: &Tensor) -> Result<Vec<usize>> {
    let blocks = sizes(blocks.as_integers()?)?;
    if !(1..=4096).contains(&Tensor::count(&blocks)?) || blocks.len() >= value.shape().len() {
        let cause = format!("blocks {blocks:?} do not fit shape {:?}", value.shape());
        return Err(Error::invalid(cause));
    }
    Ok(blocks)
}
