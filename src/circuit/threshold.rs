//! Moves a limit on one output to before the monotone activations that end the network.
//!
//! `tanh(z) > t` is `z > atanh(t)`, so a ReLU network with such a head stays piecewise linear.

use super::Form;
use super::trace::{Origin, Signal};
use crate::network::Activation;
use crate::number::{Curve, Rational, logarithm, rational::from_float};
use crate::property::{Comparison, Formula};

/// `form >= 0`, or `> 0` if strict.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Test {
    pub form: Form,
    pub strict: bool,
    /// The true constant is irrational, and within [`Test::BLUR`] of the form's.
    pub is_blurred: bool,
}

impl Test {
    pub(super) const BLUR: f64 = logarithm::ERROR;
}

/// The values above `level` if `is_floor`, and otherwise those below it.
struct Limit {
    level: Rational,
    is_floor: bool,
    strict: bool,
}

/// What a comparison asks of a circuit with these outputs.
pub(super) fn tests(comparison: &Comparison, outputs: &[Signal]) -> Formula<Test> {
    let (constant, strict) = (&comparison.constant, comparison.strict);
    let test = |form| {
        Formula::Atom(Test {
            form,
            strict,
            is_blurred: false,
        })
    };
    let own = Form::new(comparison.inputs.clone(), constant.clone());
    match &comparison.outputs[..] {
        [(index, factor)] if own.terms.is_empty() => {
            let limit = Limit {
                level: -constant / factor,
                is_floor: *factor > Rational::ZERO,
                strict,
            };
            return limit.on(&outputs[*index]);
        }
        [(first, a), (second, b)] if own == Form::default() && *a == -b => {
            if let Some(gap) = gap_before(&outputs[*first], &outputs[*second]) {
                return test(gap.times(a));
            }
        }
        _ => {}
    }
    let terms = comparison.outputs.iter();
    test(terms.fold(own, |sum, (index, factor)| {
        sum.plus(&outputs[*index].form.times(factor))
    }))
}

/// A form with the sign of `first - second`, if one strictly rising curve gave both.
fn gap_before(first: &Signal, second: &Signal) -> Option<Form> {
    let (a, b) = (first.origin.as_ref()?, second.origin.as_ref()?);
    let is_same = (a.activation, &a.scale, &a.offset) == (b.activation, &b.scale, &b.offset);
    let (_, is_flat_at_ends) = image(a.activation)?;
    (is_same && !is_flat_at_ends).then(|| {
        let plain = || a.input.form.plus(&b.input.form.times(&Rational::NEG_ONE));
        let gap = gap_before(&a.input, &b.input).unwrap_or_else(plain);
        gap.times(&a.scale)
    })
}

/// For a monotone activation: the ends of its values, and whether it stays at them.
fn image(activation: Activation) -> Option<([f64; 2], bool)> {
    const NONE: f64 = f64::INFINITY;
    let Activation::Curved(curve) = activation else {
        return Some(([0.0, NONE], true));
    };
    match curve {
        Curve::Clip { low, high } => Some(([low, high], true)),
        Curve::LeakyRelu { slope } if slope > 0.0 => Some(([-NONE, NONE], false)),
        Curve::Tanh | Curve::Softsign => Some(([-1.0, 1.0], false)),
        Curve::Sigmoid => Some(([0.0, 1.0], false)),
        Curve::Elu { alpha } => Some(([-alpha, NONE], false)),
        Curve::LeakyRelu { .. } | Curve::Silu => None,
    }
}

/// Where a monotone activation reaches one of its values, and whether that is irrational.
fn inverse(activation: Activation, value: Rational) -> (Rational, bool) {
    let (one, is_negative) = (Rational::ONE, value < Rational::ZERO);
    let ln = |ratio: Rational| (logarithm::ln(&ratio), !ratio.is_one());
    let Activation::Curved(curve) = activation else {
        return (value, false);
    };
    match curve {
        Curve::Tanh => {
            let (twice, is_irrational) = ln((&one + &value) / (one - value));
            (twice / Rational::from(2), is_irrational)
        }
        Curve::Sigmoid => ln(&value / (one - &value)),
        Curve::Elu { alpha } if is_negative => ln(one + value / from_float(alpha)),
        Curve::Softsign => (&value / (one - value.clone().max(-&value)), false),
        Curve::LeakyRelu { slope } if is_negative => (value / from_float(slope), false),
        _ => (value, false),
    }
}

impl Limit {
    fn on(mut self, mut signal: &Signal) -> Formula<Test> {
        let mut is_blurred = false;
        while let Some(origin) = signal.origin.as_deref().filter(|_| !is_blurred) {
            let Some(image) = image(origin.activation) else {
                break;
            };
            self.undo_scaling(origin);
            match self.truth_throughout(image) {
                Some(true) => return Formula::TRUE,
                Some(false) => return Formula::FALSE,
                None => (self.level, is_blurred) = inverse(origin.activation, self.level),
            }
            signal = &origin.input;
        }
        let height = signal.form.plus(&Form::constant(-self.level));
        Formula::Atom(Test {
            form: height.times(&Rational::from(if self.is_floor { 1 } else { -1 })),
            strict: self.strict,
            is_blurred,
        })
    }

    fn undo_scaling(&mut self, origin: &Origin) {
        self.level = (&self.level - &origin.offset) / &origin.scale;
        self.is_floor ^= origin.scale < Rational::ZERO;
    }

    /// Whether all values of an activation meet the limit, or none does.
    fn truth_throughout(&self, ([low, high], is_reached): ([f64; 2], bool)) -> Option<bool> {
        // `>=` and `<` part the values in the same way, and so do `>` and `<=`.
        let level_is_above = self.is_floor != self.strict;
        let order = |end: f64| end.is_finite().then(|| self.level.cmp(&from_float(end)));
        let all_above = order(low)
            .is_some_and(|it| it.is_lt() || (it.is_eq() && (level_is_above || !is_reached)));
        let none_above = order(high)
            .is_some_and(|it| it.is_gt() || (it.is_eq() && !(level_is_above && is_reached)));
        (all_above || none_above).then_some(all_above == self.is_floor)
    }
}
