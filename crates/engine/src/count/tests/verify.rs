//! Verdicts, against rational arithmetic and known maxima.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use safecount_core::network::Activation;
use safecount_core::number::{Curve, Rational, rational::from_float};
use safecount_core::query::{Formula, Query, Side};

use super::cases::{Case, Kind, ratio, reaches};
use super::{counted, heads, oracle};
use crate::backend::Program;
use crate::circuit::{Circuit, Corners, Model};
use crate::count::{Method, Options, Report, Search, SearchOptions, Stop, Verdict, count};
use crate::search::{Answer, Branching, Order, Task, root_ranges};

const BRANCHING: [Search; 2] = [Search::Abonn, Search::BreadthFirst];

/// With the attack off, so that the search must find any counterexample itself.
fn searching(search: Search) -> Options {
    Options {
        method: Method::Verify,
        arithmetic: crate::Arithmetic::Real,
        search: SearchOptions {
            strategy: Some(search),
            attack: false,
            ..SearchOptions::default()
        },
        ..Options::default()
    }
}

fn searched(query: &Query, search: Search) -> Report {
    count(query, &searching(search)).unwrap()
}

#[track_caller]
fn assert_verdict(report: &Report, is_violated: bool) {
    let expected = if is_violated {
        Verdict::Unsafe
    } else {
        Verdict::Safe
    };
    assert_eq!(
        (report.verdict, report.stopped),
        (expected, Some(Stop::Finished)),
        "{report:#?}"
    );
    assert_eq!(
        report.counterexamples.is_empty(),
        !is_violated,
        "{report:#?}"
    );
}

#[test]
fn no_verdict_is_wrong_and_generic_ones_are_reached() {
    for (kind, seed) in Kind::ALL
        .into_iter()
        .flat_map(|kind| (0..40).map(move |seed| (kind, seed)))
    {
        let case = Case::random(kind, seed);
        let (query, truth) = (case.query(), oracle::solve(&case));
        for search in [Search::Abonn, Search::BreadthFirst, Search::Polytopes] {
            let report = searched(&query, search);
            let wrong = if truth.is_violated {
                Verdict::Safe
            } else {
                Verdict::Unsafe
            };
            assert_ne!(report.verdict, wrong, "{kind:?} {seed} {search:?}");
            let is_flat = truth.is_violated && truth.rate.is_zero();
            if matches!(kind, Kind::Generic | Kind::Branched) && !is_flat {
                assert_verdict(&report, truth.is_violated);
            }
        }
    }
}

/// The greatest first output of a ReLU network, to within 1e-5, by exact counting.
fn maximum(case: &Case) -> f64 {
    let (mut low, mut high) = (-32.0f64, 32.0);
    while high - low > 1e-5 {
        let middle = low.midpoint(high);
        let report = counted(&reaching(case, middle));
        *if report.verdict == Verdict::Safe {
            &mut high
        } else {
            &mut low
        } = middle;
    }
    high
}

fn reaching(case: &Case, level: f64) -> Query {
    let forbidden = Formula::Atom(reaches(0, from_float(level)));
    Case {
        forbidden,
        ..case.clone()
    }
    .query()
}

#[test]
fn branching_decides_limits_just_beside_the_maximum() {
    let mut nodes = 0;
    for seed in 0..8 {
        let case = Case::dense(&[3, 10, 9, 8, 1], seed);
        let top = maximum(&case);
        for search in BRANCHING {
            assert_verdict(&searched(&reaching(&case, top - 1e-4), search), true);
            let report = searched(&reaching(&case, top + 1e-6), search);
            assert_verdict(&report, false);
            nodes += report.work.nodes;
        }
        assert_verdict(
            &searched(&reaching(&case, top - 1e-4), Search::Inputs),
            true,
        );
        assert_verdict(
            &searched(&reaching(&case, top + 1e-4), Search::Inputs),
            false,
        );
    }
    assert!(nodes > 100, "{nodes}");
}

