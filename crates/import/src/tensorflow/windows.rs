//! Convolution and pooling, on tensors of batch, height, width and channels.

use safecount_core::error::{Error, Result};

use super::{Program, Reduction, Tensor};

#[derive(Clone, Copy)]
pub(crate) enum Padding {
    Valid,
    /// Any odd zero goes after.
    Same,
    /// All zeros come first, so that no result reads a later element.
    Causal,
}

/// How a kernel moves. Pairs are height and width.
#[derive(Clone, Copy)]
pub(crate) struct Window {
    pub strides: [i64; 2],
    pub dilations: [i64; 2],
    pub padding: Padding,
}

impl Program {
    /// `kernel` is by row, column, channel within the group and filter.
    pub(crate) fn convolve(
        &mut self,
        value: &Tensor,
        kernel: &Tensor,
        window: Window,
    ) -> Result<Tensor> {
        let [rows, columns, depth, _] = four_axes(kernel)?;
        let groups = [four_axes(value)?[3] / depth];
        let weights = self.transpose(kernel, &[3, 2, 0, 1])?;
        self.slide(
            value,
            [rows, columns],
            window,
            |program, image, attributes| {
                let attributes = [attributes, &[("group", &groups)]].concat();
                program.apply("Conv", &[image, &weights], &attributes)
            },
        )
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
        self.convolve(value, &kernel, window)
    }

    /// Takes means, or else maxima. Padding is left out of both.
    pub(crate) fn pool(
        &mut self,
        value: &Tensor,
        by: Reduction,
        extent: [i64; 2],
        window: Window,
    ) -> Result<Tensor> {
        let operator = match by {
            Reduction::Mean => "AveragePool",
            _ => "MaxPool",
        };
        self.slide(value, extent, window, |program, image, attributes| {
            program.apply(operator, &[image], attributes)
        })
    }

    /// Gives `operator` each image of the batch as ONNX lays it out, with the window's attributes.
    fn slide(
        &mut self,
        value: &Tensor,
        extent: [i64; 2],
        window: Window,
        operator: impl Fn(&mut Self, &Tensor, &[(&str, &[i64])]) -> Result<Tensor>,
    ) -> Result<Tensor> {
        let [batch, height, width, _] = four_axes(value)?;
        let all = [extent, window.strides, window.dilations];
        if all
            .as_flattened()
            .iter()
            .any(|it| !(1..1 << 24).contains(it))
        {
            return Err(Error::invalid("a size, stride or dilation is out of range"));
        }
        let [down, across] = [(0, height), (1, width)].map(|(axis, size)| {
            let (reach, stride) = (
                (extent[axis] - 1) * window.dilations[axis],
                window.strides[axis],
            );
            let zeros = (reach - (size - 1) % stride).max(0);
            match window.padding {
                Padding::Valid => [0, 0],
                Padding::Same => [zeros / 2, zeros - zeros / 2],
                Padding::Causal => [reach, 0],
            }
        });
        let attributes: [(_, &[i64]); 4] = [
            ("kernel_shape", &extent),
            ("strides", &window.strides),
            ("dilations", &window.dilations),
            ("pads", &[down[0], across[0], down[1], across[1]]),
        ];
        let images = self.transpose(value, &[0, 3, 1, 2])?;
        let images = self.split_evenly(&images, 0, batch)?;
        let results = images.iter().map(|it| operator(self, it, &attributes));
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
