//! What the importer knows about a tensor.

use std::fmt;
use std::rc::Rc;

use safecount_core::error::{Error, Result};
use safecount_core::network::{Head, Vector};

use super::shape::Shape;

#[derive(Clone, Debug)]
pub(super) struct Value {
    pub shape: Shape,
    pub element: Element,
    pub data: Data,
}

/// A tensor's elements, in row-major order.
#[derive(Clone, Debug)]
pub(super) enum Data {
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
pub(super) struct Scores {
    pub vector: Vector,
    pub head: Head,
    /// How many actions each branch has.
    pub branches: Rc<[usize]>,
}

impl Scores {
    pub(super) fn new(vector: Vector, branches: Vec<usize>) -> Self {
        Self {
            vector,
            head: Head::None,
            branches: branches.into(),
        }
    }
}

impl Data {
    pub(super) fn floats(values: Rc<[f64]>) -> Result<Self> {
        if values.iter().any(|value| value.is_nan()) {
            return Err(not_finite(&values));
        }
        Ok(match values.iter().all(|value| value.is_finite()) {
            true => Self::Floats(values),
            false => Self::Ends(values),
        })
    }
}

pub(super) fn not_finite(values: &[f64]) -> Error {
    let index = values.iter().position(|value| !value.is_finite());
    let found = index.map(|index| format!("element {index} is {}, and ", values[index]));
    Error::invalid(found.unwrap_or_default() + "weights must be finite")
}

impl Value {
    pub(super) fn integers(shape: Shape, values: impl Into<Rc<[i64]>>) -> Self {
        Self {
            shape,
            element: Element::Int64,
            data: Data::Integers(values.into()),
        }
    }

    pub(super) fn scalar(element: Element, value: f64) -> Self {
        Self {
            shape: Shape::default(),
            element,
            data: Data::Floats(Rc::new([value])),
        }
    }

    pub(super) fn varies(&self) -> bool {
        matches!(
            self.data,
            Data::Computed { varies: true, .. }
                | Data::Normalised(_)
                | Data::Chosen(_)
                | Data::LogSum(_)
        )
    }

    pub(super) fn vector(&self) -> Option<Vector> {
        match self.data {
            Data::Computed { vector, .. } => Some(vector),
            _ => None,
        }
    }

    pub(super) fn as_floats(&self) -> Result<&[f64]> {
        match &self.data {
            Data::Floats(values) => Ok(values),
            _ => Err(Error::unsupported(
                "its parameters must be stored floats; export with constant folding",
            )),
        }
    }

    /// Known floats, infinite or not.
    pub(super) fn as_ends(&self) -> Option<&[f64]> {
        match &self.data {
            Data::Floats(values) | Data::Ends(values) => Some(values),
            _ => None,
        }
    }

    pub(super) fn as_integers(&self) -> Result<&[i64]> {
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
    pub(super) fn reshaped(&self, sizes: impl Into<Vec<usize>>) -> Result<Self> {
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

    pub(super) fn check_same_element(&self, other: &Self) -> Result<()> {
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
pub(super) enum Element {
    Float16,
    BFloat16,
    Float32,
    Float64,
    Bool,
    Int32,
    Int64,
}

impl Element {
    /// From the number that ONNX gives the type.
    pub(super) fn from_code(code: i64) -> Result<Self> {
        let name = match code {
            1 => return Ok(Self::Float32),
            6 => return Ok(Self::Int32),
            7 => return Ok(Self::Int64),
            9 => return Ok(Self::Bool),
            10 => return Ok(Self::Float16),
            11 => return Ok(Self::Float64),
            16 => return Ok(Self::BFloat16),
            2 => "uint8".into(),
            3 => "int8".into(),
            4 => "uint16".into(),
            5 => "int16".into(),
            8 => "string".into(),
            12 => "uint32".into(),
            13 => "uint64".into(),
            _ => format!("number {code}"),
        };
        let advice = match code {
            2..=5 | 17..=26 => "; if the model is quantised, export the float one",
            _ => "",
        };
        Err(Error::unsupported(format!(
            "element type {name} is not supported{advice}"
        )))
    }

    pub(super) fn is_float(self) -> bool {
        !matches!(self, Self::Bool | Self::Int32 | Self::Int64)
    }

    pub(super) fn bytes(self) -> usize {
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
