//! Results in float32, against runs that round in other ways than ours, and against closed forms.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use safecount_core::network::{Activation, Head};
use safecount_core::number::rational::{from_float, nearest};
use safecount_core::number::{Interval, Rational};
use safecount_core::query::{Comparison, Formula, Query, Side};

use super::cases::{Case, Kind, at_least, ratio, reaches};
use crate::backend::Backend;
use crate::count::live::{self, Goal, Prepared};
use crate::count::run::Run;
use crate::count::*;

const ACTIVATIONS: [&str; 8] = [
    "relu",
    "leaky_relu(0.1)",
    "clip(-0.3, 0.7)",
    "tanh",
    "sigmoid",
    "elu",
    "silu",
    "softsign",
];

fn with(method: Method, arithmetic: Arithmetic) -> Options {
    Options {
        method,
        arithmetic,
        time_limit: Duration::from_secs(20),
        ..Options::default()
    }
}

/// The first output of a runtime that adds in a random order, and fuses products or not.
fn shuffled_run(case: &Case, input: &[f32], random: &mut Pcg64) -> f32 {
    let activate = |z: f32| match case.activation {
        Activation::Relu => z.max(0.0),
        Activation::Curved(curve) => curve.at(z.into()).0 as f32,
    };
    let mut values = input.to_vec();
    for (index, layer) in case.layers.iter().enumerate() {
        values.extend(input);
        let neuron = |(weights, bias): &(Vec<f64>, f64)| {
            let products = weights.iter().zip(&values).map(|(&w, &x)| (w as f32, x));
            let mut terms: Vec<_> = products.chain([(*bias as f32, 1.0)]).collect();
            terms.shuffle(random);
            let is_fused = random.random_bool(0.5);
            let add = |sum: f32, (w, x): (f32, f32)| {
                if is_fused {
                    w.mul_add(x, sum)
                } else {
                    w * x + sum
                }
            };
            let z = terms.into_iter().fold(0.0, add);
            if index + 1 < case.layers.len() || case.rectifies_outputs {
                activate(z)
            } else {
                z
            }
        };
        values = layer.iter().map(neuron).collect();
    }
    values[0]
}

/// Whether each way to a proof calls the problem safe.
fn proofs(query: &Query) -> Vec<bool> {
    let searches = [Search::Polytopes, Search::Inputs, Search::Abonn];
    let mut proofs = Vec::from(searches.map(|search| {
        let mut options = with(Method::Verify, Arithmetic::Float32);
        (options.search.strategy, options.search.attack) = (Some(search), false);
        options.time_limit = Duration::from_millis(30);
        // Without a search for counterexamples, only the margin stands in the way of `safe`.
        let (cancel, devices) = (
            Cancel::default(),
            Devices::open(Some(Backend::Cpu), 0).unwrap(),
        );
        let budget = Budget::new(&options, &cancel);
        let run = Run::new(query, &options, &budget, &devices, &|_| {});
        let run = run.answering(query, Arithmetic::Float32);
        verify::search(&run, Vec::new());
        run.findings(|findings| findings.shares.is_safe())
    }));
    proofs.push(live_rate(query, Duration::from_millis(5)).high == 0.0);
    proofs
}

fn live_rate(query: &Query, time: Duration) -> Interval {
    let prepared = Prepared::all(&query.network, vec![query.clone()]).unwrap();
    let goal = Goal {
        limit: 0.0,
        tolerance: 1e-3,
        narrowing: time,
        end: Instant::now() + time,
    };
    let question = live::Question {
        prepared: &prepared[0],
        pieces: &Vec::from_iter(0..query.pieces.len()),
        seen: &query.input_ranges(),
        is_safe: false,
    };
    live::count([question], &goal).unwrap()[0].rate
}

#[test]
fn no_proof_excludes_an_output_that_some_order_of_sums_gives() {
    let kinds = [
        Kind::Generic,
        Kind::Redundant,
        Kind::Tied,
        Kind::Scaled,
        Kind::Branched,
    ];
    let mut proved = [0; 4];
    for seed in 0..120 {
        let random = &mut Pcg64::seed_from_u64(seed);
        let mut case = Case::wide(*kinds.choose(random).unwrap(), seed);
        case.activation = Activation::parse(ACTIVATIONS[seed as usize % 8]).unwrap();
        case.rectifies_outputs = seed % 3 == 0;
        let input = [(); 2].map(|()| random.random_range(-0.7f32..0.3));
        // The box is so small that rounding matters more than its width.
        let reach = [Rational::ZERO, ratio(1, 1 << 40)]
            .choose(random)
            .unwrap()
            .clone();
        let side =
            |x: f32| Side::closed(from_float(x.into()) - &reach, from_float(x.into()) + &reach);
        case.sides = input.map(side).into();
        let runs = (0..50).map(|_| shuffled_run(&case, &input, random));
        let highest = f64::from(runs.fold(f32::MIN, f32::max));

        case.forbidden = Formula::Atom(reaches(0, from_float(highest)));
        assert_eq!(proofs(&case.query()), [false; 4], "{seed}: {case:?}");
        case.forbidden = Formula::Atom(reaches(0, from_float(highest + 1e-3)));
        for (count, is_proved) in proved.iter_mut().zip(proofs(&case.query())) {
            *count += usize::from(is_proved);
        }
    }
    assert!(proved.iter().all(|&count| count > 15), "{proved:?}");
}

