//! Turns operations on tensors into steps over flat vectors, within a memory budget.

use std::collections::HashMap;
use std::rc::Rc;

use safecount_core::error::{Error, Result};
use safecount_core::network::{Builder, Head, Network, Step, Vector};

use super::budget::{self, Budget};
use super::shape::{Offsets, Shape};
use super::value::{Data, Element, Scores, Tensor, not_finite};

/// A network under construction.
pub(crate) struct TensorBuilder {
    steps: Builder,
    budget: Budget,
    /// The nearest floats to the constants that folding would have rounded.
    rounded: HashMap<Vector, Rc<[f64]>>,
    notes: Vec<&'static str>,
}

impl TensorBuilder {
    /// Starts a network that reads tensors of these shapes one after another, and returns those too.
    pub(crate) fn new(shapes: &[&[usize]], file_size: usize) -> Result<(Self, Vec<Tensor>)> {
        let shapes = shapes
            .iter()
            .map(|&shape| Shape::new(shape))
            .collect::<Result<Vec<_>>>()?;
        let shape = Shape::new([shapes
            .iter()
            .map(Shape::elements)
            .fold(0, usize::saturating_add)])?;
        let mut builder = Self {
            steps: Builder::new(shape.elements()),
            budget: Budget::new(file_size),
            rounded: HashMap::new(),
            notes: Vec::new(),
        };
        let whole = Tensor {
            shape,
            element: Element::Float32,
            data: Data::Computed {
                vector: builder.steps.input(),
                varies: true,
            },
        };
        let (mut inputs, mut start) = (Vec::new(), 0);
        for shape in shapes {
            let picks = (start..start + shape.elements()).map(|at| (0, at));
            start += shape.elements();
            inputs.push(builder.pick(&[&whole], shape, picks)?);
        }
        Ok((builder, inputs))
    }

    pub(crate) fn finish(mut self, output: &Tensor, notes: &mut Vec<String>) -> Result<Network> {
        if let Data::Chosen(_) = output.data {
            self.note("the file gives the index of an action; took the scores that choose it");
        }
        notes.extend(self.notes.iter().map(|&note| note.into()));
        if let Data::Normalised(scores) | Data::Chosen(scores) = &output.data {
            return (self.steps).finish_branched(scores.vector, scores.head, &scores.branches);
        }
        let vector = self.vector(output)?;
        Ok(self.steps.finish(vector, Head::None))
    }

    /// For scores in which each run of `widths` is a branch of actions.
    pub(crate) fn finish_branched(mut self, output: &Tensor, widths: &[usize]) -> Result<Network> {
        let vector = self.vector(output)?;
        self.steps.finish_branched(vector, Head::None, widths)
    }

    /// Tells the user something, once.
    pub(crate) fn note(&mut self, note: &'static str) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    pub(crate) fn step(&self, vector: Vector) -> Option<&Step> {
        self.steps.step(vector)
    }

    /// A constant's elements, rounded if the graph computes them.
    pub(crate) fn nearest(&self, value: &Tensor) -> Option<Rc<[f64]>> {
        match &value.data {
            Data::Floats(values) => Some(values.clone()),
            _ => self.rounded.get(&value.vector()?).cloned(),
        }
    }

    /// A constant that the graph computes, as the nearest float64. Other tensors stay as they are.
    pub(crate) fn folded(&mut self, tensor: Tensor) -> Result<Tensor> {
        match self.nearest(&tensor) {
            Some(values) if tensor.known().is_none() => {
                self.spend(values.len())?;
                Tensor::floats(tensor.shape(), &values)
            }
            _ => Ok(tensor),
        }
    }

    pub(super) fn set_nearest(&mut self, value: &Tensor, nearest: Rc<[f64]>) {
        self.rounded.extend(value.vector().zip(Some(nearest)));
    }

    /// Call before creating that many elements.
    pub(crate) fn spend(&mut self, elements: usize) -> Result<()> {
        self.budget.spend(elements)
    }

    /// Call before looking at an operand.
    pub(crate) fn spend_on(&mut self, operand: &Tensor) -> Result<()> {
        self.spend(budget::reading(operand))
    }

