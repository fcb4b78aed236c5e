//! A property as a sentence, in the units that it was written in.

use safecount_core::number::Rational;
use safecount_core::query::Formula;
use safecount_core::source::counted;
use safecount_core::source::decimal::{show, show_float};
use safecount_core::source::yaml::{Frames, Name, OpenSpan, Pair};

use super::Rule;
use super::beams::Selector;
use super::behaviour::{Predicate, Subject, Threshold};
use super::drive::CLEARANCE;
use super::scene_keys::ShapeKeys;
use super::scope::Scope;
use super::when::When;
use super::wrap::Extent;
use crate::policy::Actions;
use crate::property::reading::Quantifier;
use crate::property::shape::Kind;

pub(super) fn statement(rule: &Rule, scope: &Scope) -> String {
    let demands = [("never", &rule.never), ("always", &rule.always)].map(|(word, behaviour)| {
        let condition = condition(&behaviour.as_ref()?.0, scope);
        Some(format!("it must {word} be that {condition}"))
    });
    let demands = demands.into_iter().flatten().collect::<Vec<_>>();
    let mut text = match &situation(&rule.when, scope)[..] {
        [] => "In every situation".into(),
        [only] => format!("When {only}"),
        [rest @ .., last] => format!("When {} and {last}", rest.join(", ")),
    };
    if let Some(drive) = &rule.drive {
        text += &format!(
            ", then in {} of {} s",
            counted(drive.steps, "step"),
            show(&drive.step_s.0)
        );
        text += &format!(" {}.", demands.join(", and "));
    } else {
        text += &format!(", {}.", demands.join(", and "));
    }
    if let When::World { lidar, .. } = &rule.when
        && lidar.iter().skip(1).any(|it| it.beams == Quantifier::Every)
    {
        text += " A beam's later range overrides its earlier one.";
    }
    if rule.shield().next().is_some() {
        let names: Vec<_> = rule.shield().collect();
        text += &format!(" The shield enforces {} meanwhile.", names.join(", "));
    }
    for (name, selector) in &rule.nearest.0 {
        text += &format!(" Here {name} is the nearest reading{}.", selected(selector));
    }
    if let Some(scene) = rule.when.scene().filter(|it| !it.noise_m.is_zero()) {
        text += &format!(" Each reading may be off by {} m.", show(&scene.noise_m));
    }
    text
}

fn situation(when: &When, scope: &Scope) -> Vec<String> {
    let When::World {
        lidar, features, ..
    } = when
    else {
        return vec!["each input is within its range".into()];
    };
    let shapes = when.scene().into_iter().flat_map(|it| &it.shapes);
    let beams = lidar.iter().map(|entry| {
        let which = match entry.beams {
            Quantifier::Every => "every beam",
            Quantifier::Any => "some beam",
        };
        let (selector, range) = (selected(&entry.selector()), range(&entry.range_m, "m"));
        format!("{which}{selector} reads {range}")
    });
    let inputs = features.iter().map(|(name, written)| {
        let mut features = scope.policy.description().features();
        let input = features.find(|it| it.1.name == *name || it.1.group.as_ref() == Some(name));
        let unit = input.map_or("", |it| it.1.unit());
        match input.and_then(|it| Extent::of_heading(written, it.1).ok()?) {
            Some(extent) => format!("{name} is {extent} deg"),
            None => format!("{name} is {}", range(&written.span, unit)),
        }
    });
    let parts = shapes.map(shape).chain(beams).chain(inputs);
    parts.collect()
}

fn shape(shape: &ShapeKeys) -> String {
    let (kind, values) = (shape.kind.word(), &shape.values);
    let noun = (shape.name.as_ref()).map_or(format!("a {kind}"), |it| format!("the {kind} {it}"));
    let [a, b] = [&values[0], &values[1]];
    match (shape.kind, &values[2..]) {
        (Kind::Post, [radius]) => {
            format!("{noun} of radius {radius} m stands {a} m ahead and {b} m to the left")
        }
        (Kind::Corridor, [right, end @ ..]) => {
            let end = end.first().map(|it| format!(" and an end {it} m away"));
            format!(
                "{noun} runs at a bearing of {a} deg with walls {b} m to the left and {right} m \
                 to the right{}",
                end.unwrap_or_default()
            )
        }
        (Kind::Doorway, [offset, width]) => format!(
            "{noun} stands {a} m away at a bearing of {b} deg with a gap of {width} m \
             that is {offset} m to the left"
        ),
        _ => format!("{noun} stands {a} m away at a bearing of {b} deg"),
    }
}

