//! The violating share in each pixel of a picture along two of a scene's axes.

use rayon::prelude::*;

use super::Cells;
use super::assess::Assessor;
use super::net::Net;
use crate::backend::cpu::combine::{Chance, open_record};
use crate::backend::frontier::{Code, NO_AXIS, side};
use crate::backend::traits::Abort;

/// The picture is halved this often along each of its axes for a tile, and that often for a pixel.
const TILE_LEVEL: u32 = 3;
const PIXEL_LEVEL: u32 = 7;
const TILE_SIDE: usize = 1 << (PIXEL_LEVEL - TILE_LEVEL);

/// A tile is done once no pixel is less decided than this.
const CLOSE_ENOUGH: f64 = 0.02;

/// Each round divides by this what a cell may leave undecided. The last is far below one pixel.
const STEP: f64 = 4.0;
const ROUNDS: i32 = 11;

struct Painter<'a> {
    assessor: Box<dyn Assessor + 'a>,
    axes: &'a [usize],
    codes: Vec<Code>,
    threshold: f64,
    /// For each pixel of the tile, the shares that are proved to violate and to be safe.
    pixels: Vec<[f64; 2]>,
    abort: Abort<'a>,
}

impl Cells<'_> {
    /// The pixels along each axis of a map.
    pub(crate) const MAP_SIDE: usize = 1 << PIXEL_LEVEL;

    /// Row by row, for one or two axes, of which the first runs along a row. It sharpens until `abort`.
    pub(crate) fn map(&self, axes: &[usize], abort: Abort) -> Vec<Chance> {
        let (subject, power) = (&self.subject, axes.len() as u32);
        let count = Self::MAP_SIDE.pow(power);
        if let Some(violates) = subject.program.constant() {
            return vec![[f64::from(violates); 2]; count];
        }
        if subject.caster.is_shielded() {
            return vec![[0.0, 1.0]; count];
        }
        let blank = vec![[0.0; 2]; TILE_SIDE.pow(power)];
        let mut tiles = vec![blank.clone(); 1 << (TILE_LEVEL * power)];
        let is_open = |tile: &[[f64; 2]]| tile.iter().any(|it| it[0] + it[1] < 1.0 - CLOSE_ENOUGH);
        for round in 0..ROUNDS {
            let open = tiles.par_iter_mut().enumerate().with_max_len(1);
            open.filter(|it| is_open(it.1) && !abort())
                .for_each(|(index, tile)| {
                    let mut painter = Painter {
                        assessor: subject.assessor(),
                        axes,
                        codes: vec![1; subject.axes()],
                        threshold: STEP.powi(-round),
                        pixels: blank.clone(),
                        abort,
                    };
                    for (&axis, place) in axes.iter().zip([index, index >> TILE_LEVEL]) {
                        painter.codes[axis] = (1 << TILE_LEVEL) + place as Code % (1 << TILE_LEVEL);
                    }
                    painter.paint(&subject.net, 0);
                    for (old, new) in tile.iter_mut().zip(painter.pixels) {
                        *old = [old[0].max(new[0]), old[1].max(new[1])];
                    }
                });
        }
        let pixel = |index: usize| {
            let (x, y) = (index % Self::MAP_SIDE, index / Self::MAP_SIDE);
            let tile = &tiles[((y / TILE_SIDE) << TILE_LEVEL) + x / TILE_SIDE];
            let [violating, safe] = tile[y % TILE_SIDE * TILE_SIDE + x % TILE_SIDE];
            [violating, 1.0 - safe]
        };
        (0..count).map(pixel).collect()
    }
}

impl Painter<'_> {
    /// `depth` counts the halvings within the tile.
    fn paint(&mut self, net: &Net, depth: u32) {
        if (self.abort)() {
            return;
        }
        let cell: Vec<_> = self.codes.iter().map(|&code| side(code)).collect();
        let [mut low, mut high] = self.assessor.assess(net, &cell);
        let mut axis = open_record([low, high], &self.codes, depth, self.assessor.scores()).axis;
        let is_decided = high == 0.0 || low == 1.0;
        let widest = self
            .axes
            .iter()
            .min_by_key(|&&axis| self.codes[axis].ilog2());
        // The part that a plane decides may lie in any of the cell's pixels.
        if let Some(&widest) =
            widest.filter(|&&it| !is_decided && self.codes[it].ilog2() < PIXEL_LEVEL)
        {
            axis = if high - low < 0.5 {
                widest as u32
            } else {
                axis
            };
            [low, high] = [0.0, 1.0];
        }
        let undecided = (high - low) * 0.5f64.powi(depth as i32);
        if undecided <= self.threshold || axis == NO_AXIS {
            // A share that is not proved to be whole must not round to it.
            let margin = if is_decided { 0.0 } else { 1e-6 };
            return self.fill([low, 1.0 - high].map(|it| (it - margin).max(0.0)), depth);
        }
        let has_many_parts = undecided > 4.0 * self.threshold;
        let reduced = has_many_parts
            .then(|| self.assessor.reduce(net, &cell))
            .flatten();
        let (axis, code) = (axis as usize, self.codes[axis as usize]);
        for half in [2 * code, 2 * code + 1] {
            self.codes[axis] = half;
            self.paint(reduced.as_ref().unwrap_or(net), depth + 1);
        }
        self.codes[axis] = code;
    }

    fn fill(&mut self, shares: [f64; 2], depth: u32) {
        let span = |index: usize| {
            let Some(&axis) = self.axes.get(index) else {
                return 0..1;
            };
            let (code, level) = (self.codes[axis] as usize, self.codes[axis].ilog2());
            let first = (code << PIXEL_LEVEL >> level) % TILE_SIDE;
            first..first + (1 << PIXEL_LEVEL.saturating_sub(level))
        };
        let (columns, rows) = (span(0), span(1));
        let pixels = (self.pixels.len() / (columns.len() * rows.len())) as f64;
        let weight = pixels * 0.5f64.powi(depth as i32);
        for row in rows {
            for pixel in &mut self.pixels[row * TILE_SIDE..][columns.clone()] {
                *pixel = [0, 1].map(|kind| pixel[kind] + weight * shares[kind]);
            }
        }
    }
}
