//! One box and one condition on a circuit, with the box mapped onto the cube `[-1, 1]^d`.

use std::collections::HashMap;
use std::convert::Infallible;

use safecount_core::network::Activation;
use safecount_core::number::{Ball, Curve, Interval, Rational, inflate};
use safecount_core::query::{Condition, Formula, Side};
use safecount_core::scene::Drive;

use super::threshold::Test;
use super::{Circuit, Form, Noise};

/// Units `0..circuit.units.len()` are the circuit's; the comparisons follow.
pub(crate) struct Model<'a> {
    circuit: &'a Circuit,
    comparisons: Vec<Test>,
    known: HashMap<Test, usize>,
    /// Over the comparisons' units.
    pub formula: Formula<usize>,
    /// Of a drive: where each move may be taken, and the "comparisons" that are just the outputs.
    pub moves: Vec<Formula<usize>>,
    pub outputs: Vec<usize>,
    pub dimension: usize,
    inputs: Vec<Input>,
}

/// An input is `centre + reach * x[axis]`, for `x` in the cube.
struct Input {
    centre: Rational,
    free: Option<(usize, Rational)>,
}

/// A unit as a function of the cube's coordinates, the constant 1, and the earlier rows' outputs,
/// which are the columns in that order.
pub(crate) struct RowSource {
    pub unit: usize,
    /// Above that of every row that it reads, and no lower than the previous row's.
    pub layer: usize,
    /// Pairs of a column and its coefficient.
    pub coefficients: Vec<(usize, Ball)>,
    pub noise: Noise,
}

/// What a unit does throughout a cell. For a comparison, on means true.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    Open,
    On,
    Off,
}

impl<'a> Model<'a> {
    /// The condition must mean the same before the network's head as after it.
    pub(crate) fn new(circuit: &'a Circuit, sides: &[Side], condition: &Condition) -> Self {
        let mut dimension = 0;
        let input = |side: &Side| {
            let reach = (&side.high - &side.low) / Rational::from(2);
            dimension += usize::from(side.is_free());
            Input {
                centre: &side.low + &reach,
                free: side.is_free().then(|| (dimension - 1, reach)),
            }
        };
        let inputs = sides.iter().map(input).collect();
        let mut model = Self {
            circuit,
            comparisons: Vec::new(),
            known: HashMap::new(),
            formula: Formula::TRUE,
            moves: Vec::new(),
            outputs: Vec::new(),
            dimension,
            inputs,
        };
        model.formula = model.add(condition);
        model
    }

    /// What decides each step of a drive. Its formula holds everywhere.
    pub(crate) fn of_drive(circuit: &'a Circuit, sides: &[Side], drive: &Drive) -> Self {
        let mut model = Self::new(circuit, sides, &Condition::TRUE);
        model.moves = drive
            .moves
            .iter()
            .map(|it| model.add(&it.condition))
            .collect();
        let outputs = circuit
            .float32
            .as_ref()
            .map_or(&circuit.outputs, |it| &it.outputs);
        for output in &outputs[..drive.clips.len()] {
            model.outputs.push(model.units());
            model
                .comparisons
                .push(Test::new(Form::clone(&output.form), false));
        }
        model
    }

    fn add(&mut self, condition: &Condition) -> Formula<usize> {
        let Ok(formula) = self.circuit.tests(condition).try_map(&mut |test: &Test| {
            Ok::<_, Infallible>(*self.known.entry(test.clone()).or_insert_with(|| {
                self.comparisons.push(test.clone());
                self.circuit.units.len() + self.comparisons.len() - 1
            }))
        });
        formula
    }

    pub(crate) fn units(&self) -> usize {
        self.circuit.units.len() + self.comparisons.len()
    }

    pub(crate) fn is_comparison(&self, unit: usize) -> bool {
        unit >= self.circuit.units.len()
    }

    pub(crate) fn is_strict(&self, unit: usize) -> bool {
        self.is_comparison(unit) && self.comparisons[unit - self.circuit.units.len()].strict
    }

