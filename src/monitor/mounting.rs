//! How the lidar sits on the robot.

use std::f64::consts::PI;

use nalgebra::{Isometry3, Point3, Vector3};

/// The pose of the scan's frame in the robot's, where x is ahead and y to the left.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Mounting(Isometry3<f64>);

impl Mounting {
    pub(super) fn new(yaw_deg: f64, is_flipped: bool) -> Self {
        let yaw = Isometry3::rotation(Vector3::z() * yaw_deg.to_radians());
        let roll = Isometry3::rotation(Vector3::x() * if is_flipped { PI } else { 0.0 });
        Self(yaw * roll)
    }

    /// The angle in the scan's frame, in radians, of a direction counter-clockwise from ahead.
    ///
    /// It errs by about 1e-15, far less than the angle within which the monitor takes both of two rays.
    pub fn scan_angle(&self, degrees: f64) -> f64 {
        let ray = self.0.inverse_transform_vector(&direction(degrees));
        ray.y.atan2(ray.x)
    }

    /// The x, y and z in the scan's frame of what lies this far from the robot in that direction.
    pub fn scan_point(&self, degrees: f64, metres: f64) -> [f64; 3] {
        let point = Point3::from(direction(degrees) * metres);
        self.0.inverse_transform_point(&point).into()
    }
}

fn direction(degrees: f64) -> Vector3<f64> {
    let (sin, cos) = degrees.to_radians().sin_cos();
    Vector3::new(cos, sin, 0.0)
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
