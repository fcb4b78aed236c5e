//! The monitor's subscriptions.

use std::sync::Arc;

use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt};
use r2r::safecount::msg::Features;
use r2r::sensor_msgs::msg::LaserScan;
use r2r::{Node, QosProfile};
use safecount::monitor;

use super::Live;
use super::velocity::Command;
use crate::settings::LiveSettings;

pub struct Inputs {
    live: Arc<Live>,
    features: BoxStream<'static, Features>,
    scans: BoxStream<'static, LaserScan>,
    commands: BoxStream<'static, Command>,
    has_bad_features: bool,
}

impl Inputs {
    /// Best effort, which matches every publisher.
    pub fn new(node: &mut Node, live: Arc<Live>, settings: &LiveSettings) -> r2r::Result<Self> {
        let qos = QosProfile::sensor_data();
        let needs_commands = settings.gate || !settings.monitor.action_velocities.is_empty();
        Ok(Self {
            live,
            // A spin reads in this order, so if it finds a scan, it finds the features sent before.
            scans: node.subscribe("scan", qos.clone().keep_last(1))?.boxed(),
            features: node.subscribe("~/features", qos)?.boxed(),
            commands: match needs_commands {
                true => Command::subscribe(node, settings.stamped)?,
                false => stream::empty().boxed(),
            },
            has_bad_features: false,
        })
    }

    /// Hands the monitor what has arrived. Call it after every spin.
    pub fn deliver(&mut self) {
        while let Some(Features { names, values }) = next(&mut self.features) {
            let taken = self.live.features(&names, &values);
            if let (Err(error), false) = (&taken, self.has_bad_features) {
                log::warn!("{error}; every feature has its whole range");
            }
            self.has_bad_features = taken.is_err();
        }
        while let Some(message) = next(&mut self.scans) {
            let stamp = message.header.stamp;
            let scan = monitor::LaserScan {
                stamp: i64::from(stamp.sec) * 1_000_000_000 + i64::from(stamp.nanosec),
                angle_min: message.angle_min,
                angle_increment: message.angle_increment,
                range_min: message.range_min,
                range_max: message.range_max,
                ranges: message.ranges,
            };
            self.live.scan(scan, message.header.frame_id);
        }
        while let Some(command) = next(&mut self.commands) {
            self.live.command(&command);
        }
    }
}

fn next<T>(messages: &mut BoxStream<'static, T>) -> Option<T> {
    messages.next().now_or_never().flatten()
}
