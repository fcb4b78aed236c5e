//! What a network's inputs and outputs stand for.

use std::ops::Range;

use super::Scale;
use crate::number::Rational;

#[derive(Debug, Default)]
pub(crate) struct Description {
    /// In the network's input order. Empty if the inputs are not described.
    pub observation: Vec<Sensor>,
    pub actions: Option<Actions>,
}

#[derive(Debug)]
pub(crate) enum Sensor {
    Lidar(Lidar),
    Feature(Quantity),
}

/// Evenly spaced beams, with angles counter-clockwise from straight ahead.
#[derive(Debug)]
pub(crate) struct Lidar {
    /// At least one.
    pub beams: usize,
    pub first_deg: Rational,
    pub last_deg: Rational,
    /// From metres.
    pub scale: Scale,
}

/// One named input or continuous action.
#[derive(Debug)]
pub(crate) struct Quantity {
    pub name: String,
    pub scale: Scale,
}

/// One entry for each output of the network.
#[derive(Debug)]
pub(crate) enum Actions {
    Discrete(Vec<String>),
    Continuous(Vec<Quantity>),
}

impl Description {
    /// Each sensor, and the inputs that it fills.
    pub(crate) fn sensors(&self) -> impl Iterator<Item = (Range<usize>, &Sensor)> {
        self.observation.iter().scan(0, |next, sensor| {
            let start = *next;
            *next += sensor.width();
            Some((start..*next, sensor))
        })
    }

    /// Each input that is not lidar, and its position.
    pub(crate) fn features(&self) -> impl Iterator<Item = (usize, &Quantity)> {
        self.sensors().filter_map(|(inputs, sensor)| match sensor {
            Sensor::Feature(feature) => Some((inputs.start, feature)),
            Sensor::Lidar(_) => None,
        })
    }

    /// Each lidar block, and the position of its first beam.
    pub(crate) fn lidars(&self) -> impl Iterator<Item = (usize, &Lidar)> {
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

    pub(crate) fn scale(&self) -> &Scale {
        match self {
            Sensor::Lidar(lidar) => &lidar.scale,
            Sensor::Feature(feature) => &feature.scale,
        }
    }
}

impl Lidar {
    /// Each beam's direction in degrees.
    pub(crate) fn angles(&self) -> impl Iterator<Item = Rational> {
        let step = (&self.last_deg - &self.first_deg) / Rational::from((self.beams - 1).max(1));
        (0..self.beams).map(move |beam| &self.first_deg + &step * Rational::from(beam))
    }
}

impl Actions {
    pub(crate) fn names(&self) -> Vec<&str> {
        match self {
            Actions::Discrete(names) => names.iter().map(String::as_str).collect(),
            Actions::Continuous(actions) => actions.iter().map(|action| &*action.name).collect(),
        }
    }
}