    /// Call at the start of an operator.
    pub(crate) fn charge<'a>(
        &mut self,
        operands: impl IntoIterator<Item = &'a Tensor>,
    ) -> Result<()> {
        self.spend(budget::OPERATOR)?;
        operands.into_iter().try_for_each(|it| self.spend_on(it))
    }

    /// Adds this network's cost to that of the earlier ones for the same model, and checks the sum.
    pub(crate) fn add_cost_to(&self, earlier: &mut usize) -> Result<()> {
        self.budget.add_to(earlier)
    }

    /// The vector that holds a value's elements, for a step to read.
    pub(crate) fn vector(&mut self, value: &Tensor) -> Result<Vector> {
        match &value.data {
            Data::Computed { vector, .. } => Ok(*vector),
            Data::Floats(values) => {
                self.spend(values.len())?;
                self.steps.push(Step::Constant(values.to_vec()))
            }
            Data::Integers(_) => Err(Error::unsupported(format!(
                "only floats are supported here, not {}",
                value.element
            ))),
            Data::LogSum(_) => Err(Error::unsupported(
                "the result of ReduceLogSumExp may only be subtracted from its operand",
            )),
            Data::Ends(values) => Err(not_finite(values)),
            Data::Normalised(_) | Data::Chosen(_) => Err(after_head()),
        }
    }

    /// Appends a step that reads `operands`, and returns its result.
    pub(crate) fn push(
        &mut self,
        step: Step,
        shape: Shape,
        operands: &[&Tensor],
    ) -> Result<Tensor> {
        self.spend(shape.elements())?;
        let vector = self.steps.push(step)?;
        debug_assert_eq!(self.steps.width(vector), shape.elements());
        let varies = operands.iter().any(|operand| operand.varies());
        Ok(Tensor {
            shape,
            element: operands[0].element,
            data: Data::Computed { vector, varies },
        })
    }

    /// Lets `build` append up to `count` steps of the value's width, and returns the last.
    pub(crate) fn build(
        &mut self,
        value: &Tensor,
        count: usize,
        build: impl FnOnce(&mut Builder, Vector) -> Result<Vector>,
    ) -> Result<Tensor> {
        self.spend(count * value.shape.elements())?;
        let input = self.vector(value)?;
        Ok(value.with_vector(build(&mut self.steps, input)?))
    }

    /// Like [`Self::build`], for a few steps whose result has the shape `sizes`.
    pub(crate) fn extend(
        &mut self,
        input: &Tensor,
        sizes: &[usize],
        build: impl FnOnce(&mut Builder, Vector) -> Result<Vector>,
    ) -> Result<Tensor> {
        let result = self.build(input, 2, build)?;
        Ok(Tensor {
            shape: Shape::new(sizes)?,
            ..result
        })
    }

    pub(crate) fn broadcast(&mut self, value: &Tensor, shape: &[usize]) -> Result<Tensor> {
        if value.shape() == shape {
            return Ok(value.clone());
        }
        self.view(value, &value.shape.offsets_as(&Shape::new(shape)?)?)
    }

    pub(crate) fn view(&mut self, value: &Tensor, offsets: &Offsets) -> Result<Tensor> {
        let shape = offsets.shape()?;
        self.spend(offsets.0.iter().map(Vec::len).sum())?;
        let positions = offsets.positions()?;
        self.pick(&[value], shape, positions.iter().map(|&at| (0, at)))
    }

    /// A tensor whose elements are `picks`: each an index into `sources`, and a position there.
    pub(crate) fn pick(
        &mut self,
        sources: &[&Tensor],
        shape: Shape,
        picks: impl Iterator<Item = (usize, usize)> + Clone,
    ) -> Result<Tensor> {
        let first = sources[0];
        for source in sources {
            first.check_same_element(source)?;
        }
        self.spend(shape.span())?;
        let everything = (0..first.shape.elements()).map(|at| (0, at));
        if picks.clone().eq(everything) {
            return first.reshaped(&shape);
        }
        let data = if let Data::Normalised(_) | Data::Chosen(_) = first.data {
            self.join_branches(sources, picks)?
        } else if !first.element.is_float() {
            let sources = sources.iter().map(|source| source.as_integers());
            let sources = sources.collect::<Result<Vec<_>>>()?;
            Data::Integers(picks.map(|(source, at)| sources[source][at]).collect())
        } else if let Some(sources) = all_floats(sources) {
            Data::Floats(picks.map(|(source, at)| sources[source][at]).collect())
        } else if shape.elements() == 0 {
            Data::Floats([].into())
        } else {
            let step = self.gather_step(sources, picks)?;
            return self.push(step, shape, sources);
        };
        Ok(Tensor {
            shape,
            element: first.element,
            data,
        })
    }

    /// Behind the head, whole branches can still be put side by side.
    fn join_branches(
        &mut self,
        sources: &[&Tensor],
        picks: impl Iterator<Item = (usize, usize)>,
    ) -> Result<Data> {
        let whole = |index: usize| (0..sources[index].shape.elements()).map(move |at| (index, at));
        if !picks.eq((0..sources.len()).flat_map(whole)) {
            return Err(after_head());
        }
        let (mut elements, mut branches, mut head) = (Vec::new(), Vec::new(), None);
        for source in sources {
            let scores = match (&sources[0].data, &source.data) {
                (Data::Normalised(_), Data::Normalised(it))
                | (Data::Chosen(_), Data::Chosen(it))
                    if *head.get_or_insert(it.head) == it.head =>
                {
                    it
                }
                _ => return Err(after_head()),
            };
            let width = self.steps.width(scores.vector);
            self.spend(width)?;
            elements.extend((0..width).map(|at| (scores.vector, at)));
            branches.extend(&*scores.branches);
        }
        let scores = Scores {
            head: head.unwrap_or(Head::None),
            ..Scores::new(self.steps.push(Step::Gather(elements))?, branches)
        };
        Ok(match sources[0].data {
            Data::Chosen(_) => Data::Chosen(scores),
            _ => Data::Normalised(scores),
        })
    }

    fn gather_step(
        &mut self,
        sources: &[&Tensor],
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

pub(super) fn after_head() -> Error {
    Error::unsupported(
        "it works on the result of a softmax or a choice of action, \
         which may only be reshaped or joined with its like",
    )
}

fn all_floats<'a>(values: &[&'a Tensor]) -> Option<Vec<&'a [f64]>> {
    let floats = values.iter().map(|value| match &value.data {
        Data::Floats(floats) => Some(&**floats),
        _ => None,
    });
    floats.collect()
}
