//! A counterexample at the cost of about two runs of the network.

use super::{Grid, grid, replay};
use crate::count::Counterexample;
use crate::property::{Condition, Problem, Side};

/// The float32 input at a position in a box, if it violates in float32 and `really` confirms that
/// of the point, which it is given as a box.
pub(in crate::count) fn at_position(
    problem: &Problem,
    (sides, forbidden): (&[Side], &Condition),
    position: &[f64],
    really: impl FnOnce(&[Side]) -> bool,
) -> Option<Counterexample> {
    let input = Grid::new(sides).input(position.iter().copied());
    let output = problem.policy.network().forward(&input);
    let point = grid::real_point(sides, &input);
    let fixed = point.iter().map(|it| Side::closed(it.clone(), it.clone()));
    let violates = output.iter().all(|value| value.is_finite())
        && replay::holds_in_float32(forbidden, &point, &output)
        && really(&fixed.collect::<Vec<_>>());
    let widen = |values: &[f32]| values.iter().map(|&value| f64::from(value)).collect();
    violates.then(|| Counterexample {
        input: widen(&input),
        output: widen(&output),
        situation: problem.situation(&input, &output),
    })
}
