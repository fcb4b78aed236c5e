//! Checks that an input violates: in float32, and in real arithmetic.

use safecount_core::network::{Network, Real};
use safecount_core::number::{Ball, Rational, rational::from_float};
use safecount_core::query::{Comparison, Condition};

use crate::count::{Arithmetic, Counterexample};

pub(super) fn counterexample(
    network: &Network,
    variables: &[f32],
    output: &[f32],
) -> Counterexample {
    let (input, parameters) = variables.split_at(network.inputs());
    let widen = |values: &[f32]| values.iter().map(|&value| f64::from(value)).collect();
    Counterexample {
        time_s: None,
        input: widen(input),
        output: widen(output),
        parameters: widen(parameters),
        path: Vec::new(),
        situation: (),
    }
}

/// In float32 a limit counts as written or as rounded, whichever is reached first.
pub(super) fn constant(comparison: &Comparison, arithmetic: Arithmetic) -> Rational {
    match arithmetic {
        Arithmetic::Float32 => &comparison.constant + comparison.limit_rounding(),
        Arithmetic::Real => comparison.constant.clone(),
    }
}

/// A comparison's terms, with the values that they multiply.
fn terms<'a, T>(
    comparison: &'a Comparison,
    input: &'a [T],
    output: &'a [T],
) -> impl Iterator<Item = (&'a Rational, &'a T)> {
    let inputs = comparison.inputs.iter().map(|it| (&it.1, &input[it.0]));
    inputs.chain(comparison.outputs.iter().map(|it| (&it.1, &output[it.0])))
}

/// Whether the condition holds of an input and the finite float32 outputs that it gave.
pub(super) fn holds_in_float32(
    condition: &Condition,
    input: &[Rational],
    output: &[f32],
    arithmetic: Arithmetic,
) -> bool {
    let output: Vec<_> = output.iter().map(|&it| from_float(it.into())).collect();
    let mut holds = |comparison: &Comparison| {
        let products = terms(comparison, input, &output).map(|(factor, value)| factor * value);
        let value = products.fold(constant(comparison, arithmetic), |sum, term| sum + term);
        Some(comparison.holds_at(&value))
    };
    condition.truth(&mut holds) == Some(true)
}

/// The condition's truth in real arithmetic, where enclosures can tell. It must mean the same
/// before the network's head as after.
pub(super) fn enclosed_truth(
    condition: &Condition,
    network: &Network,
    input: &[Rational],
) -> Option<bool> {
    let own = &input[..network.inputs()];
    let output = network.really(own.iter().map(Real::around).collect(), &|| false);
    truth(condition, input, &output)
}

/// Whether the condition is shown to hold in real arithmetic before `abort`.
pub(super) fn holds_really(
    condition: &Condition,
    network: &Network,
    input: &[Rational],
    abort: &dyn Fn() -> bool,
) -> bool {
    // An enclosure cannot tell a tie from a near miss.
    let exactly = || {
        let own = &input[..network.inputs()];
        let output = network.really(own.iter().cloned().map(Real::exactly).collect(), abort);
        truth(condition, input, &output)
    };
    enclosed_truth(condition, network, input).or_else(exactly) == Some(true)
}

fn truth(condition: &Condition, input: &[Rational], output: &[Real]) -> Option<bool> {
    let input: Vec<_> = input.iter().cloned().map(Real::exactly).collect();
    condition.truth(&mut |comparison: &Comparison| {
        let terms = || terms(comparison, &input, output);
        let add = |sum, (factor, value): (_, &Real)| Ball::around(factor).mul_add(value.ball, sum);
        let range = terms()
            .fold(Ball::around(&comparison.constant), add)
            .interval();
        if range.low > 0.0 || range.high < 0.0 {
            return Some(range.low > 0.0);
        }
        let add = |sum, (factor, value): (_, &Real)| Some(sum + factor * value.exact.as_ref()?);
        let value = terms().try_fold(comparison.constant.clone(), add)?;
        Some(comparison.holds_at(&value))
    })
}
