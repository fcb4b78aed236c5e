//! The monitor's subscriptions.

use std::sync::Arc;

use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt};
use r2r::geometry_msgs::msg::{PoseStamped, Quaternion, TransformStamped};
use r2r::nav_msgs::msg::Odometry;
use r2r::safecount::msg::Features;
use r2r::sensor_msgs::msg::LaserScan;
use r2r::tf2_msgs::msg::TFMessage;
use r2r::{Node, QosProfile};
use safecount::monitor::{self, Destination, Pose, Transform};

use super::Live;
use super::velocity::{Command, twist};
use crate::settings::LiveSettings;

/// As in tf2's listener. Each publisher sends messages of its own, and none replaces another's.
const TF_DEPTH: usize = 100;

pub struct Inputs {
    live: Arc<Live>,
    features: BoxStream<'static, Features>,
    scans: BoxStream<'static, LaserScan>,
    commands: BoxStream<'static, Command>,
    odometry: BoxStream<'static, Odometry>,
    goals: BoxStream<'static, PoseStamped>,
    /// Each with whether it is static.
    transforms: [(BoxStream<'static, TFMessage>, bool); 2],
    has_bad_features: bool,
}

impl Inputs {
    /// Best effort, which matches every publisher, except for what is sent only once.
    pub fn new(node: &mut Node, live: Arc<Live>, settings: &LiveSettings) -> r2r::Result<Self> {
        let (qos, once) = (QosProfile::sensor_data(), QosProfile::default().reliable());
        let latched = once.clone().transient_local().keep_last(TF_DEPTH);
        Ok(Self {
            live,
            // A spin reads in this order, so if it finds a scan, it finds the features sent before.
            scans: node.subscribe("scan", qos.clone().keep_last(1))?.boxed(),
            features: node.subscribe("~/features", qos.clone())?.boxed(),
            odometry: node.subscribe("odom", qos.clone().keep_last(1))?.boxed(),
            goals: node.subscribe("goal_pose", once.keep_last(1))?.boxed(),
            transforms: [
                (node.subscribe("/tf_static", latched)?.boxed(), true),
                (
                    node.subscribe("/tf", qos.keep_last(TF_DEPTH))?.boxed(),
                    false,
                ),
            ],
            commands: Command::subscribe(node, settings.stamped)?,
            has_bad_features: false,
        })
    }

    /// Hands the monitor what has arrived. Call it after every spin.
    pub fn deliver(&mut self) {
        for (messages, is_static) in &mut self.transforms {
            while let Some(message) = next(messages) {
                let all: Vec<Transform> = message.transforms.into_iter().map(transform).collect();
                (self.live).tell(|monitor, now| monitor.transforms(&all, *is_static, now));
            }
        }
        while let Some(message) = next(&mut self.odometry) {
            (self.live).tell(|monitor, now| monitor.odometry(odometry(message), now));
        }
        while let Some(PoseStamped { header, pose }) = next(&mut self.goals) {
            let goal = Destination {
                frame_id: header.frame_id,
                position: [pose.position.x, pose.position.y, pose.position.z],
            };
            self.live.tell(|monitor, now| monitor.goal(&goal, now));
        }
        while let Some(Features { names, values }) = next(&mut self.features) {
            let taken = (self.live).tell(|monitor, now| monitor.features(&names, &values, now));
            if let (Err(error), false) = (&taken, self.has_bad_features) {
                log::warn!("{error}; every feature has its whole range");
            }
            self.has_bad_features = taken.is_err();
        }
        while let Some(message) = next(&mut self.scans) {
            self.live.scan(scan(message));
        }
        while let Some(command) = next(&mut self.commands) {
            self.live.command(command);
        }
    }
}

fn next<T>(messages: &mut BoxStream<'static, T>) -> Option<T> {
    messages.next().now_or_never().flatten()
}

pub fn scan(message: LaserScan) -> monitor::LaserScan {
    let stamp = message.header.stamp;
    monitor::LaserScan {
        stamp: i64::from(stamp.sec) * 1_000_000_000 + i64::from(stamp.nanosec),
        frame_id: message.header.frame_id,
        angle_min: message.angle_min,
        angle_increment: message.angle_increment,
        range_min: message.range_min,
        range_max: message.range_max,
        ranges: message.ranges,
    }
}

fn pose(position: [f64; 3], Quaternion { x, y, z, w }: Quaternion) -> Pose {
    let orientation = [x, y, z, w];
    Pose {
        position,
        orientation,
    }
}

fn transform(message: TransformStamped) -> Transform {
    let shift = message.transform.translation;
    Transform {
        frame_id: message.header.frame_id,
        child_frame_id: message.child_frame_id,
        pose: pose([shift.x, shift.y, shift.z], message.transform.rotation),
    }
}

fn odometry(message: Odometry) -> monitor::Odometry {
    let place = message.pose.pose.position;
    monitor::Odometry {
        frame_id: message.header.frame_id,
        child_frame_id: message.child_frame_id,
        pose: pose([place.x, place.y, place.z], message.pose.pose.orientation),
        twist: twist(&message.twist.twist),
    }
}
