//! The count of one condition on one overlap, a step at a time.

use std::sync::Arc;
use std::time::{Duration, Instant};

use safecount_core::number::Interval;
use safecount_core::query::Side;

use super::prepared::CompiledCondition;
use super::splitting::{Finding, Splitting};
use crate::backend::{Bounding, Devices, Dispatcher, Program, Strata};
use crate::count::exact;

type Abort<'a> = &'a (dyn Fn() -> bool + Sync);

const FRONTIER_BYTES: usize = 16 << 20;

/// The samples cost about this many multiplications, and there are at least and at most this many.
const SAMPLING_WORK: usize = 4_000_000;
const SAMPLES: (usize, usize) = (32, 256);

/// Once boxes have had this long, exact counting gets a third of the time left, if no more than
/// this many inputs are free.
const EXACT_AFTER: Duration = Duration::from_millis(1);
const EXACT_INPUTS: usize = 10;

/// Until a violation is known, splitting on neurons gets turns of this length, and this many times as
/// long as all else.
const SPLITTING_TURN: Duration = Duration::from_micros(500);
const SPLITTING_SHARE: u32 = 8;

/// With a larger share of undecided samples, float32's error reaches beyond an ordinary boundary.
const UNDECIDED: f64 = 0.01;

pub(super) struct Part<'a> {
    devices: &'a Devices,
    compiled: &'a CompiledCondition,
    /// `None` before the first step, and once no step can help.
    dispatcher: Option<Dispatcher<'a>>,
    /// What the first box took, which few others exceed.
    box_time: Option<Duration>,
    has_tried_exactly: bool,
    /// `Some(None)` once it is of no more use.
    splitting: Option<Option<Splitting>>,
    splitting_time: Duration,
    /// A point of the overlap's cube that is likely to violate, and has not been run.
    pub candidate: Option<Vec<f64>>,
    /// Bounds on the share of the overlap where the condition holds. The upper is 0 only if it
    /// holds at no point.
    pub share: Interval,
    pub is_done: bool,
    pub spent: Duration,
    pub samples: Option<Samples>,
}

pub(super) struct Samples {
    /// The share of them where the condition may hold, and that where this depends on rounding.
    pub share: f64,
    pub undecided: f64,
    /// A few that may be counterexamples, in the coordinates of the overlap's cube.
    pub hits: Vec<Vec<f64>>,
}

impl<'a> Part<'a> {
    pub(super) fn new(devices: &'a Devices, compiled: &'a CompiledCondition) -> Self {
        Self {
            devices,
            compiled,
            dispatcher: None,
            box_time: None,
            has_tried_exactly: false,
            splitting: None,
            splitting_time: Duration::ZERO,
            candidate: None,
            share: Interval::UNIT,
            is_done: false,
            spent: Duration::ZERO,
            samples: None,
        }
    }

    /// Bounds the overlap, then samples it, and from then on halves a batch of boxes. If it is
    /// still open whether any point violates and `seeks_verdict` is set, it splits on neurons too.
    pub(super) fn step(&mut self, sides: &[Side], seeks_verdict: bool, end: Instant) {
        let start = Instant::now();
        let left = end.saturating_duration_since(start);
        if self.dispatcher.is_none() {
            self.dispatcher = self.dispatcher_for(&self.compiled.program, sides);
        }
        // Bounding a box cannot be interrupted, so a slow one waits for the samples.
        let expected = self.compiled.box_time();
        match (self.box_time, &self.samples) {
            _ if self.dispatcher.is_none() => self.is_done = true,
            (None, None) if 4 * expected < left => self.bound_whole(),
            (_, None) => self.sample(end),
            (None, Some(_)) if expected < left => self.bound_whole(),
            (None, Some(_)) => {
                // Otherwise one slow box would bar all later ones.
                self.compiled.set_box_time(expected / 2);
                self.is_done = true;
            }
            (Some(time), _) if seeks_verdict && self.may_split(time < left) => self.split(end),
            _ if self.spent >= EXACT_AFTER && !self.has_tried_exactly => {
                self.count_exactly(sides, left / 3);
            }
            (Some(time), _) => {
                let is_late = || Instant::now() + 2 * time >= end;
                self.refine(&is_late);
                self.is_done |= is_late();
            }
        }
        if self.is_done {
            (self.dispatcher, self.splitting) = (None, None);
        }
        self.spent += start.elapsed();
    }

    /// Starting takes as long as a box does.
    fn may_split(&self, may_start: bool) -> bool {
        let is_due = self.splitting_time <= SPLITTING_SHARE * (self.spent - self.splitting_time);
        is_due && !self.is_met() && self.splitting.as_ref().map_or(may_start, Option::is_some)
    }