/// Empty, or with a space in front.
fn selected(selector: &Selector) -> String {
    let name = (selector.name.as_ref()).map(|Name(name)| format!(" of lidar {name}"));
    let frames = selector.frames_ago.as_ref().map(|Frames(frames)| {
        let frames: Vec<_> = frames.iter().map(usize::to_string).collect();
        format!(" of {} frames ago", frames.join(" or "))
    });
    let sector = (selector.sector_deg.as_ref()).map(|Pair(first, last)| match first == last {
        true => format!(" at {} deg", show(first)),
        false => format!(" from {} to {} deg", show(first), show(last)),
    });
    [name, frames, sector].into_iter().flatten().collect()
}

fn range(span: &OpenSpan, unit: &str) -> String {
    let [low, high] = span.floats();
    let amount = |value: f64| with_unit(show_float(value), unit);
    match (low.is_finite(), high.is_finite()) {
        (true, true) if low == high => amount(low),
        (true, true) => format!("{} to {}", show_float(low), amount(high)),
        (true, false) => format!("at least {}", amount(low)),
        (false, true) => format!("at most {}", amount(high)),
        (false, false) if low != high => "anything".into(),
        (false, false) if low > 0.0 => "its greatest value".into(),
        (false, false) => "its least value".into(),
    }
}

fn with_unit(number: String, unit: &str) -> String {
    format!("{number} {unit}").trim_end().into()
}

fn condition(formula: &Formula<Predicate>, scope: &Scope) -> String {
    let (mut rest, joint) = match formula {
        Formula::Atom(atom) => return predicate(atom, scope),
        Formula::All(parts) => (&parts[..], " and "),
        Formula::Any(parts) => (&parts[..], " or "),
    };
    let mut words = Vec::new();
    while let [part, later @ ..] = rest {
        let range = between(rest, scope).filter(|_| matches!(formula, Formula::All(_)));
        rest = &later[usize::from(range.is_some())..];
        words.push(range.unwrap_or_else(|| match part {
            Formula::Atom(atom) => predicate(atom, scope),
            nested => format!("({})", condition(nested, scope)),
        }));
    }
    words.join(joint)
}

/// The first two parts as one, if they are the ends of a `between`.
fn between(parts: &[Formula<Predicate>], scope: &Scope) -> Option<String> {
    let end = |index: usize, is_floor: bool| match parts.get(index)? {
        Formula::Atom(Predicate::Limit(it, end)) if end.is_floor == is_floor && !end.strict => {
            Some((subject(it, scope), show(&end.level)))
        }
        _ => None,
    };
    let ((own, low), (other, high)) = (end(0, true)?, end(1, false)?);
    (own == other).then(|| format!("{} is from {low} to {}", own.0, with_unit(high, own.1)))
}

fn predicate(predicate: &Predicate, scope: &Scope) -> String {
    let (own, bound) = match (predicate, &scope.policy.description().actions) {
        (Predicate::Limit(own, bound), _) => (own, bound),
        (Predicate::Named(name), _) => return format!("the policy chooses {name}"),
        (Predicate::Numbered(output), Some(Actions::Discrete(names))) => {
            return format!("the policy chooses {}", names[*output]);
        }
        (Predicate::Numbered(output), _) => return format!("the policy chooses output {output}"),
    };
    let Threshold {
        level,
        is_floor,
        strict,
    } = bound;
    let relation = match (is_floor, strict) {
        (true, true) => "above",
        (true, false) => "at least",
        (false, true) => "below",
        (false, false) => "at most",
    };
    let (own, unit) = subject(own, scope);
    format!("{own} is {relation} {}", with_unit(show(level), unit))
}

/// With its unit. A sum has that of its first term with the factor 1 or -1.
fn subject(subject: &Subject, scope: &Scope) -> (String, &'static str) {
    let is_numbered = scope.policy.description().actions.is_none();
    let noun = |name: &String| match is_numbered && scope.measure(name).is_none() {
        true => format!("output {name}"),
        false => name.clone(),
    };
    let terms = match subject {
        Subject::Action(name) if name == CLEARANCE => return ("the clearance".into(), "m"),
        Subject::Action(name) => return (noun(name), scope.unit(name)),
        Subject::Sum(terms) => &terms.0,
    };
    let (mut text, mut unit) = (String::new(), None);
    for (name, factor) in terms {
        let size = factor.clone().max(-factor);
        text += match (text.is_empty(), *factor < Rational::ZERO) {
            (true, false) => "",
            (true, true) => "-",
            (false, false) => " + ",
            (false, true) => " - ",
        };
        match size.is_one() {
            true => unit = unit.or(Some(scope.unit(name))),
            false => text += &format!("{} * ", show(&size)),
        }
        text += &noun(name);
    }
    (text, unit.unwrap_or_default())
}
