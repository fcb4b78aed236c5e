//! PyTorch's operations on shaped tensors, as steps of a network.

use std::rc::Rc;

use safecount_core::error::{Error, Result};
use safecount_core::network::{Activation, Builder, Convolution, Head, Network, Step, Vector};

use super::{Window, shape};
use crate::pickle::Array;

/// The most elements in the input, or in any one computed tensor.
const MAX_WIDTH: usize = 1 << 22;
/// The most numbers that all steps may read and write together.
const MAX_NUMBERS: usize = 1 << 26;

#[derive(Clone)]
pub(crate) struct Tensor {
    pub shape: Vec<usize>,
    pub(super) data: Data,
}

#[derive(Clone)]
pub(super) enum Data {
    Constant(Rc<[f64]>),
    Computed(Vector),
    /// A softmax of the vector, which nothing may follow.
    Normalised(Vector, Head),
}

pub(crate) struct Flow {
    pub builder: Builder,
    spent: usize,
}

impl Tensor {
    pub(super) fn scalar(value: f64) -> Self {
        Self::constant(Vec::new(), vec![value])
    }

    pub(super) fn constant(shape: Vec<usize>, values: Vec<f64>) -> Self {
        let data = Data::Constant(values.into());
        Self { shape, data }
    }

    pub(crate) fn computed(shape: Vec<usize>, vector: Vector) -> Self {
        let data = Data::Computed(vector);
        Self { shape, data }
    }

    pub(super) fn len(&self) -> usize {
        shape::count(&self.shape)
    }

    pub(super) fn is_constant(&self) -> bool {
        matches!(self.data, Data::Constant(_))
    }

    pub(super) fn is_same(&self, other: &Self) -> bool {
        let pair = (&self.data, &other.data);
        self.shape == other.shape
            && matches!(pair, (Data::Computed(a), Data::Computed(b)) if a == b)
    }

    pub(super) fn values(&self) -> Result<&[f64]> {
        match &self.data {
            Data::Constant(values) => Ok(values),
            _ => Err(Error::unsupported(
                "it multiplies or divides by a value that depends on the input",
            )),
        }
    }

    /// One size may be -1, for whatever remains.
    pub(super) fn reshape(&self, sizes: &[i64]) -> Result<Self> {
        Ok(self.with_shape(shape::resolve(sizes, self.len())?))
    }

    pub(super) fn flatten(&self, first: i64, last: i64) -> Result<Self> {
        let (first, last) = (self.axis(first)?, self.axis(last)?);
        let mut sizes = self.shape.clone();
        let joined = shape::count(&sizes[first..=last.max(first)]);
        sizes.splice(first..=last.max(first), [joined]);
        Ok(self.with_shape(sizes))
    }

    pub(super) fn unflatten(&self, axis: i64, sizes: &[i64]) -> Result<Self> {
        let (axis, mut all) = (self.axis(axis)?, self.shape.clone());
        all.splice(axis..=axis, shape::resolve(sizes, self.shape[axis])?);
        Ok(self.with_shape(all))
    }

    /// The caller keeps the number of elements.
    pub(super) fn with_shape(&self, shape: Vec<usize>) -> Self {
        let data = self.data.clone();
        Self { shape, data }
    }

    pub(super) fn axis(&self, axis: i64) -> Result<usize> {
        shape::position(axis, self.shape.len())
    }
}

impl Flow {
    /// Starts a network whose input has this shape, and returns that input.
    pub(crate) fn new(shape: Vec<usize>) -> Result<(Self, Tensor)> {
        let width = shape::count(&shape);
        if !(1..=MAX_WIDTH).contains(&width) || shape.len() > shape::MAX_RANK {
            let cause = format!("an input of shape {shape:?} is empty or too large");
            return Err(Error::unsupported(cause));
        }
        let builder = Builder::new(width);
        let input = Tensor::computed(shape, builder.input());
        Ok((Self { builder, spent: 0 }, input))
    }

