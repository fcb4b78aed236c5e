//! Convolution and pooling, on a batch of 1 with channels and then one or two more axes.

use safecount_core::error::{Error, Result};
use safecount_core::network::{Convolution, Step};

use super::builder::TensorBuilder;
use super::reduce::Reduction;
use super::shape::Shape;
use super::value::{Data, Tensor};

/// No size, stride or padding is larger, so their products do not overflow.
const LARGEST: i64 = 1 << 24;

#[derive(Clone, Copy)]
pub(crate) enum Padding {
    Valid,
    /// Any odd zero goes after.
    Same,
    /// Any odd zero goes before.
    SameLower,
    /// All zeros come first, so that no result reads a later element.
    Causal,
    /// For each axis, how many go before and after.
    Zeros([[i64; 2]; 2]),
}

/// How a kernel moves. Pairs are height and width; with one axis, the height is 1.
#[derive(Clone, Copy)]
pub(crate) struct Window {
    pub strides: [i64; 2],
    pub dilations: [i64; 2],
    pub padding: Padding,
}

#[derive(Clone, Copy)]
pub(crate) enum Pooling {
    Max,
    Mean { counts_padding: bool },
}

impl TensorBuilder {
    /// `weights` are by filter, channel within the group and position.
    pub(crate) fn convolve(
        &mut self,
        value: &Tensor,
        weights: &Tensor,
        bias: Option<&Tensor>,
        groups: usize,
        window: Window,
    ) -> Result<Tensor> {
        self.charge([value, weights])?;
        value.check_same_element(weights)?;
        let kernel = match *weights.shape {
            [_, _, width] if value.shape.rank() == 3 => [1, width],
            [_, _, height, width] if value.shape.rank() != 3 => [height, width],
            _ => {
                check_image(&value.shape)?;
                return Err(Error::invalid(format!(
                    "a kernel of shape {} does not fit an input of shape {}",
                    weights.shape, value.shape
                )));
            }
        };
        let axes = Axis::both(&value.shape, kernel.map(|it| it as i64), window, false)?;
        let convolution = Convolution {
            size: axes.map(|axis| axis.size),
            channels: value.shape[1],
            channels_last: false,
            filters: weights.shape[0],
            groups,
            kernel,
            strides: axes.map(|axis| axis.stride),
            dilations: axes.map(|axis| axis.dilation),
            padding: axes.map(|axis| axis.padding),
            weights: weights.as_floats()?.into(),
            bias: bias.map(Tensor::as_floats).transpose()?.map(Vec::from),
        };
        let shape = result_shape(&value.shape, convolution.filters, axes)?;
        self.spend(weights.elements() + 32 * weights.shape[0] + 3 * shape.elements())?;
        self.spend(reads(convolution.channels, axes))?;
        // The windows share their weights, so the products take time, but no memory.
        let places = axes[0].places * axes[1].places;
        self.spend(places.saturating_mul(weights.elements()) / 16)?;
        let result = self.build(value, 0, |steps, input| {
            Ok(steps.convolve(input, &convolution)?.0)
        })?;
        Ok(Tensor { shape, ..result })
    }

    /// With `rounds_up`, a last window may hang over the end.
    pub(crate) fn pool(
        &mut self,
        value: &Tensor,
        by: Pooling,
        kernel: [i64; 2],
        window: Window,
        rounds_up: bool,
    ) -> Result<Tensor> {
        self.charge([value])?;
        let axes = Axis::both(&value.shape, kernel, window, rounds_up)?;
        let shape = result_shape(&value.shape, value.shape[1], axes)?;
        self.spend(reads(value.shape[1], axes).saturating_add(4 * shape.elements()))?;
        let windows = axes.map(|axis| (0..axis.places).map(|it| axis.window(it)).collect());
        self.pool_windows(value, by, shape, windows)
    }

    /// Parts each axis into so many windows, as even as can be. They may overlap by one element.
    pub(crate) fn pool_adaptively(
        &mut self,
        value: &Tensor,
        by: Pooling,
        places: [usize; 2],
    ) -> Result<Tensor> {
        self.charge([value])?;
        check_image(&value.shape)?;
        let shape = Shape::new([&value.shape[..2], &places[4 - value.shape.rank()..]].concat())?;
        self.spend(4 * (value.elements() + shape.span()))?;
        let sizes = sizes(&value.shape);
        self.spend(
            value.shape[1].saturating_mul(
                (sizes[0] + 2 * places[0]).saturating_mul(sizes[1] + 2 * places[1]),
            ),
        )?;
        let windows = [0, 1].map(|axis| {
            let (size, count) = (sizes[axis], places[axis]);
            let window = |place: usize| place * size / count..((place + 1) * size).div_ceil(count);
            (0..count)
                .map(window)
                .map(|it| (it.clone().collect(), it.len()))
                .collect()
        });
        self.pool_windows(value, by, shape, windows)
    }

