//! What the default method makes of problems within and beyond exact counting.

use std::sync::Mutex;
use std::time::Duration;

use safecount_core::number::{Rational, rational::nearest};
use safecount_core::query::{Comparison, Formula};

use super::cases::{Case, Layer, ratio, reaches};
use super::closed_forms::{identity, sum_at_most};
use super::{counted, encloses};
use crate::count::{
    Cancel, Evidence, LimitOutcome, Method, Options, Report, Stop, Verdict, count,
    count_with_progress,
};

/// The sum of `|x - 1/2|` over the inputs reaches `limit`. Each term is uniform from 0 to 1/2.
pub(super) fn far_from_the_centre(inputs: usize, limit: Rational) -> Case {
    let shifted = |sign: f64| -> Layer {
        identity(inputs)
            .into_iter()
            .map(|(row, _)| (row.iter().map(|w| sign * w).collect(), -sign / 2.0))
            .collect()
    };
    let layers = vec![
        [shifted(1.0), shifted(-1.0)].concat(),
        vec![(vec![1.0; 2 * inputs], 0.0)],
    ];
    Case::new(layers, Formula::Atom(reaches(0, limit)))
}

fn with_tolerance(case: &Case, tolerance: f64, max_rate: Option<f64>) -> Report {
    count(
        &case.query(),
        &Options {
            tolerance: Some(tolerance),
            max_rate,
            ..Options::default()
        },
    )
    .unwrap()
}

#[test]
fn within_reach_it_is_the_exact_method() {
    let query = Case::dense(&[4, 14, 14, 14, 2], 3).query();
    let report = count(&query, &Options::default()).unwrap();
    assert_eq!((report.method, report.statistical), (Method::Exact, None));
    assert_eq!(report.certified, counted(&query).certified);
}

#[test]
fn beyond_reach_both_kinds_of_bounds_hold_and_samples_decide_a_limit() {
    let rate = Rational::ONE - sum_at_most(30, &ratio(16, 1));
    let report = with_tolerance(&far_from_the_centre(30, ratio(8, 1)), 0.02, Some(0.5));
    let bounds = report.statistical.unwrap();
    assert!(
        encloses(&report, &rate) && (bounds.lower..=bounds.upper).contains(&nearest(&rate)),
        "{report:?}"
    );
    assert_eq!(
        (report.method, report.stopped),
        (Method::Auto, Some(Stop::Tolerance))
    );
    assert!(bounds.upper - bounds.lower <= 0.02 && !report.counterexamples.is_empty());
    let limit = report.limit.unwrap();
    assert_eq!(
        (limit.outcome, limit.decided_by),
        (LimitOutcome::Met, Some(Evidence::Statistical))
    );
}

#[test]
fn gradients_find_a_violation_that_no_sample_would_hit() {
    // The rate is 0.2^40 / 40!, about 1e-76.
    let case = far_from_the_centre(40, ratio(199, 10));
    for method in [Method::Auto, Method::Prove] {
        let options = Options {
            method,
            tolerance: Some(1.0),
            max_rate: Some(0.0),
            time_limit: Duration::from_secs(30),
            ..Options::default()
        };
        let report = count(&case.query(), &options).unwrap();
        assert_eq!(report.verdict, Verdict::Unsafe, "{report:?}");
        assert_eq!(report.limit.unwrap().outcome, LimitOutcome::Exceeded);
    }
}

#[test]
fn a_tolerance_that_samples_meet_does_not_cost_the_verdict() {
    for inputs in [3, 40] {
        for (limit, verdict) in [(-1, Verdict::Unsafe), (1, Verdict::Safe)] {
            let case = far_from_the_centre(inputs, ratio(inputs as i64 * 500 + limit, 1000));
            assert_eq!(with_tolerance(&case, 0.1, None).verdict, verdict);
        }
    }
}

#[test]
fn many_inputs_can_be_proved_safe_but_never_by_samples() {
    let query = far_from_the_centre(40, ratio(41, 2)).query();
    let report = count(&query, &Options::default()).unwrap();
    assert_eq!(
        (report.verdict, report.exact),
        (Verdict::Safe, true),
        "{report:?}"
    );

    let options = Options {
        method: Method::Sample,
        tolerance: Some(0.01),
        ..Options::default()
    };
    let report = count(&query, &options).unwrap();
    assert_eq!(
        (report.verdict, report.certified.upper),
        (Verdict::Unknown, 1.0)
    );
}

#[test]
fn a_slanted_region_of_many_inputs_divides_both_kinds_of_bounds() {
    let inputs = vec![(0, Rational::ONE), (1, Rational::NEG_ONE)];
    let half = Formula::Atom(Comparison {
        inputs,
        outputs: vec![],
        ..reaches(0, Rational::ZERO)
    });
    let mut query = far_from_the_centre(20, ratio(11, 2)).query();
    let piece = &mut query.pieces[0];
    piece.forbidden = Formula::All(vec![half.clone(), piece.forbidden.clone()]);
    piece.within = half;
    let report = count(
        &query,
        &Options {
            tolerance: Some(0.02),
            ..Options::default()
        },
    )
    .unwrap();
    let (rate, bounds) = (
        Rational::ONE - sum_at_most(20, &ratio(11, 1)),
        report.statistical.unwrap(),
    );
    assert!(
        encloses(&report, &rate) && (bounds.lower..=bounds.upper).contains(&nearest(&rate)),
        "{report:?}"
    );
}

#[test]
fn the_first_progress_report_already_has_an_estimate() {
    let (cancel, first) = (Cancel::default(), Mutex::new(None));
    let progress = |report: &Report| {
        first.lock().unwrap().get_or_insert(report.estimate);
        cancel.cancel();
    };
    let query = far_from_the_centre(30, ratio(8, 1)).query();
    let last = count_with_progress(&query, &Options::default(), &cancel, &progress).unwrap();
    let rate = 1.0 - nearest(&sum_at_most(30, &ratio(16, 1)));
    assert!((first.into_inner().unwrap().unwrap() - rate).abs() < 0.03);
    assert_eq!(last.stopped, Some(Stop::Cancelled));
}
