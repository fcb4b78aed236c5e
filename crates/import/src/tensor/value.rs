//! What is known about a tensor while the network is built.

use std::fmt;
use std::rc::Rc;

use safecount_core::error::{Error, Result};
use safecount_core::network::{Head, Vector};

use super::shape::{self, Shape};

#[derive(Clone, Debug)]
pub(crate) struct Tensor {
    pub shape: Shape,
    pub element: Element,
    pub data: Data,
}

/// A tensor's elements, in row-major order.
#[derive(Clone, Debug)]
pub(crate) enum Data {
    /// Known integers or booleans: shapes, axes and indices.
    Integers(Rc<[i64]>),
    /// Known, finite floats.
    Floats(Rc<[f64]>),
    /// The result of steps. One that does not vary with the input is a constant that folding
    /// would have rounded.
    Computed { vector: Vector, varies: bool },
    /// Known floats, some of them infinite, which can only be the ends of a clip.
    Ends(Rc<[f64]>),
    /// A vector behind the head. No step can read it.
    Normalised(Scores),
    /// The index of one action from each branch. The network ends at the scores.
    Chosen(Scores),
    /// The logarithm of the sum of the exponentials in each branch, which only they may lose.
    LogSum(Scores),
}

/// What a discrete policy ranks its actions by.
#[derive(Clone, Debug)]
pub(crate) struct Scores {
    pub vector: Vector,
    pub head: Head,
    /// How many actions each branch has.
    pub branches: Rc<[usize]>,
}

impl Scores {
    pub(crate) fn new(vector: Vector, branches: Vec<usize>) -> Self {
        Self {
            vector,
            head: Head::None,
            branches: branches.into(),
        }
    }
}

impl Data {
    pub(crate) fn floats(values: Rc<[f64]>) -> Result<Self> {
        if values.iter().any(|value| value.is_nan()) {
            return Err(not_finite(&values));
        }
        Ok(match values.iter().all(|value| value.is_finite()) {
            true => Self::Floats(values),
            false => Self::Ends(values),
        })
    }
}

pub(crate) fn not_finite(values: &[f64]) -> Error {
    let index = values.iter().position(|value| !value.is_finite());
    let found = index.map(|index| format!("element {index} is {}, and ", values[index]));
    Error::invalid(found.unwrap_or_default() + "weights must be finite")
}

impl Tensor {
    /// Constants, which count as float32 whatever their precision. Infinities are accepted, but can
    /// only be the ends of a clip.
    pub(crate) fn floats(sizes: &[usize], values: &[f64]) -> Result<Self> {
        let list = Self {
            shape: Shape::new([values.len()])?,
            element: Element::Float32,
            data: Data::floats(values.into())?,
        };
        list.reshaped(sizes)
    }

    pub(crate) fn scalar(value: f64) -> Result<Self> {
        Self::floats(&[], &[value])
    }

    pub(crate) fn integers(values: &[i64]) -> Result<Self> {
        Ok(Self::shaped_integers(Shape::new([values.len()])?, values))
    }

    pub(crate) fn shaped_integers(shape: Shape, values: impl Into<Rc<[i64]>>) -> Self {
        Self {
            shape,
            element: Element::Int64,
            data: Data::Integers(values.into()),
        }
    }

    pub(crate) fn scalar_of(element: Element, value: f64) -> Self {
        Self {
            shape: Shape::default(),
            element,
            data: Data::Floats(Rc::new([value])),
        }
    }

    pub(crate) fn shape(&self) -> &[usize] {
        &self.shape
    }

    pub(crate) fn elements(&self) -> usize {
        self.shape.elements()
    }

    /// The shape, as a tensor.
    pub(crate) fn sizes(&self) -> Result<Self> {
        Self::integers(&Vec::from_iter(self.shape.iter().map(|&size| size as i64)))
    }

