//! The ROS messages that recordings hold and the monitor reads.

/// What the monitor reads of a `sensor_msgs/LaserScan`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LaserScan {
    /// The header's stamp, in nanoseconds.
    pub stamp: i64,
    pub frame_id: String,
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

/// A `geometry_msgs/Pose` or `Transform`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pose {
    pub position: [f64; 3],
    /// A quaternion's x, y, z and w.
    pub orientation: [f64; 4],
}

/// What the monitor reads of a `geometry_msgs/TransformStamped`: the child's pose in the frame.
#[derive(Clone, Debug, PartialEq)]
pub struct Transform {
    pub frame_id: String,
    pub child_frame_id: String,
    pub pose: Pose,
}

/// What the monitor reads of a `nav_msgs/Odometry`.
#[derive(Clone, Debug, PartialEq)]
pub struct Odometry {
    pub frame_id: String,
    pub child_frame_id: String,
    pub pose: Pose,
    pub twist: Twist,
}

/// What the monitor reads of the `geometry_msgs/PoseStamped` that is the goal.
#[derive(Clone, Debug, PartialEq)]
pub struct Destination {
    pub frame_id: String,
    pub position: [f64; 3],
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
