//! A lower bound on a share, from trials whose expectation is at most that share.
//!
//! The product of the trials, each divided by the share, is a non-negative supermartingale. By
//! Ville's inequality it ever reaches `1 / risk` with a chance of at most `risk`. So the geometric
//! mean of the first `k` trials, times `risk^(1/k)`, is a bound for every `k` at once. The published
//! bound has their minimum in place of that mean, which is never higher.
//!
//! One trial of 0 would make either 0. So a small cushion, fixed beforehand, is added to each trial
//! and taken off the bound.

/// Covers the rounding of a million logarithms, their mean, and its power.
const ROUNDING: f64 = 1e-6;

/// The cushion's size beside a guess at the share.
const CUSHION: f64 = 1.0 / 32.0;

/// A series is given up if its first trials, this many, are all 0.
const PATIENCE: u32 = 16;

pub(super) struct Series {
    /// What beta times the number of trials must reach.
    bits: f64,
    least_beta: f64,
    cushion: f64,
    trials: u32,
    logarithms: f64,
    has_volume: bool,
}

impl Series {
    /// `guess` must not depend on the trials. A poor one costs width, and no confidence.
    pub(super) fn new(risk: f64, beta: Option<f64>, guess: f64) -> Self {
        Self {
            bits: -risk.log2(),
            least_beta: beta.unwrap_or(0.0),
            cushion: CUSHION * guess.max(0.0),
            trials: 0,
            logarithms: 0.0,
            has_volume: false,
        }
    }

    pub(super) fn add(&mut self, trial: f64) {
        self.trials += 1;
        self.has_volume |= trial > 0.0;
        self.logarithms += (trial + self.cushion).min(f64::MAX).log2();
    }

    /// Whether more trials are worth their time. Without a cushion, after one trial of 0 every later bound is 0.
    pub(super) fn is_promising(&self) -> bool {
        self.logarithms.is_finite() && (self.has_volume || self.trials < PATIENCE)
    }

    pub(super) fn bound(&self) -> f64 {
        let trials = f64::from(self.trials);
        let beta = self.least_beta.max(self.bits / trials);
        let bound = (self.logarithms / trials - beta - ROUNDING).exp2() - self.cushion;
        if bound >= f64::MIN_POSITIVE {
            bound.min(1.0)
        } else {
            0.0
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_pcg::Pcg64;

    use super::Series;

    #[test]
    fn equal_trials_give_the_published_bound() {
        let mut series = Series::new(0.5f64.powi(7), Some(0.02), 0.0);
        assert_eq!(series.bound(), 0.0);
        for trials in 1..=400 {
            series.add(0.25);
            let published = 0.25 * (-(7.0 / f64::from(trials)).max(0.02)).exp2();
            assert!((published * 0.99999..published).contains(&series.bound()));
        }
        series.add(0.0);
        assert!(series.bound() == 0.0 && !series.is_promising());
    }

    #[test]
    fn a_cushion_outlives_a_trial_of_zero() {
        let mut series = Series::new(0.005, None, 0.25);
        (0..400).for_each(|trial| series.add(if trial == 3 { 0.0 } else { 0.25 }));
        assert!((0.24..0.25).contains(&series.bound()), "{}", series.bound());
    }

    /// All or nothing is the worst case: three doublings in a row have a chance of an eighth.
    #[test]
    fn the_highest_bound_of_a_series_fails_as_often_as_its_risk_at_worst() {
        let mut random = Pcg64::seed_from_u64(0);
        let mut fails = || {
            let mut series = Series::new(0.126, None, 0.0);
            (0..50).any(|_| {
                series.add(if random.random() { 0.2 } else { 0.0 });
                series.bound() > 0.1
            })
        };
        let failures = (0..10_000).filter(|_| fails()).count();
        assert!((1150..1350).contains(&failures), "{failures}");
    }
}
