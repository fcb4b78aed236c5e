//! Judges a commanded velocity by what the properties forbid where a scan was taken.

use std::sync::Arc;

use safecount_core::messages::Twist;
use safecount_core::number::rational::from_float;
use safecount_core::number::{Interval, Rational};
use safecount_core::query::{Comparison, Condition};
use safecount_spec::property::Monitored;

use super::mapping::holds;
use super::{Judgement, Watch};
use crate::count::live::Prepared;

/// What the applying properties forbid on one scan. It takes no count, so no deadline cuts it short.
pub struct Restrictions {
    watch: Arc<Watch>,
    /// The position of each applying property, and the outputs that it forbids on some input that
    /// the scan allows.
    forbidden: Vec<(usize, Condition)>,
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
