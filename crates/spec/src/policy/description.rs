//! What a network's inputs and outputs stand for.

use std::ops::Range;
use std::sync::Arc;

use safecount_core::network::Network;
use safecount_core::number::Rational;
use safecount_core::source::counted;

use super::{Scale, Source};

#[derive(Debug, Default)]
pub struct Description {
    /// In the network's input order. Empty if the inputs are not described.
    pub observation: Vec<Sensor>,
    pub actions: Option<Actions>,
    /// Empty, or they cover the discrete actions in order.
    pub branches: Vec<Branch>,
    pub derived: Vec<Derived>,
    /// One for each discrete action. Those of the branches' choices add up.
    pub velocities: Vec<Velocity>,
    /// Whether the checkpoint's action space gave an action another scale than the one written.
    pub is_unscaled: bool,
}

#[derive(Debug)]
pub enum Sensor {
    Lidar(Lidar),
    Feature(Quantity),
}

/// One scan's beams, with angles counter-clockwise from straight ahead.
#[derive(Clone, Debug)]
pub struct Lidar {
    /// Tells the sensors of one robot apart. The frames of one sensor share it.
    pub name: Option<String>,
    /// 0 for the newest scan that the policy sees, 1 for the one before, and so on.
    pub frames_ago: usize,
    /// At least one.
    pub beams: usize,
    pub first_deg: Rational,
    pub last_deg: Rational,
    /// Each beam's angle, in any order. Without it, the beams are evenly spaced.
    pub listed_deg: Option<Arc<[Rational]>>,
    /// From metres. The policy clips readings to its range.
    pub scale: Scale,
}

/// One named input or continuous action.
#[derive(Clone, Debug)]
pub struct Quantity {
    /// `group.part` for a member of a group.
    pub name: String,
    pub group: Option<String>,
    pub scale: Scale,
    /// The description says that the robot clips it to its range, outside the network.
    pub is_clipped: bool,
    /// An input's `from`.
    pub source: Option<Source>,
}

/// How a discrete action moves the robot, as far as the description says.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Velocity {
    /// In m/s.
    pub speed: Option<Rational>,
    /// In rad/s, counter-clockwise.
    pub turn: Option<Rational>,
}

/// Discrete actions of which the policy chooses one. Each is named `branch.action`.
#[derive(Debug)]
pub struct Branch {
    pub name: String,
    pub outputs: Range<usize>,
}

/// A weighted sum of continuous actions, each in its own units and after any clip.
#[derive(Debug)]
pub struct Derived {
    pub name: String,
    pub terms: Vec<(usize, Rational)>,
}

/// One entry for each output of the network.
#[derive(Debug)]
pub enum Actions {
    Discrete(Vec<String>),
    Continuous(Vec<Quantity>),
}

impl Description {
    /// Each sensor, and the inputs that it fills.
    pub fn sensors(&self) -> impl Iterator<Item = (Range<usize>, &Sensor)> {
        self.observation.iter().scan(0, |next, sensor| {
            let start = *next;
            *next += sensor.width();
            Some((start..*next, sensor))
        })
    }

    /// The runs of outputs of which a discrete policy chooses one each.
    pub fn choices(&self, network: &Network) -> Vec<Range<usize>> {
        match &self.branches[..] {
            [] => network.branches().to_vec(),
            branches => branches.iter().map(|it| it.outputs.clone()).collect(),
        }
    }

    /// Each input that is not lidar, and its position.
    pub fn features(&self) -> impl Iterator<Item = (usize, &Quantity)> {
        self.sensors().filter_map(|(inputs, sensor)| match sensor {
            Sensor::Feature(feature) => Some((inputs.start, feature)),
            Sensor::Lidar(_) => None,
        })
    }

    /// Each lidar block, and the position of its first beam.
    pub fn lidars(&self) -> impl Iterator<Item = (usize, &Lidar)> {
        self.sensors().filter_map(|(inputs, sensor)| match sensor {
            Sensor::Lidar(lidar) => Some((inputs.start, lidar)),
            Sensor::Feature(_) => None,
        })
    }
}

impl Sensor {
    pub(crate) fn width(&self) -> usize {
        match self {
            Sensor::Lidar(lidar) => lidar.beams,
            Sensor::Feature(_) => 1,
        }
    }

    pub fn scale(&self) -> &Scale {
        match self {
            Sensor::Lidar(lidar) => &lidar.scale,
            Sensor::Feature(feature) => &feature.scale,
        }
    }
}

impl Lidar {
    /// Each beam's direction in degrees.
    pub fn angles(&self) -> impl Iterator<Item = Rational> {
        let step = (&self.last_deg - &self.first_deg) / Rational::from((self.beams - 1).max(1));
        (0..self.beams).map(move |beam| match &self.listed_deg {
            Some(angles) => angles[beam].clone(),
            None => &self.first_deg + &step * Rational::from(beam),
        })
    }

    /// "lidar", or "lidar rear, 2 frames ago".
    pub fn label_of(name: Option<&str>, frames_ago: usize) -> String {
        let sensor = name.map_or("lidar".into(), |name| format!("lidar {name}"));
        match frames_ago {
            0 => sensor,
            _ => format!("{sensor}, {} ago", counted(frames_ago, "frame")),
        }
    }
}

impl Quantity {
    /// Empty unless `from` says.
    pub fn unit(&self) -> &'static str {
        self.source.map_or("", Source::unit)
    }
}

impl Velocity {
    /// The unit of `speed` or of `turn`, and `None` for any other name.
    pub fn unit(name: &str) -> Option<&'static str> {
        match name {
            "speed" => Some("m/s"),
            "turn" => Some("rad/s"),
            _ => None,
        }
    }

    pub fn get(&self, name: &str) -> Option<&Rational> {
        match name {
            "speed" => self.speed.as_ref(),
            "turn" => self.turn.as_ref(),
            _ => None,
        }
    }
}

impl Branch {
    /// The name of one of its actions, without its own in front.
    pub(crate) fn short<'a>(&self, action: &'a str) -> &'a str {
        &action[self.name.len() + 1..]
    }
}

impl Actions {
    pub fn names(&self) -> Vec<&str> {
        match self {
            Actions::Discrete(names) => names.iter().map(String::as_str).collect(),
            Actions::Continuous(actions) => actions.iter().map(|action| &*action.name).collect(),
        }
    }
}