    /// After one failure all spending fails, since TorchScript is read on past an error.
    pub(super) fn spend(&mut self, numbers: usize) -> Result<()> {
        self.spent = self.spent.saturating_add(numbers);
        match self.spent > MAX_NUMBERS {
            true => Err(Error::unsupported(format!(
                "the network is too large: its steps read and write more than {MAX_NUMBERS} values"
            ))),
            false => Ok(()),
        }
    }

    /// Checks the size of a result before it is made.
    pub(super) fn reserve(&mut self, shape: &[usize]) -> Result<usize> {
        let width = shape::count(shape);
        if width == 0 || width > MAX_WIDTH || shape.len() > shape::MAX_RANK {
            let cause = format!("a result of shape {shape:?} is empty or too large");
            return Err(Error::unsupported(cause));
        }
        self.spend(width).map(|()| width)
    }

    pub(crate) fn load(&mut self, array: &Array) -> Result<Tensor> {
        if array.len() == 0 {
            return Err(Error::invalid("a tensor is empty"));
        }
        self.spend(array.len())?;
        Ok(Tensor::constant(array.shape().into(), array.values()))
    }

    pub(crate) fn vector(&mut self, tensor: &Tensor) -> Result<Vector> {
        self.reserve(&tensor.shape)?;
        match &tensor.data {
            Data::Constant(values) => self.builder.push(Step::Constant(values.to_vec())),
            Data::Computed(vector) => Ok(*vector),
            Data::Normalised(..) => Err(Error::unsupported("a softmax can only come last")),
        }
    }

    pub(crate) fn activate(&mut self, x: &Tensor, activation: Activation) -> Result<Tensor> {
        let input = self.vector(x)?;
        let result = self.builder.activate(input, activation)?;
        Ok(Tensor::computed(x.shape.clone(), result))
    }

    pub(super) fn softmax(&mut self, x: &Tensor, axis: i64, head: Head) -> Result<Tensor> {
        if x.shape[x.axis(axis)?] != x.len() {
            return Err(Error::unsupported("the softmax is not over all outputs"));
        }
        let (shape, data) = (x.shape.clone(), Data::Normalised(self.vector(x)?, head));
        Ok(Tensor { shape, data })
    }

    /// `x` times the transpose of `weight`, plus `bias`.
    pub(crate) fn linear(
        &mut self,
        x: &Tensor,
        weight: &Tensor,
        bias: Option<&Tensor>,
    ) -> Result<Tensor> {
        let (outputs, taps) = match (&weight.shape[..], x.shape.last()) {
            (&[outputs, taps], Some(&given)) if given == taps => (outputs, taps),
            (stored, _) => {
                return Err(Error::mismatch(format!(
                    "weights of shape {stored:?} do not fit an input of shape {:?}",
                    x.shape
                )));
            }
        };
        let shape = [&x.shape[..x.shape.len() - 1], &[outputs]].concat();
        self.reserve(&shape)?;
        // The rows share their weights, so the products take time, but no memory.
        self.spend(weight.len() + x.len().saturating_mul(outputs) / 4)?;
        let (input, weights) = (self.vector(x)?, weight.values()?.to_vec());
        let product = self.builder.push(match x.len() == taps {
            true => Step::Dense { input, weights },
            false => Step::Convolve {
                input,
                taps,
                windows: (0..x.len()).map(Some).collect(),
                weights,
            },
        })?;
        let product = Tensor::computed(shape, product);
        bias.map_or(Ok(product.clone()), |bias| self.add(&product, bias))
    }

