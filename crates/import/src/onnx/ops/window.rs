//! Convolution and pooling: a window that slides along one or two axes.

use safecount_core::error::{Error, Result};
use safecount_core::network::{Convolution, Step};

use super::activation::extreme;
use super::arithmetic::{Operation, apply};
use super::reduce;
use crate::onnx::emitter::Emitter;
use crate::onnx::node::{Node, required};
use crate::onnx::shape::Shape;
use crate::onnx::value::{Data, Value};

/// No size, stride or padding is larger, so their products do not overflow.
const LARGEST: i64 = 1 << 24;

pub(super) fn conv(node: &mut Node, emitter: &mut Emitter) -> Result<Value> {
    let (value, weights, bias) = (node.input(0)?, node.input(1)?, node.optional_input(2));
    value.check_same_element(&weights)?;
    let kernel = weights.shape.get(2..).unwrap_or_default();
    let kernel: Vec<_> = kernel.iter().map(|&size| size as i64).collect();
    if node.ints("kernel_shape")?.is_some_and(|it| it != kernel) {
        return Err(Error::invalid("`kernel_shape` contradicts the weights"));
    }
    let axes = Axis::read(node, &value.shape, kernel, false)?;
    let bias = bias.map(|bias| bias.as_floats().map(Vec::from));
    let convolution = Convolution {
        size: axes.map(|axis| axis.size),
        channels: value.shape[1],
        channels_last: false,
        filters: weights.shape[0],
        groups: usize::try_from(node.int("group")?.unwrap_or(1)).unwrap_or(0),
        kernel: axes.map(|axis| axis.kernel),
        strides: axes.map(|axis| axis.stride),
        dilations: axes.map(|axis| axis.dilation),
        padding: axes.map(|axis| axis.padding),
        weights: weights.as_floats()?.into(),
        bias: bias.transpose()?,
    };
    let shape = result_shape(&value.shape, convolution.filters, axes)?;
    emitter.spend(weights.shape.elements() + 32 * weights.shape[0] + 3 * shape.elements())?;
    emitter.spend(reads(convolution.channels, axes))?;
    // The windows share their weights, so the products take time, but no memory.
    let places = axes[0].places * axes[1].places;
    emitter.spend(places.saturating_mul(weights.shape.elements()) / 16)?;
    let result = emitter.build(&value, 0, |builder, input| {
        Ok(builder.convolve(input, &convolution)?.0)
    })?;
    Ok(Value { shape, ..result })
}

pub(super) fn average_pool(node: &mut Node, emitter: &mut Emitter) -> Result<Value> {
    let pool = Pool::read(node, emitter)?;
    let counts = pool.windows.iter().map(|(inside, _)| inside.len());
    let counts: Vec<_> = match node.flag("count_include_pad", false)? {
        true => pool.windows.iter().map(|&(_, padded)| padded).collect(),
        false => counts.collect(),
    };
    let step = Step::Sum {
        input: emitter.vector(&pool.value)?,
        groups: pool.windows.into_iter().map(|(inside, _)| inside).collect(),
    };
    let sums = emitter.push(step, pool.shape, &[&pool.value])?;
    let counts = Value {
        data: Data::Floats(counts.into_iter().map(|count| count as f64).collect()),
        ..sums.clone()
    };
    apply(emitter, Operation::Divide, &sums, &counts)
}

pub(super) fn global_average_pool(node: &mut Node, emitter: &mut Emitter) -> Result<Value> {
    let value = node.input(0)?;
    let axes: Vec<_> = (2..value.shape.rank()).collect();
    reduce::mean_along(emitter, value, &axes)
}

pub(super) fn max_pool(node: &mut Node, emitter: &mut Emitter) -> Result<Value> {
    // This concerns only the second output.
    node.ignore("storage_order");
    let pool = Pool::read(node, emitter)?;
    let windows = pool.windows.iter().map(|(inside, _)| inside);
    let taps = (0..windows.clone().map(Vec::len).max().unwrap_or(1)).map(|tap| {
        // A window that reaches into the padding repeats its last element instead.
        let picks = windows.clone().map(|it| (0, it[tap.min(it.len() - 1)]));
        emitter.spend(256)?;
        emitter.pick(&[&pool.value], pool.shape.clone(), picks)
    });
    let taps = taps.collect::<Result<Vec<_>>>()?;
    extreme(emitter, &taps, true)
}

struct Pool {
    value: Value,
    shape: Shape,
    /// For each result, the positions that it reads, never none, and its size with the padding.
    windows: Vec<(Vec<usize>, usize)>,
}

impl Pool {
    fn read(node: &mut Node, emitter: &mut Emitter) -> Result<Self> {
        let value = node.input(0)?;
        let kernel = required(node.ints("kernel_shape")?, "kernel_shape")?;
        let rounds_up = node.flag("ceil_mode", false)?;
        let axes @ [down, across] = Axis::read(node, &value.shape, kernel, rounds_up)?;
        if (axes.iter()).any(|axis| axis.keeps_size && axis.span() != axis.kernel) {
            return Err(disputed("`dilations`"));
        }
        let shape = result_shape(&value.shape, value.shape[1], axes)?;
        emitter.spend(reads(value.shape[1], axes).saturating_add(4 * shape.elements()))?;
        let window = |at: usize| {
            let channel = at / (down.places * across.places);
            let (rows, height) = down.window(at / across.places % down.places);
            let (columns, width) = across.window(at % across.places);
            let starts = rows
                .iter()
                .map(|row| (channel * down.size + row) * across.size);
            let inside = starts.flat_map(|start| columns.iter().map(move |column| start + column));
            match inside.collect::<Vec<_>>() {
                inside if inside.is_empty() => Err(Error::invalid("a window holds only padding")),
                inside => Ok((inside, height * width)),
            }
        };
        Ok(Self {
            windows: (0..shape.elements()).map(window).collect::<Result<_>>()?,
            value,
            shape,
        })
    }
}

