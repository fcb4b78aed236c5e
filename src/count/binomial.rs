//! Exact (Clopper-Pearson) bounds on a probability, from the number of hits in a number of draws.

use statrs::function::gamma::ln_gamma;

/// The part of a risk that is set aside for the rounding of a tail: `ln_gamma` of 1e11 is good to 1e-3.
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
    let ways = ln_gamma(n + 1.0) - ln_gamma(k + 1.0) - ln_gamma(n - k + 1.0);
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