    /// An axis, where negative ones count from the end.
    pub(crate) fn axis(&self, axis: i64) -> Result<usize> {
        shape::axis(axis, self.shape.rank())
    }

    /// Whether this is the result of a softmax or log-softmax.
    pub(crate) fn is_normalised(&self) -> bool {
        matches!(self.data, Data::Normalised(_))
    }

    pub(crate) fn varies(&self) -> bool {
        matches!(
            self.data,
            Data::Computed { varies: true, .. }
                | Data::Normalised(_)
                | Data::Chosen(_)
                | Data::LogSum(_)
        )
    }

    pub(crate) fn vector(&self) -> Option<Vector> {
        match self.data {
            Data::Computed { vector, .. } => Some(vector),
            _ => None,
        }
    }

    /// Another computed tensor of the same shape.
    pub(super) fn with_vector(&self, vector: Vector) -> Self {
        let varies = self.varies();
        Self {
            data: Data::Computed { vector, varies },
            ..self.clone()
        }
    }

    pub(crate) fn as_floats(&self) -> Result<&[f64]> {
        match &self.data {
            Data::Floats(values) => Ok(values),
            _ => Err(Error::unsupported(
                "its parameters must be stored floats; export with constant folding",
            )),
        }
    }

    /// Known floats, infinite or not.
    pub(crate) fn known(&self) -> Option<&[f64]> {
        match &self.data {
            Data::Floats(values) | Data::Ends(values) => Some(values),
            _ => None,
        }
    }

    /// The elements of a tensor that must not depend on the input.
    pub(crate) fn constants(&self) -> Result<&[f64]> {
        let varies = || Error::unsupported("only constant floats are supported here");
        self.known().ok_or_else(varies)
    }

    /// Applies `function` to each element of a constant.
    pub(crate) fn map(&self, function: impl Fn(f64) -> f64) -> Result<Self> {
        let values = self.constants()?.iter().copied();
        Self::floats(self.shape(), &values.map(function).collect::<Vec<_>>())
    }

    pub(crate) fn as_integers(&self) -> Result<&[i64]> {
        match &self.data {
            Data::Integers(values) => Ok(values),
            Data::Chosen(_) => Err(Error::unsupported(
                "it works on a chosen action; name the scores with `network.output`",
            )),
            _ => Err(Error::unsupported(format!(
                "only constant integers are supported here, not {}",
                self.element
            ))),
        }
    }

    /// The same elements in another shape.
    pub(crate) fn reshaped(&self, sizes: &[usize]) -> Result<Self> {
        let shape = Shape::new(sizes)?;
        if shape.elements() != self.shape.elements() {
            return Err(Error::invalid(format!(
                "shape {} cannot become {shape}",
                self.shape
            )));
        }
        Ok(Self {
            shape,
            ..self.clone()
        })
    }

    pub(crate) fn check_same_element(&self, other: &Self) -> Result<()> {
        if self.element != other.element {
            return Err(Error::invalid(format!(
                "operands of types {} and {} do not match",
                self.element, other.element
            )));
        }
        Ok(())
    }
}

/// The type of a tensor's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Element {
    Float16,
    BFloat16,
    Float32,
    Float64,
    Bool,
    Int32,
    Int64,
}

impl Element {
    pub(crate) fn is_float(self) -> bool {
        !matches!(self, Self::Bool | Self::Int32 | Self::Int64)
    }

    pub(crate) fn bytes(self) -> usize {
        match self {
            Self::Bool => 1,
            Self::Float16 | Self::BFloat16 => 2,
            Self::Float32 | Self::Int32 => 4,
            Self::Float64 | Self::Int64 => 8,
        }
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Float16 => "float16",
            Self::BFloat16 => "bfloat16",
            Self::Float32 => "float32",
            Self::Float64 => "float64",
            Self::Bool => "bool",
            Self::Int32 => "int32",
            Self::Int64 => "int64",
        })
    }
}
