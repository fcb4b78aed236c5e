//! What the robot does to an output before it acts on it.

use safecount_core::number::{Rational, rational};

use crate::policy::{Actions, Policy};

/// The least and the greatest value that an output is clipped to, in the network's units.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Clip(pub [Option<Rational>; 2]);

impl Clip {
    pub(super) const NONE: Self = Self([None, None]);

    /// The trainer's clip, and after it the description's.
    pub(super) fn of(policy: &Policy, output: usize) -> Self {
        let finite = |end: f64| end.is_finite().then(|| rational::from_float(end));
        let trainer = policy.output_clips().and_then(|clips| clips.get(output));
        let [low, high] = trainer.map_or([None, None], |ends| ends.map(finite));
        let scale = match &policy.description().actions {
            Some(Actions::Continuous(actions)) if actions[output].is_clipped => {
                &actions[output].scale
            }
            _ => return Self([low, high]),
        };
        let mut ends = [scale.encoded.0.clone(), scale.encoded.1.clone()];
        ends.sort();
        let own = Self(ends.clone().map(Some));
        let [least, most] = ends;
        Self([low.unwrap_or(least), high.unwrap_or(most)].map(|end| Some(own.apply(end))))
    }

    pub(super) fn apply(&self, value: Rational) -> Rational {
        let [low, high] = self.0.clone();
        let raised = low.into_iter().fold(value, Ord::max);
        high.into_iter().fold(raised, Ord::min)
    }
}
