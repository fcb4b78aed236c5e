//! One representation of a network, whatever file it came from.
//!
//! A network is a list of steps over flat vectors. The steps keep the file's own constants and
//! order of operations: folding two of them together would round, and so change the network.

mod activation;
mod builder;
mod convolution;
mod domain;
mod exact;
mod forward;
mod plateau;

use std::ops::Range;

pub use activation::Activation;
pub use builder::Builder;
pub use convolution::Convolution;
pub use domain::{Domain, softmax_by_curves};
pub use exact::Real;
pub use forward::Outputs;
pub use plateau::Plateau;

/// A feed-forward network, made by a [`Builder`]. All its constants are finite.
#[derive(Debug)]
pub struct Network {
    inputs: usize,
    outputs: usize,
    /// Step `i` computes `Vector(i + 1)`; `Vector(0)` is the input. The last feeds the head.
    steps: Vec<Step>,
    head: Head,
    /// The outputs that the head normalises together, in order. They cover all outputs.
    branches: Vec<Range<usize>>,
}

/// A vector that the network computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Vector(usize);

/// One operation. Operands of element-wise steps have equal widths.
#[derive(Clone, Debug)]
pub enum Step {
    Constant(Vec<f64>),
    /// Elements picked from other vectors: slices, concatenation, transposition, broadcasting.
    Gather(Vec<(Vector, usize)>),
    /// `weights` holds one row of the input's width for each output.
    Dense {
        input: Vector,
        weights: Vec<f64>,
    },
    /// [`Step::Dense`] on each window of `taps` elements in turn, where `None` is a zero.
    Convolve {
        input: Vector,
        taps: usize,
        windows: Vec<Option<usize>>,
        weights: Vec<f64>,
    },
    /// One output for each group: the sum of the input's elements at those positions.
    Sum {
        input: Vector,
        groups: Vec<Vec<usize>>,
    },
    Add(Vector, Vector),
    Multiply(Vector, Vector),
    Scale {
        input: Vector,
        factors: Vec<f64>,
    },
    Divide {
        input: Vector,
        divisors: Vec<f64>,
    },
    Activate {
        input: Vector,
        activation: Activation,
    },
    /// Each run of `width` elements by its own statistics.
    Normalise {
        input: Vector,
        width: usize,
        norm: Norm,
    },
    /// Of each branch. It takes the place of a [`Head`] where probabilities are asked about.
    Softmax {
        input: Vector,
        branches: Vec<Range<usize>>,
    },
}

/// `(x - mean) / sqrt(variance + epsilon)`, as in a layer normalisation.
#[derive(Clone, Copy, Debug)]
pub struct Norm {
    pub epsilon: f64,
    /// Otherwise the mean is taken to be 0, as in RMSNorm.
    pub is_centred: bool,
}

/// A final normalisation of each branch of the outputs. It keeps their order, ties included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Head {
    None,
    Softmax,
    LogSoftmax,
}

impl Network {
    pub fn inputs(&self) -> usize {
        self.inputs
    }

    pub fn outputs(&self) -> usize {
        self.outputs
    }

    pub fn head(&self) -> Head {
        self.head
    }

    pub fn branches(&self) -> &[Range<usize>] {
        &self.branches
    }

    pub fn activations(&self) -> impl Iterator<Item = Activation> {
        self.steps.iter().filter_map(|step| match step {
            Step::Activate { activation, .. } => Some(*activation),
            _ => None,
        })
    }

    /// The same network with `spare` more inputs after its own, which it ignores.
    pub fn with_spare_inputs(&self, spare: usize) -> Self {
        let mut steps = vec![Step::Gather(
            (0..self.inputs).map(|it| (Vector(0), it)).collect(),
        )];
        steps.extend(self.steps.iter().cloned());
        (steps[1..].iter_mut().flat_map(Step::operands_mut)).for_each(|vector| vector.0 += 1);
        Self {
            inputs: self.inputs + spare,
            steps,
            branches: self.branches.clone(),
            ..*self
        }
    }

    /// The same network with its softmax as a last step, and no head.
    pub fn with_softmax_as_step(&self) -> Self {
        let softmax = Step::Softmax {
            input: Vector(self.steps.len()),
            branches: self.branches.clone(),
        };
        Self {
            steps: self.steps.iter().cloned().chain([softmax]).collect(),
            head: Head::None,
            branches: self.branches.clone(),
            ..*self
        }
    }

    /// About how much memory it takes.
    pub fn bytes(&self) -> usize {
        let size = |step: &Step| size_of::<Step>() + size_of::<f64>() * step.numbers();
        self.steps.iter().map(size).sum()
    }

    /// The number of multiplications in its matrix products.
    pub fn weights(&self) -> usize {
        let weights = |step: &Step| match step {
            Step::Dense { weights, .. } => weights.len(),
            Step::Convolve {
                taps,
                windows,
                weights,
                ..
            } => (windows.len() / taps).saturating_mul(weights.len()),
            _ => 0,
        };
        self.steps
            .iter()
            .map(weights)
            .fold(0, usize::saturating_add)
    }
}

impl Step {
    /// What it stores, in numbers of eight bytes.
    fn numbers(&self) -> usize {
        match self {
            Step::Constant(values)
            | Step::Dense {
                weights: values, ..
            }
            | Step::Scale {
                factors: values, ..
            }
            | Step::Divide {
                divisors: values, ..
            } => values.len(),
            Step::Gather(sources) => 2 * sources.len(),
            Step::Convolve {
                windows, weights, ..
            } => 2 * windows.len() + weights.len(),
            Step::Sum { groups, .. } => groups.iter().map(|group| 3 + group.len()).sum(),
            Step::Add(..)
            | Step::Multiply(..)
            | Step::Activate { .. }
            | Step::Normalise { .. }
            | Step::Softmax { .. } => 0,
        }
    }

    /// The vectors that this step reads.
    fn operands_mut(&mut self) -> Vec<&mut Vector> {
        match self {
            Step::Constant(_) => Vec::new(),
            Step::Gather(sources) => sources.iter_mut().map(|(vector, _)| vector).collect(),
            Step::Add(left, right) | Step::Multiply(left, right) => vec![left, right],
            Step::Dense { input, .. }
            | Step::Convolve { input, .. }
            | Step::Sum { input, .. }
            | Step::Scale { input, .. }
            | Step::Divide { input, .. }
            | Step::Normalise { input, .. }
            | Step::Softmax { input, .. }
            | Step::Activate { input, .. } => vec![input],
        }
    }
}
