//! Problems whose answers are known by reasoning, in dimensions that the oracle cannot reach.

use safecount_core::error::ErrorKind;
use safecount_core::network::Head;
use safecount_core::number::Rational;
use safecount_core::query::{Comparison, Condition, Formula, Piece, Side};

use super::cases::{Case, Layer, at_least, is_best, ratio, reaches};
use super::{assert_exact, counted};
use crate::count::{Verdict, count};

pub(super) fn identity(inputs: usize) -> Layer {
    (0..inputs)
        .map(|i| ((0..inputs).map(|j| f64::from(i == j)).collect(), 0.0))
        .collect()
}

fn factorial(n: usize) -> Rational {
    (1..=n).fold(Rational::ONE, |product, i| product * Rational::from(i))
}

/// The chance that a sum of uniform numbers is at most `limit` (Irwin and Hall).
pub(super) fn sum_at_most(inputs: usize, limit: &Rational) -> Rational {
    let term = |k: usize| {
        let base = (limit - Rational::from(k)).max(Rational::ZERO);
        let power = (0..inputs).fold(Rational::ONE, |product, _| product * &base);
        power * ratio(1 - 2 * (k as i64 % 2), 1) / factorial(k) / factorial(inputs - k)
    };
    (0..=inputs)
        .map(term)
        .fold(Rational::ZERO, |sum, term| sum + term)
}

#[test]
fn a_sum_of_inputs_even_where_the_cut_meets_thousands_of_corners() {
    for inputs in [1, 2, 5, 8, 9, 12, 14] {
        for limit in [ratio(inputs as i64 / 2, 1), ratio(inputs as i64 * 3, 7)] {
            let case = Case::new(
                vec![vec![(vec![1.0; inputs], 0.0)]],
                Formula::Atom(reaches(0, limit.clone())),
            );
            assert_exact(
                &counted(&case.query()),
                &(Rational::ONE - sum_at_most(inputs, &limit)),
            );
        }
    }
}

#[test]
fn inputs_in_order_and_the_largest_input() {
    for inputs in 2..=9 {
        let sorted = Formula::All(
            (1..inputs)
                .map(|i| Formula::Atom(at_least(i, i - 1)))
                .collect(),
        );
        let case = Case::new(vec![identity(inputs), identity(inputs)], sorted);
        assert_exact(
            &counted(&case.query()),
            &(Rational::ONE / factorial(inputs)),
        );
        let forbidden = Formula::Any(vec![is_best(0, inputs), is_best(1, inputs)]);
        assert_exact(
            &counted(&Case { forbidden, ..case }.query()),
            &ratio(2, inputs as i64),
        );
    }
}

#[test]
fn a_cross_polytope_made_of_mirrored_neurons() {
    for inputs in 1..=6 {
        let mirrored = identity(inputs)
            .into_iter()
            .map(|(row, _)| (row.iter().map(|w| -w).collect(), 0.0));
        let layers = vec![
            identity(inputs).into_iter().chain(mirrored).collect(),
            vec![(vec![-1.0; 2 * inputs], 1.0)],
        ];
        let sides = vec![Side::closed(Rational::NEG_ONE, Rational::ONE); inputs];
        let case = Case {
            sides,
            ..Case::new(layers, Formula::Atom(reaches(0, Rational::ZERO)))
        };
        assert_exact(
            &counted(&case.query()),
            &(Rational::ONE / factorial(inputs)),
        );
    }
}

#[test]
fn the_rates_of_all_actions_add_up_to_one() {
    for widths in [&[5, 12, 12, 12, 3][..], &[7, 8, 8, 3], &[2, 150, 40, 3]] {
        let case = Case::dense(widths, 3);
        let reports = [0, 1, 2].map(|action| {
            counted(
                &Case {
                    forbidden: is_best(action, 3),
                    ..case.clone()
                }
                .query(),
            )
        });
        assert!(reports.iter().all(|report| report.exact));
        assert!(
            reports
                .iter()
                .map(|report| report.certified.lower)
                .sum::<f64>()
                <= 1.0
        );
        assert!(
            reports
                .iter()
                .map(|report| report.certified.upper)
                .sum::<f64>()
                >= 1.0
        );
    }
}

#[test]
fn a_violation_at_one_point_is_not_safe() {
    let corner = Case::new(
        vec![vec![(vec![1.0; 3], 0.0)]],
        Formula::Atom(reaches(0, ratio(3, 1))),
    );
    let report = counted(&corner.query());
    assert_eq!(
        (report.verdict, &report.counterexamples[0].input),
        (Verdict::Unsafe, &vec![1.0; 3])
    );
    assert_exact(&report, &Rational::ZERO);

    // -|3x - 1| reaches 0 only at a third, which is no float32.
    let layers = vec![
        vec![(vec![3.0], -1.0), (vec![-3.0], 1.0)],
        vec![(vec![-1.0, -1.0], 0.0)],
    ];
    let report = counted(&Case::new(layers, Formula::Atom(reaches(0, Rational::ZERO))).query());
    assert_eq!(report.verdict, Verdict::Unknown);
    assert!(report.note.unwrap().contains("within rounding error"));
}

