//! One- and two-dimensional convolutions, as windows that share their weights.

use super::{Builder, Step, Vector};
use crate::error::{Error, Result};

/// The most elements in all the windows of one convolution, and in its result.
const MOST_ELEMENTS: usize = 1 << 24;

/// A cross-correlation, as every trainer means it. Pairs are height and width; one dimension is a
/// height of 1.
#[derive(Clone, Debug)]
pub struct Convolution {
    pub size: [usize; 2],
    pub channels: usize,
    /// Whether channels vary fastest in the input and the result, as in Keras, or slowest.
    pub channels_last: bool,
    pub filters: usize,
    /// Each group of filters reads its own part of the channels.
    pub groups: usize,
    pub kernel: [usize; 2],
    pub strides: [usize; 2],
    pub dilations: [usize; 2],
    /// For each axis, the zeros before and after.
    pub padding: [[usize; 2]; 2],
    /// By filter, channel within the group, kernel row and kernel column, as in PyTorch and ONNX.
    pub weights: Vec<f64>,
    /// One for each filter.
    pub bias: Option<Vec<f64>>,
}

impl Convolution {
    /// The padding called "same": any odd zero goes after.
    pub fn same_padding(&self) -> [[usize; 2]; 2] {
        [0, 1].map(|axis| {
            let (size, stride) = (self.size[axis], self.strides[axis].max(1));
            let last_start = size.saturating_sub(1) / stride * stride;
            let zeros = last_start.saturating_add(self.span(axis));
            let zeros = zeros.saturating_sub(size);
            [zeros / 2, zeros - zeros / 2]
        })
    }

    fn span(&self, axis: usize) -> usize {
        let gaps = self.kernel[axis].saturating_sub(1);
        gaps.saturating_mul(self.dilations[axis]).saturating_add(1)
    }

    /// The height and width of the result, if all the sizes fit each other.
    pub fn check(&self, inputs: usize) -> Result<[usize; 2]> {
        let product = |sizes: &[usize]| sizes.iter().fold(1, |all, it| it.saturating_mul(all));
        let counts = [self.channels, self.filters, self.groups];
        let pairs = [self.size, self.kernel, self.strides, self.dilations];
        let fault = |cause: &str| Err(Error::invalid(format!("the convolution {cause}")));
        if counts.contains(&0) || pairs.as_flattened().contains(&0) {
            return fault("has a size, stride or dilation of 0");
        }
        if !self.channels.is_multiple_of(self.groups) || !self.filters.is_multiple_of(self.groups) {
            return fault("has groups that do not divide its channels and filters");
        }
        let ([height, width], [rows, columns]) = (self.size, self.kernel);
        if product(&[self.channels, height, width]) != inputs {
            return fault(&format!("does not fit its {inputs} inputs"));
        }
        let taps = product(&[self.channels, rows, columns]);
        if product(&[self.filters, taps / self.groups]) != self.weights.len()
            || self
                .bias
                .as_ref()
                .is_some_and(|it| it.len() != self.filters)
        {
            return fault("has weights that do not fit its kernel");
        }
        let [Some(down), Some(across)] = [0, 1].map(|axis| {
            let [before, after] = self.padding[axis];
            let padded = self.size[axis].checked_add(before)?.checked_add(after)?;
            Some(padded.checked_sub(self.span(axis))? / self.strides[axis] + 1)
        }) else {
            return fault("has a kernel that is larger than its input");
        };
        if product(&[down, across, taps.max(self.filters)]) > MOST_ELEMENTS {
            return Err(Error::unsupported(format!(
                "the convolution reads or writes more than {MOST_ELEMENTS} values"
            )));
        }
        Ok([down, across])
    }

    /// The input under one tap of the window at one place of the result; `None` in the padding.
    fn source(&self, channel: usize, place: [usize; 2], tap: [usize; 2]) -> Option<usize> {
        let [row, column] = [0, 1].map(|axis| {
            let padded = place[axis] * self.strides[axis] + tap[axis] * self.dilations[axis];
            let inside = padded.checked_sub(self.padding[axis][0]);
            inside.filter(|&at| at < self.size[axis])
        });
        let pixel = row? * self.size[1] + column?;
        Some(match self.channels_last {
            true => pixel * self.channels + channel,
            false => channel * self.size[0] * self.size[1] + pixel,
        })
    }
}

fn grid([rows, columns]: [usize; 2]) -> impl Iterator<Item = [usize; 2]> {
    (0..rows).flat_map(move |row| (0..columns).map(move |column| [row, column]))
}

impl Builder {
    /// Appends a convolution, and returns its result with that result's height and width.
    pub fn convolve(
        &mut self,
        input: Vector,
        convolution: &Convolution,
    ) -> Result<(Vector, [usize; 2])> {
        let size = convolution.check(self.width(input))?;
        let Convolution {
            filters, groups, ..
        } = *convolution;
        let (places, depth) = (size[0] * size[1], convolution.channels / groups);
        let mut parts = Vec::new();
        let weights = &convolution.weights;
        for (group, weights) in weights.chunks_exact(weights.len() / groups).enumerate() {
            let mut windows = Vec::new();
            for place in grid(size) {
                for channel in group * depth..(group + 1) * depth {
                    let taps = grid(convolution.kernel);
                    windows.extend(taps.map(|tap| convolution.source(channel, place, tap)));
                }
            }
            parts.push(self.push(Step::Convolve {
                input,
                taps: windows.len() / places,
                windows,
                weights: weights.to_vec(),
            })?);
        }
        let order = (0..places * filters).map(|at| match convolution.channels_last {
            true => (at / filters, at % filters),
            false => (at % places, at / places),
        });
        let each = filters / groups;
        let pick = |(place, filter)| (parts[filter / each], place * each + filter % each);
        let mut result = self.push(Step::Gather(order.clone().map(pick).collect()))?;
        if let Some(bias) = &convolution.bias {
            result = self.shift(result, order.map(|(_, filter)| bias[filter]).collect())?;
        }
        Ok((result, size))
    }
}