    fn form(&self, unit: usize) -> &Form {
        match self.circuit.units.get(unit) {
            Some(unit) => &unit.form,
            None => &self.comparisons[unit - self.circuit.units.len()].form,
        }
    }

    /// Whether its bounds are to hold for every run in float32 too.
    pub(crate) fn is_float32(&self) -> bool {
        self.circuit.float32.is_some()
    }

    fn noise(&self, unit: usize) -> Noise {
        let noise = match self.circuit.units.get(unit) {
            Some(unit) => unit.noise,
            None => self.comparisons[unit - self.circuit.units.len()].noise,
        };
        match self.units_read(unit).next() {
            Some(_) => noise,
            None => Noise {
                relative: 0.0,
                ..noise
            },
        }
    }

    pub(crate) fn activation(&self, unit: usize) -> Option<Activation> {
        self.circuit.units.get(unit)?.activation
    }

    pub(crate) fn curve(&self, unit: usize) -> Option<Curve> {
        match self.activation(unit)? {
            Activation::Relu => None,
            Activation::Curved(curve) => Some(curve),
        }
    }

    /// An activation other than ReLU that the condition depends on.
    pub(crate) fn first_curve(&self) -> Option<Activation> {
        let mut units = self.needed_by_layer().into_iter();
        units.find_map(|(_, unit)| self.curve(unit).map(Activation::Curved))
    }

    /// A unit's constant term, widened if it stands for an irrational threshold.
    fn blurred(&self, unit: usize, constant: &Rational) -> Ball {
        let mut ball = Ball::around(constant);
        let comparison = unit.checked_sub(self.circuit.units.len());
        if comparison.is_some_and(|index| self.comparisons[index].is_blurred) {
            ball.radius = inflate(ball.radius + Test::BLUR);
        }
        ball
    }

    /// The phase of a unit whose value stays within `range`.
    #[inline(always)]
    pub(crate) fn phase(&self, unit: usize, Interval { low, high }: Interval) -> Phase {
        let (is_off, is_on) = match (self.is_comparison(unit), self.is_strict(unit)) {
            (false, _) => (high <= 0.0, low >= 0.0),
            (true, false) => (high < 0.0, low >= 0.0),
            (true, true) => (high <= 0.0, low > 0.0),
        };
        match (is_off, is_on) {
            (true, _) => Phase::Off,
            (false, true) => Phase::On,
            (false, false) => Phase::Open,
        }
    }

    /// The phases before any cut: units without an activation are on, and so are the comparisons
    /// that only their noise leaves open.
    pub(crate) fn first_phases(&self) -> Vec<Phase> {
        let phase = |unit: usize| match self.circuit.units.get(unit) {
            Some(own) if own.activation.is_none() => Phase::On,
            None if self.is_only_noise(unit) => Phase::On,
            _ => Phase::Open,
        };
        (0..self.units()).map(phase).collect()
    }

    fn is_only_noise(&self, unit: usize) -> bool {
        let (form, noise) = (self.form(unit), self.noise(unit).most);
        let value = Ball::around(&form.constant).interval();
        noise > 0.0
            && form.terms.is_empty()
            && self.phase(unit, value.widened(noise)) == Phase::Open
    }

    /// Whether those phases take a comparison as true that may be false in real arithmetic.
    pub(crate) fn overstates(&self) -> bool {
        (self.circuit.units.len()..self.units()).any(|unit| self.is_only_noise(unit))
    }

    /// The units that the condition depends on, layer by layer.
    pub(crate) fn rows(&self) -> Vec<RowSource> {
        let mut order = self.needed_by_layer();
        let columns = self.arrange(&mut order);
        let around = |input: &Input| {
            (
                Ball::around(&input.centre),
                input
                    .free
                    .as_ref()
                    .map(|(axis, reach)| (*axis, Ball::around(reach))),
            )
        };
        let inputs: Vec<_> = self.inputs.iter().map(around).collect();
        let source = |&(layer, unit): &(usize, usize)| {
            let form = self.form(unit);
            let mut constant = self.blurred(unit, &form.constant);
            let mut coefficients = Vec::with_capacity(form.terms.len() + 1);
            for (variable, factor) in &form.terms {
                let factor = Ball::around(factor);
                match inputs.get(*variable) {
                    Some(&(centre, free)) => {
                        constant = factor.mul_add(centre, constant);
                        coefficients.extend(free.map(|(axis, reach)| (axis, factor * reach)));
                    }
                    None => coefficients.push((columns[variable - inputs.len()], factor)),
                }
            }
            coefficients.push((self.dimension, constant));
            RowSource {
                unit,
                layer,
                coefficients,
                noise: self.noise(unit),
            }
        };
        order.iter().map(source).collect()
    }

