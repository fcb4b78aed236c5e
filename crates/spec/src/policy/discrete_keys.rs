//! One discrete action, as written in YAML: a name, or a name with a velocity.

use std::fmt;

use safecount_core::source::yaml::{Name, Number, Parsed, present};
use serde::de::value::{MapAccessDeserializer, StrDeserializer};
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::Velocity;

pub(super) struct DiscreteKeys {
    pub name: String,
    pub velocity: Velocity,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Moving {
    name: Name,
    #[serde(default, deserialize_with = "present")]
    speed: Option<Number>,
    #[serde(default, deserialize_with = "present")]
    turn: Option<Number>,
}

impl<'de> Deserialize<'de> for DiscreteKeys {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Parsed<Self, D::Error> {
        deserializer.deserialize_any(DiscreteVisitor)
    }
}

struct DiscreteVisitor;

/// YAML reads a bare `0`, `-0.5` or `true` as no text, yet each is a name.
impl<'de> Visitor<'de> for DiscreteVisitor {
    type Value = DiscreteKeys;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a name, or {name, speed, turn}")
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Parsed<DiscreteKeys, E> {
        let Name(name) = Name::deserialize(StrDeserializer::new(name))?;
        let velocity = Velocity::default();
        Ok(DiscreteKeys { name, velocity })
    }

    fn visit_u64<E: de::Error>(self, name: u64) -> Parsed<DiscreteKeys, E> {
        self.visit_str(&name.to_string())
    }

    fn visit_i64<E: de::Error>(self, name: i64) -> Parsed<DiscreteKeys, E> {
        self.visit_str(&name.to_string())
    }

    fn visit_f64<E: de::Error>(self, name: f64) -> Parsed<DiscreteKeys, E> {
        self.visit_str(&format!("{name:?}"))
    }

    fn visit_bool<E: de::Error>(self, name: bool) -> Parsed<DiscreteKeys, E> {
        self.visit_str(&name.to_string())
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Parsed<DiscreteKeys, A::Error> {
        let Moving { name, speed, turn } = Moving::deserialize(MapAccessDeserializer::new(map))?;
        let [speed, turn] = [speed, turn].map(|it| it.map(|number| number.0));
        Ok(DiscreteKeys {
            name: name.0,
            velocity: Velocity { speed, turn },
        })
    }
}
