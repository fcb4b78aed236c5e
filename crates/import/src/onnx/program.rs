//! The ONNX operators, called directly, for the formats that also compute with tensors.

use safecount_core::error::{Error, Result};
use safecount_core::network::{Builder, Network, Vector};

use super::emitter::Emitter;
use super::inputs::Input;
use super::node::Node;
use super::proto::{self, Attribute, AttributeKind};
use super::shape::Shape;
use super::value::{Data, Element, Value};
use super::{batch, budget, ops};

/// The version of the specification that [`Program::apply`] follows.
const OPSET: i64 = 18;

/// The attributes that hold a list. The others hold one integer.
const LISTS: [&str; 5] = ["perm", "pads", "strides", "dilations", "kernel_shape"];

/// A network under construction.
pub(crate) struct Program {
    emitter: Emitter,
    inputs: Vec<Input<'static>>,
}

/// Floats of any precision, or constant integers.
#[derive(Clone, Debug)]
pub(crate) struct Tensor {
    value: Value,
}

impl Program {
    /// Starts a network that reads tensors of these shapes, and returns those too.
    pub(crate) fn new(shapes: &[&[usize]], file_size: usize) -> Result<(Self, Vec<Tensor>)> {
        let input = |&shape: &&[usize]| {
            Ok(Input {
                name: "observation",
                shape: Shape::new(shape)?,
                element: Element::Float32,
            })
        };
        let inputs = shapes.iter().map(input).collect::<Result<Vec<_>>>()?;
        let (emitter, values) = Emitter::new(&inputs, file_size)?;
        let tensors = values.into_iter().map(Tensor::from).collect();
        Ok((Self { emitter, inputs }, tensors))
    }

    pub(crate) fn finish(self, output: &Tensor, notes: &mut Vec<String>) -> Result<Network> {
        if !output.value.varies() || self.inputs.is_empty() {
            return Err(Error::invalid("the output does not depend on any input"));
        }
        let network = self.emitter.finish(&output.value, notes)?;
        batch::check_not_fixed(&network, &self.inputs)?;
        Ok(network)
    }

    /// Applies an operator that has one result, and attributes that are integers.
    pub(crate) fn apply(
        &mut self,
        operator: &str,
        inputs: &[&Tensor],
        attributes: &[(&str, &[i64])],
    ) -> Result<Tensor> {
        let attribute = |&(name, values): &(&str, &[i64])| Attribute {
            name: name.into(),
            kind: match LISTS.contains(&name) {
                true => AttributeKind::Ints,
                false => AttributeKind::Int,
            } as i32,
            int: values.first().copied().unwrap_or_default(),
            ints: values.into(),
            ..Attribute::default()
        };
        let node = proto::Node {
            operator: operator.into(),
            outputs: vec![String::new()],
            attributes: attributes.iter().map(attribute).collect(),
            ..proto::Node::default()
        };
        let inputs = inputs.iter().map(|it| Some(it.value.clone())).collect();
        let mut operands = Node::new(&node, inputs, OPSET);
        let result = ops::lower(&node, &mut operands, &mut self.emitter)?.swap_remove(0);
        operands.check_all_read()?;
        Ok(result.into())
    }

    /// Appends the few steps that `build` makes of a tensor, whose result has the shape `sizes`.
    pub(crate) fn extend(
        &mut self,
        input: &Tensor,
        sizes: &[usize],
        build: impl FnOnce(&mut Builder, Vector) -> Result<Vector>,
    ) -> Result<Tensor> {
        let result = self.emitter.build(&input.value, 2, build)?;
        let shape = Shape::new(sizes)?;
        Ok(Value { shape, ..result }.into())
    }

    /// A constant that the graph computes, as the nearest float64. Other tensors stay as they are.
    pub(crate) fn folded(&mut self, tensor: Tensor) -> Result<Tensor> {
        match self.emitter.nearest(&tensor.value) {
            Some(values) if tensor.known().is_none() => {
                self.spend(values.len())?;
                Tensor::floats(tensor.shape(), &values)
            }
            _ => Ok(tensor),
        }
    }

    /// Call before creating that many elements.
    pub(crate) fn spend(&mut self, elements: usize) -> Result<()> {
        self.emitter.spend(elements)
    }

    /// Call before looking at an operand other than through [`Program::apply`].
    pub(crate) fn spend_on(&mut self, operand: &Tensor) -> Result<()> {
        self.spend(budget::reading(&operand.value))
    }

    /// Adds this program's cost to that of the earlier ones for the same model, and checks the sum.
    pub(crate) fn add_cost_to(&self, earlier: &mut usize) -> Result<()> {
        self.emitter.budget.add_to(earlier)
    }
}

impl Tensor {
    /// Infinities are accepted, but can only be the ends of a clip.
    pub(crate) fn floats(sizes: &[usize], values: &[f64]) -> Result<Self> {
        let list = Self::from(Value {
            shape: Shape::new([values.len()])?,
            element: Element::Float32,
            data: Data::floats(values.into())?,
        });
        list.reshaped(sizes)
    }

    pub(crate) fn integers(values: &[i64]) -> Result<Self> {
        Ok(Value::integers(Shape::new([values.len()])?, values).into())
    }

    /// The number of elements in a shape, unless it is too large for a tensor.
    pub(crate) fn count(sizes: &[usize]) -> Result<usize> {
        Ok(Shape::new(sizes)?.elements())
    }

    pub(crate) fn shape(&self) -> &[usize] {
        &self.value.shape
    }

    pub(crate) fn elements(&self) -> usize {
        self.value.shape.elements()
    }

    /// An axis, where negative ones count from the end.
    pub(crate) fn axis(&self, axis: i64) -> Result<usize> {
        super::shape::axis(axis, self.shape().len())
    }

    pub(crate) fn reshaped(&self, sizes: &[usize]) -> Result<Self> {
        Ok(self.value.reshaped(sizes)?.into())
    }

    pub(crate) fn as_integers(&self) -> Result<&[i64]> {
        self.value.as_integers()
    }

    /// The elements, if they are known floats.
    pub(crate) fn known(&self) -> Option<&[f64]> {
        self.value.as_ends()
    }

    /// Whether this is the result of a softmax or log-softmax.
    pub(crate) fn is_normalised(&self) -> bool {
        matches!(self.value.data, Data::Normalised(_))
    }
}

impl From<Value> for Tensor {
    fn from(value: Value) -> Self {
        Self { value }
    }
}