/// How a window moves along one axis.
#[derive(Clone, Copy)]
struct Axis {
    size: usize,
    kernel: usize,
    stride: usize,
    dilation: usize,
    padding: [usize; 2],
    /// Whether `auto_pad` is one of the two kinds of `SAME`.
    keeps_size: bool,
    /// How many results there are.
    places: usize,
}

impl Axis {
    const FLAT: Self = Self {
        size: 1,
        kernel: 1,
        stride: 1,
        dilation: 1,
        padding: [0; 2],
        keeps_size: false,
        places: 1,
    };

    /// Height and width. With one axis, the height is 1.
    fn read(
        node: &mut Node,
        shape: &Shape,
        kernel: Vec<i64>,
        rounds_up: bool,
    ) -> Result<[Self; 2]> {
        let count = match **shape {
            _ if shape.elements() == 0 => return Err(Error::invalid("the operand is empty")),
            [1, _, _] | [1, _, _, _] => shape.rank() - 2,
            _ => {
                return Err(Error::unsupported(format!(
                    "shape {shape} is not a batch of 1 with channels and one or two more axes; \
                     export with a batch size of 1, or a dynamic one"
                )));
            }
        };
        let kernel = sizes(Some(kernel), "kernel_shape", count, 1)?;
        let strides = sizes(node.ints("strides")?, "strides", count, 1)?;
        let dilations = sizes(node.ints("dilations")?, "dilations", count, 1)?;
        let pads = sizes(node.ints("pads")?, "pads", 2 * count, 0)?;
        let mode = node.text("auto_pad")?.filter(|mode| mode != "NOTSET");
        if mode.is_some() && (rounds_up || pads.iter().any(|&pad| pad > 0)) {
            let cause = "`auto_pad` together with `pads` or `ceil_mode` is ambiguous";
            return Err(Error::unsupported(cause));
        }
        let mut axes = [Self::FLAT; 2];
        for (index, axis) in axes[2 - count..].iter_mut().enumerate() {
            (axis.size, axis.kernel) = (shape[2 + index], kernel[index]);
            (axis.stride, axis.dilation) = (strides[index], dilations[index]);
            axis.padding = match &mode {
                Some(mode) => axis.automatic_padding(mode)?,
                None => [pads[index], pads[count + index]],
            };
            axis.keeps_size = mode.as_ref().is_some_and(|mode| mode != "VALID");
            axis.places = axis.count_places(rounds_up)?;
        }
        Ok(axes)
    }

    fn span(self) -> usize {
        (self.kernel - 1) * self.dilation + 1
    }

    fn automatic_padding(self, mode: &str) -> Result<[usize; 2]> {
        let last_start = (self.size - 1) / self.stride * self.stride;
        let zeros = (last_start + self.span()).saturating_sub(self.size);
        let unread = self.size.saturating_sub(last_start + self.span());
        match mode {
            "VALID" => Ok([0, 0]),
            // onnxruntime then moves the windows inwards, which others leave at the start.
            "SAME_UPPER" | "SAME_LOWER" if unread > 1 => {
                Err(disputed("a stride that leaves the end unread"))
            }
            "SAME_UPPER" => Ok([zeros / 2, zeros - zeros / 2]),
            "SAME_LOWER" => Ok([zeros - zeros / 2, zeros / 2]),
            _ => Err(Error::invalid(format!("`{mode}` is no `auto_pad`"))),
        }
    }

    fn count_places(self, rounds_up: bool) -> Result<usize> {
        let [before, after] = self.padding;
        let slack = (before + self.size + after).checked_sub(self.span());
        let slack = slack.ok_or_else(|| Error::invalid("the kernel is larger than its input"))?;
        if !rounds_up {
            return Ok(slack / self.stride + 1);
        }
        // No window starts in the padding at the end.
        let starts = (before + self.size).div_ceil(self.stride);
        Ok(starts.min(slack.div_ceil(self.stride) + 1))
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

fn disputed(with: &str) -> Error {
    Error::unsupported(format!(
        "runtimes disagree on `auto_pad` together with {with}; export with explicit `pads`"
    ))
}

/// `count` numbers of at least `least`, which is also their default.
fn sizes(given: Option<Vec<i64>>, name: &str, count: usize, least: i64) -> Result<Vec<usize>> {
    let given = given.unwrap_or_else(|| vec![least; count]);
    if given.len() != count || given.iter().any(|size| !(least..=LARGEST).contains(size)) {
        return Err(Error::invalid(format!(
            "`{name}` must hold {count} numbers from {least} to {LARGEST}"
        )));
    }
    Ok(given.into_iter().map(|size| size as usize).collect())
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