#[test]
fn a_violation_too_small_to_sample_is_found() {
    let near = ratio(3, 1) - ratio(1, 10_000);
    let report = counted(
        &Case::new(
            vec![vec![(vec![1.0; 3], 0.0)]],
            Formula::Atom(reaches(0, near)),
        )
        .query(),
    );
    assert_exact(&report, &ratio(1, 6_000_000_000_000));
    assert!(report.certified.lower > 1.6e-13 && !report.counterexamples.is_empty());
}

#[test]
fn counterexamples_are_deep_and_apart() {
    let case = Case::new(vec![identity(3)], Formula::Atom(reaches(0, ratio(1, 2))));
    let found = counted(&case.query()).counterexamples;
    assert_eq!(found.len(), 5);
    for (index, a) in found.iter().enumerate() {
        assert!(a.input[0] > 0.55, "{found:?}");
        for b in &found[..index] {
            assert!(
                a.input
                    .iter()
                    .zip(&b.input)
                    .any(|(a, b)| (a - b).abs() > 0.1),
                "{found:?}"
            );
        }
    }
}

#[test]
fn a_side_without_a_float32_takes_the_nearest_but_must_really_violate() {
    let mut case = Case::new(vec![identity(1)], Formula::Atom(reaches(0, ratio(1, 5))));
    case.sides[0] = Side::closed(ratio(24, 100), ratio(24, 100));
    assert_eq!(
        counted(&case.query()).counterexamples[0].input,
        [f64::from(0.24f32)]
    );

    // The float32 nearest to a tenth is above it.
    case.sides[0] = Side::closed(ratio(1, 10), ratio(1, 10));
    case.forbidden = Formula::Atom(Comparison {
        strict: true,
        ..reaches(0, ratio(1, 10))
    });
    assert_eq!(counted(&case.query()).verdict, Verdict::Safe);
}

#[test]
fn an_open_end_holds_no_counterexample() {
    let mut case = Case::new(vec![identity(1)], Formula::Atom(reaches(0, Rational::ONE)));
    case.sides[0].high_open = true;
    assert_ne!(counted(&case.query()).verdict, Verdict::Unsafe);
}

#[test]
fn pieces_count_by_their_weights_and_flat_ones_only_for_the_verdict() {
    let mut query = Case::new(vec![identity(1)], Formula::Atom(reaches(0, ratio(3, 1)))).query();
    let first = query.pieces[0].clone();
    let piece = |low, high, weight| Piece {
        sides: vec![Side::closed(ratio(low, 1), ratio(high, 1))],
        weight,
        ..first.clone()
    };
    query.pieces = vec![piece(0, 1, ratio(1, 5)), piece(2, 6, ratio(4, 5))];
    assert_exact(&counted(&query), &ratio(3, 5));

    query.pieces = vec![piece(0, 1, Rational::ONE), piece(7, 7, Rational::ZERO)];
    let report = counted(&query);
    assert_eq!(
        (report.verdict, report.certified.upper),
        (Verdict::Unsafe, 0.0)
    );
}

#[test]
fn a_slanted_region_is_the_whole_that_the_rate_is_a_share_of() {
    let inputs = vec![(0, Rational::NEG_ONE), (1, Rational::NEG_ONE)];
    let triangle = |size| {
        Formula::Atom(Comparison {
            inputs: inputs.clone(),
            outputs: vec![],
            constant: size,
            strict: false,
        })
    };
    let query = |within: Condition| {
        let forbidden = Formula::All(vec![within.clone(), Formula::Atom(reaches(0, ratio(1, 2)))]);
        let mut query = Case::new(vec![identity(2)], forbidden).query();
        query.pieces[0].within = within;
        query
    };
    assert_exact(&counted(&query(triangle(Rational::ONE))), &ratio(1, 4));
    let error = count(&query(triangle(Rational::NEG_ONE)), &Default::default()).unwrap_err();
    assert!(error.to_string().contains("no region"), "{error}");

    let flat = Formula::All(vec![
        triangle(Rational::ONE),
        Formula::Atom(Comparison {
            inputs: vec![(0, Rational::ONE), (1, Rational::ONE)],
            outputs: vec![],
            constant: Rational::NEG_ONE,
            strict: false,
        }),
    ]);
    let report = counted(&query(flat));
    assert!(
        report.verdict != Verdict::Safe && !report.exact,
        "{report:?}"
    );
    assert!(report.note.unwrap().contains("without volume"));
}

#[test]
fn a_softmax_keeps_the_best_action_and_refuses_thresholds() {
    let case = Case::new(vec![identity(3)], is_best(1, 3));
    assert_exact(&counted(&case.query_with_head(Head::Softmax)), &ratio(1, 3));
    let threshold = Case {
        forbidden: Formula::Atom(reaches(0, ratio(1, 2))),
        ..case
    };
    let error = count(
        &threshold.query_with_head(Head::Softmax),
        &Default::default(),
    )
    .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
}

#[test]
fn values_beyond_float64_are_not_called_safe() {
    for weight in [1e38, 1e-38] {
        let layers = vec![vec![(vec![weight], 0.0)]; 12];
        let positive = Formula::Atom(Comparison {
            strict: true,
            ..reaches(0, Rational::ZERO)
        });
        let report = counted(&Case::new(layers, positive).query());
        assert!(
            report.verdict != Verdict::Safe && report.certified.upper == 1.0,
            "{report:?}"
        );
    }
}
