//! Judges a scan or a scene that the robot need not be in.

use std::borrow::Cow;
use std::f32::consts::TAU;
use std::sync::Arc;

use safecount_core::error::{Error, Result};
use safecount_core::number::Rational;
use safecount_core::number::rational::from_float;
use safecount_core::query::{Query, Side};
use safecount_core::scene::{Caster, Lidar, Scene, Shield};

use super::scan::Rays;
use super::senses::Given;
use super::shield::twist;
use super::{LaserScan, Mounting, Restrictions, Settings, Watch};
use safecount_spec::property::{Problem, SceneShape};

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
    let (lidar, mut sides) = Lidar::all_round(0, RAYS, REACH_M);
    let mut shapes = Vec::new();
    for (index, obstacle) in obstacles.iter().enumerate() {
        let shape = obstacle.variables_from(sides.len());
        shapes.push(shape.map_err(|error| error.at(format!("scene[{index}]")))?);
        let values = obstacle.parameters().into_iter().map(|it| from_float(it.1));
        sides.extend(values.map(|it| Side::closed(it.clone(), it)));
    }
    let scene = Scene {
        shapes,
        lidars: vec![lidar],
        noise_m: Rational::ZERO,
        drive: None,
    };
    // A ray that grazes a shape counts as meeting it.
    let metres =
        |[middle, radius]: [f64; 2]| ((middle - radius + 1.0) / 2.0 * f64::from(REACH_M)) as f32;
    let rays = Caster::new(&scene, &sides).point(&[], None);
    Ok(all_round(rays.into_iter().map(metres), REACH_M))
}

fn all_round(ranges: impl ExactSizeIterator<Item = f32>, reach_m: u16) -> LaserScan {
    LaserScan {
        angle_increment: TAU / ranges.len() as f32,
        range_max: reach_m.into(),
        ranges: ranges
            .map(|it| it.clamp(f32::MIN_POSITIVE, reach_m.into()))
            .collect(),
        ..LaserScan::default()
    }
}

/// A problem's query. If it drives with a shield, that is the monitor's own with its default settings.
pub(crate) fn shielded(problem: &Problem) -> Result<Cow<'_, Query>> {
    if problem.shield.is_empty() {
        return Ok(Cow::Borrowed(&problem.query));
    }
    let settings = Settings {
        open_ground: true,
        ..Settings::default()
    };
    let watch = Watch::new(&problem.policy, &problem.shield, None, &settings);
    let watch = Arc::new(
        watch.map_err(|it| it.at(format!("property `{}`: drive.shield", problem.name())))?,
    );
    let filter = move |rays: &[f32], inputs: &[f32], [speed, turn]: [f64; 2]| {
        let features = watch.policy().description().features();
        let features =
            features.map(|(input, it)| (it.name.clone(), it.scale.decode_float(inputs[input])));
        let scan = all_round(rays.iter().copied(), Shield::REACH_M);
        let restrictions = watch.on_scan(&scan, &Mounting::default(), &Vec::from_iter(features));
        let sent = restrictions.ok()?.shield(&twist([speed, turn]));
        Some([sent.linear[0], sent.angular[2]])
    };
    let mut query = problem.query.clone();
    if let Some(shield) = query.drive_mut().and_then(|it| it.shield.as_mut()) {
        shield.filter = Some(Arc::new(filter));
    }
    Ok(Cow::Owned(query))
}
