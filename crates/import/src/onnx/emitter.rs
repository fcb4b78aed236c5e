//! Turns operations on tensors into steps over flat vectors, within a memory budget.

use std::collections::HashMap;
use std::rc::Rc;

use safecount_core::error::{Error, Result};
use safecount_core::network::{Activation, Builder, Head, Network, Step, Vector};

use super::budget::Budget;
use super::inputs::Input;
use super::shape::{Offsets, Shape};
use super::value::{Data, Scores, Value, not_finite};
use crate::elementwise;

pub(super) struct Emitter {
    builder: Builder,
    pub budget: Budget,
    /// The nearest floats to the constants that folding would have rounded.
    rounded: HashMap<Vector, Rc<[f64]>>,
    notes: Vec<&'static str>,
}

impl Emitter {
    /// Starts a network that reads `inputs` one after another, and returns their values too.
    pub(super) fn new(inputs: &[Input], file_size: usize) -> Result<(Self, Vec<Value>)> {
        let widths = inputs.iter().map(|input| input.shape.elements());
        let shape = Shape::new([widths.fold(0, usize::saturating_add)])?;
        let mut emitter = Self {
            builder: Builder::new(shape.elements()),
            budget: Budget::new(file_size),
            rounded: HashMap::new(),
            notes: Vec::new(),
        };
        let (mut values, mut start) = (Vec::new(), 0);
        for input in inputs {
            let whole = Value {
                shape: shape.clone(),
                element: input.element,
                data: Data::Computed {
                    vector: emitter.builder.input(),
                    varies: true,
                },
            };
            let picks = (start..start + input.shape.elements()).map(|at| (0, at));
            values.push(emitter.pick(&[&whole], input.shape.clone(), picks)?);
            start += input.shape.elements();
        }
        Ok((emitter, values))
    }

    pub(super) fn finish(mut self, output: &Value, notes: &mut Vec<String>) -> Result<Network> {
        if let Data::Chosen(_) = output.data {
            self.note("the file gives the index of an action; took the scores that choose it");
        }
        notes.extend(self.notes.iter().map(|&note| note.into()));
        if let Data::Normalised(scores) | Data::Chosen(scores) = &output.data {
            return (self.builder).finish_branched(scores.vector, scores.head, &scores.branches);
        }
        let vector = self.vector(output)?;
        Ok(self.builder.finish(vector, Head::None))
    }

    /// Tells the user something, once.
    pub(super) fn note(&mut self, note: &'static str) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    pub(super) fn step(&self, vector: Vector) -> Option<&Step> {
        self.builder.step(vector)
    }

    /// A constant's elements, rounded if the graph computes them.
    pub(super) fn nearest(&self, value: &Value) -> Option<Rc<[f64]>> {
        match &value.data {
            Data::Floats(values) => Some(values.clone()),
            _ => self.rounded.get(&value.vector()?).cloned(),
        }
    }

    pub(super) fn set_nearest(&mut self, value: &Value, nearest: Rc<[f64]>) {
        self.rounded.extend(value.vector().zip(Some(nearest)));
    }

    /// Call before creating that many elements.
    pub(super) fn spend(&mut self, elements: usize) -> Result<()> {
        self.budget.spend(elements)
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
            Data::LogSum(_) => Err(Error::unsupported(
                "the result of ReduceLogSumExp may only be subtracted from its operand",
            )),
            Data::Ends(values) => Err(not_finite(values)),
            Data::Normalised(_) | Data::Chosen(_) => Err(after_head()),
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

    /// Lets `build` append up to `steps` steps of the value's width, and returns the last.
    pub(super) fn build(
        &mut self,
        value: &Value,
        steps: usize,
        build: impl FnOnce(&mut Builder, Vector) -> Result<Vector>,
    ) -> Result<Value> {
        self.spend(steps * value.shape.elements())?;
        let input = self.vector(value)?;
        let (vector, varies) = (build(&mut self.builder, input)?, value.varies());
        Ok(Value {
            data: Data::Computed { vector, varies },
            ..value.clone()
        })
    }

    pub(super) fn activate(&mut self, value: &Value, activation: Activation) -> Result<Value> {
        self.build(value, 1, |builder, it| builder.activate(it, activation))
    }

    pub(super) fn activate_each(
        &mut self,
        value: &Value,
        activations: impl Iterator<Item = Activation>,
    ) -> Result<Value> {
        let activations: Vec<_> = activations.collect();
        self.spend(32 * activations.chunk_by(PartialEq::eq).count())?;
        self.build(value, 3, |builder, input| {
            elementwise::activate(builder, input, &activations)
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
        self.spend(shape.span())?;
        let everything = (0..first.shape.elements()).map(|at| (0, at));
        if picks.clone().eq(everything) {
            return first.reshaped(&*shape);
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
            let step = self.gather(sources, picks)?;
            return self.push(step, shape, sources);
        };
        Ok(Value {
            shape,
            element: first.element,
            data,
        })
    }

    /// Behind the head, whole branches can still be put side by side.
    fn join_branches(
        &mut self,
        sources: &[&Value],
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
            let width = self.builder.width(scores.vector);
            self.spend(width)?;
            elements.extend((0..width).map(|at| (scores.vector, at)));
            branches.extend(&*scores.branches);
        }
        let scores = Scores {
            head: head.unwrap_or(Head::None),
            ..Scores::new(self.builder.push(Step::Gather(elements))?, branches)
        };
        Ok(match sources[0].data {
            Data::Chosen(_) => Data::Chosen(scores),
            _ => Data::Normalised(scores),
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

pub(super) fn after_head() -> Error {
    Error::unsupported(
        "it works on the result of a softmax or a choice of action, \
         which may only be reshaped or joined with its like",
    )
}

fn all_floats<'a>(values: &[&'a Value]) -> Option<Vec<&'a [f64]>> {
    let floats = values.iter().map(|value| match &value.data {
        Data::Floats(floats) => Some(&**floats),
        _ => None,
    });
    floats.collect()
}
