//! What decides each coordinate, for a backend that casts beams itself.

use super::{Caster, Signal, Variable};

/// An `encoding` is the factor and the term that give the coordinate.
#[derive(Clone, Copy, Debug)]
pub enum Source {
    Beam {
        /// The same for beams that point the same way.
        name: u32,
        /// The sine and the cosine.
        direction: [f64; 2],
        range: [f64; 2],
        is_reciprocal: bool,
        encoding: (f64, f64),
    },
    Axis(usize),
    /// It follows the motion of a drive.
    Fed {
        signal: Signal,
        start: Variable,
        encoding: (f64, f64),
    },
}

impl Caster {
    /// One for each coordinate.
    pub fn sources(&self) -> Vec<Source> {
        let source = |&slot: &usize| {
            if let Some(fan) = self.fans.get(slot / 8) {
                return Source::Beam {
                    name: fan.rays.names[slot % 8],
                    direction: [fan.rays.sines[slot % 8], fan.rays.cosines[slot % 8]],
                    range: fan.range,
                    is_reciprocal: fan.is_reciprocal,
                    encoding: fan.encoding,
                };
            }
            let axis = slot - 8 * self.fans.len();
            let driver = self.driver.as_ref().zip(axis.checked_sub(self.axes.len()));
            driver.map_or(Source::Axis(axis), |(driver, index)| {
                let fed = &driver.feeds[index];
                Source::Fed {
                    signal: fed.signal,
                    start: self.variables[fed.input].scaled(fed.decoding.0, fed.decoding.1),
                    encoding: fed.encoding,
                }
            })
        };
        self.slots.iter().map(source).collect()
    }
}
