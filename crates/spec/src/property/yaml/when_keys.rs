//! `when`, as written.

use std::fmt;

use safecount_core::source::yaml::{self, Name, Number, Parsed};
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::scene::SceneKeys;
use super::when::When;

impl<'de> Deserialize<'de> for When {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Parsed<Self, D::Error> {
        deserializer.deserialize_map(WhenVisitor)
    }
}

struct WhenVisitor;

impl<'de> Visitor<'de> for WhenVisitor {
    type Value = When;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("`scene` or `lidar` and the names of other inputs, or `inputs`")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Parsed<When, A::Error> {
        let (mut keys, mut lidar, mut features) = (Vec::new(), Vec::new(), Vec::new());
        let (mut inputs, mut shapes, mut noise) = (None, None, None);
        while let Some(Name(key)) = map.next_key()? {
            match key.as_str() {
                "inputs" => inputs = Some(map.next_value()?),
                "scene" => shapes = Some(map.next_value()?),
                "noise_m" => noise = Some(map.next_value::<Number>()?.0),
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
        let fault = |cause| Err(de::Error::custom(cause));
        match inputs {
            None if shapes.is_some() && !lidar.is_empty() => {
                fault("a `scene` decides every beam, so `lidar` cannot stand beside it")
            }
            None if shapes.is_none() && noise.is_some() => {
                fault("`noise_m` needs a `scene`; in a box, widen `range_m` instead")
            }
            None => {
                let noise_m = noise.unwrap_or_default();
                let scene = shapes.map(|shapes| SceneKeys { shapes, noise_m });
                Ok(When::World {
                    lidar,
                    scene,
                    features,
                })
            }
            Some(spans) if keys.len() == 1 => Ok(When::Inputs(spans)),
            Some(_) => fault("`inputs` bounds every input, so no other key may stand beside it"),
        }
    }
}
