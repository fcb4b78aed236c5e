//! Exact (Clopper-Pearson) bounds on a probability, from the number of hits in a number of draws.

use libm::lgamma;

/// The part of a risk that is set aside for the rounding of a tail: `lgamma` of 1e11 is good to 1e-3.
const ROUNDING: f64 = 0.02;

/// A probability above this gives so few hits with a chance of at most `risk`.
pub(super) fn upper(hits: u64, draws: u64, risk: f64) -> f64 {
    if hits >= draws {
        return 1.0;
    }
    // Non-negative floats sort as their bits do, so this ends on neighbouring floats or near enough.
    let (mut low, mut high) = ((hits as f64 / draws as f64).to_bits(), 1f64.to_bits());
    while high - low > 1 << 8 {
        let middle = low.midpoint(high);
        if at_most(hits, draws, f64::from_bits(middle)) > risk * (1.0 - ROUNDING) {
            low = middle;
        } else {
            high = middle;
        }
    }
    f64::from_bits(high)
}

/// A probability below this gives so many hits with a chance of at most `risk`.
pub(super) fn lower(hits: u64, draws: u64, risk: f64) -> f64 {
    (1.0 - upper(draws - hits, draws, risk))
        .next_down()
        .max(0.0)
}

/// The chance of at most `hits`, for a probability of at least `hits / draws`, where the terms fall.
fn at_most(hits: u64, draws: u64, probability: f64) -> f64 {
    let (k, n) = (hits as f64, draws as f64);
    let ways = lgamma(n + 1.0) - lgamma(k + 1.0) - lgamma(n - k + 1.0);
    let first = (ways + k * probability.ln() + (n - k) * (-probability).ln_1p()).exp();
    let odds = (1.0 - probability) / probability;
    let (mut term, mut sum) = (1.0, 1.0);
    for count in (1..=hits).rev().map(|count| count as f64) {
        term *= count / (n - count + 1.0) * odds;
        sum += term;
        if term < 1e-12 * sum || first == 0.0 {
            break;
        }
    }
    first * sum
}

#[cfg(test)]
mod tests {
    use super::{lower, upper};

    /// Hits `k`, draws `n`, risk `r`, and SciPy's `beta.ppf(r, k, n - k + 1)` and `beta.isf(r, k + 1, n - k)`.
    #[rustfmt::skip]
    const SCIPY: [(u64, u64, f64, f64, f64); 16] = [
        (0, 1, 0.25, 0.0, 0.75),
        (1, 1, 0.25, 0.25, 1.0),
        (0, 1_000_000, 0.005, 0.0, 5.298303330489367e-06),
        (1_000_000, 1_000_000, 0.005, 0.9999947016966695, 1.0),
        (1, 2, 0.4, 0.22540333075851665, 0.7745966692414834),
        (7, 256, 5e-05, 0.0036327814245316285, 0.0904294842790332),
        (255, 256, 1e-18, 0.8375858089401106, 1.0),
        (3, 10_000_000, 0.005, 3.3786341680649235e-08, 1.0977473116067014e-06),
        (3, 10_000_000, 1e-18, 1.8171216000264762e-13, 5.154050752536286e-06),
        (50_000_000, 100_000_000, 0.005, 0.499871203537281, 0.500128796462719),
        (50_000_000, 100_000_000, 1e-15, 0.49960292779728876, 0.5003970722027112),
        (64, 1_000_000_000, 5e-05, 3.7461489312189717e-08, 1.0117450836263604e-07),
        (280_183_981, 1_000_000_000, 5e-05, 0.28012873078175304, 0.2802392358012382),
        (999_999_998, 1_000_000_000, 1e-09, 0.9999999733277137, 0.9999999999999553),
        (0, 50_000_000_000, 5e-05, 0.0, 1.9806975103110673e-10),
        (12_345_678_901, 50_000_000_000, 5e-05, 0.24690607522475957, 0.2469210809207723),
    ];

    #[test]
    fn bounds_lie_just_outside_those_of_scipy() {
        for (hits, draws, risk, low, high) in SCIPY {
            let slack = 0.02 * (high - low);
            let (ours_low, ours_high) = (lower(hits, draws, risk), upper(hits, draws, risk));
            assert!(
                (low - slack..=low).contains(&ours_low)
                    && (high..=high + slack).contains(&ours_high),
                "{hits} of {draws} at {risk}: {ours_low} to {ours_high}, not {low} to {high}"
            );
        }
    }

    #[test]
    fn no_draws_say_nothing() {
        assert_eq!((lower(0, 0, 0.1), upper(0, 0, 0.1)), (0.0, 1.0));
    }
}
