use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use safecount_core::number::Rational;
use safecount_core::number::rational::from_float;
use safecount_core::storage::{Survives, write_atomically};
use serde_json::json;

use super::baseline::against_baseline;
use super::key::Names;
use super::rounds::{deciding_terms, round_confidence};
use super::*;
use crate::count::{Bounds, Evidence, LimitOutcome, Report, StatisticalBounds, Stop, Verdict};
use crate::{Policy, Problem, Properties};

fn rate(lower: f64, upper: f64) -> Rate {
    Rate {
        estimate: lower,
        bounds: Bounds { lower, upper },
        certified: Bounds { lower, upper },
        verdict: if lower > 0.0 {
            Verdict::Unsafe
        } else {
            Verdict::Unknown
        },
        finished: true,
    }
}

fn term(weight: f64, rate: Rate) -> Term {
    Term {
        weight,
        rate: Some(rate),
    }
}

fn key() -> Key {
    let names = Names {
        question: "0".repeat(64),
        attempt: "1".repeat(64),
    };
    Key {
        names: names.clone(),
        names_in_version_1: names,
        is_float32: true,
        property: "wall".into(),
        max_rate: Some(0.5f64.to_bits()),
    }
}

fn problem() -> Problem {
    let policy = Policy::load("examples/careful.policy.yaml").unwrap();
    let properties = Properties::load("examples/navigation.properties.yaml").unwrap();
    properties.iter().next().unwrap().resolve(&policy).unwrap()
}

/// What an entry of version 1 holds.
fn stored_report() -> Report {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("results-v1/00").join("0".repeat(62));
    write_atomically(&path, include_bytes!("result-v1.txt"), Survives::Crash).unwrap();
    Store::open(&folder)
        .unwrap()
        .get(&key(), &problem())
        .unwrap()
}

#[test]
fn the_true_score_and_position_lie_within_the_bounds() {
    let mut random = Pcg64::seed_from_u64(1);
    for order in [Order::Mean, Order::Worst].repeat(100) {
        let weights = [(); 3].map(|()| 10f64.powi(random.random_range(-2..2)) / 3.0);
        let (mut policies, mut truths) = (Vec::new(), Vec::new());
        for _ in 0..8 {
            let rates = [(); 3].map(|()| random.random_range(0.2..0.8));
            let slack = [0.0, 0.01, 0.2][random.random_range(0..3)];
            let mut blur = || slack * random.random::<f64>();
            policies.push(
                [0, 1, 2].map(|it| term(weights[it], rate(rates[it] - blur(), rates[it] + blur()))),
            );
            let sum = |parts: [Rational; 3]| parts.into_iter().fold(Rational::ZERO, |a, b| a + b);
            let parts = [0, 1, 2].map(|it| from_float(weights[it]) * from_float(rates[it]));
            truths.push(match order {
                Order::Mean => sum(parts) / sum(weights.map(from_float)),
                Order::Worst => from_float(rates.into_iter().fold(0.0, f64::max)),
            });
        }
        for place in super::places(&policies, order) {
            let (truth, bounds) = (&truths[place.index], place.score.bounds);
            assert!(from_float(bounds.lower) <= *truth && *truth <= from_float(bounds.upper));
            let position = 1 + truths.iter().filter(|other| *other < truth).count();
            let possible = place.possible[0]..=place.possible[1];
            assert!(possible.contains(&position) && possible.contains(&place.rank));
            assert!(place.tied || place.rank == position);
        }
    }
}

#[test]
fn a_missing_or_unfinished_count_lifts_no_policy() {
    let cut_short = Rate {
        finished: false,
        ..rate(0.0, 0.95)
    };
    let missing = Term {
        weight: 1e-9,
        rate: None,
    };
    let policies = [
        vec![term(1.0, rate(0.0, 0.0)), missing],
        vec![],
        vec![term(1.0, cut_short)],
        vec![term(1.0, rate(0.9, 0.9))],
    ];
    let places = super::places(&policies, Order::Mean);
    let ranks: Vec<_> = places
        .iter()
        .map(|it| (it.index, it.rank, it.score.bounds.upper))
        .collect();
    assert_eq!(ranks[..2], [(3, 1, 0.9), (2, 2, 0.95)]);
    assert!(ranks[2..].iter().all(|it| it.1 > 2 && it.2 == 1.0));
}

#[test]
fn the_risks_of_all_rounds_of_all_pairs_stay_within_the_tables() {
    let risk = |confidence| Rational::ONE - from_float(confidence);
    for (confidence, pairs) in [(0.99, 1), (0.99, 64), (0.9, 72), (0.999_999, 3000)] {
        let rounds = (0..20).map(|round| risk(round_confidence(confidence, pairs, round)));
        let spent = rounds.fold(Rational::ZERO, |a, b| a + b) * Rational::from(pairs);
        assert!(spent <= risk(confidence) && spent * Rational::from(2) > risk(confidence));
    }
}

