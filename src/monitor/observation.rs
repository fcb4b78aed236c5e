//! From a scan and the features to the box of inputs that the policy may be given.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use safecount_core::error::{Error, Result};
use safecount_core::number::rational::{ceil, floor, from_float, nearest};
use safecount_core::number::{Interval, Rational};
use safecount_core::query::Query;
use safecount_core::query::Side;
use safecount_core::source::decimal;
use safecount_spec::policy::{Policy, Scale};

use super::scan::Rays;
use super::scan::{ANY, Beam};
use super::{LaserScan, Settings};

/// A feature may pass its range by this share of it, as float32's nearest to pi does.
const STRAY: f64 = 1e-6;

const NO_DISTANCE: &str = "no ray of the scan is a finite distance, so the lidar may be blind; \
                           set open_ground if nothing need be within its reach";

/// Where a property speaks of one beam. Angles are counter-clockwise from straight ahead.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Sector {
    /// The position of the property in the watch.
    pub property: usize,
    pub from_deg: f64,
    pub to_deg: f64,
    pub near_m: f64,
    pub far_m: f64,
}

/// What the policy may be given.
pub(super) struct Observation {
    pub seen: Vec<Interval>,
    /// Which beams have no valid reading and why, in words.
    pub invalid: Option<String>,
    /// Which features have no value, in words.
    pub missing: Option<String>,
    /// A feature that the policy is given beyond its range, in words. The box has the range's end too.
    pub stray: Option<String>,
}

/// Which inputs a scan fills.
pub(super) struct Layout {
    policy: Policy,
    /// The position of the scan's block among the policy's lidar blocks.
    pub block: usize,
    inputs: Range<usize>,
    beams: Vec<Beam>,
    scale: Scale,
    /// Every input's whole range.
    whole: Vec<Interval>,
}

impl Layout {
    pub(super) fn new(policy: &Policy, settings: &Settings) -> Result<Self> {
        let description = policy.description();
        let blocks: Vec<_> = description.lidars().collect();
        let refuse = |cause: String| Err(Error::mismatch(cause).at(policy.name()));
        let newest = (0..blocks.len()).filter(|&block| blocks[block].1.frames_ago == 0);
        let newest: Vec<usize> = newest.collect();
        let block = match (settings.lidar_block, &newest[..]) {
            (_, []) => return refuse("no description says which of its inputs are lidar".into()),
            (None, &[only]) => only,
            (Some(block), _) if newest.contains(&block) => block,
            _ => {
                return refuse(format!(
                    "set lidar_block to the lidar block that the newest scan fills, one of {newest:?}"
                ));
            }
        };
        let (first, lidar) = blocks[block];
        let angles: Vec<f64> = lidar.angles().map(|angle| nearest(&angle)).collect();
        let whole = description.sensors().flat_map(|(inputs, sensor)| {
            let scale = sensor.scale();
            let whole = encode(scale, &scale.range.low, &scale.range.high);
            std::iter::repeat_n(whole, inputs.len())
        });
        Ok(Self {
            policy: policy.clone(),
            block,
            inputs: first..first + angles.len(),
            beams: Beam::all(&angles),
            scale: lidar.scale.clone(),
            whole: whole.collect(),
        })
    }

    /// Older frames and other lidars keep their whole range. The error says why the scan shows
    /// nothing.
    pub(super) fn observe(
        &self,
        scan: &LaserScan,
        features: &HashMap<String, f64>,
        settings: &Settings,
    ) -> std::result::Result<Observation, String> {
        Rays(scan).limits_fault().map_or(Ok(()), Err)?;
        let (mut seen, mut is_blind, mut kinds) = (self.whole.clone(), true, BTreeMap::new());
        for (input, beam) in self.inputs.clone().zip(&self.beams) {
            let (distance, invalid) = Rays(scan).distance(beam, settings);
            let ends = [distance.low, distance.high];
            let [low, high] = ends.map(|it| from_float(it.min(f32::MAX.into())));
            seen[input] = encode(&self.scale, &low, &high);
            is_blind &= distance == ANY;
            if let Some(kind) = invalid {
                *kinds.entry(kind).or_insert(0_usize) += 1;
            }
        }
        let invalid = (!kinds.is_empty()).then(|| {
            let (all, each) = (self.beams.len(), kinds.iter());
            let each: Vec<_> = each
                .map(|(kind, beams)| format!("{beams} {kind}"))
                .collect();
            let beams = match is_blind {
                true => "any of the policy's".into(),
                false => format!("{} of {all}", kinds.values().sum::<usize>()),
            };
            format!("no valid reading for {beams} beams: {}", each.join("; "))
        });
        match &invalid {
            Some(invalid) if is_blind => return Err(format!("the scan has {invalid}")),
            _ if !settings.open_ground && !Rays(scan).has_distance() => {
                return Err(NO_DISTANCE.into());
            }
            _ if is_blind => return Err("the scan's range_max is within the noise".into()),
            _ => {}
        }
        let (mut stray, mut missing) = (None, Vec::new());
        for (input, feature) in self.policy.description().features() {
            let given = features.get(&feature.name).filter(|it| it.is_finite());
            let Some(value) = given.and_then(|&value| decimal::shortest(value).ok()) else {
                missing.push(&*feature.name);
                continue;
            };
            let range = &feature.scale.range;
            let around = |share: f64| {
                let reach = (&range.high - &range.low) * from_float(share);
                [&value - &reach, &value + &reach]
            };
            let [low, high] = around(settings.feature_noise_ratio);
            seen[input] = match feature.is_clipped {
                true => encode(&feature.scale, &low, &high),
                // A region may lie beyond the range, or be meant to go on past its end.
                false => unclipped(
                    &feature.scale,
                    (&low).min(&range.high),
                    (&high).max(&range.low),
                ),
            };
            let [low, high] = around(STRAY);
            if !feature.is_clipped && (high < range.low || low > range.high) {
                let (name, value) = (&feature.name, decimal::show(&value));
                stray = Some(format!("{name} is {value}, outside its range {range}"));
            }
        }
        Ok(Observation {
            seen,
            invalid,
            missing: (!missing.is_empty()).then(|| self.missing(&missing, features)),
            stray,
        })
    }