    fn split(&mut self, end: Instant) {
        let (start, Some(dispatcher)) = (Instant::now(), &self.dispatcher) else {
            return;
        };
        let program = dispatcher.program();
        let splitting = self
            .splitting
            .get_or_insert_with(|| Splitting::new(program));
        match splitting
            .as_mut()
            .map(|it| it.search(program, end.min(Instant::now() + SPLITTING_TURN)))
        {
            Some(Finding::Safe) => (self.share, self.is_done) = (Interval::ZERO, true),
            Some(Finding::Candidate(point)) => self.candidate = Some(point),
            Some(Finding::Undecided) => *splitting = None,
            Some(Finding::Paused) | None => {}
        }
        self.splitting_time += start.elapsed();
    }

    fn dispatcher_for(&self, whole: &Program, sides: &[Side]) -> Option<Dispatcher<'a>> {
        let program = Arc::new(whole.restrict(sides)?);
        Some((self.devices).dispatcher(program, Bounding::default(), FRONTIER_BYTES))
    }

    fn bound_whole(&mut self) {
        let start = Instant::now();
        self.refine(&|| false);
        self.box_time = Some(start.elapsed());
        self.compiled.set_box_time(start.elapsed());
    }

    fn refine(&mut self, abort: &(dyn Fn() -> bool + Sync)) {
        if let Some(dispatcher) = &mut self.dispatcher {
            let refinement = dispatcher.refine(abort);
            self.share = self.share.intersect(refinement.share);
            self.is_done = refinement.open == 0;
        }
    }

    fn count_exactly(&mut self, sides: &[Side], time: Duration) {
        self.has_tried_exactly = true;
        let CompiledCondition {
            circuit, condition, ..
        } = self.compiled;
        let free_inputs = sides.iter().filter(|side| side.is_free()).count();
        if let Some(circuit) = circuit.as_ref().filter(|_| free_inputs <= EXACT_INPUTS) {
            let mut share = exact::share_within(time, circuit, sides, condition);
            let is_rounded = self
                .samples
                .as_ref()
                .is_none_or(|it| it.undecided > UNDECIDED);
            if share.high > 0.0 && (self.compiled.has_stretch || is_rounded) {
                share.high = 1.0;
            }
            self.share = self.share.intersect(share);
            self.is_done =
                self.share.high == 0.0 || (self.share.low > 0.0 && self.share.width() <= 1e-9);
        }
    }

    pub(super) fn sample(&mut self, end: Instant) {
        if let Some(dispatcher) = &self.dispatcher {
            let count = SAMPLING_WORK / (dispatcher.program().weights() + 1);
            let count = count.clamp(SAMPLES.0, SAMPLES.1);
            self.classify(count as u64, 0, &|| Instant::now() >= end);
        }
    }

    /// Takes new samples in place of any earlier ones, even if no step can help.
    pub(super) fn draw(&mut self, sides: &[Side], count: u64, seed: u64, abort: Abort) {
        let program = self.compiled.real.get().unwrap_or(&self.compiled.program);
        (self.dispatcher, self.samples) = (self.dispatcher_for(program, sides), None);
        self.classify(count, seed, abort);
        (self.dispatcher, self.splitting, self.is_done) = (None, None, true);
    }

    fn classify(&mut self, count: u64, seed: u64, abort: Abort) {
        let Some(dispatcher) = &mut self.dispatcher else {
            return;
        };
        let dimension = dispatcher.program().dimension;
        let cube = Arc::new(Strata::cube(dimension));
        let point = |&index: &u64| {
            let mut point = vec![0.0; dimension];
            cube.point(seed, index, &mut point);
            point
        };
        let hits = dispatcher.sample(&cube, seed, 0..count, 2, abort);
        self.samples = hits.map(|mut hits| {
            if hits.indices.is_empty() {
                hits.indices.extend(0..hits.undecided.min(4));
            }
            Samples {
                share: (hits.violating + hits.undecided) as f64 / count as f64,
                undecided: hits.undecided as f64 / count as f64,
                hits: hits.indices.iter().map(point).collect(),
            }
        });
    }

    /// Whether the condition is known to hold somewhere.
    pub(super) fn is_met(&self) -> bool {
        self.share.low > 0.0 || (self.samples.as_ref()).is_some_and(|it| it.share > it.undecided)
    }

    /// Whether it may be worth running the network for a counterexample.
    pub(super) fn may_be_met(&self) -> bool {
        self.share.low > 0.0 || self.samples.as_ref().is_some_and(|it| it.share > 0.0)
    }

    pub(super) fn estimate(&self) -> f64 {
        let Interval { low, high } = self.share;
        let sampled = self.samples.as_ref().filter(|_| high - low > 0.05);
        sampled
            .map_or(low.midpoint(high), |it| it.share)
            .max(low)
            .min(high)
    }
}