#[test]
fn only_wide_terms_of_policies_within_reach_of_a_rival_decide() {
    let policies = [
        vec![term(1.0, rate(0.0, 0.1)), term(1.0, rate(0.0, 0.0))],
        vec![term(1.0, rate(0.4, 0.401)), term(1.0, rate(0.6, 0.6))],
        vec![term(1.0, rate(0.1, 0.3)), term(1.0, rate(0.8, 0.81))],
    ];
    let deciding = |order| {
        let places = super::places(&policies, order);
        let terms = |place: &Place| {
            let rivals = places.iter().filter(|it| it.index != place.index);
            deciding_terms(place, &policies[place.index], order, rivals)
        };
        places.iter().map(terms).collect::<Vec<_>>()
    };
    assert_eq!(deciding(Order::Mean), [vec![], vec![], vec![0]]);
    assert!(deciding(Order::Worst).iter().all(Vec::is_empty));
}

#[test]
fn a_baseline_is_met_only_on_evidence() {
    use LimitOutcome::{Exceeded, Met, Undecided};
    let with = |verdict| Rate {
        verdict,
        ..rate(0.0, 0.0)
    };
    let safe = with(Verdict::Safe);
    for (own, baseline, margin, outcome) in [
        (rate(0.1, 0.2), rate(0.2, 0.3), 0.0, Met),
        (rate(0.1, 0.21), rate(0.2, 0.3), 0.0, Undecided),
        (rate(0.31, 0.4), rate(0.2, 0.3), 0.0, Exceeded),
        (rate(0.31, 0.4), rate(0.2, 0.3), 0.1, Undecided),
        (rate(1.0 - 1e-12, 1.0), rate(1.0 - 1e-12, 1.0), 0.0, Met),
        (rate(2e-10, 3e-10), rate(0.0, 1e-10), 0.0, Exceeded),
        (with(Verdict::Unsafe), safe, 0.0, Exceeded),
        (with(Verdict::Unknown), safe, 0.0, Undecided),
        (with(Verdict::Unsafe), safe, 0.01, Met),
        (safe, rate(0.0, 1.0), 0.0, Met),
    ] {
        assert_eq!(
            against_baseline(&own, &baseline, margin).outcome,
            outcome,
            "{own:?} {baseline:?}"
        );
    }
}

#[test]
fn a_recount_narrows_the_bounds_and_loses_nothing() {
    let round = |lower: f64, upper: f64, confidence: f64| {
        let mut round = serde_json::to_value(stored_report()).unwrap();
        round["work"] = json!({"boxes": 1, "samples": 2, "nodes": 3});
        round["certified"] = json!({"lower": 0, "upper": 1});
        round["statistical"] = json!({"lower": lower, "upper": upper, "confidence": confidence});
        serde_json::from_value::<Report>(round).unwrap()
    };
    let (mut known, mut later) = (round(0.3, 0.6, 0.875), round(0.28, 0.45, 0.9375));
    (later.verdict, later.stopped) = (Verdict::Unknown, Some(Stop::Cancelled));
    later.counterexamples.clear();
    known.add_recount(later);
    let StatisticalBounds {
        lower,
        upper,
        confidence,
        ..
    } = known.statistical.unwrap();
    assert_eq!((lower, upper, known.estimate), (0.3, 0.45, 0.3));
    assert!((0.8124..=0.8125).contains(&confidence));
    assert_eq!(
        (known.verdict, known.counterexamples.len()),
        (Verdict::Unsafe, 1)
    );
    assert_eq!(known.stopped, Some(Stop::Finished));
    assert_eq!(
        [known.work.boxes, known.work.samples, known.work.nodes],
        [2, 4, 6]
    );
    assert_eq!(known.limit.unwrap().decided_by, Some(Evidence::Statistical));
}

#[test]
fn an_entry_of_version_1_is_read_and_judged_anew() {
    let report = stored_report();
    assert_eq!((&*report.property, report.certified.upper), ("wall", 0.25));
    assert_eq!(report.counterexamples[0].situation.actions, ["forward"]);
    assert_eq!(report.limit.unwrap().outcome, LimitOutcome::Met);
}

#[test]
fn only_an_exact_result_serves_other_settings() {
    let mut harder = key();
    harder.names.attempt = "2".repeat(64);
    for (stopped, exact, served) in [
        (None, true, [false, false]),
        (Some(Stop::Cancelled), true, [false, false]),
        (Some(Stop::TimeLimit), true, [true, false]),
        (Some(Stop::Finished), false, [true, false]),
        (Some(Stop::Finished), true, [true, true]),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&folder).unwrap();
        let mut report = stored_report();
        (report.stopped, report.exact) = (stopped, exact);
        store.put(&key(), &report).unwrap();
        assert_eq!(
            [&key(), &harder].map(|key| store.get(key, &problem())),
            served.map(|it| it.then(|| report.clone()))
        );
    }
}

#[test]
fn other_users_may_read_a_stored_file_as_they_may_any_new_one() {
    let folder = tempfile::tempdir().unwrap();
    let [stored, plain] = ["stored", "plain"].map(|name| folder.path().join(name));
    write_atomically(&stored, b"", Survives::Crash).unwrap();
    std::fs::write(&plain, b"").unwrap();
    let [stored, plain] = [stored, plain].map(|it| it.metadata().unwrap().permissions());
    assert_eq!(stored, plain);
}
