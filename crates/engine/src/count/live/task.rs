//! The count of one property in one box: its overlaps, and the rate that they add up to.

use std::time::{Duration, Instant};

use safecount_core::number::rational::nearest;
use safecount_core::number::{Interval, TINY};

use super::part::Part;
use super::{Goal, Live, Overlap, Prepared, Question};
use crate::backend::Devices;
use crate::count::shares::ratio;
use crate::count::{Counterexample, witness};

/// Exceeds the relative error of a volume, and of a sum of volumes, for a million inputs and pieces.
const WEIGHT_ERROR: f64 = 1e-6;

/// About what replaying a counterexample takes for each weight. It cannot be interrupted.
const REPLAY_TIME: Duration = Duration::from_nanos(10);

pub(super) struct Task<'a> {
    prepared: &'a Prepared,
    /// In order of their free inputs.
    pub cells: Vec<Cell<'a>>,
    /// False if time ran out before every overlap was found.
    pub is_listed: bool,
    is_safe: bool,
    pub counterexample: Option<Counterexample>,
    pub has_replayed: bool,
}

pub(super) struct Cell<'a> {
    pub overlap: Overlap,
    pub free_inputs: usize,
    /// The binary logarithm of the volume over the free inputs.
    log_volume: f64,
    pub forbidden: Part<'a>,
    pub within: Option<Part<'a>>,
}

impl<'a> Task<'a> {
    pub(super) fn new<'q: 'a>(devices: &'a Devices, question: &Question<'q>, end: Instant) -> Self {
        let Question {
            prepared,
            pieces,
            seen,
            is_safe,
        } = *question;
        let (mut cells, mut is_listed) = (Vec::new(), true);
        for &piece in pieces {
            if !cells.is_empty() && Instant::now() >= end {
                is_listed = false;
                break;
            }
            let overlap = prepared.overlap(piece, seen);
            cells.extend(overlap.map(|overlap| Cell::new(devices, prepared, overlap)));
        }
        cells.sort_by_key(|cell| cell.free_inputs);
        Self {
            prepared,
            cells,
            is_listed,
            is_safe,
            counterexample: None,
            has_replayed: false,
        }
    }

    /// Overlaps with fewer free inputs have no volume beside the others, yet the robot may be in
    /// one. So each number of free inputs has a rate of its own, and the worst counts.
    pub(super) fn rate(&self, share: impl Fn(&Part) -> Interval) -> Interval {
        match (self.is_safe, self.is_listed) {
            (true, _) => Interval::ZERO,
            (false, false) => Interval::UNIT,
            (false, true) => (self.cells.chunk_by(|a, b| a.free_inputs == b.free_inputs))
                .map(|cells| rate(cells, &share))
                .fold(Interval::ZERO, |a, b| {
                    Interval::new(a.low.max(b.low), a.high.max(b.high))
                }),
        }
    }

    fn violates(&self) -> bool {
        self.counterexample.is_some() || self.cells.iter().any(|cell| cell.forbidden.is_met())
    }

    /// The least goes first: what is undecided, and then what has had the least time. `None` once
    /// there is nothing to do.
    pub(super) fn turn(&self, goal: &Goal) -> Option<(bool, Duration)> {
        let rate = self.rate(|part| part.share);
        let is_decided = rate.high <= goal.limit
            || rate.low > goal.limit
            || (goal.limit == 0.0 && self.violates());
        let is_open = self.parts().any(|part| !part.is_done);
        let spent = self.parts().map(|part| part.spent).sum();
        let is_close = rate.width().min(1.0) <= goal.tolerance;
        (is_open && !(is_decided && is_close)).then_some((is_decided, spent))
    }

