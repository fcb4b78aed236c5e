//! From a scan and the features to the box of inputs that the policy may be given.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use safecount_core::error::{Error, Result};
use safecount_core::number::Interval;
use safecount_core::number::rational::{from_float, nearest};
use safecount_core::source::decimal;
use safecount_spec::policy::{Policy, Scale};

use super::encoder::{Encoder, clipped, unclipped};
use super::scan::{ANY, Beam, Rays};
use super::senses::Given;
use super::surroundings::Surroundings;
use super::{LaserScan, Mounting, Resampling, Settings};

/// A feature may pass its range by this share of it, as float32's nearest to pi does.
const STRAY: f64 = 1e-6;

const NO_DISTANCE: &str = "no ray of the scan is a finite distance, so the lidar may be blind; \
                           set open_ground if nothing need be within its reach";

/// What the policy may be given.
pub(super) struct Observation {
    pub seen: Vec<Interval>,
    /// The metres that each beam reads once narrow gaps are bridged.
    pub beams: Vec<Interval>,
    /// Likewise every ray.
    pub surroundings: Surroundings,
    /// The likeliest input, if all of it is known.
    pub likeliest: Option<Vec<f32>>,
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
    pub inputs: Range<usize>,
    pub beams: Vec<Beam>,
    pub scale: Scale,
    pub encoder: Encoder,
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
            let whole = clipped(scale, &scale.range.low, &scale.range.high);
            std::iter::repeat_n(whole, inputs.len())
        });
        Ok(Self {
            policy: policy.clone(),
            block,
            inputs: first..first + angles.len(),
            beams: Beam::all(&angles),
            scale: lidar.scale.clone(),
            encoder: Encoder::new(&lidar.scale),
            whole: whole.collect(),
        })
    }

    /// Older frames and other lidars keep their whole range. The error says why the scan shows
    /// nothing.
    pub(super) fn observe(
        &self,
        scan: &LaserScan,
        mounting: &Mounting,
        given: &Given,
        settings: &Settings,
    ) -> std::result::Result<Observation, String> {
        Rays(scan).limits_fault().map_or(Ok(()), Err)?;
        let bridged = Rays(scan).bridged(settings);
        let (mut seen, mut is_blind, mut kinds) = (self.whole.clone(), true, BTreeMap::new());
        let (mut beams, mut likeliest) = (Vec::new(), Some(vec![0.0; seen.len()]));
        for (input, beam) in self.inputs.clone().zip(&self.beams) {
            let (distance, invalid) = Rays(scan).distance(beam, mounting, settings);
            seen[input] = self.encoder.encode(distance);
            let (metres, gap) = match invalid {
                Some(_) => Rays(&bridged).distance(beam, mounting, settings),
                None => (distance, None),
            };
            beams.push(metres);
            // A minimum passes over an invalid ray, but nobody knows what stands in for the nearest.
            let doubt = if settings.resampling == Resampling::Minimum {
                gap
            } else {
                invalid
            };
            likeliest.take_if(|_| doubt.is_some());
            if let Some(likeliest) = &mut likeliest {
                let middle = Interval::point(metres.low.midpoint(metres.high));
                likeliest[input] = self.encoder.encode(middle).low as f32;
            }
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
            let value = given.values.get(&feature.name);
            let Some(value) = value.and_then(|&value| decimal::shortest(value).ok()) else {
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
                true => clipped(&feature.scale, &low, &high),
                // A region may lie beyond the range, or be meant to go on past its end.
                false => unclipped(
                    &feature.scale,
                    (&low).min(&range.high),
                    (&high).max(&range.low),
                ),
            };
            if let Some(likeliest) = &mut likeliest {
                likeliest[input] = seen[input].low.midpoint(seen[input].high) as f32;
            }
            let [low, high] = around(STRAY);
            if !feature.is_clipped && (high < range.low || low > range.high) {
                let (name, value) = (&feature.name, decimal::show(&value));
                stray = Some(format!("{name} is {value}, outside its range {range}"));
            }
        }
        let is_known = missing.is_empty() && self.policy.description().lidars().count() == 1;
        Ok(Observation {
            seen,
            beams,
            surroundings: Surroundings::new(&Rays(&bridged), mounting, settings),
            likeliest: likeliest.filter(|_| is_known),
            invalid,
            missing: (!missing.is_empty()).then(|| self.missing(&missing, given)),
            stray,
        })
    }

    /// The inputs that are not lidar.
    pub(super) fn features(&self) -> impl Iterator<Item = usize> {
        self.policy.description().features().map(|it| it.0)
    }

    /// A name that the policy lacks is likely to be a missing one, misspelt.
    fn missing(&self, names: &[&str], given: &Given) -> String {
        let Given {
            values: given,
            lacking,
        } = given;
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
        Vec::from_iter(parts.chain(lacking.iter().cloned())).join("; ")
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
