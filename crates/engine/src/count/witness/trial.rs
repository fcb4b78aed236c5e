//! Runs inputs in float32, and keeps those that seem to violate.

use safecount_core::network::Outputs;
use safecount_core::number::{Rational, float32, rational::nearest};
use safecount_core::query::{Comparison, Condition, Formula, Query};

use super::grid::{self, Grid};
use super::{confirm, path};
use crate::count::{Arithmetic, Counterexample, Waypoint};

/// An input of one piece that seems to violate in float32.
#[derive(Clone)]
pub(in crate::count) struct Trial {
    pub piece: usize,
    pub input: Vec<f32>,
    output: Vec<f32>,
    /// By how much, in the units of the outputs before the network's head. Finite, and 0 for a tie.
    pub margin: f64,
    pub is_fragile: bool,
    /// Of a drive, whose margin is how far it comes too near.
    path: Vec<Waypoint>,
}

/// Tries inputs of one piece.
pub(in crate::count) struct Tester<'a> {
    query: &'a Query,
    piece: usize,
    pub grid: Grid,
    forbidden: Rough,
    /// If near misses count too: how far off each output may be, beside its last few digits.
    errors: Option<Vec<f64>>,
}

/// A condition in float64.
pub(in crate::count) struct Rough(Formula<RoughComparison>);

struct RoughComparison {
    inputs: Vec<(usize, f64)>,
    outputs: Vec<(usize, f64)>,
    constant: f64,
    strict: bool,
}

impl<'a> Tester<'a> {
    pub(in crate::count) fn new(query: &'a Query, piece: usize, arithmetic: Arithmetic) -> Self {
        let own = &query.pieces[piece];
        Self {
            query,
            piece,
            grid: Grid::new(&own.sides).cast_by(query.scene.as_deref(), &own.sides),
            forbidden: Rough::new(&own.forbidden, arithmetic),
            errors: None,
        }
    }

    /// Also keeps the inputs at which a runtime that is a few ulps off would violate.
    pub(in crate::count) fn with_near_misses(self, errors: &[f64]) -> Self {
        let errors = Some(errors.to_vec());
        Self { errors, ..self }
    }

    /// Those of the inputs that seem to violate.
    pub(in crate::count) fn trials(&self, inputs: Vec<Vec<f32>>) -> Vec<Trial> {
        let outputs = self.query.network.forward_each(&inputs);
        let caster = self.grid.caster.as_ref();
        let drive = caster.and_then(|it| Some((it, it.driver.as_ref()?)));
        let paths = drive
            .map(|(caster, driver)| path::crashes(&self.query.network, caster, driver, &inputs));
        let mut paths = paths.into_iter().flatten();
        let trial = |(input, outputs): (Vec<f32>, Outputs)| {
            let path = paths.next().unwrap_or_default();
            let margin = match drive {
                Some((_, driver)) => driver.clearance_m - path.last()?.clearance_m,
                None if !self.violates(&input, &outputs) => return None,
                None => self.forbidden.margin(&input, &outputs.before_head),
            };
            Some(Trial {
                piece: self.piece,
                margin: margin.max(0.0).min(f32::MAX.into()),
                output: outputs.after_head,
                input,
                is_fragile: false,
                path,
            })
        };
        inputs.into_iter().zip(outputs).filter_map(trial).collect()
    }

    /// The same for positions in the piece's cube.
    pub(in crate::count) fn trials_at<'p>(
        &self,
        positions: impl IntoIterator<Item = &'p Vec<f64>>,
    ) -> Vec<Trial> {
        let input = |position: &Vec<f64>| self.grid.input(position.iter().copied());
        self.trials(positions.into_iter().map(input).collect())
    }

    fn violates(&self, input: &[f32], outputs: &Outputs) -> bool {
        (outputs.after_head.iter().chain(input)).all(|value| value.is_finite())
            && margin(
                &self.forbidden.0,
                input,
                &outputs.after_head,
                self.errors.as_deref(),
            ) >= 0.0
    }

    /// Marks this piece's ties that a runtime which saturates later would not see.
    pub(in crate::count) fn mark_fragile(&self, trials: &mut [Trial]) {
        let is_tie = |it: &&mut Trial| it.piece == self.piece && it.margin == 0.0;
        let ties: Vec<_> = trials.iter_mut().filter(is_tie).collect();
        let inputs: Vec<_> = ties.iter().map(|tie| &tie.input).collect();
        let outputs = self.query.network.forward_saturating_late(&inputs);
        for (tie, outputs) in ties.into_iter().zip(outputs) {
            tie.is_fragile = !self.violates(&tie.input, &outputs);
        }
    }
}

impl Trial {
    /// The point of its piece that the input stands for.
    pub(in crate::count) fn point(&self, query: &Query) -> Vec<Rational> {
        grid::real_point(&query.pieces[self.piece].sides, &self.input)
    }

    /// The counterexample, if the input violates in float32 and in the arithmetic asked for.
    pub(in crate::count) fn confirm(
        &self,
        query: &Query,
        arithmetic: Arithmetic,
        abort: &dyn Fn() -> bool,
    ) -> Option<Counterexample> {
        let (forbidden, point) = (&query.pieces[self.piece].forbidden, self.point(query));
        let violates = confirm::holds_in_float32(forbidden, &point, &self.output, arithmetic)
            && (arithmetic == Arithmetic::Float32
                || confirm::holds_really(forbidden, &query.network, &point, abort));
        violates.then(|| Counterexample {
            path: self.path.clone(),
            ..confirm::counterexample(&query.network, &self.input, &self.output)
        })
    }
}

impl Rough {
    pub(in crate::count) fn new(condition: &Condition, arithmetic: Arithmetic) -> Self {
        let rough =
            |terms: &[(usize, Rational)]| terms.iter().map(|it| (it.0, nearest(&it.1))).collect();
        Self(condition.substitute(&|it: &Comparison| {
            Formula::Atom(RoughComparison {
                inputs: rough(&it.inputs),
                outputs: rough(&it.outputs),
                constant: nearest(&confirm::constant(it, arithmetic)),
                strict: it.strict,
            })
        }))
    }

    /// By how much it holds; negative if it does not.
    pub(in crate::count) fn margin(&self, input: &[f32], output: &[f32]) -> f64 {
        margin(&self.0, input, output, None)
    }
}

impl RoughComparison {
    fn error(&self, output: &[f32], errors: &[f64]) -> f64 {
        let own = |at: usize| errors[at] + 4.0 * float32::ROUNDOFF * f64::from(output[at].abs());
        self.outputs.iter().map(|it| it.1.abs() * own(it.0)).sum()
    }
}

fn margin(
    formula: &Formula<RoughComparison>,
    input: &[f32],
    output: &[f32],
    errors: Option<&[f64]>,
) -> f64 {
    let of = |part| margin(part, input, output, errors);
    match formula {
        Formula::All(parts) => parts.iter().map(of).fold(f64::INFINITY, f64::min),
        Formula::Any(parts) => parts.iter().map(of).fold(f64::NEG_INFINITY, f64::max),
        Formula::Atom(comparison) => {
            let sum = |terms: &[(usize, f64)], values: &[f32]| -> f64 {
                terms.iter().map(|it| it.1 * f64::from(values[it.0])).sum()
            };
            let terms = sum(&comparison.inputs, input) + sum(&comparison.outputs, output);
            match terms + comparison.constant {
                0.0 if comparison.strict => -f64::MIN_POSITIVE,
                value => value + errors.map_or(0.0, |errors| comparison.error(output, errors)),
            }
        }
    }
}
