//! The ROS messages that recordings hold and the monitor reads.

/// What the monitor reads of a `sensor_msgs/LaserScan`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LaserScan {
    /// The header's stamp, in nanoseconds.
    pub stamp: i64,
    pub angle_min: f32,
    pub angle_increment: f32,
    pub range_min: f32,
    pub range_max: f32,
    pub ranges: Vec<f32>,
}

/// A `geometry_msgs/Twist`, in m/s and rad/s. Actions stand for `linear[0]` and `angular[2]`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Twist {
    pub linear: [f64; 3],
    pub angular: [f64; 3],
}

impl Twist {
    /// Whether no field is NaN or infinite.
    pub fn is_finite(&self) -> bool {
        self.linear
            .iter()
            .chain(&self.angular)
            .all(|it| it.is_finite())
    }
}
