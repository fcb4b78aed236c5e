//! `when`: the situations that a property covers.

use std::collections::{BTreeMap, HashMap, HashSet};

use safecount_core::error::{Error, Result};
use safecount_core::limits;
use safecount_core::query::Side;
use safecount_core::scene::Scene;
use safecount_core::source::yaml::{Span, Sweep};
use safecount_core::source::{counted, decimal};

use super::beams::{Beams, encode, side};
use super::scene::SceneKeys;
use super::union::Disjunction;
use super::wrap::Extent;
use crate::policy::{Description, Policy, Quantity};
use crate::property::monitored::{self, Added};
use crate::property::reading::{Quantifier, Selection};
use crate::property::shape::Placed;

#[derive(Debug)]
pub(super) enum When {
    /// One range for each input, in the network's units.
    Inputs(Vec<Span>),
    World {
        lidar: Vec<Beams>,
        scene: Option<SceneKeys>,
        features: Vec<(String, Sweep)>,
    },
}

/// The points of a box that meet every disjunction.
#[derive(Default)]
pub(super) struct Region {
    /// One for each input, and then for each parameter of the scene.
    pub sides: Vec<Side>,
    /// The variables that lie in one of two parts of their side.
    pub wraps: BTreeMap<usize, Vec<Side>>,
    pub scene: Option<Scene>,
    pub shapes: Vec<Placed>,
    pub disjunctions: Vec<Disjunction>,
    pub selections: Vec<Selection>,
    pub notices: Vec<String>,
}

impl Default for When {
    fn default() -> Self {
        Self::World {
            lidar: Vec::new(),
            scene: None,
            features: Vec::new(),
        }
    }
}

impl When {
    pub(super) fn scene(&self) -> Option<&SceneKeys> {
        match self {
            Self::Inputs(_) => None,
            Self::World { scene, .. } => scene.as_ref(),
        }
    }

    pub(super) fn region(&self, policy: &Policy) -> Result<Region> {
        let mut region = Region::default();
        match self {
            Self::Inputs(spans) => region.sides = direct(spans, "when.inputs", policy)?,
            Self::World {
                lidar,
                scene,
                features,
            } => {
                region.sides = whole(policy).map_err(|error| error.at("when"))?;
                region.bound_beams(lidar, policy.description())?;
                region.bound_features(features, policy)?;
                if let Some(scene) = scene {
                    scene.place(&mut region, policy)?;
                }
            }
        }
        Ok(region)
    }
}

/// One range for each input in the network's units, which the file has at `place`.
pub(in crate::property) fn direct(
    spans: &[Span],
    place: &str,
    policy: &Policy,
) -> Result<Vec<Side>> {
    let inputs = policy.network().inputs();
    if spans.len() != inputs {
        let (given, inputs) = (counted(spans.len(), "range"), counted(inputs, "input"));
        let cause = format!("{given} given, but {} has {inputs}", policy.name());
        return Err(Error::mismatch(cause).at(place));
    }
    let side = |(index, span): (usize, &Span)| {
        if !decimal::fits_float32(&span.low) || !decimal::fits_float32(&span.high) {
            let cause = format!("{span} is beyond the range of float32");
            return Err(Error::invalid(cause).at(format!("{place}[{index}]")));
        }
        Ok(Side::closed(span.low.clone(), span.high.clone()))
    };
    spans.iter().enumerate().map(side).collect()
}

/// Each input's whole range.
fn whole(policy: &Policy) -> Result<Vec<Side>> {
    let description = policy.description();
    if description.observation.is_empty() {
        return Err(Error::mismatch(format!(
            "nothing says what the inputs of {} are; give it a description with an `observation` \
             (--describe FILE), or write `when: {{inputs: [[low, high], ...]}}`",
            policy.name()
        )));
    }
    let mut sides = Vec::new();
    for (inputs, sensor) in description.sensors() {
        sides.resize(inputs.end, side(sensor.scale(), &sensor.scale().range));
    }
    Ok(sides)
}

impl Region {
    /// Bounds a variable to one range, or to the two parts of one that wraps.
    pub(super) fn set(&mut self, variable: usize, parts: Vec<Side>) {
        self.sides[variable] = parts[0].hull(&parts[parts.len() - 1]);
        if parts.len() > 1 {
            self.wraps.insert(variable, parts);
        }
    }

