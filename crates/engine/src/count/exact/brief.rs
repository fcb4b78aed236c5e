//! Exact counting for a few milliseconds.

use std::time::Duration;

use fearless_simd::Level;
use safecount_core::number::{Interval, TINY};
use safecount_core::query::{Condition, Side};

use super::{Unobserved, search};
use crate::circuit::{Circuit, Model};
use crate::count::budget::Budget;
use crate::count::{Cancel, Options};

const MEMORY_LIMIT: usize = 64 << 20;

/// Bounds on the share of a box where a condition holds in real arithmetic. The upper is 0 only if
/// it holds nowhere, in the circuit's arithmetic.
///
/// The circuit's corners must be ReLUs, and the box within the dimensions of exact counting.
pub(in crate::count) fn share_within(
    time_limit: Duration,
    circuit: &Circuit,
    sides: &[Side],
    condition: &Condition,
) -> Interval {
    let options = Options {
        time_limit,
        memory_limit: MEMORY_LIMIT,
        ..Options::default()
    };
    let cancel = Cancel::default();
    let budget = Budget::new(&options, &cancel).without_grace();
    let model = Model::new(circuit, sides, condition);
    if model.first_curve().is_some() {
        return Interval::UNIT;
    }
    match search(Level::new(), &model, &budget, &Unobserved) {
        (outcome, _) if outcome.is_safe => Interval::ZERO,
        (_, share) if model.overstates() => Interval::new(0.0, share.high.max(TINY)),
        (_, share) => Interval::new(share.low, share.high.max(TINY)),
    }
}
