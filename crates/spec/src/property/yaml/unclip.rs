//! Sums of clipped actions, as comparisons of the network's own outputs.

use safecount_core::number::{Rational, rational};
use safecount_core::query::{Comparison, Condition};

use crate::policy::Policy;
use crate::property::clip::Clip;

/// What decides whether a sum of clips' ends reaches its limit in float32.
#[derive(Clone)]
pub(super) struct Rounding {
    /// The limit, with the sign that makes it a floor.
    pub level: Rational,
    /// How much the sum can grow while each end in it stays the same float32.
    pub ends: Rational,
}

/// `rest` with the `clipped` terms added, in comparisons of the network's own outputs.
///
/// A clipped term is `max(least, min(term, most))`. A sum with a maximum in it reaches 0 if it does
/// with either operand, and one with a minimum if it does with both.
pub(super) fn unclip(
    mut rest: Comparison,
    rounding: &Rounding,
    clipped: &[(usize, Rational)],
    policy: &Policy,
) -> Condition {
    let Some(((output, factor), later)) = clipped.split_first() else {
        let is_constant = rest.inputs.is_empty() && rest.outputs.is_empty();
        if is_constant && !rest.strict && rounding.reaches(&rest.constant) {
            return Condition::TRUE;
        }
        rest.outputs.sort_by_key(|term| term.0);
        return rest.into_condition();
    };
    let Clip(mut ends) = Clip::of(policy, *output);
    if *factor < Rational::ZERO {
        ends.reverse();
    }
    let [least, most] = ends.map(|end| {
        let (end, mut fixed) = (end?, rest.clone());
        fixed.constant += factor * &end;
        Some(unclip(fixed, &rounding.with(factor, &end), later, policy))
    });
    rest.outputs.push((*output, factor.clone()));
    let free = unclip(rest, rounding, later, policy);
    let below_most = Condition::all(most.into_iter().chain([free]));
    Condition::any(least.into_iter().chain([below_most]))
}

impl Rounding {
    fn with(&self, factor: &Rational, end: &Rational) -> Self {
        let own = float32(end);
        let next = match *factor < Rational::ZERO {
            true => own.next_down(),
            false => own.next_up(),
        };
        let edge = f64::from(own).midpoint(next.into());
        let mut wider = self.clone();
        if edge.is_finite() {
            wider.ends += factor * (rational::from_float(edge) - end);
        }
        wider
    }

    /// `excess` is the sum less the limit. They count as equal if they are the same float32, in the
    /// network's units or in the limit's.
    fn reaches(&self, excess: &Rational) -> bool {
        excess + &self.ends >= Rational::ZERO
            || float32(&(excess + &self.level)) == float32(&self.level)
    }
}

fn float32(value: &Rational) -> f32 {
    value.to_f32().value()
}
