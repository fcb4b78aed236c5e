//! Counting a pair again for closer bounds: which pairs, at what confidence, and what is known afterwards.

use super::{Order, Place, Term, pair_confidence};
use crate::backend::Work;
use crate::count::{Bounds, EXACT_WIDTH, Report, StatisticalBounds, Stop, Verdict};
use crate::number::Interval;

/// Narrowing a width does little while another that matters as much is this many times as large.
const NEGLIGIBLE: f64 = 4.0;

/// The confidence for look number `look`, from 0, at one of `pairs` pairs.
///
/// The first look gets half of the pair's risk, and each later one half of what is left. So the
/// bounds of all looks at all pairs hold together, whichever of them are taken.
pub fn look_confidence(confidence: f64, pairs: usize, look: u32) -> f64 {
    pair_confidence(
        confidence,
        pairs.saturating_mul(2usize.saturating_pow(look + 1)),
    )
}

/// Adds what a later count of the same pair found. Nothing that was known is lost.
pub fn add_look(known: &mut Report, later: Report) {
    let interval = |it: Bounds| Interval::new(it.lower, it.upper);
    let certified = interval(known.certified).intersect(interval(later.certified));
    let looks = [known.statistical, later.statistical];
    let statistical = looks.iter().any(Option::is_some).then(|| {
        let (mut rate, mut confidence) = (certified, Interval::new(1.0, 1.0));
        for look in looks.into_iter().flatten() {
            rate = rate.intersect(Interval::new(look.lower, look.upper));
            let risk = Interval::new(1.0, 1.0) - Interval::new(look.confidence, look.confidence);
            confidence = confidence - risk;
        }
        // Bounds that miss each other come from unlucky draws, and add nothing.
        let rate = if rate.low <= rate.high {
            rate
        } else {
            certified
        };
        StatisticalBounds {
            lower: rate.low,
            upper: rate.high,
            confidence: confidence.low,
        }
    });
    if width(&later) < width(known) {
        (known.estimate, known.method, known.backend) =
            (later.estimate, later.method, later.backend);
        if !matches!(later.stopped, Some(Stop::TimeLimit | Stop::Cancelled)) {
            (known.stopped, known.note) = (later.stopped, later.note);
        }
    }
    if known.verdict == Verdict::Unknown {
        known.verdict = later.verdict;
    }
    if later.counterexamples.len() > known.counterexamples.len() {
        known.counterexamples = later.counterexamples;
    }
    known.certified = Bounds {
        lower: certified.low,
        upper: certified.high,
    };
    known.exact = certified.width() <= EXACT_WIDTH;
    known.statistical = statistical;
    let closest = known.closest();
    known.estimate = known.estimate.max(closest.lower).min(closest.upper);
    known.seconds += later.seconds;
    let Work {
        boxes,
        samples,
        nodes,
    } = later.work;
    known.work.boxes += boxes;
    known.work.samples += samples;
    known.work.nodes += nodes;
    apply_limit(known, known.limit.map(|limit| limit.max_rate));
}

fn width(report: &Report) -> f64 {
    super::Rate::from(report).width()
}

/// Judges the report's bounds against `max_rate`, in place of any earlier limit.
pub fn apply_limit(report: &mut Report, max_rate: Option<f64>) {
    report.apply_limit(max_rate);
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
