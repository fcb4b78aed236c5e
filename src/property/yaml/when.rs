//! `when`: the situations that a property covers.

use std::fmt;

use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::sector::Sector;
use crate::error::{Error, Result};
use crate::policy::{Description, Policy, Scale};
use crate::property::Side;
use crate::source::yaml::{self, Name, Pair, Parsed, Span, present};
use crate::source::{counted, decimal};

#[derive(Debug)]
pub(super) enum When {
    /// One range for each input, in the network's units.
    Inputs(Vec<Span>),
    World {
        lidar: Vec<Beams>,
        features: Vec<(String, Span)>,
    },
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "{sector_deg, range_m}")]
pub(super) struct Beams {
    #[serde(default, deserialize_with = "present")]
    sector_deg: Option<Pair>,
    range_m: Span,
}

impl Default for When {
    fn default() -> Self {
        Self::World {
            lidar: Vec::new(),
            features: Vec::new(),
        }
    }
}

impl When {
    pub(super) fn sides(&self, policy: &Policy) -> Result<Vec<Side>> {
        match self {
            Self::Inputs(spans) => direct(spans, policy),
            Self::World { lidar, features } => described(lidar, features, policy),
        }
    }
}

fn direct(spans: &[Span], policy: &Policy) -> Result<Vec<Side>> {
    let inputs = policy.network().inputs();
    if spans.len() != inputs {
        let (given, inputs) = (counted(spans.len(), "range"), counted(inputs, "input"));
        let cause = format!("{given} given, but {} has {inputs}", policy.name());
        return Err(Error::mismatch(cause).at("when.inputs"));
    }
    let side = |(index, span): (usize, &Span)| {
        if !decimal::fits_float32(&span.low) || !decimal::fits_float32(&span.high) {
            let cause = format!("{span} is beyond the range of float32");
            return Err(Error::invalid(cause).at(format!("when.inputs[{index}]")));
        }
        Ok(Side::closed(span.low.clone(), span.high.clone()))
    };
    spans.iter().enumerate().map(side).collect()
}

fn described(lidar: &[Beams], features: &[(String, Span)], policy: &Policy) -> Result<Vec<Side>> {
    let description = policy.description();
    if description.observation.is_empty() {
        let cause = format!(
            "nothing says what the inputs of {} are; give it a description with an `observation` \
             (--describe FILE), or write `when: {{inputs: [[low, high], ...]}}`",
            policy.name()
        );
        return Err(Error::mismatch(cause).at("when"));
    }
    let mut sides = Vec::new();
    for (inputs, sensor) in description.sensors() {
        sides.resize(inputs.end, encode(sensor.scale(), &sensor.scale().range)?);
    }
    for (index, beams) in lidar.iter().enumerate() {
        let placed = |error: Error| error.at(format!("when.lidar[{index}]"));
        beams.apply(description, &mut sides).map_err(placed)?;
    }
    for (name, span) in features {
        let placed = |error: Error| error.at(format!("when.{name}"));
        let mut features = description.features();
        let Some((input, feature)) = features.find(|(_, feature)| feature.name == *name) else {
            let lidar = description.lidars().next().map(|_| "lidar");
            let names = description.features().map(|(_, feature)| &*feature.name);
            let known: Vec<_> = lidar.into_iter().chain(names).collect();
            return Err(super::unknown("input", name, &known, policy).at("when"));
        };
        sides[input] = encode(&feature.scale, span).map_err(placed)?;
    }
    Ok(sides)
}

fn encode(scale: &Scale, span: &Span) -> Result<Side> {
    if !scale.range.holds(span) {
        let cause = format!(
            "{span} is not within the description's range {}",
            scale.range
        );
        return Err(Error::mismatch(cause));
    }
    let (low, high) = (scale.encode(&span.low), scale.encode(&span.high));
    Ok(match scale.is_inverted() {
        true => Side::closed(high, low),
        false => Side::closed(low, high),
    })
}

impl Beams {
    fn apply(&self, description: &Description, sides: &mut [Side]) -> Result<()> {
        let sector = self.sector_deg.as_ref().map(Sector::new).transpose();
        let sector = sector.map_err(|error| error.at("sector_deg"))?;
        let mut selected = false;
        for (start, lidar) in description.lidars() {
            let side = encode(&lidar.scale, &self.range_m).map_err(|error| error.at("range_m"));
            for (input, angle) in (start..).zip(lidar.angles()) {
                if sector.as_ref().is_none_or(|sector| sector.holds(&angle)) {
                    sides[input] = side.clone()?;
                    selected = true;
                }
            }
        }
        match selected {
            true => Ok(()),
            false => Err(no_beam(description)),
        }
    }
}

fn no_beam(description: &Description) -> Error {
    let blocks: Vec<_> = description
        .lidars()
        .map(|(_, lidar)| {
            let (first, last) = (
                decimal::show(&lidar.first_deg),
                decimal::show(&lidar.last_deg),
            );
            format!(
                "{} from {first} to {last} degrees",
                counted(lidar.beams, "beam")
            )
        })
        .collect();
    if blocks.is_empty() {
        return Error::mismatch("the description has no lidar");
    }
    let blocks = blocks.join(" and ");
    Error::mismatch(format!("the sector holds no beam; the lidar has {blocks}"))
}

impl<'de> Deserialize<'de> for When {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Parsed<Self, D::Error> {
        deserializer.deserialize_map(WhenVisitor)
    }
}

struct WhenVisitor;

impl<'de> Visitor<'de> for WhenVisitor {
    type Value = When;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("`lidar` and the names of other inputs, or `inputs`")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Parsed<When, A::Error> {
        let (mut keys, mut lidar, mut features) = (Vec::new(), Vec::new(), Vec::new());
        let mut inputs = None;
        while let Some(Name(key)) = map.next_key()? {
            match key.as_str() {
                "inputs" => inputs = Some(map.next_value()?),
                "lidar" => {
                    lidar = map.next_value()?;
                    if lidar.is_empty() {
                        return Err(de::Error::custom("`lidar` has no entries"));
                    }
                }
                _ => features.push((key.clone(), map.next_value()?)),
            }
            keys.push(key);
        }
        if let Some((_, key)) = yaml::first_repeat(keys.iter().map(String::as_str)) {
            return Err(de::Error::custom(format!("duplicate field `{key}`")));
        }
        match inputs {
            None => Ok(When::World { lidar, features }),
            Some(spans) if keys.len() == 1 => Ok(When::Inputs(spans)),
            Some(_) => Err(de::Error::custom(
                "`inputs` bounds every input, so no other key may stand beside it",
            )),
        }
    }
}
