//! A counterexample at the cost of one run of the network.

use safecount_core::query::{Condition, Query, Side};

use super::{Grid, confirm, grid};
use crate::count::{Arithmetic, Counterexample};

/// The float32 input at a position in a box, if it violates in float32.
pub(in crate::count) fn at_position(
    query: &Query,
    (sides, forbidden): (&[Side], &Condition),
    position: &[f64],
) -> Option<Counterexample> {
    let input = Grid::new(sides).input(position.iter().copied());
    let output = query.network.forward(&input);
    let point = grid::real_point(sides, &input);
    let violates = output.iter().all(|value| value.is_finite())
        && confirm::holds_in_float32(forbidden, &point, &output, Arithmetic::Float32);
    violates.then(|| confirm::counterexample(&query.network, &input, &output))
}
