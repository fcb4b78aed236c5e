//! Counting a pair again for closer bounds: which pairs, and at what confidence.

use super::{Order, Place, Term, pair_confidence};
use crate::count::EXACT_WIDTH;

/// Narrowing a width does little while another that matters as much is this many times as large.
const NEGLIGIBLE: f64 = 4.0;

/// The confidence for round number `round`, from 0, of one of `pairs` pairs.
///
/// The first round gets half of the pair's risk, and each later one half of what is left. So the
/// bounds of all rounds of all pairs hold together, whichever of them are counted.
pub fn round_confidence(confidence: f64, pairs: usize, round: u32) -> f64 {
    pair_confidence(
        confidence,
        pairs.saturating_mul(2usize.saturating_pow(round + 1)),
    )
}

/// The positions of the terms whose closer bounds could separate a policy from one of its `rivals`.
pub fn deciding_terms<'a>(
    place: &Place,
    terms: &[Term],
    order: Order,
    mut rivals: impl Iterator<Item = &'a Place>,
) -> Vec<usize> {
    let own = place.score.bounds;
    let is_within_reach = |rival: &Place| {
        let other = rival.score.bounds;
        let overlaps = other.lower <= own.upper && own.lower <= other.upper;
        overlaps && NEGLIGIBLE * (own.upper - own.lower) >= other.upper - other.lower
    };
    if own.upper - own.lower <= EXACT_WIDTH || !rivals.any(is_within_reach) {
        return Vec::new();
    }
    let doubt = |term: &Term| match (term.rate, order) {
        (None, _) => 0.0,
        (Some(rate), Order::Mean) => term.weight * rate.width(),
        (Some(rate), Order::Worst) => rate.bounds.upper - own.lower,
    };
    let most = terms.iter().map(doubt).fold(0.0, f64::max);
    let matters = |index: &usize| NEGLIGIBLE * doubt(&terms[*index]) > most;
    (0..terms.len()).filter(matters).collect()
}
