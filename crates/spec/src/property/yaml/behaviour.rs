//! What `never` and `always` hold, as written.

use std::fmt;

use safecount_core::number::Rational;
use safecount_core::query::Formula;
use safecount_core::source::yaml::{Name, Number, Parsed, Span, Terms, present};
use serde::de::{self, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// Something that a policy may do. No list in it is empty.
#[derive(Debug)]
pub(super) struct Behaviour(pub Formula<Predicate>);

#[derive(Debug)]
pub(super) enum Predicate {
    Numbered(usize),
    Named(String),
    Limit(Subject, Threshold),
}

#[derive(Clone, Debug)]
pub(super) enum Subject {
    Action(String),
    Sum(Terms),
}

/// The values above `level` if `is_floor`, and otherwise those below it.
#[derive(Clone, Debug)]
pub(super) struct Threshold {
    pub level: Rational,
    pub is_floor: bool,
    pub strict: bool,
}

const LIMITS: &[&str] = &["above", "below", "at_least", "at_most", "between"];

const AMBIGUOUS: &str = "several limits in one mapping could mean all of them or any; write \
    {all: [...]} or {any: [...]}, as in {any: [{turn: {above: 1}}, {turn: {below: -1}}]}";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[serde(expecting = "a limit such as {above: VALUE} or {between: [LOW, HIGH]}")]
struct Limit {
    #[serde(deserialize_with = "present")]
    above: Option<Number>,
    #[serde(deserialize_with = "present")]
    below: Option<Number>,
    #[serde(deserialize_with = "present")]
    at_least: Option<Number>,
    #[serde(deserialize_with = "present")]
    at_most: Option<Number>,
    #[serde(deserialize_with = "present")]
    between: Option<Span>,
}

impl Limit {
    fn on<E: de::Error>(self, subject: Subject) -> Parsed<Behaviour, E> {
        let bound = |level, is_floor, strict| {
            let bound = Threshold {
                level,
                is_floor,
                strict,
            };
            Formula::Atom(Predicate::Limit(subject.clone(), bound))
        };
        let between = |Span { low, high }| [bound(low, true, false), bound(high, false, false)];
        let given = [
            self.above.map(|it| bound(it.0, true, true)),
            self.below.map(|it| bound(it.0, false, true)),
            self.at_least.map(|it| bound(it.0, true, false)),
            self.at_most.map(|it| bound(it.0, false, false)),
            self.between.map(between).map(Formula::all),
        ];
        let mut given = given.into_iter().flatten();
        match (given.next(), given.next()) {
            (Some(only), None) => Ok(Behaviour(only)),
            (Some(_), Some(_)) => Err(E::custom(format!(
                "{AMBIGUOUS}, or {{between: [LOW, HIGH]}}"
            ))),
            (None, _) => Err(E::custom(format!(
                "{subject} needs `above` or `below`, or `at_least`, `at_most` or `between`"
            ))),
        }
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Action(name) => write!(f, "`{name}`"),
            Self::Sum(_) => f.write_str("the sum"),
        }
    }
}

impl<'de> Deserialize<'de> for Behaviour {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Parsed<Self, D::Error> {
        deserializer.deserialize_any(BehaviourVisitor)
    }
}

struct BehaviourVisitor;

impl<'de> Visitor<'de> for BehaviourVisitor {
    type Value = Behaviour;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("actions such as [forward], [0] or {speed: {above: 0.05}}")
    }

    fn visit_u64<E: de::Error>(self, output: u64) -> Parsed<Behaviour, E> {
        let output = usize::try_from(output).map_err(E::custom)?;
        Ok(Behaviour(Formula::Atom(Predicate::Numbered(output))))
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Parsed<Behaviour, E> {
        Ok(Behaviour(Formula::Atom(Predicate::Named(name.into()))))
    }

    fn visit_unit<E: de::Error>(self) -> Parsed<Behaviour, E> {
        Err(E::custom("no action is named"))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Parsed<Behaviour, A::Error> {
        let mut parts = Vec::new();
        while let Some(part) = list.next_element()? {
            parts.push(part);
        }
        join(parts, false)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Parsed<Behaviour, A::Error> {
        let Some(Name(key)) = map.next_key()? else {
            return self.visit_unit();
        };
        let behaviour = match key.as_str() {
            "all" | "any" => join(map.next_value()?, key == "all")?,
            word if word == "sum" || LIMITS.contains(&word) => return sum(key, map),
            _ => map.next_value::<Limit>()?.on(Subject::Action(key))?,
        };
        match map.next_key::<IgnoredAny>()? {
            Some(_) => Err(de::Error::custom(AMBIGUOUS)),
            None => Ok(behaviour),
        }
    }
}

fn join<E: de::Error>(parts: Vec<Behaviour>, is_all: bool) -> Parsed<Behaviour, E> {
    let is_empty = parts.is_empty();
    let parts = parts.into_iter().map(|part| part.0);
    match (is_empty, is_all) {
        (true, _) => BehaviourVisitor.visit_unit(),
        (false, true) => Ok(Behaviour(Formula::all(parts))),
        (false, false) => Ok(Behaviour(Formula::any(parts))),
    }
}

/// `{sum: {...}, above: VALUE}` in either order, of which the `first` key has been read.
fn sum<'de, A: MapAccess<'de>>(first: String, mut map: A) -> Parsed<Behaviour, A::Error> {
    let (mut terms, mut limit, mut next) = (None, Limit::default(), Some(first));
    while let Some(key) = next {
        let is_repeated = match key.as_str() {
            "sum" => terms.replace(map.next_value()?).is_some(),
            "above" => limit.above.replace(map.next_value()?).is_some(),
            "below" => limit.below.replace(map.next_value()?).is_some(),
            "at_least" => limit.at_least.replace(map.next_value()?).is_some(),
            "at_most" => limit.at_most.replace(map.next_value()?).is_some(),
            "between" => limit.between.replace(map.next_value()?).is_some(),
            other => return Err(de::Error::unknown_field(other, LIMITS)),
        };
        if is_repeated {
            return Err(de::Error::custom(format!("duplicate field `{key}`")));
        }
        next = map.next_key()?;
    }
    let lacking = "the limit is on nothing; write {speed: {above: 0.05}}, or put `sum` beside it";
    limit.on(Subject::Sum(
        terms.ok_or_else(|| de::Error::custom(lacking))?,
    ))
}
