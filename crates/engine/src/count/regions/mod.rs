//! Parts of a property's region in which every input violates, or none does.

mod collect;
mod frame;
mod search;

use std::time::Duration;

use safecount_core::error::{Error, Result};
use safecount_core::query::{Condition, Encoding, Query};
use serde::Serialize;

use self::search::Finder;
#[cfg(test)]
pub(super) use self::search::negated;
use super::budget::Budget;
use super::run::Run;
use super::shares::RegionShare;
use super::slanted::measure_region;
use super::{Arithmetic, Cancel, Method, Options, Stop};
use crate::backend::{Backend, Devices};

/// Settings for [`regions`]. Start from [`RegionOptions::default`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RegionOptions {
    /// What kind of regions to find. `None`, the default, takes half-spaces where exact counting
    /// is within reach, and otherwise whichever kind covers more.
    pub kind: Option<RegionKind>,
    /// What the safe regions answer for. Float32 by default. The unsafe ones violate in real arithmetic.
    pub arithmetic: Arithmetic,
    /// The most unsafe regions, and the most safe ones. 1,000 by default.
    pub most: usize,
    /// Stop after this long, with the regions found. 10 s by default.
    pub time_limit: Duration,
    /// The most bytes for the search and its result. 1 GiB by default.
    pub memory_limit: usize,
}

/// How regions are found and written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RegionKind {
    /// Bounds on each input, for any network.
    Boxes,
    /// Cells along the network's own hyperplanes. They cover far more, where exact counting applies.
    HalfSpaces,
}

/// The certified regions of one policy and one property.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Regions {
    /// The property's name.
    pub property: String,
    /// Where every input violates the property.
    #[serde(rename = "unsafe")]
    pub violating: Cover,
    /// Where no input does.
    pub safe: Cover,
    /// Why the search ended.
    pub stopped: Stop,
    /// Why it was cut short, in words for the user.
    pub note: Option<String>,
}

/// Regions that overlap only in their faces.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Cover {
    /// Together they take at least this share of the property's region.
    pub share: f64,
    /// The largest first.
    pub regions: Vec<Region>,
}

/// A closed convex set of inputs.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Region {
    /// It takes at least this share of the property's region, in either units.
    pub share: f64,
    /// In the network's units.
    pub network: Shape,
    /// In the units of the policy's description, if that describes the inputs. Half-spaces have
    /// none where a free input's encoding is not linear.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub physical: Option<Shape>,
}

/// The inputs from `lower` to `upper` that meet every inequality. All numbers are rounded inward,
/// except that an input which the property fixes has the float nearest to its value.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Shape {
    /// The least value of each input.
    pub lower: Vec<f64>,
    /// The greatest value of each input.
    pub upper: Vec<f64>,
    /// Empty for a box.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub half_spaces: Vec<Inequality>,
}

/// The sum of each coefficient times its input is at most `bound`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Inequality {
    /// One for each input.
    pub coefficients: Vec<f64>,
    /// The most that the sum may be.
    pub bound: f64,
}

impl Default for RegionOptions {
    fn default() -> Self {
        Self {
            kind: None,
            arithmetic: Arithmetic::Float32,
            most: 1000,
            time_limit: Duration::from_secs(10),
            memory_limit: 1 << 30,
        }
    }
}

/// Finds the largest certified regions of `query`, on the threads of the current rayon pool.
///
/// Running out of time or memory is no error, and neither is a `cancel`: what was found holds.
/// `encodings` has one for each input, or none.
pub fn regions(
    query: &Query,
    encodings: &[&dyn Encoding],
    options: &RegionOptions,
    cancel: &Cancel,
) -> Result<Regions> {
    query.check_head()?;
    if query.scene.is_some() {
        let cause =
            "regions are sets of the network's inputs, and a scene has none; its report maps it";
        return Err(Error::unsupported(cause).at(&query.name));
    }
    let counting = Options {
        method: Method::Prove,
        counterexamples: 64,
        time_limit: options.time_limit,
        memory_limit: options.memory_limit / 2,
        ..Options::default()
    };
    let devices = Devices::open(Some(Backend::Cpu), 0).map_err(Error::in_settings)?;
    let budget = Budget::new(&counting, cancel);
    let is_slanted = query.pieces.iter().any(|it| it.within != Condition::TRUE);
    let inside = match is_slanted && !budget.is_spent() {
        true => measure_region(&devices, query, &counting, cancel)?,
        false => RegionShare::WHOLE,
    };
    let runs = [Arithmetic::Real, options.arithmetic]
        .map(|it| Run::new(query, &counting, &budget, &devices, &|_| {}).answering(query, it));
    let finder = Finder::new(&runs, encodings, options, inside.certified.high);
    let ([violating, safe], ending) = match options.kind {
        Some(RegionKind::Boxes) => finder.boxes(&budget),
        Some(RegionKind::HalfSpaces) => finder.cells(&budget),
        None => finder.best(),
    };
    Ok(Regions {
        property: query.name.clone(),
        violating,
        safe,
        stopped: ending.stop,
        note: ending.note,
    })
}
