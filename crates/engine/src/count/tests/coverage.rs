//! Statistical bounds miss a known rate no more often than their confidence allows, and a seed
//! gives the same bounds on any number of threads.

use std::time::Duration;

use safecount_core::number::Rational;
use safecount_core::query::{Comparison, Formula, Piece, Query, Side};

use super::cases::{Case, is_best, ratio, reaches};
use crate::backend::{Backend, Devices};
use crate::count::budget::Budget;
use crate::count::run::Run;
use crate::count::sample::Sampling;
use crate::count::{Cancel, Evidence, Method, Options, Report, Stop, count};

const CONFIDENCE: f64 = 0.5;

/// The first of some inputs is the largest, at a rate of one over their number.
pub(super) fn first_is_largest(inputs: usize) -> Query {
    let neuron = |i: usize| ((0..inputs).map(|j| f64::from(i == j)).collect(), 0.0);
    let identity: Vec<_> = (0..inputs).map(neuron).collect();
    Case::new(vec![identity.clone(), identity], is_best(0, inputs)).query()
}

/// A sum of 20 inputs is above its mean at a rate of a half.
fn half_space() -> Query {
    let layers = vec![vec![(vec![1.0; 20], 0.0)]];
    Case::new(layers, Formula::Atom(reaches(0, ratio(10, 1)))).query()
}

/// An odd function of 20 inputs is positive at a rate of a half. Boxes cannot bound it.
fn odd_function() -> Query {
    let mut case = Case::dense(&[20, 16, 1], 1);
    let negated = |weights: &[f64]| weights.iter().map(|it| -it).collect::<Vec<_>>();
    let mirrored: Vec<_> = case.layers[0]
        .iter()
        .map(|it| (negated(&it.0), it.1))
        .collect();
    case.layers[0].extend(mirrored);
    let weights = &case.layers[1][0].0;
    case.layers[1][0] = ([weights.clone(), negated(weights)].concat(), 0.0);
    case.forbidden = Formula::Atom(reaches(0, Rational::ZERO));
    case.query()
}

/// The first of two inputs is the larger in all of one box and an eighth of another of twice its size.
pub(super) fn two_boxes() -> (Query, f64) {
    let mut query = first_is_largest(2);
    let side = |low: i64, high: i64| Side::closed(ratio(low, 1), ratio(high, 1));
    let piece = |sides: [Side; 2], weight: Rational| Piece {
        sides: sides.into(),
        weight,
        ..query.pieces[0].clone()
    };
    query.pieces = vec![
        piece([side(3, 5), side(0, 1)], ratio(1, 3)),
        piece([side(0, 2), side(1, 3)], ratio(2, 3)),
    ];
    (query, 5.0 / 12.0)
}

/// Where the first input is at least the second, it is the largest at twice the usual rate.
fn slanted(inputs: usize) -> (Query, f64) {
    let mut query = first_is_largest(inputs);
    let piece = &mut query.pieces[0];
    piece.within = Formula::Atom(Comparison {
        inputs: vec![(0, Rational::ONE), (1, Rational::NEG_ONE)],
        outputs: Vec::new(),
        constant: Rational::ZERO,
        strict: false,
    });
    piece.forbidden = Formula::all([piece.within.clone(), piece.forbidden.clone()]);
    (query, 2.0 / inputs as f64)
}

fn options(method: Method, tolerance: Option<f64>) -> Options {
    Options {
        method,
        tolerance,
        backend: Some(Backend::Cpu),
        confidence: CONFIDENCE,
        counterexamples: 1,
        time_limit: Duration::from_secs(600),
        ..Options::default()
    }
}

fn counting(cuts: u32, trials: u32, samples: u32) -> Options {
    let mut options = options(Method::Counting, None);
    options.counting.cuts = Some(cuts);
    options.counting.trials = Some(trials);
    options.counting.samples = Some(samples);
    options
}

/// Returns the misses. The bounds must be at most `width` apart on average, or they would say nothing.
#[track_caller]
fn assert_covers(rate: f64, seeds: u64, width: f64, report: impl Fn(u64) -> Report) -> u64 {
    let (mut misses, mut widths) = (0, 0.0);
    for seed in 0..seeds {
        let report = report(seed);
        let (certified, bounds) = (report.certified, report.statistical.unwrap());
        assert!(
            certified.lower <= rate + 1e-15 && rate - 1e-15 <= certified.upper,
            "{report:?}"
        );
        misses += u64::from(rate < bounds.lower - 1e-15 || bounds.upper + 1e-15 < rate);
        widths += (bounds.upper - bounds.lower) / seeds as f64;
    }
    assert!(
        misses as f64 <= (1.0 - CONFIDENCE) * seeds as f64 && widths <= width,
        "{misses} misses in {seeds}, at a mean width of {widths}"
    );
    misses
}

fn seeded(query: &Query, options: &Options, seed: u64) -> Report {
    count(
        query,
        &Options {
            seed,
            ..options.clone()
        },
    )
    .unwrap()
}

