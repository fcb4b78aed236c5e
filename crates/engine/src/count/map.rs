//! A scene's violating share, mapped along the two parameters that matter most.

use std::sync::Arc;
use std::time::Duration;

use safecount_core::error::{Error, Result};
use safecount_core::query::Query;

use super::budget::Budget;
use super::compiled::Compiled;
use super::{Arithmetic, Bounds, Cancel, Options, witness};
use crate::backend::{Backend, Cells, Devices, Strata};

/// The parameters are ranked on at most this many samples and multiplications, in this many bins.
const SAMPLES: f64 = 8192.0;
const SAMPLES_WORK: f64 = 2e9;
const BINS: usize = 8;

/// Certified bounds for each pixel of a picture of one piece of a scene.
#[derive(Clone, Debug)]
pub struct Map {
    pub piece: usize,
    /// The query's variables along a row and, unless only one is free, along a column.
    pub variables: Vec<usize>,
    /// The pixels along each of those, which divide its side evenly.
    pub side: usize,
    /// Row by row from the least values, the violating share over the pixel and all other parameters.
    /// An upper bound is 0 only where no scene violates, and a lower bound 1 only where all do.
    pub pixels: Vec<Bounds>,
}

/// A map for each piece of a scene that has a free parameter, as sharp as `time_limit` allows.
///
/// With [`Arithmetic::Float32`], a pixel's bounds hold for every run in float32.
pub fn maps(
    query: &Query,
    arithmetic: Arithmetic,
    time_limit: Duration,
    cancel: &Cancel,
) -> Result<Vec<Map>> {
    query.check_head()?;
    let options = Options {
        time_limit,
        ..Options::default()
    };
    let devices = Devices::open(Some(Backend::Cpu), 0).map_err(Error::in_settings)?;
    let budget = Budget::new(&options, cancel);
    let mut compiled = Compiled::new(query, &options, &budget, &devices);
    compiled.arithmetic = arithmetic;
    let count = query.pieces.len();
    let map = |piece: usize| {
        let slice = budget.share(1.0 / (count - piece) as f64);
        let (cells, caster) = (
            compiled.cells(piece, 0)?.cells,
            compiled.program(piece)?.caster.clone()?,
        );
        let mut axes = ranked_axes(&compiled, piece, &slice)?;
        axes.truncate(2);
        axes.sort_unstable();
        let pixels = (!axes.is_empty()).then(|| cells.map(&axes, &|| slice.is_spent()))?;
        Some(Map {
            piece,
            variables: axes.iter().map(|&axis| caster.axes[axis]).collect(),
            side: Cells::MAP_SIDE,
            pixels: pixels
                .into_iter()
                .map(|[lower, upper]| Bounds { lower, upper })
                .collect(),
        })
    };
    let pieces = (0..count).filter(|_| query.scene.is_some());
    Ok(pieces.filter_map(map).collect())
}

/// First those along which violations are spread the least evenly, and among equals the shapes'.
fn ranked_axes(compiled: &Compiled, piece: usize, budget: &Budget) -> Option<Vec<usize>> {
    let program = compiled.program(piece)?;
    let (caster, cube) = (
        program.caster.clone()?,
        Arc::new(Strata::cube(program.axes())),
    );
    let mut bins = vec![[0; BINS]; program.axes()];
    if program.axes() > 2 {
        let (samples, half) = (
            SAMPLES.min(SAMPLES_WORK / program.sample_work() as f64),
            budget.share(0.5),
        );
        let mut dispatcher = compiled.dispatcher(program, 0);
        let hits = dispatcher.sample(&cube, 0, 0..samples as u64, usize::MAX, &|| half.is_spent());
        for index in hits.unwrap_or_default().indices {
            for (bins, x) in bins
                .iter_mut()
                .zip(witness::sampled(piece, &cube, 0, index).position)
            {
                bins[(((x + 1.0) / 2.0 * BINS as f64) as usize).min(BINS - 1)] += 1;
            }
        }
    }
    let unevenness = |axis: usize| bins[axis].iter().map(|hits| hits * hits).sum::<u64>();
    let mut axes = Vec::from_iter(0..bins.len());
    axes.sort_by_key(|&axis| std::cmp::Reverse((unevenness(axis), caster.shapes_axes[axis])));
    Some(axes)
}
