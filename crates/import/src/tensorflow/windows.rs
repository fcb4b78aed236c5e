//! Convolution and pooling, on tensors of batch, height, width and channels.

use safecount_core::error::{Error, Result};

use crate::tensor::{Pooling, Reduction, Tensor, TensorBuilder, Window};

impl TensorBuilder {
    /// `kernel` is by row, column, channel within the group and filter.
    pub(crate) fn convolve_nhwc(
        &mut self,
        value: &Tensor,
        kernel: &Tensor,
        window: Window,
    ) -> Result<Tensor> {
        let groups = (four_axes(value)?[3] / four_axes(kernel)?[2]) as usize;
        let weights = self.transpose(kernel, &[3, 2, 0, 1])?;
        self.each_image(value, |builder, image| {
            builder.convolve(image, &weights, None, groups, window)
        })
    }

    /// `kernel` is by row, column, channel and that channel's filter.
    pub(crate) fn convolve_depthwise(
        &mut self,
        value: &Tensor,
        kernel: &Tensor,
        window: Window,
    ) -> Result<Tensor> {
        let [rows, columns, channels, each] = four_axes(kernel)?;
        let kernel = self.reshape(kernel, &[rows, columns, 1, channels * each])?;
        self.convolve_nhwc(value, &kernel, window)
    }

    /// Takes means, or else maxima. Padding is left out of both.
    pub(crate) fn pool_nhwc(
        &mut self,
        value: &Tensor,
        by: Reduction,
        extent: [i64; 2],
        window: Window,
    ) -> Result<Tensor> {
        let by = match by {
            Reduction::Mean => Pooling::Mean {
                counts_padding: false,
            },
            _ => Pooling::Max,
        };
        self.each_image(value, |builder, image| {
            builder.pool(image, by, extent, window, false)
        })
    }

    /// Gives `operator` each image of the batch, with its channels first.
    fn each_image(
        &mut self,
        value: &Tensor,
        operator: impl Fn(&mut Self, &Tensor) -> Result<Tensor>,
    ) -> Result<Tensor> {
        let batch = four_axes(value)?[0];
        let images = self.transpose(value, &[0, 3, 1, 2])?;
        let images = self.split_evenly(&images, 0, batch)?;
        let results = images.iter().map(|it| operator(self, it));
        let results = results.collect::<Result<Vec<_>>>()?;
        let results = self.concatenate(&results, 0)?;
        self.transpose(&results, &[0, 2, 3, 1])
    }
}

fn four_axes(tensor: &Tensor) -> Result<[i64; 4]> {
    match *tensor.shape() {
        [a, b, c, d] if tensor.elements() > 0 => Ok([a, b, c, d].map(|size| size as i64)),
        ref shape => Err(Error::invalid(format!(
            "shape {shape:?} has the wrong axes for a window"
        ))),
    }
}
