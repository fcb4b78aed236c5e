//! The count of one condition on one overlap, a step at a time.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::backend::{Bounding, Devices, Engine, Program, Strata};
use crate::number::Interval;
use crate::property::Side;

const FRONTIER_BYTES: usize = 16 << 20;

/// The samples cost about this many multiplications, and there are at least and at most this many.
const SAMPLING_WORK: usize = 4_000_000;
const SAMPLES: (usize, usize) = (32, 256);

pub(super) struct Part<'a> {
    devices: &'a Devices,
    whole: &'a Program,
    /// `None` before the first step, and once no step can help.
    engine: Option<Engine<'a>>,
    /// What the first box took, which few others exceed.
    box_time: Duration,
    /// Bounds on the share of the overlap where the condition holds. The upper is 0 only if it
    /// holds at no point.
    pub share: Interval,
    pub is_done: bool,
    pub spent: Duration,
    pub samples: Option<Samples>,
}

pub(super) struct Samples {
    /// The share of them where the condition holds.
    pub share: f64,
    /// A few of those, in the coordinates of the overlap's cube.
    pub hits: Vec<Vec<f64>>,
}

impl<'a> Part<'a> {
    pub(super) fn new(devices: &'a Devices, whole: &'a Program) -> Self {
        Self {
            devices,
            whole,
            engine: None,
            box_time: Duration::ZERO,
            share: Interval::UNIT,
            is_done: false,
            spent: Duration::ZERO,
            samples: None,
        }
    }

    /// Bounds the overlap, then samples it, and from then on halves a batch of boxes.
    pub(super) fn step(&mut self, sides: &[Side], end: Instant) {
        let start = Instant::now();
        if self.engine.is_none() {
            self.begin(sides);
        } else if self.samples.is_none() {
            self.sample(end);
        } else {
            // Halving a box cannot be interrupted, and bounds both halves.
            let pair = 2 * self.box_time;
            let is_late = || Instant::now() + pair >= end;
            self.refine(&is_late);
            self.is_done |= is_late();
        }
        if self.is_done {
            self.engine = None;
        }
        self.spent += start.elapsed();
    }

    fn begin(&mut self, sides: &[Side]) {
        let devices = self.devices;
        let engine = |it| devices.engine(Arc::new(it), Bounding::default(), FRONTIER_BYTES);
        self.engine = self.whole.restrict(sides).map(engine);
        let start = Instant::now();
        self.refine(&|| false);
        self.box_time = start.elapsed();
    }

    fn refine(&mut self, abort: &(dyn Fn() -> bool + Sync)) {
        let standing = self.engine.as_mut().map(|engine| engine.refine(abort));
        self.is_done = standing.is_none_or(|standing| standing.open == 0);
        if let Some(standing) = standing {
            self.share = self.share.intersect(standing.share);
        }
    }

    fn sample(&mut self, end: Instant) {
        let Some(engine) = &mut self.engine else {
            return;
        };
        let (weights, dimension) = (engine.program().weights(), engine.program().dimension);
        let count = (SAMPLING_WORK / (weights + 1)).clamp(SAMPLES.0, SAMPLES.1);
        let cube = Arc::new(Strata::cube(dimension));
        let point = |&index: &u64| {
            let mut point = vec![0.0; dimension];
            cube.point(0, index, &mut point);
            point
        };
        let hits = engine.sample(&cube, 0, 0..count as u64, 2, &|| Instant::now() >= end);
        self.samples = hits.map(|hits| Samples {
            share: hits.violating as f64 / count as f64,
            hits: hits.indices.iter().map(point).collect(),
        });
    }

    /// Whether the condition is known to hold somewhere.
    pub(super) fn is_met(&self) -> bool {
        self.share.low > 0.0 || self.samples.as_ref().is_some_and(|it| it.share > 0.0)
    }

    pub(super) fn estimate(&self) -> f64 {
        let Interval { low, high } = self.share;
        let sampled = self.samples.as_ref().map(|samples| samples.share);
        sampled.unwrap_or(low.midpoint(high)).max(low).min(high)
    }
}
