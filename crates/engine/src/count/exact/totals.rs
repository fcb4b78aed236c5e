//! Adds up what the search finds: in the end by subtree, and meanwhile in running totals.
//!
//! The final sums follow the shape of the search tree, so they are the same at any thread count.
//! The running totals depend on the clock, and are the answer only if the search is cut short.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use safecount_core::number::Interval;

/// The least time between two progress reports.
const REPORT_INTERVAL: Duration = Duration::from_millis(100);

/// The running totals are whole multiples of this, 2^-60, so that summing them does not round.
const UNIT: f64 = f64::EPSILON / 256.0;

/// What a search found in one cell. Shares are of the whole box.
#[derive(Clone, Copy, Debug)]
pub(super) struct Outcome {
    /// All of the cell violates, slivers aside.
    pub is_full: bool,
    /// No point of the cell violates.
    pub is_safe: bool,
    /// No part of the cell was left out.
    pub is_complete: bool,
    /// The violating share of the parts that were searched. `None` for a full cell that is not yet
    /// measured: if its sibling is full too, only their parent has to be.
    pub violating: Option<Interval>,
    /// How much of the cell is in the running totals.
    pub shown: Shown,
    /// Whether that is all there is to show.
    pub is_shown: bool,
}

/// Lower bounds on disjoint shares of the box, in [`UNIT`]s.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Shown {
    violating: u64,
    safe: u64,
}

/// The running totals of one search.
pub(super) struct Totals {
    shown: Mutex<Shown>,
    doubt: AtomicU64,
    /// Microseconds into the count.
    next_report: AtomicU64,
}

impl Outcome {
    pub(super) const SAFE: Self = Self {
        is_full: false,
        is_safe: true,
        is_complete: true,
        violating: Some(Interval::ZERO),
        shown: Shown {
            violating: 0,
            safe: 0,
        },
        is_shown: false,
    };
    pub(super) const FULL: Self = Self {
        is_full: true,
        is_safe: false,
        violating: None,
        ..Self::SAFE
    };
    pub(super) const EMPTY: Self = Self {
        is_full: true,
        is_shown: true,
        ..Self::SAFE
    };
    pub(super) const LEFT_OUT: Self = Self {
        is_safe: false,
        is_complete: false,
        is_shown: true,
        ..Self::SAFE
    };

    pub(super) fn decided(violates: bool) -> Self {
        if violates { Self::FULL } else { Self::SAFE }
    }

    /// Without the proof of safety, unless that holds.
    pub(super) fn proved_only_if(self, holds: bool) -> Self {
        let is_safe = self.is_safe && holds;
        Self { is_safe, ..self }
    }

    /// A cell's outcome from its two parts'. Unless both are full, both must be measured.
    pub(super) fn join(self, other: Self) -> Self {
        let is_full = self.is_full && other.is_full;
        let is_safe = self.is_safe && other.is_safe;
        let sum = self.violating.zip(other.violating).map(|(a, b)| a + b);
        Self {
            is_full,
            is_safe,
            is_complete: self.is_complete && other.is_complete,
            violating: if is_full && !is_safe { None } else { sum },
            shown: self.shown.plus(other.shown),
            is_shown: self.is_shown && other.is_shown,
        }
    }
}

impl Shown {
    fn plus(self, other: Self) -> Self {
        Self {
            violating: self.violating + other.violating,
            safe: self.safe + other.safe,
        }
    }
}

impl Totals {
    pub(super) fn new(now: Duration) -> Self {
        let next_report = AtomicU64::new((now + REPORT_INTERVAL).as_micros() as u64);
        Self {
            shown: Mutex::default(),
            doubt: AtomicU64::new(0),
            next_report,
        }
    }

    /// Notes a share of the box that may be counted on the wrong side.
    pub(super) fn doubt(&self, sliver: f64) {
        if sliver > 0.0 {
            let units = (sliver / UNIT).ceil() as u64;
            _ = self
                .doubt
                .fetch_update(Relaxed, Relaxed, |sum| Some(sum.saturating_add(units)));
        }
    }

    /// Raises what is shown of one cell to these lower bounds.
    pub(super) fn show(&self, cell: &mut Shown, violating: f64, safe: f64) {
        let gain = |old: u64, share: f64| ((share / UNIT) as u64).saturating_sub(old);
        let gain = Shown {
            violating: gain(cell.violating, violating),
            safe: gain(cell.safe, safe),
        };
        *cell = cell.plus(gain);
        let mut total = self.shown.lock().unwrap_or_else(PoisonError::into_inner);
        *total = total.plus(gain);
    }

    /// Bounds on the violating share so far.
    pub(super) fn running(&self) -> Interval {
        let Shown { violating, safe } = *self.shown.lock().unwrap_or_else(PoisonError::into_inner);
        let rest = Interval::new(1.0, 1.0) - share(safe);
        self.widened(Interval::new(share(violating).low, rest.high))
    }

    /// Bounds on the violating share, once the search has returned `outcome` for the whole box.
    pub(super) fn last(&self, outcome: &Outcome) -> Interval {
        match outcome.violating {
            _ if outcome.is_safe => Interval::ZERO,
            None => self.widened(Interval::new(1.0, 1.0)),
            Some(share) if outcome.is_complete => self.widened(share),
            Some(share) => self
                .widened(Interval::new(share.low, 1.0))
                .intersect(self.running()),
        }
    }

    fn widened(&self, bounds: Interval) -> Interval {
        let doubt = share(self.doubt.load(Relaxed)).high;
        (bounds + Interval::new(-doubt, doubt)).intersect(Interval::UNIT)
    }

    /// Calls `report` if one is due and no other thread is making it. `report` returns the time
    /// after it, and slow reports are made more rarely.
    pub(super) fn when_due(&self, now: Duration, report: impl FnOnce() -> Duration) {
        let due = self.next_report.load(Relaxed);
        if now.as_micros() as u64 >= due
            && self
                .next_report
                .compare_exchange(due, u64::MAX, Relaxed, Relaxed)
                .is_ok()
        {
            let after = report();
            let pause = REPORT_INTERVAL.max(20 * (after - now));
            self.next_report
                .store((after + pause).as_micros() as u64, Relaxed);
        }
    }
}

/// The floats around a number of [`UNIT`]s.
fn share(units: u64) -> Interval {
    let rounded = units as f64;
    if units == 0 {
        Interval::ZERO
    } else {
        Interval::new(rounded.next_down() * UNIT, rounded.next_up() * UNIT)
    }
}