/// `activation(weight * x)` for each of the weights, with x from 0 to 1.
fn head(activation: &str, weights: &[f64], forbidden: Comparison) -> Case {
    let layer = weights.iter().map(|&weight| (vec![weight], 0.0)).collect();
    Case {
        activation: Activation::parse(activation).unwrap(),
        rectifies_outputs: true,
        ..Case::new(vec![layer], Formula::Atom(forbidden))
    }
}

/// Problems that are safe in real arithmetic, and the share of each that violates in float32.
fn stretches() -> Vec<(Query, f64)> {
    let mut tie = head("tanh", &[20.0, 30.0], at_least(0, 1));
    tie.sides[0].low = ratio(1, 1000);
    let underflow = vec![(vec![0.0], -1.0), (vec![0.0], 0.0), (vec![400.0], 0.0)];
    let underflow = Case::new(vec![underflow], Formula::Atom(at_least(0, 1)));
    let clip = format!("clip(0, {})", f64::from(0.22f32));
    // Float32 has no digits left for x beside 2^26, so their difference is 0.
    let cancelling = vec![
        vec![(vec![1.0], 2f64.powi(26))],
        vec![(vec![-1.0], 2f64.powi(26))],
    ];
    let mut cancelling = Case::new(cancelling, Formula::Atom(reaches(0, ratio(-1, 4))));
    cancelling.sides[0].low = ratio(1, 2);
    vec![
        // The sigmoid rounds to 1 from ln(2^25), and tanh from half of ln(2^26).
        (
            head("sigmoid", &[40.0], reaches(0, Rational::ONE)).query(),
            1.0 - 17.33 / 40.0,
        ),
        (tie.query(), 1.0 - 9.01 / 20.0),
        // The exponential is 0 below ln(2^-150).
        (
            underflow.query_with_head(Head::Softmax),
            1.0 - 103.97 / 400.0,
        ),
        (
            head(&clip, &[2.0], reaches(0, ratio(22, 100))).query(),
            0.89,
        ),
        (cancelling.query(), 1.0),
    ]
}

#[test]
fn a_stretch_is_unsafe_and_within_the_upper_bounds() {
    for (query, share) in stretches() {
        let really = count(&query, &with(Method::Auto, Arithmetic::Real)).unwrap();
        assert_eq!(really.verdict, Verdict::Safe);
        for method in [
            Method::Auto,
            Method::Exact,
            Method::Prove,
            Method::Sample,
            Method::Verify,
        ] {
            let mut options = with(method, Arithmetic::Float32);
            (options.max_rate, options.tolerance) = (Some(0.1), Some(0.01));
            options.time_limit = Duration::from_secs(1);
            let progress = |it: &Report| assert_ne!(it.verdict, Verdict::Safe);
            let report =
                count_with_progress(&query, &options, &Cancel::default(), &progress).unwrap();
            let context = format!("{share} by {method:?}: {report:?}");
            assert_eq!(report.verdict, Verdict::Unsafe, "{context}");
            assert!(!report.counterexamples.is_empty(), "{context}");
            assert!(
                report.closest().upper >= share && report.closest().lower == 0.0,
                "{context}"
            );
            assert!((report.estimate - share).abs() < 0.03, "{context}");
            assert_ne!(report.limit.unwrap().outcome, LimitOutcome::Met);
        }
        assert!(live_rate(&query, Duration::from_millis(20)).high >= share);
    }
}

#[test]
fn safe_regions_keep_out_of_a_stretch() {
    for (query, share) in stretches() {
        for kind in [RegionKind::Boxes, RegionKind::HalfSpaces] {
            let options = RegionOptions {
                kind: Some(kind),
                time_limit: Duration::from_millis(200),
                ..RegionOptions::default()
            };
            let found = regions(&query, &[], &options, &Cancel::default()).unwrap();
            assert!(found.safe.share <= 1.0 - share, "{share}: {found:?}");
            assert_eq!(found.violating.share, 0.0);
        }
    }
    let found = regions(
        &stretches()[0].0,
        &[],
        &RegionOptions::default(),
        &Cancel::default(),
    );
    assert!(found.unwrap().safe.share > 0.3);
}

