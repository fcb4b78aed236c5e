//! Tells what must hold at any nearer obstacle from what demands motion in the clear.

use safecount_core::number::Rational;
use safecount_core::query::{Comparison, Condition, Formula};
use safecount_spec::policy::{Actions, Policy, Quantity};

use super::actions::holds;
use super::mapping::{Mapping, Outputs, chosen};

/// The names by which a discrete action is known if no velocity is given for it.
const STILL: [&str; 7] = ["stop", "stay", "wait", "halt", "idle", "brake", "noop"];
const AHEAD: [&str; 4] = ["forward", "straight", "ahead", "go"];

/// What a condition is known to do.
#[derive(Default)]
struct Effect {
    /// It forbids standing still, and driving straight ahead is a way out.
    demands_motion: bool,
    /// It forbids driving straight ahead, at least at speed.
    limits_speed: bool,
}

/// A `never` holds nearer unless it demands motion, and an `always` only if it limits the speed too.
pub(super) fn holds_nearer(
    policy: &Policy,
    mapping: Option<&Mapping>,
    forbidden: &Condition,
    is_never: bool,
) -> bool {
    let effect = match &policy.description().actions {
        None => Effect::default(),
        Some(Actions::Discrete(names)) => discrete(policy, names, mapping, forbidden),
        Some(Actions::Continuous(actions)) => continuous(actions, mapping, forbidden),
    };
    !effect.demands_motion && (is_never || effect.limits_speed)
}

fn discrete(
    policy: &Policy,
    names: &[String],
    mapping: Option<&Mapping>,
    forbidden: &Condition,
) -> Effect {
    let named = |words: &[&str]| -> Vec<Outputs> {
        let is_meant = |output: &usize| {
            let name = names[*output].rsplit('.').next().unwrap_or_default();
            words.iter().any(|word| word.eq_ignore_ascii_case(name))
        };
        let mut found = Vec::new();
        for branch in policy.description().choices(policy.network()) {
            let choose = |output| chosen(&vec![None; names.len()], &branch, output);
            found.extend(branch.clone().filter(is_meant).map(choose));
        }
        found
    };
    let known = mapping.and_then(Mapping::still_and_ahead);
    let [forbids_still, forbids_ahead] = (known.unwrap_or_else(|| [named(&STILL), named(&AHEAD)]))
        .map(|choices| choices.iter().any(|it| holds(forbidden, it) == Some(true)));
    Effect {
        demands_motion: forbids_still && !forbids_ahead,
        limits_speed: forbids_ahead,
    }
}

/// Follows the condition from rest along the way ahead. If that is not known, any action may be the
/// speed, provided that the condition treats its two directions differently, as none on a turn does.
fn continuous(actions: &[Quantity], mapping: Option<&Mapping>, forbidden: &Condition) -> Effect {
    let encode = |output: usize, amount: &Rational| actions[output].scale.encode(amount);
    let rest = (0..actions.len()).map(|output| Some(encode(output, &Rational::ZERO)));
    let rest: Outputs = rest.collect();
    let at_rest = |it: &Comparison| holds(&Formula::Atom(it.clone()), &rest) == Some(true);
    // Whether it holds all the way from rest, and whether it holds far along that way.
    let along = |way: &[(usize, Rational)], sign: i8| {
        let slope = |comparison: &Comparison| {
            let mut slope = Rational::ZERO;
            for (output, factor) in &comparison.outputs {
                if let Some((_, amount)) = way.iter().find(|it| it.0 == *output) {
                    slope += factor * (encode(*output, amount) - encode(*output, &Rational::ZERO));
                }
            }
            (slope * Rational::from(sign)).cmp(&Rational::ZERO)
        };
        let throughout = forbidden.truth(&mut |it| Some(at_rest(it) && slope(it).is_ge()));
        let far = forbidden
            .truth(&mut |it| Some(slope(it).is_gt() || (slope(it).is_eq() && at_rest(it))));
        [throughout, far].map(|it| it == Some(true))
    };
    let ahead = mapping.and_then(Mapping::ahead);
    let is_known = ahead.is_some();
    let each = || (0..actions.len()).map(|output| vec![(output, Rational::ONE)]);
    let forbids_still = holds(forbidden, &rest) == Some(true);
    let mut effect = Effect::default();
    for way in ahead.map_or_else(|| each().collect(), |way| vec![way]) {
        let ([throughout, far], [throughout_back, far_back]) = (along(&way, 1), along(&way, -1));
        effect.demands_motion |= forbids_still && !throughout && (is_known || throughout_back);
        effect.limits_speed |= far && (is_known || !far_back);
    }
    effect
}