    /// A name that the policy lacks is likely to be a missing one, misspelt.
    fn missing(&self, names: &[&str], given: &HashMap<String, f64>) -> String {
        let (not_finite, absent): (Vec<_>, Vec<_>) =
            names.iter().partition(|name| given.contains_key(**name));
        let mut unknown: BTreeSet<&str> = given.keys().map(String::as_str).collect();
        for (_, feature) in self.policy.description().features() {
            unknown.remove(&*feature.name);
        }
        let parts = [
            ("missing or stale features, which may be anything", absent),
            (
                "features that are not finite, which may be anything",
                not_finite,
            ),
            (
                "features that the policy does not have",
                Vec::from_iter(unknown),
            ),
        ];
        let given = parts.iter().filter(|(_, names)| !names.is_empty());
        let parts = given.map(|(what, names)| format!("{what}: {}", listed(names)));
        parts.collect::<Vec<_>>().join("; ")
    }

    /// One for each beam and each distinct range to which a piece of the region narrows it.
    pub(super) fn sectors(&self, property: usize, query: &Query) -> Vec<Sector> {
        let scale = &self.scale;
        let ends = [&scale.range.low, &scale.range.high];
        let mut sectors = Vec::new();
        for (input, beam) in self.inputs.clone().zip(&self.beams) {
            let metres = |side: &Side| {
                let known = |end: &Rational| {
                    let [a, b] = ends.map(|end| scale.encode(end));
                    end.clone().clamp(a.clone().min(b.clone()), a.max(b))
                };
                let [a, b] = [&side.low, &side.high].map(|end| nearest(&scale.decode(&known(end))));
                [a.min(b), a.max(b)]
            };
            let mut sides: Vec<_> = query.pieces.iter().map(|it| &it.sides[input]).collect();
            sides.sort_by(|a, b| (&a.low, &a.high).cmp(&(&b.low, &b.high)));
            sides.dedup_by(|a, b| (&a.low, &a.high) == (&b.low, &b.high));
            let narrowed = sides.into_iter().map(metres);
            let narrowed = narrowed.filter(|range| *range != ends.map(nearest));
            sectors.extend(narrowed.map(|[near_m, far_m]| Sector {
                property,
                from_deg: beam.sector[0],
                to_deg: beam.sector[1],
                near_m,
                far_m,
            }));
        }
        sectors
    }
}

/// The first few names, each cut short, since a message may hold any.
fn listed(names: &[&str]) -> String {
    const MOST: usize = 6;
    let first = names.iter().take(MOST).map(|name| format!("{name:.64}"));
    let first = first.collect::<Vec<_>>().join(", ");
    match names.len().saturating_sub(MOST) {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}

/// What the network may see of the values from `low` to `high`, once they are clipped to the range.
fn encode(scale: &Scale, low: &Rational, high: &Rational) -> Interval {
    let [low, high] = [low, high].map(|end| end.clamp(&scale.range.low, &scale.range.high));
    unclipped(scale, low, high)
}

/// The values from `low` to `high`, encoded and rounded outward to float32.
fn unclipped(scale: &Scale, low: &Rational, high: &Rational) -> Interval {
    let [a, b] = [low, high].map(|end| scale.encode(end));
    let (low, high) = (floor((&a).min(&b)), ceil((&a).max(&b)));
    let (below, above) = (low as f32, high as f32);
    let below = if f64::from(below) > low {
        below.next_down()
    } else {
        below
    };
    let above = if f64::from(above) < high {
        above.next_up()
    } else {
        above
    };
    Interval::new(below.max(f32::MIN).into(), above.min(f32::MAX).into())
}
