//! From a scan and the features to the box of inputs that the policy may be given.

use std::collections::HashMap;
use std::ops::Range;

use super::scan::Beam;
use super::{LaserScan, Settings};
use crate::error::{Error, Result};
use crate::number::rational::{ceil, floor, from_float, nearest};
use crate::number::{Interval, Rational};
use crate::policy::{Policy, Scale, Sensor};
use crate::property::Problem;
use crate::source::decimal;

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

/// Which inputs a scan fills.
pub(super) struct Layout {
    policy: Policy,
    /// The position of the scan's block among the policy's lidar blocks.
    pub block: usize,
    inputs: Range<usize>,
    beams: Vec<Beam>,
    /// Every input's whole range.
    whole: Vec<Interval>,
}

impl Layout {
    pub(super) fn new(policy: &Policy, settings: &Settings) -> Result<Self> {
        let description = policy.description();
        let blocks: Vec<_> = description.lidars().collect();
        let refuse = |cause: String| Err(Error::mismatch(cause).at(policy.name()));
        let block = match (settings.lidar_block, blocks.len()) {
            (_, 0) => return refuse("no description says which of its inputs are lidar".into()),
            (None, 1) => 0,
            (Some(block), count) if block < count => block,
            (_, count) => {
                let last = count - 1;
                return refuse(format!(
                    "set lidar_block to the lidar block that the newest scan fills, from 0 to {last}"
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
            whole: whole.collect(),
        })
    }

    /// The box, and how many of the beams the scan says nothing about.
    pub(super) fn observe(
        &self,
        scan: &LaserScan,
        features: &HashMap<String, f64>,
        settings: &Settings,
    ) -> (Vec<Interval>, usize) {
        let (mut seen, mut blind) = (self.whole.clone(), 0);
        let description = self.policy.description();
        if let Some(scale) = self.scale() {
            for (input, beam) in self.inputs.clone().zip(&self.beams) {
                match scan.distance(beam, settings) {
                    Some(Interval { low, high }) => {
                        let [low, high] = [low, high].map(|it| from_float(it.min(f32::MAX.into())));
                        seen[input] = encode(scale, &low, &high);
                    }
                    None => blind += 1,
                }
            }
        }
        for (input, feature) in description.features() {
            let given = features.get(&feature.name).filter(|it| it.is_finite());
            if let Some(value) = given.and_then(|&value| decimal::shortest(value).ok()) {
                let (scale, share) = (&feature.scale, from_float(settings.feature_noise_ratio));
                let noise = (&scale.range.high - &scale.range.low) * share;
                seen[input] = encode(scale, &(&value - &noise), &(&value + &noise));
            }
        }
        (seen, blind)
    }

    pub(super) fn beams(&self) -> usize {
        self.beams.len()
    }

    fn scale(&self) -> Option<&Scale> {
        let mut sensors = self.policy.description().sensors();
        let own = sensors.find(|(inputs, _)| *inputs == self.inputs);
        own.map(|(_, sensor)| Sensor::scale(sensor))
    }

    /// One for each beam and each distinct range to which a piece of the region narrows it.
    pub(super) fn sectors(&self, property: usize, problem: &Problem) -> Vec<Sector> {
        let Some(scale) = self.scale() else {
            return Vec::new();
        };
        let ends = [&scale.range.low, &scale.range.high];
        let mut sectors = Vec::new();
        for (input, beam) in self.inputs.clone().zip(&self.beams) {
            let metres = |side: &crate::property::Side| {
                let known = |end: &Rational| {
                    let [a, b] = ends.map(|end| scale.encode(end));
                    end.clone().clamp(a.clone().min(b.clone()), a.max(b))
                };
                let [a, b] = [&side.low, &side.high].map(|end| nearest(&scale.decode(&known(end))));
                [a.min(b), a.max(b)]
            };
            let mut sides: Vec<_> = problem.pieces.iter().map(|it| &it.sides[input]).collect();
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

/// What the network may see of the values from `low` to `high`: clipped to the range, encoded, and
/// rounded outward to float32.
fn encode(scale: &Scale, low: &Rational, high: &Rational) -> Interval {
    let [a, b] =
        [low, high].map(|end| scale.encode(end.clamp(&scale.range.low, &scale.range.high)));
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
