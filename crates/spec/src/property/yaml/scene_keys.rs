//! `when.scene`, as written.

use std::fmt;

use safecount_core::source::yaml::{Name, Pair, Parsed, Span};
use serde::de::{self, DeserializeSeed, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::suggestion;
use super::wrap::Extent;
use crate::property::shape::Kind;

#[derive(Debug)]
pub(super) struct ShapeKeys {
    pub kind: Kind,
    pub name: Option<String>,
    /// One for each of the first of its kind's keys.
    pub values: Vec<Extent>,
}

impl<'de> Deserialize<'de> for ShapeKeys {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Parsed<Self, D::Error> {
        deserializer.deserialize_map(ShapeVisitor)
    }
}

struct ShapeVisitor;

impl<'de> Visitor<'de> for ShapeVisitor {
    type Value = ShapeKeys;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a shape such as `wall: {distance_m: [0.2, 0.5], bearing_deg: 0}`")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Parsed<ShapeKeys, A::Error> {
        let Some(Name(word)) = map.next_key()? else {
            return Err(de::Error::invalid_length(0, &self));
        };
        let Some(kind) = Kind::ALL.into_iter().find(|kind| kind.word() == word) else {
            return Err(de::Error::custom(no_shape(&word)));
        };
        let shape = map.next_value_seed(Parameters(kind))?;
        match map.next_key()? {
            None => Ok(shape),
            Some(Name(key)) if key == "noise_m" => Err(de::Error::custom(no_shape(&key))),
            Some(Name(key)) => Err(de::Error::custom(format!(
                "`{key}` stands beside `{word}`; a shape's keys go inside it, \
                 and each shape starts with its own `-`"
            ))),
        }
    }
}

fn no_shape(word: &str) -> String {
    match word {
        "any" | "all" => format!(
            "a scene has no `{word}`: all its shapes are there at once, \
             and each alternative is a property of its own"
        ),
        "noise_m" => "`noise_m` goes beside `scene`, not inside it".into(),
        _ => unknown("shape", word, &Kind::ALL.map(Kind::word)),
    }
}

fn unknown(noun: &str, word: &str, known: &[&str]) -> String {
    let (listed, hint) = (known.join("`, `"), suggestion(word, known));
    format!("unknown {noun} `{word}`, expected one of `{listed}`{hint}")
}

struct Parameters(Kind);

impl<'de> DeserializeSeed<'de> for Parameters {
    type Value = ShapeKeys;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Parsed<ShapeKeys, D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for Parameters {
    type Value = ShapeKeys;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{{{}}}", self.0.keys().join(", "))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Parsed<ShapeKeys, A::Error> {
        let (kind, keys) = (self.0, self.0.keys());
        let (mut name, mut values) = (None, vec![None; keys.len()]);
        while let Some(Name(key)) = map.next_key()? {
            let is_repeated = match keys.iter().position(|known| *known == key) {
                Some(index) if key == "bearing_deg" => {
                    let bearings = Extent::of_bearings(map.next_value::<Pair>()?);
                    let bearings = bearings.map_err(|it| de::Error::custom(it.at(&key)))?;
                    values[index].replace(bearings).is_some()
                }
                Some(index) => {
                    let span = map.next_value::<Span>()?;
                    values[index].replace(Extent(vec![span])).is_some()
                }
                None if key == "name" => name.replace(map.next_value::<Name>()?.0).is_some(),
                None if key == "noise_m" => return Err(de::Error::custom(no_shape(&key))),
                None => {
                    let known = [keys, &["name"]].concat();
                    return Err(de::Error::custom(unknown("field", &key, &known)));
                }
            };
            if is_repeated {
                return Err(de::Error::custom(format!("duplicate field `{key}`")));
            }
        }
        let is_missing = |(key, value): &(&&str, &Option<_>)| value.is_none() && **key != "end_m";
        if let Some((key, _)) = keys.iter().zip(&values).find(is_missing) {
            return Err(de::Error::missing_field(key));
        }
        let values = values.into_iter().flatten().collect();
        Ok(ShapeKeys { kind, name, values })
    }
}