    fn parts(&self) -> impl Iterator<Item = &Part<'a>> {
        let cells = self.cells.iter();
        cells.flat_map(|cell| std::iter::once(&cell.forbidden).chain(&cell.within))
    }

    pub(super) fn step(&mut self, end: Instant) {
        let (query, is_unknown) = (&self.prepared.query, !self.violates());
        // Bounding the region costs next to nothing, and may spare bounding the network.
        let parts = self.cells.iter_mut().flat_map(|cell| {
            let within = cell.within.iter_mut().map(|part| (part, false));
            let parts = within.chain([(&mut cell.forbidden, is_unknown)]);
            parts.map(|(part, seeks_verdict)| (part, seeks_verdict, &cell.overlap))
        });
        let open = parts.filter(|(part, ..)| !part.is_done);
        if let Some((part, seeks_verdict, overlap)) = open.min_by_key(|(part, ..)| part.spent) {
            part.step(&overlap.sides, seeks_verdict, end);
            if let Some(position) = part.candidate.take() {
                let place = (&overlap.sides[..], &query.pieces[overlap.piece].forbidden);
                self.counterexample = witness::at_position(query, place, &position);
                self.has_replayed |= self.counterexample.is_some();
            }
        }
        (self.cells).retain(|cell| cell.within.as_ref().is_none_or(|it| it.share.high > 0.0));
    }

    /// Looks for a counterexample once a violation is likely, if there is time for that.
    pub(super) fn replay(&mut self, end: Instant) {
        let whole = &self.prepared.query;
        let weights = u32::try_from(whole.network.weights()).unwrap_or(u32::MAX);
        let likely = self
            .cells
            .iter_mut()
            .filter(|cell| cell.forbidden.may_be_met());
        let cell = likely.min_by_key(|cell| !cell.forbidden.is_met());
        let Some(cell) = cell.filter(|_| !self.has_replayed) else {
            return;
        };
        let has_time = || Instant::now() + REPLAY_TIME * weights < end;
        if cell.forbidden.samples.is_none() && cell.forbidden.share.low < 1.0 && has_time() {
            cell.forbidden.sample(end);
        }
        let Cell {
            overlap, forbidden, ..
        } = &*cell;
        let centre = vec![0.0; cell.free_inputs];
        let hits = forbidden.samples.iter().flat_map(|it| &it.hits);
        let place = (&overlap.sides[..], &whole.pieces[overlap.piece].forbidden);
        let mut positions = hits.chain([&centre]).take_while(|_| has_time());
        self.counterexample = positions.find_map(|it| witness::at_position(whole, place, it));
        self.has_replayed = self.counterexample.is_some() || forbidden.samples.is_some();
    }

    pub(super) fn finish(self) -> Live {
        let rate = self.rate(|part| part.share);
        let guess = self.rate(|part| Interval::new(part.estimate(), part.estimate()));
        let violates = self.violates();
        Live {
            overlaps: self.cells.into_iter().map(|cell| cell.overlap).collect(),
            rate,
            estimate: guess.low.midpoint(guess.high).max(rate.low).min(rate.high),
            violates,
            counterexample: self.counterexample,
        }
    }
}

impl<'a> Cell<'a> {
    fn new(devices: &'a Devices, prepared: &'a Prepared, overlap: Overlap) -> Self {
        let compiled = &prepared.pieces[overlap.piece];
        let free = || overlap.sides.iter().filter(|side| side.is_free());
        let widths = free().map(|side| nearest(&(&side.high - &side.low)));
        Self {
            free_inputs: free().count(),
            // A width that underflows has no known volume.
            log_volume: (widths.map(|it| if it < TINY { f64::NAN } else { it.log2() })).sum(),
            forbidden: Part::new(devices, &compiled.forbidden),
            within: compiled.within.as_ref().map(|it| Part::new(devices, it)),
            overlap,
        }
    }
}

/// Bounds on the violating share of cells with equally many free inputs. The upper is 0 only if
/// every cell's is.
pub(super) fn rate(cells: &[Cell], share: &impl Fn(&Part) -> Interval) -> Interval {
    let inside = |cell: &Cell| cell.within.as_ref().map_or(Interval::new(1.0, 1.0), share);
    // A weighted mean lies between its terms, whatever the weights.
    let own = cells
        .iter()
        .map(|it| ratio(share(&it.forbidden), inside(it)));
    let hull = own.reduce(|a, b| Interval::new(a.low.min(b.low), a.high.max(b.high)));
    let hull = hull.unwrap_or(Interval::ZERO);
    if cells.len() == 1 || cells.iter().any(|cell| cell.log_volume.is_nan()) {
        return hull;
    }
    let largest = cells
        .iter()
        .map(|it| it.log_volume)
        .fold(f64::MIN, f64::max);
    let sum = |share: &dyn Fn(&Cell) -> Interval| {
        cells.iter().fold(Interval::ZERO, |sum, cell| {
            let (weight, share) = ((cell.log_volume - largest).exp2(), share(cell));
            let low = weight * (1.0 - WEIGHT_ERROR) * share.low - TINY;
            let high = weight * (1.0 + WEIGHT_ERROR) * share.high + TINY;
            sum + Interval::new(low.max(0.0), high)
        })
    };
    ratio(sum(&|cell| share(&cell.forbidden)), sum(&inside)).intersect(hull)
}