    /// For each axis and each window along it: the indices under it, and its size with the padding.
    fn pool_windows(
        &mut self,
        value: &Tensor,
        by: Pooling,
        shape: Shape,
        [down, across]: [Vec<(Vec<usize>, usize)>; 2],
    ) -> Result<Tensor> {
        let (mut groups, mut counts, sizes) = (Vec::new(), Vec::new(), sizes(&value.shape));
        for at in 0..shape.elements() {
            let channel = at / (down.len() * across.len());
            let (rows, height) = &down[at / across.len() % down.len()];
            let (columns, width) = &across[at % across.len()];
            let starts = rows.iter().map(|row| (channel * sizes[0] + row) * sizes[1]);
            let inside: Vec<_> = starts
                .flat_map(|start| columns.iter().map(move |column| start + column))
                .collect();
            if inside.is_empty() {
                return Err(Error::invalid("a window holds only padding"));
            }
            counts.push(match by {
                Pooling::Mean {
                    counts_padding: true,
                } => height * width,
                _ => inside.len(),
            });
            groups.push(inside);
        }
        if let Pooling::Max = by {
            let taps = (0..counts.into_iter().max().unwrap_or(1)).map(|tap| {
                // A window that reaches into the padding repeats its last element instead.
                let picks = groups.iter().map(|it| (0, it[tap.min(it.len() - 1)]));
                self.spend(256)?;
                self.pick(&[value], shape.clone(), picks)
            });
            let taps = taps.collect::<Result<Vec<_>>>()?;
            return self.combine(&taps, Reduction::Max);
        }
        let input = self.vector(value)?;
        let sums = self.push(Step::Sum { input, groups }, shape, &[value])?;
        let data = Data::Floats(counts.into_iter().map(|count| count as f64).collect());
        self.divide(
            &sums,
            &Tensor {
                data,
                ..sums.clone()
            },
        )
    }
}

pub(crate) fn check_image(shape: &Shape) -> Result<()> {
    match **shape {
        _ if shape.elements() == 0 => Err(Error::invalid("the operand is empty")),
        [1, _, _] | [1, _, _, _] => Ok(()),
        _ => Err(Error::unsupported(format!(
            "shape {shape} is not a batch of 1 with channels and one or two more axes; \
             export with a batch size of 1, or a dynamic one"
        ))),
    }
}

/// An image's height and width.
fn sizes(shape: &Shape) -> [usize; 2] {
    let last = shape.rank() - 1;
    [shape[2..last].iter().product(), shape[last]]
}

/// How a window moves along one axis.
#[derive(Clone, Copy)]
struct Axis {
    size: usize,
    kernel: usize,
    stride: usize,
    dilation: usize,
    padding: [usize; 2],
    /// How many results there are.
    places: usize,
}

impl Axis {
    fn both(shape: &Shape, kernel: [i64; 2], window: Window, rounds_up: bool) -> Result<[Self; 2]> {
        check_image(shape)?;
        let sizes = sizes(shape);
        let number = |value: i64, least| match (least..=LARGEST).contains(&value) {
            true => Ok(value as usize),
            false => Err(Error::invalid(
                "a size, stride, dilation or padding is out of range",
            )),
        };
        let [down, across] = [0, 1].map(|at| -> Result<Self> {
            let mut axis = Self {
                size: sizes[at],
                kernel: number(kernel[at], 1)?,
                stride: number(window.strides[at], 1)?,
                dilation: number(window.dilations[at], 1)?,
                padding: [0; 2],
                places: 0,
            };
            let zeros = (axis.span() - 1).saturating_sub((axis.size - 1) % axis.stride);
            axis.padding = match window.padding {
                Padding::Valid => [0, 0],
                Padding::Same => [zeros / 2, zeros - zeros / 2],
                Padding::SameLower => [zeros - zeros / 2, zeros / 2],
                Padding::Causal => [axis.span() - 1, 0],
                Padding::Zeros(zeros) => [number(zeros[at][0], 0)?, number(zeros[at][1], 0)?],
            };
            axis.places = axis.count_places(rounds_up)?;
            Ok(axis)
        });
        Ok([down?, across?])
    }

    fn span(self) -> usize {
        (self.kernel - 1) * self.dilation + 1
    }

    fn count_places(self, rounds_up: bool) -> Result<usize> {
        let [before, after] = self.padding;
        let spare = (before + self.size + after).checked_sub(self.span());
        let spare = spare.ok_or_else(|| Error::invalid("the kernel is larger than its input"))?;
        if !rounds_up {
            return Ok(spare / self.stride + 1);
        }
        // No window starts in the padding at the end.
        let starts = (before + self.size).div_ceil(self.stride);
        Ok(starts.min(spare.div_ceil(self.stride) + 1))
    }

    /// The indices under one window, and its size with the padding.
    fn window(self, place: usize) -> (Vec<usize>, usize) {
        let [before, after] = self.padding;
        let taps = (0..self.kernel).map(|tap| place * self.stride + tap * self.dilation);
        let padded = taps.filter(|&at| at < before + self.size + after);
        let inside = padded.clone().filter_map(|at| at.checked_sub(before));
        (
            inside.filter(|&at| at < self.size).collect(),
            padded.count(),
        )
    }
}

fn result_shape(input: &Shape, channels: usize, axes: [Axis; 2]) -> Result<Shape> {
    let places = axes.map(|axis| axis.places);
    Shape::new([&[1, channels], &places[4 - input.rank()..]].concat())
}

/// How many elements all the windows hold together.
fn reads(channels: usize, axes: [Axis; 2]) -> usize {
    let factors = axes.iter().flat_map(|axis| [axis.places, axis.kernel]);
    factors.fold(channels, usize::saturating_mul)
}
