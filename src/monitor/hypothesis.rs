//! Judges a scan or a scene that the robot need not be in.

use std::f32::consts::TAU;
use std::sync::Arc;

use safecount_core::error::{Error, Result};
use safecount_core::number::Rational;
use safecount_core::number::rational::from_float;
use safecount_core::query::Side;
use safecount_core::scene::{Caster, Edges, Lidar, Noise, Scene};

use super::scan::Rays;
use super::senses::Given;
use super::{LaserScan, Mounting, Restrictions, Watch};
use crate::SceneShape;

/// A scene is cast with this many rays, which reach this many metres.
const RAYS: usize = 1440;
const REACH_M: u16 = 1000;

const MOST_SHAPES: usize = 256;

impl Watch {
    /// What the properties would forbid on this scan, whatever its stamp. `features` are in the
    /// description's units, and those left out may be anything.
    ///
    /// It is an error if the monitor would find the scan malformed or blind.
    pub fn on_scan(
        self: &Arc<Self>,
        scan: &LaserScan,
        mounting: &Mounting,
        features: &[(String, f64)],
    ) -> Result<Restrictions> {
        Rays(scan)
            .fault()
            .map_or(Ok(()), |it| Err(Error::invalid(it)))?;
        let mut given = Given::default();
        for (name, value) in features {
            if !(self.policy().description().features()).any(|it| it.1.name == *name) {
                return Err(Error::mismatch(format!(
                    "{} has no input `{name:.64}`",
                    self.policy().name()
                )));
            } else if given.values.insert(name.clone(), *value).is_some() {
                return Err(Error::invalid(format!("`{name}` is given twice")));
            }
        }
        let observed = self.layout.observe(scan, mounting, &given, &self.settings);
        Ok(Restrictions::new(self, &observed.map_err(Error::invalid)?))
    }

    /// The same for a lidar at the origin among these shapes, with a ray every quarter of a degree.
    pub fn in_scene(
        self: &Arc<Self>,
        scene: &[SceneShape],
        features: &[(String, f64)],
    ) -> Result<Restrictions> {
        self.on_scan(&cast(scene)?, &Mounting::default(), features)
    }
}

fn cast(obstacles: &[SceneShape]) -> Result<LaserScan> {
    if obstacles.len() > MOST_SHAPES {
        return Err(Error::invalid(format!(
            "the scene has more than {MOST_SHAPES} shapes"
        )));
    }
    let mut sides = vec![Side::closed(Rational::ZERO, REACH_M.into()); RAYS];
    let mut shapes = Vec::new();
    for (index, obstacle) in obstacles.iter().enumerate() {
        let shape = obstacle.variables_from(sides.len());
        shapes.push(shape.map_err(|error| error.at(format!("scene[{index}]")))?);
        let values = obstacle.parameters().into_iter().map(|it| from_float(it.1));
        sides.extend(values.map(|it| Side::closed(it.clone(), it)));
    }
    let lidar = Lidar {
        first: 0,
        angles_deg: (0..RAYS)
            .map(|ray| Rational::from(360 * ray) / Rational::from(RAYS))
            .collect(),
        range_m: [Rational::ZERO, REACH_M.into()],
        is_inverted: false,
        is_reciprocal: false,
    };
    let scene = Scene {
        shapes,
        lidars: vec![lidar],
        noise_m: Rational::ZERO,
    };
    // A ray that grazes a shape counts as meeting it.
    let metres =
        |[middle, radius]: [f64; 2]| ((middle - radius + 1.0) / 2.0 * f64::from(REACH_M)) as f32;
    let rays = Caster::new(&scene, &sides).point(&[], Noise::Any, &mut Edges::default());
    Ok(LaserScan {
        angle_increment: TAU / RAYS as f32,
        range_max: REACH_M.into(),
        ranges: rays
            .into_iter()
            .map(|it| metres(it).clamp(f32::MIN_POSITIVE, REACH_M.into()))
            .collect(),
        ..LaserScan::default()
    })
}
