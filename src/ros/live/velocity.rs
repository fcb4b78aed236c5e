//! Commanded velocities, with or without a stamp.

use futures::StreamExt;
use futures::stream::BoxStream;
use r2r::builtin_interfaces::msg::Time as Stamp;
use r2r::geometry_msgs::msg::{Twist, TwistStamped};
use r2r::std_msgs::msg::Header;
use r2r::{Node, Publisher, QosProfile};
use safecount::monitor;

/// A plain twist has an empty header.
pub struct Command(TwistStamped);

impl Command {
    pub fn subscribe(node: &mut Node, stamped: bool) -> r2r::Result<BoxStream<'static, Self>> {
        let (topic, qos) = ("cmd_vel", QosProfile::sensor_data().keep_last(1));
        let plain = |twist| {
            let header = Header::default();
            Self(TwistStamped { header, twist })
        };
        Ok(match stamped {
            true => node.subscribe(topic, qos)?.map(Self).boxed(),
            false => node.subscribe(topic, qos)?.map(plain).boxed(),
        })
    }

    pub fn twist(&self) -> monitor::Twist {
        let Twist { linear, angular } = &self.0.twist;
        let [linear, angular] = [linear, angular].map(|it| [it.x, it.y, it.z]);
        monitor::Twist { linear, angular }
    }
}

/// Publishes commands, or zeros in their place.
pub struct Gate {
    output: Output,
    /// That of the last command.
    frame_id: String,
    /// The command that the base may still be carrying out.
    pub passed: Option<monitor::Twist>,
}

enum Output {
    Plain(Publisher<Twist>),
    Stamped(Publisher<TwistStamped>),
}

impl Gate {
    pub fn new(node: &mut Node, stamped: bool) -> r2r::Result<Self> {
        let (topic, qos) = ("~/cmd_vel", QosProfile::default().reliable().keep_last(1));
        Ok(Self {
            output: match stamped {
                true => Output::Stamped(node.create_publisher(topic, qos)?),
                false => Output::Plain(node.create_publisher(topic, qos)?),
            },
            frame_id: String::new(),
            passed: None,
        })
    }

    pub fn pass(&mut self, command: &Command, is_stopped: bool, now: Stamp) {
        self.frame_id.clone_from(&command.0.header.frame_id);
        if is_stopped {
            return self.halt(now);
        }
        self.passed = Some(command.twist());
        self.publish(&command.0);
    }

    pub fn halt(&mut self, stamp: Stamp) {
        self.passed = None;
        let frame_id = self.frame_id.clone();
        self.publish(&TwistStamped {
            header: Header { stamp, frame_id },
            twist: Twist::default(),
        });
    }

    /// r2r logs failures.
    fn publish(&self, command: &TwistStamped) {
        let _ = match &self.output {
            Output::Plain(publisher) => publisher.publish(&command.twist),
            Output::Stamped(publisher) => publisher.publish(command),
        };
    }
}
