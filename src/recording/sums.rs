//! What one round has found for one pair, in memory that does not grow with the recording.

use safecount_core::number::rational::{ceil, floor};
use safecount_core::number::{Interval, Rational};

use super::chernoff;
use crate::count::live::Measured;

/// Rates are summed in whole multiples of one over this, so that their order does not matter.
const ONE: u128 = 1 << 64;

#[derive(Default)]
pub struct Sums {
    /// How many samples each overlap gets.
    pub samples: u64,
    /// Scans to which the property applies, those to which it does not, and those that do not tell.
    pub applied: u64,
    pub elsewhere: u64,
    pub blind: u64,
    /// Of the applied ones, those with an estimate, and those that are proved safe.
    pub estimated: u64,
    pub safe: u64,
    pub is_violated: bool,
    certified: Shares,
    sampled: Shares,
    estimates: u128,
}

/// Sums of lower bounds on the share of each scan that violates, and on the share that does not.
#[derive(Default)]
struct Shares {
    violating: u128,
    keeping: u128,
}

impl Shares {
    /// A scan to which the property may not apply must not lower the upper bound.
    fn add(&mut self, rate: Interval, surely_applies: bool) {
        if surely_applies {
            self.violating += units(rate.low.max(0.0)).floor() as u128;
            self.keeping += ONE - units(rate.high.min(1.0)).ceil() as u128;
        }
    }

    fn means(&self, scans: u64) -> [Rational; 2] {
        let whole = Rational::from(u128::from(scans.max(1)) * ONE);
        [self.violating, self.keeping].map(|it| (Rational::from(it) / &whole).min(Rational::ONE))
    }
}

fn units(rate: f64) -> f64 {
    rate * ONE as f64
}

impl Sums {
    pub fn new(samples: u64) -> Self {
        Self {
            samples,
            ..Self::default()
        }
    }

    pub fn add(&mut self, scan: &Measured) {
        self.applied += 1;
        self.safe += u64::from(scan.rate.high == 0.0);
        self.is_violated |= scan.rate.low > 0.0 || scan.counterexample.is_some();
        self.certified.add(scan.rate, scan.surely_applies);
        self.sampled.add(scan.sampled, scan.surely_applies);
        if let Some(estimate) = scan.estimate {
            self.estimated += 1;
            self.estimates += units(estimate) as u128;
        }
    }

    /// How many scans had their turn.
    pub fn reached(&self) -> u64 {
        self.applied + self.elsewhere + self.blind
    }

    pub fn estimate(&self) -> Option<f64> {
        (self.estimated > 0).then(|| self.estimates as f64 / units(self.estimated as f64))
    }

    /// Bounds on the mean rate, if the property applies to at most `scans`. Those that were not added
    /// may have any rate.
    pub fn certified(&self, scans: u64) -> Interval {
        let [violating, keeping] = self.certified.means(scans);
        Interval::new(floor(&violating), ceil(&(Rational::ONE - keeping)))
    }

    /// The same from the samples, which fails with a chance of at most `risk`. Only the samples are
    /// random: the scans are given.
    pub fn statistical(&self, scans: u64, risk: f64) -> Interval {
        let draws = scans.max(1) as f64 * self.samples as f64;
        let lower = |mean: Rational| chernoff::lower(floor(&mean), draws, risk / 2.0);
        let [violating, keeping] = self.sampled.means(scans).map(lower);
        Interval::new(violating, (1.0 - keeping).next_up().min(1.0))
    }
}

#[cfg(test)]
mod tests {
    use safecount_core::number::rational::from_float;

    use super::*;
    use crate::Work;

    fn sums(scans: &[(f64, bool)]) -> Sums {
        let mut sums = Sums::new(1);
        for &(rate, surely_applies) in scans {
            sums.add(&Measured {
                surely_applies,
                rate: Interval::point(rate),
                sampled: Interval::point(rate),
                estimate: Some(rate),
                counterexample: None,
                work: Work::default(),
            });
        }
        sums
    }

    #[test]
    fn the_mean_is_rounded_outward() {
        for rates in [[0.1, 0.2, 0.7], [1.0, 0.0, 0.0], [1e-300, 0.0, 0.0]] {
            let bounds = sums(&rates.map(|it| (it, true))).certified(3);
            let [a, b, c] = rates.map(from_float);
            let mean = (a + b + c) / Rational::from(3);
            assert!(from_float(bounds.low) <= mean && mean <= from_float(bounds.high));
            assert!(bounds.width() < 1e-15);
        }
    }

    #[test]
    fn a_safe_scan_that_may_not_apply_does_not_dilute_the_rate() {
        let bounds = sums(&[(1.0, true), (0.0, false)]).certified(2);
        assert_eq!((bounds.low, bounds.high), (0.5, 1.0));
    }
}
