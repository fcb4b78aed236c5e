//! What a property forbids, in the words of the policy's description.

use safecount_core::number::Rational;
use safecount_core::number::rational::nearest;
use safecount_core::query::{Comparison, Condition, Formula};
use safecount_spec::policy::{Actions, Policy};
use safecount_spec::property::{Problem, wording};

use crate::figures::rounded;

/// Longer wordings are cut short; `inspect` has them whole.
const MOST_CHARACTERS: usize = 240;

pub(super) fn forbidden(problem: &Problem) -> String {
    let mut wordings: Vec<String> = Vec::new();
    for piece in &problem.query.pieces {
        let words = match (&piece.forbidden, &piece.within) {
            (Formula::All(parts), within) if *within != Condition::TRUE => {
                let is_region = |part: &&Condition| match within {
                    Formula::All(limits) => limits.contains(part),
                    limit => limit == *part,
                };
                let rest = parts.iter().filter(|part| !is_region(part)).cloned();
                condition(&Formula::all(rest), &problem.policy)
            }
            (forbidden, _) => condition(forbidden, &problem.policy),
        };
        if !wordings.contains(&words) && wordings.len() < MOST_CHARACTERS {
            wordings.push(words);
        }
    }
    let words = wordings.join("; elsewhere, ");
    match words.char_indices().nth(MOST_CHARACTERS) {
        Some((end, _)) => format!("{}…", &words[..end]),
        None => words,
    }
}

pub(super) fn output_name(policy: Option<&Policy>, output: usize) -> String {
    let actions = policy.and_then(|it| it.description().actions.as_ref());
    let name = actions.and_then(|it| it.names().get(output).copied());
    name.map_or_else(|| format!("Y_{output}"), String::from)
}

fn condition(formula: &Condition, policy: &Policy) -> String {
    if let Some(action) = choice(formula, policy) {
        return format!("choosing {}", output_name(Some(policy), action));
    }
    let (parts, joint) = match formula {
        Formula::Atom(atom) => {
            return command(atom, policy).unwrap_or_else(|| wording::condition(formula));
        }
        Formula::All(parts) if parts.is_empty() => return "everything".into(),
        Formula::Any(parts) if parts.is_empty() => return "nothing".into(),
        Formula::All(parts) => (parts, " and "),
        Formula::Any(parts) => (parts, " or "),
    };
    let bracketed = |part: &Condition| match part {
        Formula::Atom(_) => condition(part, policy),
        _ if choice(part, policy).is_some() => condition(part, policy),
        _ => format!("({})", condition(part, policy)),
    };
    parts.iter().map(bracketed).collect::<Vec<_>>().join(joint)
}

/// The output that the condition puts at least as high as every other of its branch.
fn choice(formula: &Condition, policy: &Policy) -> Option<usize> {
    let parts = match formula {
        Formula::All(parts) => &parts[..],
        _ => std::slice::from_ref(formula),
    };
    let pair = |part: &Condition| match part {
        Formula::Atom(it) if it.inputs.is_empty() && it.constant.is_zero() && !it.strict => {
            match &it.outputs[..] {
                [(a, x), (b, y)] if *x == -y && *x > Rational::ZERO => Some((*a, *b)),
                [(a, x), (b, y)] if *x == -y => Some((*b, *a)),
                _ => None,
            }
        }
        _ => None,
    };
    let mut pairs: Vec<(usize, usize)> = parts.iter().map(pair).collect::<Option<_>>()?;
    pairs.sort_unstable();
    let (best, description) = (pairs.first()?.0, policy.description());
    let mut branches = description.choices(policy.network()).into_iter();
    let others = branches
        .find(|it| it.contains(&best))?
        .filter(|&it| it != best);
    let is_discrete = !matches!(description.actions, Some(Actions::Continuous(_)));
    (is_discrete && others.map(|other| (best, other)).eq(pairs)).then_some(best)
}

/// A limit on one continuous action.
fn command(atom: &Comparison, policy: &Policy) -> Option<String> {
    let (Some(Actions::Continuous(actions)), [(output, factor)], []) = (
        &policy.description().actions,
        &atom.outputs[..],
        &atom.inputs[..],
    ) else {
        return None;
    };
    let action = actions.get(*output)?;
    let level = nearest(&action.scale.decode(&(-&atom.constant / factor)));
    let relation = match (
        (*factor > Rational::ZERO) != action.scale.is_inverted(),
        atom.strict,
    ) {
        (true, true) => "above",
        (true, false) => "at least",
        (false, true) => "below",
        (false, false) => "at most",
    };
    Some(format!("{} {relation} {}", action.name, rounded(level, 6)))
}