#[test]
fn a_stretch_gives_as_many_counterexamples_as_are_wanted() {
    let (options, cancel) = (Options::default(), Cancel::default());
    for (query, _) in stretches() {
        let report = count(&query, &options).unwrap();
        let found = many_counterexamples(&query, &report, 500, &options, &cancel).unwrap();
        assert_eq!(found.len(), 500, "{report:?}");
    }
}

#[test]
fn a_head_that_never_saturates_keeps_its_exact_rate_and_its_proof() {
    let mut case = head("tanh", &[1.0, 2.0], at_least(0, 1));
    case.sides[0].low = Rational::NEG_ONE;
    let report = count(&case.query(), &Options::default()).unwrap();
    super::assert_exact(&report, &ratio(1, 2));
    case.sides[0].low = ratio(1, 100);
    let report = count(&case.query(), &Options::default()).unwrap();
    assert_eq!(
        (report.verdict, report.certified.upper),
        (Verdict::Safe, 0.0)
    );
}

#[test]
fn a_proof_needs_room_for_rounding() {
    let counted = |gap: Rational, method| {
        let forbidden = Formula::Atom(reaches(0, ratio(3, 2) + gap));
        let case = Case::new(vec![vec![(vec![1.0, 0.5], 0.0)]], forbidden);
        let (mut options, seen) = (with(method, Arithmetic::Float32), Mutex::new(Vec::new()));
        options.max_rate = Some(0.0);
        let progress = |it: &Report| seen.lock().unwrap().push(it.verdict);
        let report = count_with_progress(&case.query(), &options, &Cancel::default(), &progress);
        assert!(!seen.into_inner().unwrap().contains(&Verdict::Safe));
        report.unwrap()
    };
    for method in [Method::Auto, Method::Exact, Method::Prove, Method::Verify] {
        assert_eq!(counted(ratio(1, 100_000), method).verdict, Verdict::Safe);
        let close = counted(ratio(1, 5_000_000), method);
        assert_eq!(
            (close.verdict, close.stopped),
            (Verdict::Unknown, Some(Stop::Finished))
        );
        assert_eq!(close.limit.unwrap().outcome, LimitOutcome::Undecided);
        assert!(close.note.unwrap().contains("rounding error"));
        // Float32 rounds this limit to 1.5, which one corner reaches.
        let rounded = counted(ratio(1, 100_000_000), method);
        assert_eq!(rounded.verdict, Verdict::Unsafe, "{rounded:?}");
        assert!(rounded.counterexamples[0].output == [1.5] && rounded.estimate < 1e-6);
    }
}

#[test]
fn a_tie_after_a_smooth_layer_has_counterexamples_in_either_arithmetic() {
    // Both ReLUs are 0, and so tie, wherever the inputs add up to at most 20.
    let mut builder = safecount_core::network::Builder::new(40);
    let hidden = builder
        .affine(builder.input(), vec![0.05; 40], vec![-1.0])
        .unwrap();
    let hidden = builder.activate(hidden, Activation::TANH).unwrap();
    let output = builder
        .affine(hidden, vec![1.0, 3.0], vec![0.0; 2])
        .unwrap();
    let output = builder.activate(output, Activation::Relu).unwrap();
    let sides = vec![Side::closed(Rational::ZERO, Rational::ONE); 40];
    let forbidden = Formula::Atom(at_least(0, 1));
    let query = super::cases::query_on(builder.finish(output, Head::None), sides, forbidden);
    for arithmetic in [Arithmetic::Float32, Arithmetic::Real] {
        let options = with(Method::Verify, arithmetic);
        let report = count(&query, &options).unwrap();
        let many = many_counterexamples(&query, &report, 300, &options, &Cancel::default());
        let many = many.unwrap();
        assert!(!report.counterexamples.is_empty() && many.len() == 300);
        let sum = |it: &Counterexample| {
            it.input
                .iter()
                .map(|&x| from_float(x))
                .fold(Rational::ZERO, |a, b| a + b)
        };
        assert!(many.iter().all(|it| nearest(&sum(it)) < 20.0001));
    }
}

#[test]
fn degenerate_networks_finish_with_the_rate_of_real_arithmetic_between_their_bounds() {
    for (kind, seed) in (Kind::ALL.into_iter()).flat_map(|kind| (0..30).map(move |it| (kind, it))) {
        let case = Case::random(kind, seed);
        let truth = super::oracle::solve(&case);
        let report = count(&case.query(), &with(Method::Auto, Arithmetic::Float32)).unwrap();
        let context = format!("{kind:?} {seed}: {report:?}");
        assert!(super::encloses(&report, &truth.rate), "{context}");
        assert!(
            report.verdict != Verdict::Safe || !truth.is_violated,
            "{context}"
        );
        if kind == Kind::Generic {
            assert!(
                report.exact && (report.verdict == Verdict::Safe) != truth.is_violated,
                "{context}"
            );
        }
        assert_eq!(report.stopped, Some(Stop::Finished), "{context}");
    }
}
