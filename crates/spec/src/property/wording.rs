//! Conditions in words, over the network's own inputs and outputs.

use safecount_core::number::Rational;
use safecount_core::source::decimal::show;

use super::{Comparison, Condition, Formula};

pub fn condition(formula: &Condition) -> String {
    let (parts, joint, empty) = match formula {
        Formula::Atom(atom) => return comparison(atom),
        Formula::All(parts) => (parts, " and ", "always"),
        Formula::Any(parts) => (parts, " or ", "never"),
    };
    if parts.is_empty() {
        return empty.into();
    }
    let bracketed = |part: &Condition| match part {
        Formula::Atom(atom) => comparison(atom),
        nested => format!("({})", condition(nested)),
    };
    parts.iter().map(bracketed).collect::<Vec<_>>().join(joint)
}

/// With the positive terms on the left, unless there are none: `Y_0 >= Y_1`, `Y_0 < 0.5`.
fn comparison(comparison: &Comparison) -> String {
    let inputs = comparison.inputs.iter().map(|term| ('X', term));
    let outputs = comparison.outputs.iter().map(|term| ('Y', term));
    let (mut greater, mut less) = (Vec::new(), Vec::new());
    for (letter, (index, factor)) in inputs.chain(outputs) {
        let (side, size) = match *factor > Rational::ZERO {
            true => (&mut greater, factor.clone()),
            false => (&mut less, -factor),
        };
        side.push(match size.is_one() {
            true => format!("{letter}_{index}"),
            false => format!("{} {letter}_{index}", show(&size)),
        });
    }
    let equal = if comparison.strict { "" } else { "=" };
    let constant = &comparison.constant;
    let (left, right) = (greater.join(" + "), less.join(" + "));
    if left.is_empty() {
        format!("{right} <{equal} {}", show(constant))
    } else if right.is_empty() {
        format!("{left} >{equal} {}", show(&-constant))
    } else if constant.is_zero() {
        format!("{left} >{equal} {right}")
    } else if *constant > Rational::ZERO {
        format!("{left} + {} >{equal} {right}", show(constant))
    } else {
        format!("{left} >{equal} {right} + {}", show(&-constant))
    }
}