    pub(super) fn convolve(
        &mut self,
        x: &Tensor,
        weight: &Tensor,
        bias: Option<&Tensor>,
        window: &Window,
    ) -> Result<Tensor> {
        let rank = weight.shape.len().saturating_sub(2);
        let unfit = || {
            Error::mismatch(format!(
                "a kernel of shape {:?} does not fit an input of shape {:?}, or its strides",
                weight.shape, x.shape
            ))
        };
        let pair = |sizes: &[usize], neutral| match (rank, sizes) {
            (1, &[width]) => Ok([neutral, width]),
            (2, &[both]) => Ok([both; 2]),
            (2, &[height, width]) => Ok([height, width]),
            _ => Err(unfit()),
        };
        let start = x.shape.len().checked_sub(rank + 1).ok_or_else(unfit)?;
        let (batch, image) = x.shape.split_at(start);
        let size = pair(&image[1..], 1)?;
        self.spend(weight.len() + bias.map_or(0, Tensor::len) + 32 * weight.shape[0])?;
        let mut convolution = Convolution {
            size,
            channels: image[0],
            channels_last: false,
            filters: weight.shape[0],
            groups: image[0] / weight.shape[1],
            kernel: pair(&weight.shape[2..], 1)?,
            strides: pair(&window.stride, 1)?,
            dilations: pair(&window.dilation, 1)?,
            padding: [[0; 2]; 2],
            weights: weight.values()?.to_vec(),
            bias: bias.map(Tensor::values).transpose()?.map(Vec::from),
        };
        convolution.padding = match &window.padding {
            Some(zeros) => pair(zeros, 0)?.map(|zeros| [zeros; 2]),
            None => convolution.same_padding(),
        };
        let input = self.vector(x)?;
        let size = convolution.check(self.builder.width(input))?;
        let taps = weight.len() / convolution.filters * convolution.groups;
        // Windows and results take several words for each element, and products take time.
        let each = 4 * taps.max(convolution.filters) + weight.len() / 4;
        self.spend(each.saturating_mul(size[0] * size[1]))?;
        let (result, _) = self.builder.convolve(input, &convolution)?;
        let shape = [batch, &[convolution.filters], &size[2 - rank..]].concat();
        Ok(Tensor::computed(shape, result))
    }

    /// Takes the mean, variance, weight and bias, each with one number for each channel.
    pub(super) fn batch_norm(
        &mut self,
        x: &Tensor,
        [mean, variance, weight, bias]: [Option<&Tensor>; 4],
        epsilon: f64,
    ) -> Result<Tensor> {
        let (Some(mean), Some(variance)) = (mean, variance) else {
            let cause = "a batch normalisation without running statistics depends on its batch";
            return Err(Error::unsupported(cause));
        };
        let spread = |it: &Tensor| -> Result<Vec<f64>> {
            if x.shape.get(1) != Some(&it.len()) {
                let (count, shape) = (it.len(), &x.shape);
                let cause = format!("{count} channels do not fit an input of shape {shape:?}");
                return Err(Error::mismatch(cause));
            }
            let (values, run) = (it.values()?, shape::count(&x.shape[2..]));
            let at = |index| values[index / run % values.len()];
            Ok((0..x.len()).map(at).collect())
        };
        let (mut input, mean, variance) = (self.vector(x)?, spread(mean)?, spread(variance)?);
        self.spend(4 * x.len())?;
        input = self.builder.standardise(input, &mean, &variance, epsilon)?;
        if let Some(factors) = weight.map(spread).transpose()? {
            input = self.builder.push(Step::Scale { input, factors })?;
        }
        if let Some(offsets) = bias.map(spread).transpose()? {
            input = self.builder.shift(input, offsets)?;
        }
        Ok(Tensor::computed(x.shape.clone(), input))
    }

    pub(super) fn finish(self, output: &Tensor) -> Result<Network> {
        match output.data {
            Data::Computed(vector) => Ok(self.builder.finish(vector, Head::None)),
            Data::Normalised(vector, head) => Ok(self.builder.finish(vector, head)),
            Data::Constant(_) => Err(Error::invalid("the output does not depend on the input")),
        }
    }
}
