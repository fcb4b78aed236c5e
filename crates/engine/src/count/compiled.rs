//! The circuits and programs of one query, each made when it is first needed.

use std::sync::{Arc, OnceLock};

use safecount_core::query::{Condition, Query, Side};
use safecount_core::scene::Caster;

use super::budget::Budget;
use super::ending::Ending;
use super::{Arithmetic, Options};
use crate::backend::{Bounding, Devices, Dispatcher, Program, Rule, SceneSearch};
use crate::circuit::{Circuit, Corners, Model};

pub(super) struct Compiled<'a> {
    query: &'a Query,
    /// What the circuits answer for.
    pub arithmetic: Arithmetic,
    options: &'a Options,
    budget: &'a Budget<'a>,
    devices: &'a Devices,
    circuits: [OnceLock<Option<Circuit>>; 2],
    programs: Vec<OnceLock<Option<Arc<Program>>>>,
}

impl<'a> Compiled<'a> {
    pub(super) fn new(
        query: &'a Query,
        options: &'a Options,
        budget: &'a Budget<'a>,
        devices: &'a Devices,
    ) -> Self {
        Self {
            query,
            arithmetic: Arithmetic::Real,
            options,
            budget,
            devices,
            circuits: Default::default(),
            programs: query.pieces.iter().map(|_| OnceLock::new()).collect(),
        }
    }

    /// `None` if it does not fit in the memory limit, or the budget is spent.
    pub(super) fn circuit(&self, corners: Corners) -> Option<&Circuit> {
        let network = &self.query.network;
        let corners = corners.for_network(network);
        let make = || {
            self.budget.reserve(Circuit::bytes(network)).then_some(())?;
            let is_float32 = self.arithmetic == Arithmetic::Float32;
            let inputs = is_float32.then(|| self.query.input_ranges());
            Circuit::new(
                network,
                self.query.variables(),
                corners,
                inputs.as_deref(),
                &|| self.budget.is_spent(),
            )
        };
        self.circuits[corners as usize].get_or_init(make).as_ref()
    }

    /// Any box and condition on the network. `None` if that is too large.
    pub(super) fn compile(&self, sides: &[Side], condition: &Condition) -> Option<Arc<Program>> {
        let circuit = self.circuit(Corners::Kept)?;
        let model = match self.query.scene.as_ref().zip(self.query.drive()) {
            Some((scene, drive)) => Model::of_drive(circuit, &scene.enclosing(sides), drive),
            None => Model::new(circuit, sides, condition),
        };
        let mut program = Program::new(&model, self.budget.free_bytes() / 2)?;
        program.caster = (self.query.scene.as_ref()).map(|scene| Caster::new(scene, sides).into());
        Some(program.into())
    }

    /// One piece's program, made once. `None` if it is too large.
    pub(super) fn program(&self, index: usize) -> Option<Arc<Program>> {
        self.kept_program(index).cloned()
    }

    pub(super) fn kept_program(&self, index: usize) -> Option<&Arc<Program>> {
        let piece = &self.query.pieces[index];
        // The backends keep copies of the weights in other layouts.
        let fits = |program: &Arc<Program>| {
            self.budget
                .reserve(2 * size_of::<f64>() * program.weights())
        };
        self.programs[index]
            .get_or_init(|| self.compile(&piece.sides, &piece.forbidden).filter(fits))
            .as_ref()
    }

    /// One piece of a scene, whose open cells may take `bytes`.
    pub(super) fn cells(&self, piece: usize, bytes: usize) -> Option<SceneSearch<'a>> {
        SceneSearch::new(self.devices, self.program(piece)?, bytes)
    }

    /// `frontier_bytes` is the most memory that its open boxes may take.
    pub(super) fn dispatcher(
        &self,
        program: Arc<Program>,
        frontier_bytes: usize,
    ) -> Dispatcher<'a> {
        let bytes = self.budget.free_bytes();
        self.dispatcher_by(self.rule(), program, frontier_bytes, bytes)
    }

    /// `bytes` is the most for the open boxes and the threads' scratch space together.
    pub(super) fn dispatcher_by(
        &self,
        rule: Rule,
        program: Arc<Program>,
        frontier_bytes: usize,
        bytes: usize,
    ) -> Dispatcher<'a> {
        let dispatcher = (self.devices).dispatcher(program, Bounding::default(), frontier_bytes);
        dispatcher.ruled(rule, bytes)
    }

    /// How the options say to bound boxes.
    pub(super) fn rule(&self) -> Rule {
        Rule::Worst(Bounding {
            propagation: self.options.propagation,
            whole_boxes: self.options.whole_boxes,
        })
    }

    /// The ending of a method that could not go on: its budget is spent, or else it is too large.
    pub(super) fn why_not(&self) -> Ending {
        if self.budget.is_spent() {
            return self.budget.reason().into();
        }
        let (weights, limit) = (
            self.query.network.weights(),
            self.options.memory_limit >> 20,
        );
        let format = match self.arithmetic {
            Arithmetic::Float32 => "may overflow float32",
            Arithmetic::Real => "are beyond float64",
        };
        Ending::too_large(format!(
            "the {weights} weights need more than the memory limit of {limit} MiB, or {format}"
        ))
    }
}
