//! One entry of `when.lidar`: the beams that it selects, and what it asks of them.

use std::collections::HashMap;

use safecount_core::error::{Error, Result};
use safecount_core::number::rational::nearest;
use safecount_core::query::Side;
use safecount_core::source::yaml::{Frames, Name, OpenSpan, Pair, Span, present};
use safecount_core::source::{counted, decimal};
use serde::Deserialize;

use super::sector::{BeamsByAngle, Sector};
use crate::policy::{Description, Lidar, Scale};
use crate::property::reading::{Beam, Quantifier, Selection};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "{sector_deg, range_m}")]
pub(super) struct Beams {
    #[serde(default, deserialize_with = "present")]
    name: Option<Name>,
    #[serde(default, deserialize_with = "present")]
    frames_ago: Option<Frames>,
    #[serde(default, deserialize_with = "present")]
    sector_deg: Option<Pair>,
    #[serde(default)]
    pub beams: Quantifier,
    range_m: OpenSpan,
}

/// What an entry means for one policy.
pub(super) struct Selected {
    /// Each beam's input, and the entry's range in that input's units.
    pub sides: Vec<(usize, Side)>,
    pub selection: Selection,
    pub notices: Vec<String>,
}

impl Beams {
    /// `by_angle` holds those made so far, by their lidar's first input.
    pub(super) fn select(
        &self,
        description: &Description,
        by_angle: &mut HashMap<usize, BeamsByAngle>,
    ) -> Result<Selected> {
        let sector = self.sector_deg.as_ref().map(Sector::new).transpose();
        let sector = sector.map_err(|error| error.at("sector_deg"))?;
        let blocks = self.blocks(description)?;
        let (mut sides, mut beams, mut notices) = (Vec::new(), Vec::new(), Vec::new());
        for &(start, lidar) in &blocks {
            let (side, notice) = encode(&lidar.scale, &self.range_m);
            let before = sides.len();
            let by_angle = by_angle
                .entry(start)
                .or_insert_with(|| BeamsByAngle::new(lidar));
            for beam in by_angle.beams(sector.as_ref()) {
                let (input, angle_deg) = (start + beam, by_angle.angles_deg[beam]);
                sides.push((input, side.clone()));
                beams.push(Beam { input, angle_deg });
            }
            notices.extend(notice.filter(|_| sides.len() > before));
        }
        if sides.is_empty() {
            let (noun, blocks) = ("the sector holds no beam", outline(&blocks));
            return Err(Error::mismatch(format!("{noun}; the lidar has {blocks}")));
        }
        let sector_deg = self.sector_deg.as_ref();
        let selection = Selection {
            sector_deg: sector_deg.map(|Pair(first, last)| [first, last].map(nearest)),
            quantifier: self.beams,
            range_m: self.range_m.floats(),
            beams,
        };
        Ok(Selected {
            sides,
            selection,
            notices,
        })
    }

    /// The blocks of this sensor and of these frames. There is at least one.
    fn blocks<'a>(&self, description: &'a Description) -> Result<Vec<(usize, &'a Lidar)>> {
        let mut blocks: Vec<_> = description.lidars().collect();
        if blocks.is_empty() {
            return Err(Error::mismatch("the description has no lidar"));
        }
        let lacks = |what: String| {
            let label = |it: &Lidar| Lidar::label_of(it.name.as_deref(), it.frames_ago);
            let known: Vec<_> = description.lidars().map(|it| label(it.1)).collect();
            let known = known.join("; ");
            Error::mismatch(format!("the description has no {what}; it has {known}"))
        };
        let name = self.name.as_ref().map(|name| &*name.0);
        if let Some(name) = name {
            blocks.retain(|(_, lidar)| lidar.name.as_deref() == Some(name));
            if blocks.is_empty() {
                return Err(lacks(format!("lidar named `{name}`")));
            }
        }
        if let Some(Frames(frames)) = &self.frames_ago {
            let is_absent = |age: &&usize| blocks.iter().all(|it| it.1.frames_ago != **age);
            if let Some(&age) = frames.iter().find(is_absent) {
                return Err(lacks(format!("scan with `frames_ago: {age}`")));
            }
            blocks.retain(|(_, lidar)| frames.contains(&lidar.frames_ago));
        }
        Ok(blocks)
    }
}

fn outline(blocks: &[(usize, &Lidar)]) -> String {
    let block = |(_, lidar): &(usize, &Lidar)| {
        let [first, last] = [&lidar.first_deg, &lidar.last_deg].map(decimal::show);
        let beams = counted(lidar.beams, "beam");
        format!("{beams} from {first} to {last} degrees")
    };
    let mut blocks: Vec<_> = blocks.iter().map(block).collect();
    blocks.dedup();
    blocks.join(" and ")
}

/// What the network sees of `span` once it is clipped to the scale, and a notice if that cut a number.
pub(super) fn encode(scale: &Scale, span: &OpenSpan) -> (Side, Option<String>) {
    let (range, clipped) = (&scale.range, span.clipped_to(&scale.range));
    let notice = (!span.fits(range)).then(|| {
        format!("{span} reaches past the description's range {range}, so it counts as {clipped}")
    });
    (side(scale, &clipped), notice)
}

pub(super) fn side(scale: &Scale, span: &Span) -> Side {
    let (low, high) = (scale.encode(&span.low), scale.encode(&span.high));
    match scale.is_inverted() {
        true => Side::closed(high, low),
        false => Side::closed(low, high),
    }
}
