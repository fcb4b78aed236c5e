//! Judges a commanded velocity by what the properties forbid where a scan was taken.

use std::sync::{Arc, OnceLock};

use super::actions::{actions_of, holds};
use super::mapping::Outputs;
use super::observation::Observation;
use super::surroundings::Directions;
use super::watched::Applying;
use super::{Allowed, Judgement, Twist, Watch};

/// What the applying properties forbid on one scan. It takes no count, so no deadline cuts it short.
pub struct Restrictions {
    pub(super) watch: Arc<Watch>,
    /// Each property that applies, after its position.
    pub(super) applying: Vec<(usize, Applying)>,
    /// Whether the nearest thing ahead and to the left is no nearer than that to the right.
    pub(super) has_more_room_left: bool,
    pub(super) allowed: OnceLock<Allowed>,
    /// What was not known of the inputs, in words.
    pub(super) unknowns: Vec<String>,
}

impl Restrictions {
    pub(super) fn new(watch: &Arc<Watch>, observation: &Observation) -> Self {
        let each = watch.watched();
        let applying =
            each.filter_map(|(index, it)| Some((index, it.on(observation, &watch.layout)?)));
        let applying: Vec<_> = applying.collect();
        let [left, right] = [0.0, -90.0].map(|side: f64| {
            // Straight ahead is on neither side.
            let (from_deg, width_deg) = (side + 0.01, 89.98);
            let rays = observation.surroundings.within(Directions {
                from_deg,
                width_deg,
            });
            rays.map(|it| it.low).reduce(f64::min).unwrap_or(0.0)
        });
        let missing = observation.missing.iter().filter(|_| !applying.is_empty());
        Self {
            watch: watch.clone(),
            unknowns: missing.chain(&observation.invalid).cloned().collect(),
            applying,
            has_more_room_left: left >= right,
            allowed: OnceLock::new(),
        }
    }

    /// The positions of the properties that apply, in rising order.
    pub fn applying(&self) -> impl Iterator<Item = usize> {
        self.applying.iter().map(|it| it.0)
    }

    /// The features and the beams that were taken to be anything, in words.
    pub fn unknowns(&self) -> &[String] {
        &self.unknowns
    }

    /// Judges any command, whether or not it has been sent.
    pub fn judge(&self, command: &Twist) -> Judgement {
        if !command.is_finite() {
            return Judgement::NotFinite;
        } else if self.applying.is_empty() {
            return Judgement::Allowed;
        }
        let (policy, mapping) = (self.watch.policy(), self.watch.mapping.as_ref());
        let (actions, stands_for_none) = actions_of(policy, mapping, command);
        match self.judge_actions(&actions, stands_for_none) {
            Judgement::Unjudged(_) if *command == Twist::default() => Judgement::Allowed,
            judgement => judgement,
        }
    }

    pub(super) fn judge_actions(&self, actions: &[Outputs], stands_for_none: bool) -> Judgement {
        let (mut forbidding, mut unsettled) = (Vec::new(), Vec::new());
        for (index, applying) in self
            .applying
            .iter()
            .filter(|it| !(stands_for_none && it.1.is_of_scores))
        {
            let truths: Vec<_> = actions
                .iter()
                .map(|it| holds(&applying.forbidden, it))
                .collect();
            if truths.contains(&Some(true)) {
                forbidding.push(self.watch.name(*index).into());
            } else if truths.contains(&None) {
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
