//! Judges a commanded velocity by what the properties forbid where a scan was taken.

use std::fmt;
use std::sync::Arc;

use safecount_core::messages::Twist;
use safecount_core::number::rational::from_float;
use safecount_core::number::{Interval, Rational};
use safecount_core::query::{Comparison, Condition};
use safecount_spec::property::Monitored;

use super::Watch;
use super::mapping::Outputs;
use crate::count::live::Prepared;

/// What is known of one command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Judgement {
    /// No applying property forbids it.
    Allowed,
    /// One of its fields is NaN or infinite.
    NotFinite,
    /// These applying properties forbid it.
    Forbidden(Vec<String>),
    /// It moves, and these applying properties speak of actions whose velocities are not known.
    Unjudged(Vec<String>),
}

/// What the applying properties forbid on one scan. It takes no count, so no deadline cuts it short.
pub struct Restrictions {
    watch: Arc<Watch>,
    /// The position of each applying property, and the outputs that it forbids on some input that
    /// the scan allows.
    forbidden: Vec<(usize, Condition)>,
}

impl Judgement {
    /// The properties that are known to forbid the command.
    pub fn forbidden_by(&self) -> &[String] {
        match self {
            Self::Forbidden(names) => names,
            _ => &[],
        }
    }
}

/// It completes "the command is".
impl fmt::Display for Judgement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Allowed => f.write_str("allowed"),
            Self::NotFinite => f.write_str("not finite: a field is NaN or infinite"),
            Self::Forbidden(names) => write!(f, "forbidden here by {}", names.join(", ")),
            Self::Unjudged(names) => write!(
                f,
                "not known to keep {}: give each action's velocity in action_velocities",
                names.join(", ")
            ),
        }
    }
}

impl Restrictions {
    pub(super) fn new(watch: &Arc<Watch>, seen: &[Interval]) -> Self {
        let each = watch.properties().enumerate();
        let forbidden = each.filter_map(|(index, it)| Some((index, forbidden(it, seen)?)));
        Self {
            watch: watch.clone(),
            forbidden: forbidden.collect(),
        }
    }

    /// The positions of the properties that apply, in rising order.
    pub fn applying(&self) -> impl Iterator<Item = usize> {
        self.forbidden.iter().map(|it| it.0)
    }

    /// Judges any command, whether or not it has been sent.
    pub fn judge(&self, command: &Twist) -> Judgement {
        if !command.is_finite() {
            return Judgement::NotFinite;
        } else if self.forbidden.is_empty() {
            return Judgement::Allowed;
        }
        let actions = self.watch.actions_of(command);
        let (mut forbidding, mut unsettled) = (Vec::new(), Vec::new());
        for (index, forbidden) in &self.forbidden {
            let truths: Vec<_> = actions.iter().map(|it| holds(forbidden, it)).collect();
            if truths.contains(&Some(true)) {
                forbidding.push(self.watch.name(*index).into());
            } else if truths.contains(&None) && *command != Twist::default() {
                unsettled.push(self.watch.name(*index).into());
            }
        }
        match (forbidding.is_empty(), unsettled.is_empty()) {
            (false, _) => Judgement::Forbidden(forbidding),
            (true, false) => Judgement::Unjudged(unsettled),
            (true, true) => Judgement::Allowed,
        }
    }
}

/// The outputs that a property forbids somewhere in a box. `None` if it does not apply there.
fn forbidden(property: (&Prepared, &Monitored), seen: &[Interval]) -> Option<Condition> {
    let (prepared, monitored) = property;
    let here = |condition: &Condition| condition.substitute(&|it| somewhere(it, seen));
    let pieces = prepared.near(seen).map(|it| &prepared.query.pieces[it]);
    let mut pieces = (pieces.filter(|it| here(&it.within) != Condition::FALSE)).peekable();
    pieces.peek()?;
    Some(match &monitored.commands {
        Some(forbidden) => here(forbidden),
        None => Condition::any(pieces.map(|piece| here(&piece.forbidden))),
    })
}

/// The outputs for which a comparison holds at some input of a box.
fn somewhere(comparison: &Comparison, seen: &[Interval]) -> Condition {
    let mut rest = comparison.clone();
    for (input, factor) in std::mem::take(&mut rest.inputs) {
        let Interval { low, high } = seen[input];
        rest.constant += from_float(if factor > Rational::ZERO { high } else { low }) * factor;
    }
    rest.into_condition()
}

/// Whether a condition holds for these outputs and some input. `None` if that rests on an unsettled
/// output.
pub(super) fn holds(condition: &Condition, outputs: &Outputs) -> Option<bool> {
    condition.truth(&mut |comparison| {
        let mut sum = comparison.constant.clone();
        for (output, factor) in &comparison.outputs {
            sum += factor * outputs[*output].as_ref()?;
        }
        let is_met = sum > Rational::ZERO || (sum.is_zero() && !comparison.strict);
        Some(is_met || !comparison.inputs.is_empty())
    })
}