#[test]
fn samples_that_stop_at_a_tolerance() {
    let options = options(Method::Sample, Some(0.02));
    let mut misses = 0;
    for (query, rate) in [(first_is_largest(5), 0.2), two_boxes(), slanted(5)] {
        misses += assert_covers(rate, 150, 0.02, |seed| {
            let report = seeded(&query, &options, seed);
            assert_eq!(report.stopped, Some(Stop::Tolerance));
            report
        });
    }
    assert!(misses > 0, "these seeds cannot show a miss");
}

/// Stopping as soon as the bounds leave a limit near the rate is the way to make them miss it.
#[test]
fn samples_that_stop_at_a_limit() {
    for (method, inputs, seeds) in [(Method::Sample, 5, 150), (Method::Auto, 17, 40)] {
        let (query, rate) = (first_is_largest(inputs), 1.0 / inputs as f64);
        let mut options = options(method, Some(1.0));
        for max_rate in [rate - 0.007, rate + 0.007] {
            options.max_rate = Some(max_rate);
            assert_covers(rate, seeds, 0.03, |seed| {
                let report = seeded(&query, &options, seed);
                assert_eq!(
                    report.limit.unwrap().decided_by,
                    Some(Evidence::Statistical)
                );
                report
            });
        }
    }
}

#[test]
fn auto_beyond_exact_counting() {
    let options = options(Method::Auto, Some(0.02));
    for (query, rate) in [(first_is_largest(17), 1.0 / 17.0), (odd_function(), 0.5)] {
        assert_covers(rate, 60, 0.02, |seed| seeded(&query, &options, seed));
    }
}

/// The last stage of `auto`, after few enough boxes that the samples still matter.
#[test]
fn samples_of_the_undecided_boxes() {
    for (query, rate) in [(first_is_largest(3), 1.0 / 3.0), two_boxes()] {
        assert_covers(rate, 150, 0.02, |seed| {
            let options = Options {
                seed,
                whole_boxes: true,
                ..options(Method::Auto, Some(0.02))
            };
            let (cancel, devices) = (
                Cancel::default(),
                Devices::open(options.backend, 0).unwrap(),
            );
            let budget = Budget::new(&options, &cancel);
            let run = Run::new(&query, &options, &budget, &devices, &|_| {});
            let frontier = |piece: usize| {
                let mut dispatcher = run
                    .compiled
                    .dispatcher(run.compiled.program(piece).unwrap(), 1 << 20);
                (0..10).for_each(|_| _ = dispatcher.refine(&|| false));
                dispatcher.take_frontier()
            };
            let frontiers: Vec<_> = (0..query.pieces.len()).map(frontier).collect();
            assert!(frontiers.iter().any(|it| it.open_share() > 0.0));
            assert!(frontiers.iter().any(|it| it.settled().low > 0.0));
            let mut sampling = Sampling::new(&run, &frontiers, 1, run.risk).unwrap();
            run.finish(sampling.continue_until(|_| false).into())
        });
    }
}

/// Few samples make the cuts poor and the trials wild, which must cost width and not confidence.
#[test]
fn counting_with_poor_cuts() {
    let mut misses = 0;
    for (query, rate) in [(first_is_largest(3), 1.0 / 3.0), two_boxes(), slanted(3)] {
        for options in [counting(4, 1, 4), counting(6, 12, 60)] {
            misses += assert_covers(rate, 80, 0.9, |seed| seeded(&query, &options, seed));
        }
    }
    assert!(misses > 0, "these seeds cannot show a miss");
}

#[test]
fn counting_that_stops_early() {
    let (query, rate) = (first_is_largest(3), 1.0 / 3.0);
    for (tolerance, max_rate) in [
        (0.15, None),
        (1.0, Some(rate - 0.05)),
        (1.0, Some(rate + 0.1)),
    ] {
        let options = Options {
            tolerance: Some(tolerance),
            max_rate,
            ..counting(8, 200, 500)
        };
        assert_covers(rate, 50, 0.4, |seed| seeded(&query, &options, seed));
    }
}

#[test]
fn counting_with_leaves_of_boxes() {
    let (query, mut options) = (half_space(), counting(10, 6, 200));
    options.counting.beta = Some(0.34);
    assert_covers(0.5, 40, 0.4, |seed| seeded(&query, &options, seed));
}

#[test]
fn a_seed_gives_the_same_bounds_on_one_thread_and_on_three() {
    let mut automatic = options(Method::Counting, None);
    automatic.counting.trials = Some(2);
    for (query, options) in [
        (odd_function(), options(Method::Sample, Some(0.005))),
        (two_boxes().0, options(Method::Sample, Some(0.005))),
        (odd_function(), options(Method::Auto, Some(0.005))),
        (first_is_largest(4), counting(9, 20, 20_000)),
        (
            half_space(),
            Options {
                time_limit: Duration::from_secs(60),
                ..automatic.clone()
            },
        ),
        (Case::dense(&[3, 8, 8, 2], 5).query(), automatic),
    ] {
        let bounds = |threads: usize, seed: u64| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads);
            let report = pool
                .build()
                .unwrap()
                .install(|| seeded(&query, &options, seed));
            (
                report.statistical.unwrap(),
                report.estimate,
                report.certified,
            )
        };

        let alone = bounds(1, 0);
        assert_eq!(alone, bounds(3, 0), "{:?}", options.method);
        assert_ne!(alone, bounds(3, 1), "{:?}", options.method);
    }
}
