//! `when.scene`: shapes around the lidar, checked and made into variables.

use safecount_core::error::{Error, Result};
use safecount_core::limits;
use safecount_core::number::Rational;
use safecount_core::query::Side;
use safecount_core::scene::{Lidar, Scene};
use safecount_core::source::decimal::show;
use safecount_core::source::yaml::{self, Span};

use super::scene_keys::ShapeKeys;
use super::when::Region;
use super::wrap::Extent;
use crate::policy::{Encoding, Policy};
use crate::property::shape::{Kind, Placed};

/// No length in a scene is greater, in metres.
const FARTHEST: u32 = 1_000_000;

#[derive(Debug)]
pub(super) struct SceneKeys {
    pub shapes: Vec<ShapeKeys>,
    pub noise_m: Rational,
}

impl SceneKeys {
    /// All that can be checked without a policy.
    pub(super) fn check(&self) -> Result<()> {
        if self.noise_m < Rational::ZERO || self.noise_m > Rational::from(FARTHEST) {
            let noise = show(&self.noise_m);
            let cause = format!("{noise} is not a distance from 0 to {FARTHEST} m");
            return Err(Error::invalid(cause).at("when.noise_m"));
        } else if self.shapes.is_empty() {
            return Err(Error::invalid("it has no shapes").at("when.scene"));
        }
        (limits::SHAPES.check(self.shapes.len())).map_err(|excess| excess.at("when.scene"))?;
        let place =
            |index: usize| format!("when.scene[{index}].{}", self.shapes[index].kind.word());
        let labels = (self.shapes.iter()).map(|it| it.name.as_deref().unwrap_or(it.kind.word()));
        if let Some((index, label)) = yaml::first_repeat(labels) {
            let cause = format!("two shapes are called `{label}`; give each a `name` of its own");
            return Err(Error::invalid(cause).at(place(index)));
        }
        let mut shapes = self.shapes.iter().enumerate();
        shapes.try_for_each(|(index, shape)| shape.check().map_err(|it| it.at(place(index))))
    }

    /// Adds the parameters to a region that has a side for each input.
    pub(super) fn place(&self, region: &mut Region, policy: &Policy) -> Result<()> {
        let lidars = policy.description().lidars().map(|(first, lidar)| Lidar {
            first,
            angles_deg: lidar.angles().collect(),
            range_m: [
                lidar.scale.range.low.clone(),
                lidar.scale.range.high.clone(),
            ],
            is_inverted: lidar.scale.is_inverted(),
            is_reciprocal: lidar.scale.encoding == Encoding::Reciprocal,
        });
        let lidars: Vec<_> = lidars.collect();
        if lidars.is_empty() {
            let cause = format!(
                "the description of {} has no lidar to see it",
                policy.name()
            );
            return Err(Error::mismatch(cause).at("when.scene"));
        }
        for shape in &self.shapes {
            let first = region.sides.len();
            for Extent(parts) in &shape.values {
                let side = |it: &Span| Side::closed(it.low.clone(), it.high.clone());
                region.sides.push(side(&parts[0]));
                region.set(region.sides.len() - 1, parts.iter().map(side).collect());
            }
            region.shapes.push(Placed {
                kind: shape.kind,
                name: shape.name.clone(),
                variables: first..region.sides.len(),
            });
        }
        region.scene = Some(Scene {
            shapes: region.shapes.iter().map(Placed::shape).collect(),
            lidars,
            noise_m: self.noise_m.clone(),
            drive: None,
        });
        Ok(())
    }
}

impl ShapeKeys {
    fn check(&self) -> Result<()> {
        let farthest = Rational::from(FARTHEST);
        for (&key, Extent(parts)) in self.kind.keys().iter().zip(&self.values) {
            let span = &parts[0];
            let cause = match key {
                _ if span.high > farthest || span.low < -&farthest => {
                    format!("{span} reaches past {FARTHEST} m")
                }
                "distance_m" | "left_m" | "right_m" | "end_m" if span.low <= Rational::ZERO => {
                    format!("{span} may put the lidar on or inside the wall; keep it above 0")
                }
                "radius_m" | "width_m" if span.low < Rational::ZERO => {
                    format!("{span} reaches below 0")
                }
                _ => continue,
            };
            return Err(Error::invalid(cause).at(key));
        }
        if let (Kind::Post, [x, y, radius]) = (self.kind, &self.values[..]) {
            let [x, y] = [x, y].map(|it| it.0[0].clamp(&Rational::ZERO));
            let radius = &radius.0[0].high;
            if x.sqr() + y.sqr() <= radius.sqr() {
                let [x, y, radius] = [&x, &y, radius].map(show);
                return Err(Error::invalid(format!(
                    "this may put the lidar on or inside the post, as at x_m {x}, y_m {y} and \
                     radius_m {radius}; keep its centre farther away than its radius"
                )));
            }
        }
        Ok(())
    }
}