#[test]
fn branching_that_is_paused_at_every_round_neither_loses_nor_repeats_work() {
    for (level, expected) in [(0.99, Answer::Confirmed), (1.01, Answer::Safe)] {
        let query = ring(6, level);
        let (network, piece) = (&query.network, &query.pieces[0]);
        let circuit = Circuit::of(network, Corners::Kept);
        let model = Model::new(&circuit, &piece.sides, &piece.forbidden);
        let program = Program::new(&model, usize::MAX).unwrap();
        let [(whole, _), (paused, calls)] = [false, true].map(|pauses| {
            let (nodes, is_due) = (AtomicU64::new(0), AtomicBool::new(false));
            let task = Task {
                attacks: false,
                bytes: usize::MAX,
                confirm: &|_| level < 1.0,
                count: &|more| {
                    nodes.fetch_add(more, Relaxed);
                    is_due.store(pauses, Relaxed);
                },
                abort: &|| is_due.load(Relaxed),
            };
            let mut branching = Branching::new(&program, Order::BreadthFirst, &|| false).unwrap();
            let answers = std::iter::repeat_with(|| {
                is_due.store(false, Relaxed);
                branching.run(&task)
            });
            let (answer, calls) = answers.zip(1..).find(|it| it.0 != Answer::Aborted).unwrap();
            assert_eq!(answer, expected);
            (nodes.into_inner(), calls)
        });
        assert!(
            (whole / 2..=2 * whole).contains(&paused) && (calls > 1 || level < 1.0),
            "{whole} {paused} {calls}"
        );
    }
}

/// Each column's least and greatest value before its activation, on a grid over two inputs.
fn ranges_on_grid(program: &Program) -> Vec<[f64; 2]> {
    let mut ranges = vec![[f64::MAX, f64::MIN]; program.columns()];
    for point in 0..101 * 101 {
        let mut values = vec![0.0; program.columns()];
        values[..2]
            .copy_from_slice(&[point / 101, point % 101].map(|it| f64::from(it - 50) / 50.0));
        for layer in &program.layers {
            for (output, column) in layer.writes.clone().enumerate() {
                let terms = layer
                    .reads
                    .clone()
                    .map(|it| layer.row(it)[output] * values[it]);
                let sum = layer.bias[output] + terms.sum::<f64>();
                ranges[column] = [ranges[column][0].min(sum), ranges[column][1].max(sum)];
                values[column] = match layer.curve {
                    Some(_) => sum.tanh(),
                    None if layer.rectified[output] => sum.max(0.0),
                    None => sum,
                };
            }
        }
    }
    ranges
}

#[test]
fn refined_ranges_hold_every_value_and_are_far_closer() {
    for (seed, activation) in (0..6).zip([Activation::Relu, Activation::TANH].into_iter().cycle()) {
        let case = Case {
            activation,
            ..Case::dense(&[2, 10, 10, 10, 10, 2], seed)
        };
        let program = case.program();
        let reached = ranges_on_grid(&program);
        let excess = root_ranges(&program, 32).map(|ranges| {
            let excess = |column: usize| {
                let (range, [low, high]) = (ranges[column], reached[column]);
                assert!(range.low <= low && high <= range.high, "{seed} {column}");
                range.width() - (high - low)
            };
            let is_open = |&column: &usize| reached[column][0] < 0.0 && 0.0 < reached[column][1];
            let all: Vec<_> = (2..program.layers.last().unwrap().writes.end)
                .map(|it| (it, excess(it)))
                .collect();
            all.iter()
                .filter(|it| is_open(&it.0))
                .map(|it| it.1)
                .sum::<f64>()
        });
        assert!(excess[1] < 0.7 * excess[0], "{seed}: {excess:?}");
    }
}

#[test]
fn corners_are_branched_on() {
    for case in heads::cornered(12) {
        let truth = oracle::solve(&heads::with_relus(&case));
        let verdict = searched(&case.query(), Search::Abonn).verdict;
        assert_ne!(
            verdict,
            if truth.is_violated {
                Verdict::Safe
            } else {
                Verdict::Unsafe
            },
            "{case:?}"
        );
        assert!(
            verdict == Verdict::Unsafe || truth.rate.is_zero(),
            "{case:?}"
        );
    }
}

#[test]
fn curves_are_branched_on() {
    for (curve, seed) in Curve::EXAMPLES.into_iter().zip(0..) {
        let mut case = Case::dense(&[1, 4, 3, 1], seed);
        case.sides[0] = Side::closed(ratio(-4, 1), ratio(4, 1));
        case.activation = Activation::Curved(curve);
        let network = case.query().network;
        let output = |step: i16| network.forward(&[f32::from(step) / 4000.0])[0];
        let top = f64::from((-16_000..=16_000).map(output).fold(f32::MIN, f32::max));
        assert_verdict(&searched(&reaching(&case, top - 2e-3), Search::Abonn), true);
        assert_verdict(
            &searched(&reaching(&case, top + 2e-3), Search::Abonn),
            false,
        );
    }
}

