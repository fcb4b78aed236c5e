//! Commanded velocities, with or without a stamp.

use futures::StreamExt;
use futures::stream::BoxStream;
use r2r::geometry_msgs::msg::{Twist, TwistStamped, Vector3};
use r2r::std_msgs::msg::Header;
use r2r::{Node, QosProfile};
use safecount::monitor;

/// A plain twist has an empty header.
pub struct Command {
    pub header: Header,
    pub twist: monitor::Twist,
}

impl Command {
    pub fn subscribe(node: &mut Node, stamped: bool) -> r2r::Result<BoxStream<'static, Self>> {
        let (topic, qos) = ("cmd_vel", QosProfile::sensor_data().keep_last(1));
        let with_stamp = |it: TwistStamped| Self::new(it.header, &it.twist);
        let plain = |it: Twist| Self::new(Header::default(), &it);
        Ok(match stamped {
            true => node.subscribe(topic, qos)?.map(with_stamp).boxed(),
            false => node.subscribe(topic, qos)?.map(plain).boxed(),
        })
    }

    fn new(header: Header, message: &Twist) -> Self {
        let twist = twist(message);
        Self { header, twist }
    }
}

pub fn twist(Twist { linear, angular }: &Twist) -> monitor::Twist {
    let [linear, angular] = [linear, angular].map(|it| [it.x, it.y, it.z]);
    monitor::Twist { linear, angular }
}

pub fn message(twist: &monitor::Twist) -> Twist {
    let [linear, angular] = [twist.linear, twist.angular].map(|[x, y, z]| Vector3 { x, y, z });
    Twist { linear, angular }
}
