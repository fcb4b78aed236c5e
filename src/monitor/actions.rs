//! Which of a policy's actions a commanded velocity stands for.

use safecount_core::number::Rational;
use safecount_core::query::Condition;
use safecount_spec::policy::Policy;

use super::Twist;
use super::mapping::{Exact, Mapping, Outputs, exactly};

pub(super) fn with_velocity(mut outputs: Outputs, velocity: &Exact) -> Outputs {
    outputs.extend(velocity.clone().map(Some));
    outputs
}

/// Each action that a finite command stands for, and whether that is none of the discrete ones. The
/// one entry then has no action chosen.
pub(super) fn actions_of(
    policy: &Policy,
    mapping: Option<&Mapping>,
    command: &Twist,
) -> (Vec<Outputs>, bool) {
    let velocity = exactly([command.linear[0], command.angular[2]]).unwrap_or_default();
    let mut actions = match mapping {
        None => vec![vec![None; policy.network().outputs()]],
        Some(Mapping::Discrete(choices)) => nearest(choices, &velocity),
        Some(continuous) => return (vec![continuous.outputs_at(policy, &velocity)], false),
    };
    let stands_for_none = actions.is_empty();
    if let Some((any, _)) = mapping
        .and_then(|it| it.choices().first())
        .filter(|_| stands_for_none)
    {
        actions.push(
            any.iter()
                .map(|it| it.as_ref().map(|_| Rational::ZERO))
                .collect(),
        );
    }
    (
        actions
            .into_iter()
            .map(|it| with_velocity(it, &velocity))
            .collect(),
        stands_for_none,
    )
}

/// The choices that a velocity stands for, with each axis measured by its fastest.
///
/// They are the nearest of those that go its way, so that creeping is not taken for standing still.
/// Turning on the spot and backing away stand for none that drives ahead, and the other way round.
/// If it outruns those by half the top speed, it also stands for every choice that is no slower.
fn nearest(choices: &[(Outputs, Exact)], velocity: &Exact) -> Vec<Outputs> {
    let units = [0, 1].map(|axis| choices.iter().map(|it| it.1[axis].sqr()).max());
    let dot = |a: &Exact, b: &Exact| {
        let along = |axis: usize| match &units[axis] {
            Some(unit) if !unit.is_zero() => &a[axis] * &b[axis] / unit,
            _ => Rational::ZERO,
        };
        along(0) + along(1)
    };
    // Within 45 degrees comes first, then within 90, and then standing still.
    let rank = |choice: &Exact| {
        let [own, given] = [&choice[0], &velocity[0]].map(|it| it.cmp(&Rational::ZERO));
        (own.is_eq() || own == given).then_some(())?;
        let (shared, own) = (dot(choice, velocity), dot(choice, choice));
        let is_close = shared.sqr() * Rational::from(2) >= &own * dot(velocity, velocity);
        let class = match shared > Rational::ZERO {
            true => u8::from(!is_close),
            false => own.is_zero().then_some(2)?,
        };
        Some((class, own - shared * Rational::from(2)))
    };
    let ranks: Vec<_> = choices.iter().map(|it| rank(&it.1)).collect();
    let Some(best) = ranks.iter().flatten().min() else {
        return Vec::new();
    };
    let ranked =
        || (choices.iter().zip(&ranks)).map(|(it, rank)| (it, rank.as_ref() == Some(best)));
    let speed = |it: &Exact| match velocity[0] < Rational::ZERO {
        true => -&it[0],
        false => it[0].clone(),
    };
    let slowest = ranked().filter(|it| it.1).map(|it| speed(&it.0.1)).min();
    let top = choices
        .iter()
        .map(|it| speed(&it.1))
        .max()
        .unwrap_or_default();
    let outrun = slowest.filter(|it| (speed(velocity) - it) * Rational::from(2) > top);
    let is_fast =
        |it: Rational| it > Rational::ZERO && outrun.as_ref().is_some_and(|own| it >= *own);
    let meant = ranked().filter(|(choice, is_best)| *is_best || is_fast(speed(&choice.1)));
    meant.map(|(choice, _)| choice.0.clone()).collect()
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
