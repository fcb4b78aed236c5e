//! A property as VNN-LIB, in the plainest forms that it allows, since many readers know no others.

use dashu_base::UnsignedAbs;
use dashu_int::{IBig, UBig};
use safecount_core::error::Result;
use safecount_core::network::Head;
use safecount_core::number::Rational;
use safecount_core::query::{Comparison, Condition, Formula, Piece};

use super::{formula, header, join};
use crate::property::Problem;

/// A number without a finite decimal is rounded, this many places after its denominator's digits.
const PLACES: usize = 30;

/// VNN-LIB has no `false` and `true`.
const TRUTHS: [&str; 2] = ["(<= 1 0)", "(<= 0 1)"];

/// The inputs and outputs at which a property is violated.
pub fn vnnlib(problem: &Problem) -> Result<String> {
    problem.check_boxes("VNN-LIB")?;
    let network = problem.policy.network();
    let mut text = header(problem) + "; The assertions hold where the property is violated.\n";
    for (letter, count) in [('X', network.inputs()), ('Y', network.outputs())] {
        text.push('\n');
        text.extend((0..count).map(|index| format!("(declare-const {letter}_{index} Real)\n")));
    }
    let mut pieces = problem.query.pieces.clone();
    if problem.reading.is_some() {
        (pieces.iter_mut()).for_each(|piece| keep_region(piece, network.head()));
    }
    let is_shared = pieces.iter().all(|it| it.forbidden == pieces[0].forbidden);
    let mut assertions = match &pieces[..] {
        [only] => bounds(only),
        _ => vec![either(pieces.iter().map(|piece| match is_shared {
            true => bounds(piece),
            false => [bounds(piece), conjuncts(&piece.forbidden)].concat(),
        }))],
    };
    if is_shared {
        assertions.extend(conjuncts(&pieces[0].forbidden));
    }
    text.push('\n');
    text.extend(assertions.iter().map(|it| format!("(assert {it})\n")));
    Ok(text)
}

/// In VNN-LIB a condition on inputs alone shapes the region, unless it has an alternative about the
/// outputs. So a `never` with such a condition gets one that cannot hold.
fn keep_region(piece: &mut Piece, head: Head) {
    let region = piece
        .forbidden
        .substitute(&|it| match it.outputs.is_empty() {
            true => Formula::Atom(it.clone()),
            false => Condition::TRUE,
        });
    if region == piece.within.flattened() || region == Condition::FALSE {
        return;
    }
    let level = |factor: i8, constant: i8| Comparison {
        inputs: Vec::new(),
        outputs: vec![(0, factor.into())],
        constant: constant.into(),
        strict: false,
    };
    // A softmax's outputs can only be compared with each other.
    let contrary = match head {
        Head::None => [level(-1, 0), level(1, -1)],
        _ => [(0, 1), (1, 0)].map(|(a, b)| Comparison::at_least(a, b).negated()),
    };
    let impossible = Condition::all(contrary.map(Formula::Atom));
    let either = Condition::any([piece.forbidden.clone(), impossible]);
    piece.forbidden = Condition::all([piece.within.clone(), either]);
}

fn either(alternatives: impl Iterator<Item = Vec<String>>) -> String {
    let all = |parts: Vec<String>| format!("\n    (and {})", parts.join(" "));
    format!("(or{}\n)", alternatives.map(all).collect::<String>())
}

fn conjuncts(condition: &Condition) -> Vec<String> {
    match condition {
        Formula::All(parts) if !parts.is_empty() => parts.iter().flat_map(conjuncts).collect(),
        Formula::Any(parts) if !parts.is_empty() => vec![either(parts.iter().map(conjuncts))],
        _ => vec![formula(condition, TRUTHS, &comparison)],
    }
}

fn bounds(piece: &Piece) -> Vec<String> {
    let mut bounds = Vec::new();
    for (index, side) in piece.sides.iter().enumerate() {
        let name = format!("X_{index}");
        if side.is_free() {
            bounds.push(limit(&name, true, side.low_open, &side.low));
            bounds.push(limit(&name, false, side.high_open, &side.high));
        } else {
            // Rounding apart would make a fixed input free, and change what the rate means.
            let value = decimal(&side.low, false);
            bounds.extend([">=", "<="].map(|order| format!("({order} {name} {value})")));
        }
    }
    bounds
}

/// Rounding can only make the limit easier to meet.
fn limit(left: &str, is_floor: bool, strict: bool, level: &Rational) -> String {
    let order = if is_floor { '>' } else { '<' };
    let or_equal = if strict { "" } else { "=" };
    format!("({order}{or_equal} {left} {})", decimal(level, !is_floor))
}

fn comparison(own: &Comparison) -> String {
    let inputs = own
        .inputs
        .iter()
        .map(|(index, factor)| (format!("X_{index}"), factor));
    let outputs = own
        .outputs
        .iter()
        .map(|(index, factor)| (format!("Y_{index}"), factor));
    match &inputs.chain(outputs).collect::<Vec<_>>()[..] {
        [(name, factor)] => limit(
            name,
            **factor > Rational::ZERO,
            own.strict,
            &(-&own.constant / *factor),
        ),
        [(first, a), (second, b)] if **a == -*b && own.constant.is_zero() => {
            let (larger, smaller) = if **a > Rational::ZERO {
                (first, second)
            } else {
                (second, first)
            };
            format!(
                "({} {larger} {smaller})",
                if own.strict { ">" } else { ">=" }
            )
        }
        terms => {
            // Whole factors need no rounding.
            let mut scale = Rational::ONE;
            for (_, factor) in terms {
                scale *= Rational::from((*factor * &scale).denominator().clone());
            }
            let product = |(name, factor): &(String, &Rational)| {
                format!("(* {} {name})", decimal(&(*factor * &scale), false))
            };
            let sum = join("+", "0", terms.iter().map(product));
            limit(&sum, true, own.strict, &(-&own.constant * scale))
        }
    }
}

fn decimal(value: &Rational, rounds_up: bool) -> String {
    // A finite decimal has at most as many places as its denominator has bits.
    let digits = value.denominator().to_string().len();
    let shift = |places: usize| value * Rational::from(UBig::from(10u8).pow(places));
    let is_finite = shift(4 * digits).denominator().is_one();
    let places = if is_finite {
        4 * digits
    } else {
        digits + PLACES
    };
    let whole = if rounds_up {
        shift(places).ceil()
    } else {
        shift(places).floor()
    };
    let sign = if whole < IBig::ZERO { "-" } else { "" };
    let text = format!("{:0>1$}", whole.unsigned_abs().to_string(), places + 1);
    let (units, fraction) = text.split_at(text.len() - places);
    format!("{sign}{units}.{:0<1}", fraction.trim_end_matches('0'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finite_decimals_are_exact_and_others_are_rounded_as_asked() {
        let ratio = |top: i64, bottom: i64| Rational::from(top) / Rational::from(bottom);
        for (value, text) in [
            (ratio(0, 1), "0.0"),
            (ratio(-1200, 1), "-1200.0"),
            (ratio(-1, 8), "-0.125"),
            (ratio(1, 8192), "0.0001220703125"),
        ] {
            assert_eq!([false, true].map(|up| decimal(&value, up)), [text; 2]);
        }
        let thirds = format!("-0.{}", "3".repeat(PLACES));
        assert_eq!(decimal(&ratio(-1, 3), true), thirds.clone() + "3");
        assert_eq!(decimal(&ratio(-1, 3), false), thirds + "4");
    }
}