    /// Gives each unit its column. Within a layer, units with the same curve become neighbours, and
    /// so do those that read the same columns, which keeps a convolution's weights in a band.
    fn arrange(&self, order: &mut [(usize, usize)]) -> Vec<usize> {
        let (mut columns, mut next) = (vec![0; self.units()], self.dimension + 1);
        for layer in order.chunk_by_mut(|a, b| a.0 == b.0) {
            let mut curves = HashMap::new();
            layer.sort_by_cached_key(|&(_, unit)| {
                let column = |&(variable, _): &(usize, Rational)| match self.inputs.get(variable) {
                    Some(input) => input.free.as_ref().map(|free| free.0),
                    None => Some(columns[variable - self.inputs.len()]),
                };
                let first = self.form(unit).terms.iter().filter_map(column).min();
                let seen = curves.len();
                let curve = *curves.entry(self.curve(unit)).or_insert(seen);
                (curve, first.filter(|_| !self.is_comparison(unit)))
            });
            for &mut (_, unit) in layer {
                columns[unit] = next;
                next += 1;
            }
        }
        columns
    }

    fn units_read(&self, unit: usize) -> impl Iterator<Item = usize> {
        self.form(unit)
            .terms
            .iter()
            .filter_map(|term| term.0.checked_sub(self.circuit.inputs))
    }

    /// Sorted pairs of a layer and a unit. The comparisons make up the last layer.
    fn needed_by_layer(&self) -> Vec<(usize, usize)> {
        let mut needed: Vec<bool> = (0..self.units())
            .map(|unit| self.is_comparison(unit))
            .collect();
        for unit in (0..self.units()).rev() {
            if needed[unit] {
                self.units_read(unit).for_each(|read| needed[read] = true);
            }
        }
        let mut layers = vec![usize::MAX; self.units()];
        for unit in 0..self.circuit.units.len() {
            layers[unit] = self
                .units_read(unit)
                .map(|read| layers[read] + 1)
                .max()
                .unwrap_or(0);
        }
        let mut order: Vec<_> = layers
            .into_iter()
            .zip(0..)
            .filter(|&(_, unit)| needed[unit])
            .collect();
        order.sort_unstable();
        order
    }

    /// A unit's factors and constant on a cell where all that it reads is decided, computed in
    /// rational arithmetic. Slow, but it tells a true zero from rounding error.
    pub(crate) fn exact_row(&self, unit: usize, phases: &[Phase]) -> Vec<Ball> {
        let inputs = self.circuit.inputs;
        let mut factors = vec![Rational::ZERO; inputs + unit];
        let mut row = vec![Rational::ZERO; self.dimension + 1];
        for source in (0..=unit).rev() {
            let weight = if source == unit {
                Rational::ONE
            } else {
                std::mem::take(&mut factors[inputs + source])
            };
            if source == unit || (phases[source] == Phase::On && !weight.is_zero()) {
                let form = self.form(source);
                row[self.dimension] += &weight * &form.constant;
                for (variable, factor) in &form.terms {
                    if *variable < inputs || phases[variable - inputs] == Phase::On {
                        factors[*variable] += &weight * factor;
                    }
                }
            }
        }
        for (input, factor) in self.inputs.iter().zip(&factors) {
            row[self.dimension] += factor * &input.centre;
            if let Some((axis, reach)) = &input.free {
                row[*axis] = factor * reach;
            }
        }
        let mut balls: Vec<_> = row.iter().map(Ball::around).collect();
        balls[self.dimension] = self.blurred(unit, &row[self.dimension]);
        balls
    }
}
