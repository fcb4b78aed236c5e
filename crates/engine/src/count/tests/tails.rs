//! Boxes that are bounded by tails, and their portfolio with worst cases.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use safecount_core::network::Activation;
use safecount_core::number::{Curve, Rational, rational::from_float};
use safecount_core::query::Formula;

use super::auto::far_from_the_centre;
use super::boxes::holds;
use super::cases::{Case, Kind, ratio, reaches};
use super::closed_forms::sum_at_most;
use super::{counted, encloses, oracle};
use crate::backend::{Backend, Bounding, Devices, Dispatcher, Refinement, Rule};
use crate::count::{Method, Options, Report, Stop, count};

const BYTES: usize = 1 << 28;

fn cpu() -> Devices {
    Devices::open(Some(Backend::Cpu), 0).unwrap()
}

fn dispatcher<'a>(devices: &'a Devices, case: &Case, rule: Rule) -> Dispatcher<'a> {
    (devices.dispatcher(case.program(), Bounding::default(), BYTES)).ruled(rule, BYTES)
}

/// The refinement after each batch, until this many boxes are bounded.
fn refined(case: &Case, rule: Rule, boxes: u64) -> Vec<Refinement> {
    let devices = cpu();
    let mut dispatcher = dispatcher(&devices, case, rule);
    let first = dispatcher.refine(&|| false);
    let next =
        |it: &Refinement| (it.open > 0 && it.bounded < boxes).then(|| dispatcher.refine(&|| false));
    std::iter::successors(Some(first), next).collect()
}

fn proved(case: &Case, tolerance: f64, memory_limit: usize, threads: usize) -> Report {
    let options = Options {
        method: Method::Prove,
        backend: Some(Backend::Cpu),
        tolerance: Some(tolerance),
        time_limit: std::time::Duration::from_secs(600),
        memory_limit,
        ..Options::default()
    };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    (pool.unwrap().install(|| count(&case.query(), &options))).unwrap()
}

/// Forbids the first output to reach a quantile of its samples, and returns the share that do.
fn at_quantile(case: &mut Case, samples: usize, quantile: f64) -> f64 {
    let mut random = Pcg64::seed_from_u64(3);
    let activate = |z: f64| match case.activation {
        Activation::Relu => z.max(0.0),
        Activation::Curved(curve) => curve.reference(z),
    };
    let output = |_| {
        let mut values: Vec<f64> =
            (case.sides.iter().map(|_| random.random_range(-1.0..1.0))).collect();
        for (index, layer) in case.layers.iter().enumerate() {
            if index > 0 {
                values = values.into_iter().map(activate).collect();
            }
            let sum = |row: &[f64]| row.iter().zip(&values).map(|(w, x)| w * x).sum::<f64>();
            values = layer.iter().map(|(row, bias)| bias + sum(row)).collect();
        }
        values[0]
    };
    let mut outputs: Vec<f64> = (0..samples).map(output).collect();
    outputs.sort_by(f64::total_cmp);
    let limit = outputs[(quantile * samples as f64) as usize] + 1e-9;
    case.forbidden = Formula::Atom(reaches(0, from_float(limit)));
    outputs.iter().filter(|&&it| it >= limit).count() as f64 / samples as f64
}

#[test]
fn degenerate_networks_are_enclosed_after_every_batch() {
    for kind in Kind::ALL {
        for seed in 0..super::rational::cases() / 5 {
            let case = Case::random(kind, seed);
            let program = case.program();
            if program.dimension == 0 || program.constant().is_some() {
                continue;
            }
            let truth = oracle::solve(&case);
            for refinement in refined(&case, Rule::Tails, 150) {
                let context = format!("{kind:?} {seed}: {refinement:?}");
                assert!(holds(&refinement, &truth.rate), "{context}");
                assert!(
                    refinement.share.high > 0.0 || !truth.is_violated,
                    "false safe: {context}"
                );
            }
        }
    }
}

