//! How the lidar sits on the robot.

use std::f64::consts::PI;
use std::fmt;

use nalgebra::{Isometry3, Vector3};

use super::Settings;

/// A transform and `scan_yaw_deg` may differ by this many degrees.
const YAW_TOLERANCE: f64 = 5.0;

/// A lidar that leans by more degrees than this sees the floor or the ceiling.
const MOST_TILT: f64 = 30.0;

/// The pose of the scan's frame in the robot's, where x is ahead and y to the left.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mounting {
    /// Where the scan's x and y axes point, seen from above.
    axes: [[f64; 2]; 2],
    offset: [f64; 2],
}

impl Default for Mounting {
    fn default() -> Self {
        Self::new(0.0, false)
    }
}

impl Mounting {
    pub(super) fn new(yaw_deg: f64, is_flipped: bool) -> Self {
        let (sin, cos) = yaw_deg.to_radians().sin_cos();
        let side = if is_flipped { -1.0 } else { 1.0 };
        Self {
            axes: [[cos, sin], [-sin * side, cos * side]],
            offset: [0.0; 2],
        }
    }

    /// The error completes "the transform", if it leans too far or contradicts the settings.
    pub(super) fn of(pose: &Isometry3<f64>, settings: &Settings) -> Result<Self, String> {
        let [x, y, z] = [Vector3::x(), Vector3::y(), Vector3::z()].map(|axis| pose.rotation * axis);
        let own = Self {
            axes: [[x.x, x.y], [y.x, y.y]],
            offset: [pose.translation.x, pose.translation.y],
        };
        let (tilt, yaw) = (z.z.abs().min(1.0).acos().to_degrees(), own.yaw_deg());
        let differs =
            |set: &f64| ((yaw - set + 180.0).rem_euclid(360.0) - 180.0).abs() > YAW_TOLERANCE;
        if tilt > MOST_TILT {
            Err(format!(
                "tilts the lidar by {tilt:.0} degrees, so its scan is not level"
            ))
        } else if let Some(set) = settings.scan_yaw_deg.filter(differs) {
            Err(format!(
                "has a yaw of {yaw:.0} degrees, but scan_yaw_deg is {set}"
            ))
        } else if let Some(set) = settings.scan_flipped.filter(|set| *set != own.is_flipped()) {
            let way = if set { "upright" } else { "upside down" };
            Err(format!("has the lidar {way}, but scan_flipped is {set}"))
        } else {
            Ok(own)
        }
    }

    fn yaw_deg(&self) -> f64 {
        self.axes[0][1].atan2(self.axes[0][0]).to_degrees()
    }

    fn is_flipped(&self) -> bool {
        let [x, y] = self.axes;
        x[0] * y[1] < x[1] * y[0]
    }

    /// The lidar's place in the robot's frame, unless that is the origin.
    pub(super) fn offset(&self) -> Option<[f64; 2]> {
        Some(self.offset).filter(|[x, y]| x.hypot(*y) > 1e-3)
    }

    /// Where one metre along the ray at this angle of the scan leads, seen from above.
    pub(super) fn direction(&self, angle: f64) -> [f64; 2] {
        let ((sin, cos), [x, y]) = (angle.sin_cos(), self.axes);
        [x[0] * cos + y[0] * sin, x[1] * cos + y[1] * sin]
    }

    /// The direction of the ray at this angle of the scan, in degrees counter-clockwise from ahead.
    pub fn bearing_deg(&self, angle: f64) -> f64 {
        let [x, y] = self.direction(angle);
        y.atan2(x).to_degrees()
    }

    /// The angle in the scan's frame, in radians, of a direction counter-clockwise from ahead.
    ///
    /// It errs by about 1e-15, far less than the angle within which the monitor takes both of two rays.
    pub fn scan_angle(&self, degrees: f64) -> f64 {
        let ((sin, cos), [x, y]) = (degrees.to_radians().sin_cos(), self.axes);
        let angle = (x[0] * sin - x[1] * cos).atan2(y[1] * cos - y[0] * sin);
        if self.is_flipped() { angle + PI } else { angle }
    }

    /// The x, y and z in the scan's frame of what lies this far from the lidar in that direction.
    pub fn scan_point(&self, degrees: f64, metres: f64) -> [f64; 3] {
        let (sin, cos) = self.scan_angle(degrees).sin_cos();
        [cos * metres, sin * metres, 0.0]
    }
}

impl fmt::Display for Mounting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "yaw {} degrees", self.yaw_deg().round() + 0.0)?;
        if self.is_flipped() {
            f.write_str(", upside down")?;
        }
        match self.offset() {
            Some([x, y]) => write!(f, ", at x {x:.3} m and y {y:.3} m"),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_direction_turns_by_the_yaw_and_is_mirrored_by_a_flip() {
        let degrees = || (-360..=360).step_by(15).map(f64::from);
        for (yaw, direction) in degrees().flat_map(|yaw| degrees().map(move |it| (yaw, it))) {
            for (is_flipped, sign) in [(false, 1.0), (true, -1.0)] {
                let mounting = Mounting::new(yaw, is_flipped);
                let expected = sign * (direction - yaw).to_radians();
                let error = mounting.scan_angle(direction) - expected;
                assert!((error / 2.0).sin().abs() < 1e-14, "{yaw} {direction}");
                let [x, y, z] = mounting.scan_point(direction, 2.0);
                let away = (x - 2.0 * expected.cos()).hypot(y - 2.0 * expected.sin());
                assert!(away.hypot(z) < 1e-13, "{yaw} {direction}");
            }
        }
    }
}