    /// Extends the nearest range of each lidar down to its least reading.
    pub(super) fn extend(&mut self, description: &Description) -> Added {
        let alternatives = self
            .disjunctions
            .iter_mut()
            .flatten()
            .map(|it| (it.0, &mut it.1));
        let ranges = self.sides.iter_mut().enumerate().chain(alternatives);
        let added = monitored::extend(ranges.collect(), description);
        for (input, range) in self.disjunctions.iter().flatten() {
            self.sides[*input] = self.sides[*input].hull(range);
        }
        added
    }

    fn bound_beams(&mut self, entries: &[Beams], description: &Description) -> Result<()> {
        let place = |index: usize| format!("when.lidar[{index}]");
        let (mut disjunctions, mut by_angle, mut ranges) = (Vec::new(), HashMap::new(), 0);
        for (index, entry) in entries.iter().enumerate() {
            let selected = entry
                .select(description, &mut by_angle)
                .map_err(|it| it.at(place(index)))?;
            ranges += selected.sides.len();
            (limits::TERMS.check(ranges)).map_err(|excess| excess.at(place(index)))?;
            let notices = selected.notices.iter();
            (self.notices).extend(notices.map(|it| format!("{}: range_m: {it}", place(index))));
            self.selections.push(selected.selection);
            for (input, new) in &selected.sides {
                let old = &self.sides[*input];
                self.sides[*input] = match entry.beams {
                    Quantifier::Every => new.clone(),
                    Quantifier::Any => old.hull(new),
                };
            }
            if entry.beams == Quantifier::Any {
                disjunctions.push((index, selected.sides));
            }
        }
        self.notices.dedup();
        let mut owners = vec![None; self.sides.len()];
        for (index, disjunction) in disjunctions {
            let fault = |cause: String| Err(Error::mismatch(cause).at(place(index)));
            let cut =
                |(input, range): (usize, Side)| Some((input, range.meet(&self.sides[input])?));
            let disjunction: Disjunction = disjunction.into_iter().filter_map(cut).collect();
            if disjunction.is_empty() {
                return fault("later entries leave none of these beams in this range".into());
            }
            for (input, _) in &disjunction {
                if let Some(earlier) = owners[*input].replace(index) {
                    return fault(format!(
                        "this and {} both ask for any beam, and share X_{input}; \
                         give them sectors that do not overlap",
                        place(earlier)
                    ));
                }
            }
            self.disjunctions.push(disjunction);
        }
        Ok(())
    }

    /// A member's own range overrides its group's, in whichever order they are written.
    fn bound_features(&mut self, features: &[(String, Sweep)], policy: &Policy) -> Result<()> {
        let named: HashSet<_> = features.iter().map(|it| &it.0).collect();
        let mut by_name: HashMap<&String, Vec<(usize, &Quantity)>> = HashMap::new();
        for (input, feature) in policy.description().features() {
            let names = feature.group.iter().chain([&feature.name]);
            for name in names.filter(|name| named.contains(name)) {
                by_name.entry(name).or_default().push((input, feature));
            }
        }
        for (name, written) in features {
            let Some(meant) = by_name.remove(name) else {
                return Err(no_input(name, policy).at("when"));
            };
            let (first, span) = (meant[0].1, &written.span);
            let heading = Extent::of_heading(written, first);
            let (parts, notice) = match heading.map_err(|it| it.at(format!("when.{name}")))? {
                Some(Extent(parts)) => (
                    parts.iter().map(|it| side(&first.scale, it)).collect(),
                    None,
                ),
                None => {
                    let (side, notice) = encode(&first.scale, span);
                    (vec![side], notice)
                }
            };
            if notice.is_some() && !first.is_clipped {
                let cause = format!(
                    "{span} is not within the description's range {}; \
                     if the policy clips this input, say so there with `clip: true`",
                    first.scale.range
                );
                return Err(Error::mismatch(cause).at(format!("when.{name}")));
            }
            (self.notices).extend(notice.map(|it| format!("when.{name}: {it}")));
            for (input, feature) in meant {
                if feature.name == *name || !named.contains(&feature.name) {
                    self.set(input, parts.clone());
                }
            }
        }
        Ok(())
    }
}

fn no_input(name: &str, policy: &Policy) -> Error {
    let description = policy.description();
    let lidar = description.lidars().next().map(|_| "lidar");
    let names = description.features().map(|(_, feature)| &*feature.name);
    let known: Vec<_> = lidar.into_iter().chain(names).collect();
    let hint = super::suggestion(name, &[&known[..], &["scene", "noise_m"]].concat());
    let (policy, known) = (policy.name(), known.join(", "));
    Error::mismatch(format!(
        "{policy} has no input `{name}`; it has {known}{hint}"
    ))
}