#[test]
fn deeper_networks_agree_with_exact_counts_and_beat_worst_cases() {
    let shapes: [&[usize]; 4] = [
        &[1, 20, 20, 1],
        &[2, 9, 17, 9, 9, 1],
        &[4, 14, 14, 1],
        &[7, 11, 1],
    ];
    for (widths, seed) in shapes.into_iter().cycle().zip(0..12) {
        let mut case = Case::dense(widths, seed);
        at_quantile(&mut case, 100, [0.05, 0.5, 0.9][seed as usize / 4]);
        let exact = counted(&case.query()).certified;
        let standings = refined(&case, Rule::Tails, 300);
        for Refinement { share, .. } in &standings {
            let context = format!("{widths:?} {seed}: {share:?} against {exact:?}");
            assert!(
                share.low <= exact.upper && exact.lower <= share.high,
                "{context}"
            );
        }
        let last = standings[standings.len() - 1];
        let worst = refined(&case, Rule::Worst(Bounding::default()), last.bounded);
        let widths = (last.share.width(), worst[worst.len() - 1].share.width());
        assert!(
            case.sides.len() < 4 || widths.0 < widths.1,
            "{seed}: {widths:?}"
        );
    }
}

#[test]
fn curves_agree_with_samples() {
    const SAMPLES: usize = 10_000;
    for (curve, seed) in Curve::EXAMPLES.into_iter().zip(0..) {
        for (widths, quantile, width) in [(&[2, 9, 5, 1][..], 0.3, 0.05), (&[9, 6, 1], 0.95, 0.6)] {
            let mut case = Case::dense(widths, seed);
            case.activation = Activation::Curved(curve);
            let rate = at_quantile(&mut case, SAMPLES, quantile);
            let error = 4.0 * (rate * (1.0 - rate) / SAMPLES as f64).sqrt();
            let share = refined(&case, Rule::Tails, 300).pop().unwrap().share;
            let context = format!("{curve:?} {widths:?}: {share:?} against {rate}");
            assert!(
                share.low <= rate + error && rate - error <= share.high,
                "{context}"
            );
            assert!(share.width() < width, "{context}");
        }
    }
}

#[test]
fn forty_inputs_are_bounded_where_worst_cases_say_nothing() {
    for limit in [2, 16] {
        let case = far_from_the_centre(40, ratio(limit, 1));
        let rate = Rational::ONE - sum_at_most(40, &ratio(2 * limit, 1));
        let worst = refined(&case, Rule::Worst(Bounding::default()), 20);
        assert!(worst[worst.len() - 1].share.width() > 0.99);
        let report = proved(&case, 0.5, BYTES, 1);
        assert!(encloses(&report, &rate), "{report:?}");
        assert_eq!(report.stopped, Some(Stop::Tolerance));
    }
}

#[test]
fn an_abort_at_any_moment_loses_nothing() {
    let case = Case::dense(&[3, 5, 4, 3], 1);
    let (devices, rate) = (cpu(), oracle::solve(&case).rate);
    let mut dispatcher = dispatcher(&devices, &case, Rule::Tails);
    for patience in (0..40).chain([usize::MAX; 3]) {
        let asked = AtomicUsize::new(0);
        let refinement = dispatcher.refine(&|| asked.fetch_add(1, Relaxed) >= patience);
        assert!(holds(&refinement, &rate), "{patience}: {refinement:?}");
    }
    let frontier = dispatcher.take_frontier();
    let (settled, open) = (frontier.settled(), frontier.open_share());
    assert!(from_float(settled.low) <= rate && rate <= from_float(settled.high + open));
    assert!(open < 0.9, "{open}");
}

#[test]
fn the_portfolio_ends_alike_on_any_number_of_threads() {
    let case = Case::dense(&[4, 14, 14, 14, 2], 3);
    let [one, three] = [1, 3].map(|threads| proved(&case, 0.03, BYTES, threads));
    assert_eq!((one.certified, one.work), (three.certified, three.work));
    assert_eq!(one.stopped, Some(Stop::Tolerance));
}

#[test]
fn scratch_space_counts_against_the_memory_limit() {
    let case = Case::dense(&[1000, 2, 2], 1);
    let scratch = Rule::Worst(Bounding::default()).scratch_bytes(&case.program());
    assert!(scratch > 1000 * 1000 * size_of::<f64>());
    let cramped = proved(&case, 1.0, scratch, 1);
    assert_eq!(
        (cramped.stopped, cramped.work.boxes),
        (Some(Stop::TooLarge), 0)
    );
    assert!(proved(&case, 1.0, 2 * scratch, 1).work.boxes > 0);
}
