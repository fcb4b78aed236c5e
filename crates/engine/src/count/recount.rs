//! What is known after counting the same query again.

use safecount_core::number::Interval;

use super::{Bounds, EXACT_WIDTH, Report, StatisticalBounds, Stop, Verdict};
use crate::backend::Work;

impl<S> Report<S> {
    /// Adds what a later count of the same pair found. Nothing that was known is lost.
    pub fn add_recount(&mut self, later: Self) {
        let width = |it: &Self| it.closest().upper - it.closest().lower;
        let interval = |it: Bounds| Interval::new(it.lower, it.upper);
        let certified = interval(self.certified).intersect(interval(later.certified));
        let looks = [self.statistical, later.statistical];
        let statistical = looks.iter().any(Option::is_some).then(|| {
            let (mut rate, mut confidence) = (certified, Interval::new(1.0, 1.0));
            for look in looks.into_iter().flatten() {
                rate = rate.intersect(Interval::new(look.lower, look.upper));
                let risk =
                    Interval::new(1.0, 1.0) - Interval::new(look.confidence, look.confidence);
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
        if width(&later) < width(self) {
            (self.estimate, self.method, self.backend) =
                (later.estimate, later.method, later.backend);
            if !matches!(later.stopped, Some(Stop::TimeLimit | Stop::Cancelled)) {
                (self.stopped, self.note) = (later.stopped, later.note);
            }
        }
        if self.verdict == Verdict::Unknown {
            self.verdict = later.verdict;
        }
        if later.counterexamples.len() > self.counterexamples.len() {
            self.counterexamples = later.counterexamples;
        }
        self.certified = Bounds {
            lower: certified.low,
            upper: certified.high,
        };
        self.exact = certified.width() <= EXACT_WIDTH;
        self.statistical = statistical;
        let closest = self.closest();
        self.estimate = self.estimate.max(closest.lower).min(closest.upper);
        self.seconds += later.seconds;
        let Work {
            boxes,
            samples,
            nodes,
        } = later.work;
        self.work.boxes += boxes;
        self.work.samples += samples;
        self.work.nodes += nodes;
        self.apply_limit(self.limit.map(|limit| limit.max_rate));
    }
}