/// `sum(|x_i + x_(i+1)|) - 2 sum(|x_i|)` around a ring is at most 0, which only branching shows.
fn ring(inputs: usize, level: f64) -> Query {
    let row = |used: &[usize], sign: f64| {
        (
            (0..inputs)
                .map(|at| sign * f64::from(used.contains(&at)))
                .collect(),
            0.0,
        )
    };
    let (mut hidden, mut factors) = (Vec::new(), Vec::new());
    for (at, sign) in (0..4).flat_map(|at| [(at, 1.0), (at, -1.0)]) {
        hidden.extend([row(&[at, (at + 1) % 4], sign), row(&[at], sign)]);
        factors.extend([1.0, -2.0]);
    }
    // The other inputs add at most 1.
    hidden.push((
        (0..inputs)
            .map(|at| f64::from(at >= 4) / (inputs - 4) as f64)
            .collect(),
        0.0,
    ));
    factors.push(1.0);
    let mut case = Case::new(vec![hidden, vec![(factors, 0.0)]], Formula::TRUE);
    case.sides
        .fill(Side::closed(Rational::NEG_ONE, Rational::ONE));
    reaching(&case, level)
}

#[test]
fn count_gives_a_verdict_where_there_are_too_many_inputs_to_count() {
    let report = count(&ring(68, 1.01), &Options::default()).unwrap();
    assert_verdict(&report, false);
    assert!(report.exact && report.work.nodes > 1, "{report:#?}");
    let options = Options {
        tolerance: Some(0.01),
        ..Options::default()
    };
    let report = count(&ring(68, 0.99), &options).unwrap();
    assert!(report.verdict == Verdict::Unsafe && !report.counterexamples.is_empty());
}

#[test]
fn a_violation_in_the_last_piece_is_found_and_all_pieces_must_be_safe() {
    for (last_level, is_violated) in [(0.99, true), (1.01, false)] {
        let mut query = ring(36, 1.01);
        query.pieces.extend(ring(36, last_level).pieces);
        query
            .pieces
            .iter_mut()
            .for_each(|it| it.weight = ratio(1, 2));
        assert_verdict(&searched(&query, Search::Abonn), is_violated);
    }
}

#[test]
fn what_stops_early_is_unknown() {
    let (query, options) = (ring(36, 1.01), searching(Search::Abonn));
    let attack = Options {
        time_limit: Duration::from_millis(200),
        ..searching(Search::Attack)
    };
    let hurried = Options {
        time_limit: Duration::ZERO,
        ..options.clone()
    };
    let cramped = Options {
        memory_limit: 1,
        ..options
    };
    for (options, stop) in [
        (attack, Stop::TimeLimit),
        (hurried, Stop::TimeLimit),
        (cramped, Stop::TooLarge),
    ] {
        let report = count(&query, &options).unwrap();
        assert_eq!(
            (report.verdict, report.stopped),
            (Verdict::Unknown, Some(stop))
        );
    }
}

#[test]
fn a_stop_is_heard_among_many_alternatives() {
    let mut case = Case::dense(&[3, 4, 1], 0);
    let level = |index: i64| Formula::Atom(reaches(0, ratio(100 + index, 1)));
    case.forbidden = Formula::Any((0..500).map(level).collect());
    let (program, nodes) = (case.program(), AtomicU64::new(0));
    let task = Task {
        attacks: false,
        bytes: usize::MAX,
        confirm: &|_| false,
        count: &|more| _ = nodes.fetch_add(more, Relaxed),
        abort: &|| nodes.load(Relaxed) > 100,
    };
    let mut branching = Branching::new(&program, Order::BreadthFirst, &|| false).unwrap();
    assert_eq!(branching.run(&task), Answer::Aborted);
    assert!(nodes.load(Relaxed) < 130);
}

#[test]
fn a_stop_is_heard_in_a_rational_replay() {
    let network = Case::dense(&[3, 4, 1], 0).query().network;
    for is_stopped in [false, true] {
        let input = vec![safecount_core::network::Real::exactly(ratio(1, 3)); 3];
        let output = network.really(input, &|| is_stopped);
        assert_eq!(output[0].exact.is_none(), is_stopped);
    }
}
