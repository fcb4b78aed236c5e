//! Turns operations on tensors into steps over flat vectors, within a memory budget.

use super::shape::{Offsets, Shape};
use super::value::{Data, Element, Value};
use crate::error::{Error, Result};
use crate::network::{Builder, Head, Network, Step, Vector};

/// Broadcasting lets a tiny file describe a huge network, so the elements that lowering may create
/// are limited: this many, and a few more for each byte of the file.
const BASE_BUDGET: usize = 1 << 24;
const BUDGET_PER_BYTE: usize = 4;

pub(super) struct Emitter {
    builder: Builder,
    budget: usize,
}

impl Emitter {
    /// Starts a network, and returns its input too.
    pub(super) fn new(shape: Shape, element: Element, file_size: usize) -> (Self, Value) {
        let builder = Builder::new(shape.elements());
        let data = Data::Computed {
            vector: builder.input(),
            varies: true,
        };
        let budget = BASE_BUDGET.saturating_add(file_size.saturating_mul(BUDGET_PER_BYTE));
        let input = Value {
            shape,
            element,
            data,
        };
        (Self { builder, budget }, input)
    }

    pub(super) fn finish(mut self, output: &Value) -> Result<Network> {
        let (vector, head) = match output.data {
            Data::Normalised { vector, head } => (vector, head),
            _ => (self.vector(output)?, Head::None),
        };
        Ok(self.builder.finish(vector, head))
    }

    /// Call before creating that many elements.
    pub(super) fn spend(&mut self, elements: usize) -> Result<()> {
        self.budget = self.budget.checked_sub(elements).ok_or_else(|| {
            Error::unsupported("the network is too large once its tensors are written out")
        })?;
        Ok(())
    }

    /// The vector that holds a value's elements, for a step to read.
    pub(super) fn vector(&mut self, value: &Value) -> Result<Vector> {
        match &value.data {
            Data::Computed { vector, .. } => Ok(*vector),
            Data::Floats(values) => {
                self.spend(values.len())?;
                self.builder.push(Step::Constant(values.to_vec()))
            }
            Data::Integers(_) => Err(Error::unsupported(format!(
                "only floats are supported here, not {}",
                value.element
            ))),
            Data::Normalised { .. } => Err(Error::unsupported(
                "it works on the result of a softmax, which may only be reshaped",
            )),
        }
    }

    /// Appends a step that reads `operands`, and returns its result.
    pub(super) fn push(&mut self, step: Step, shape: Shape, operands: &[&Value]) -> Result<Value> {
        self.spend(shape.elements())?;
        let vector = self.builder.push(step)?;
        debug_assert_eq!(self.builder.width(vector), shape.elements());
        let varies = operands.iter().any(|operand| operand.varies());
        Ok(Value {
            shape,
            element: operands[0].element,
            data: Data::Computed { vector, varies },
        })
    }

    pub(super) fn broadcast(&mut self, value: &Value, shape: &Shape) -> Result<Value> {
        if value.shape == *shape {
            return Ok(value.clone());
        }
        self.view(value, &value.shape.offsets_as(shape)?)
    }

    pub(super) fn view(&mut self, value: &Value, offsets: &Offsets) -> Result<Value> {
        let shape = offsets.shape()?;
        self.spend(offsets.0.iter().map(Vec::len).sum())?;
        let positions = offsets.positions()?;
        self.pick(&[value], shape, positions.iter().map(|&at| (0, at)))
    }

    /// A tensor whose elements are `picks`: each an index into `sources`, and a position there.
    pub(super) fn pick(
        &mut self,
        sources: &[&Value],
        shape: Shape,
        picks: impl Iterator<Item = (usize, usize)> + Clone,
    ) -> Result<Value> {
        let first = sources[0];
        for source in sources {
            first.check_same_element(source)?;
        }
        self.spend(shape.elements())?;
        let everything = (0..first.shape.elements()).map(|at| (0, at));
        if picks.clone().eq(everything) {
            return first.reshaped(&*shape);
        }
        let data = if !first.element.is_float() {
            let sources = sources.iter().map(|source| source.as_integers());
            let sources = sources.collect::<Result<Vec<_>>>()?;
            Data::Integers(picks.map(|(source, at)| sources[source][at]).collect())
        } else if let Some(sources) = all_floats(sources) {
            Data::Floats(picks.map(|(source, at)| sources[source][at]).collect())
        } else if shape.elements() == 0 {
            Data::Floats([].into())
        } else {
            let step = self.gather(sources, picks)?;
            return self.push(step, shape, sources);
        };
        Ok(Value {
            shape,
            element: first.element,
            data,
        })
    }

    fn gather(
        &mut self,
        sources: &[&Value],
        picks: impl Iterator<Item = (usize, usize)>,
    ) -> Result<Step> {
        // Only sources that are read get a vector, because an empty one cannot have any.
        let mut vectors = vec![None; sources.len()];
        let elements = picks.map(|(source, at)| {
            let vector = match vectors[source] {
                Some(vector) => vector,
                None => *vectors[source].insert(self.vector(sources[source])?),
            };
            Ok((vector, at))
        });
        elements.collect::<Result<_>>().map(Step::Gather)
    }
}

fn all_floats<'a>(values: &[&'a Value]) -> Option<Vec<&'a [f64]>> {
    let floats = values.iter().map(|value| match &value.data {
        Data::Floats(floats) => Some(&**floats),
        _ => None,
    });
    floats.collect()
}
