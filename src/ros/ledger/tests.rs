use std::time::{Duration, Instant};

use super::*;

type Names = Ledger<&'static str, &'static str, u32>;

/// A higher result is a better one. 7 awaits its limit, and 90 to 99 hold with that percentage.
impl Figures for u32 {
    fn is_as_good_as(&self, other: &Self) -> bool {
        self >= other
    }

    fn has_undecided_limit(&self) -> bool {
        *self == 7
    }

    fn confidence(&self) -> Option<f64> {
        (90..100).contains(self).then(|| f64::from(*self) / 100.0)
    }
}

fn policy(weights: &'static str) -> Entry<&'static str> {
    Ok(Loaded {
        version: weights.into(),
        value: weights,
    })
}

fn source(properties: &'static str) -> Entry<Vec<&'static str>> {
    Ok(Loaded {
        version: properties.into(),
        value: properties.split(' ').collect(),
    })
}

/// A ledger that is counting the weights `old` of `robot` against `wall` from `rules`.
fn counting() -> (Names, Cancel) {
    let mut ledger = Names::new();
    ledger.set_policy("robot", policy("old"), false);
    ledger.set_source("rules", source("wall"));
    let job = ledger.next_job().unwrap();
    ledger.narrow(1);
    (ledger, job.cancel)
}

fn rows(ledger: &Names) -> Vec<String> {
    let rows = ledger.rows().map(|(_, row)| row);
    rows.map(|row| format!("{} {} {:?}", row.policy, row.property, row.state))
        .collect()
}

/// Runs every waiting job, and returns them in the order that they came.
fn drain(ledger: &mut Names) -> Vec<(&'static str, &'static str)> {
    let next = || {
        let job = ledger.next_job()?;
        ledger.finish(Ok(0));
        Some((job.policy, job.property))
    };
    std::iter::from_fn(next).collect()
}

#[test]
fn every_pair_is_counted_once_whichever_came_first() {
    let mut ledger = Names::new();
    ledger.set_policy("b", policy("early"), false);
    ledger.set_source("rules", source("x y"));
    ledger.set_policy("a", policy("late"), false);
    let jobs = [("early", "x"), ("early", "y"), ("late", "x"), ("late", "y")];
    assert_eq!(drain(&mut ledger), jobs);
}

#[test]
fn an_old_result_never_appears_under_new_weights() {
    let (mut ledger, cancel) = counting();
    assert_eq!(rows(&ledger), ["old wall Narrowing(1)"]);
    ledger.set_policy("robot", policy("new"), false);
    assert!(cancel.is_cancelled());
    assert!(ledger.next_job().is_none(), "the old job is still out");
    ledger.narrow(2);
    assert!(ledger.finish(Ok(3)).is_none());
    assert_eq!(rows(&ledger), ["new wall Waiting"]);
    assert_eq!(drain(&mut ledger), [("new", "wall")]);
}

#[test]
fn an_old_result_never_appears_under_a_new_property() {
    let (mut ledger, cancel) = counting();
    ledger.set_source("rules", source("door"));
    assert!(cancel.is_cancelled());
    ledger.finish(Ok(3));
    assert_eq!(rows(&ledger), ["old door Waiting"]);
}

#[test]
fn a_cancelled_count_is_not_final_when_its_weights_come_back() {
    let (mut ledger, _) = counting();
    ledger.set_policy("robot", policy("new"), false);
    ledger.set_policy("robot", policy("old"), false);
    ledger.finish(Ok(3));
    assert_eq!(rows(&ledger), ["old wall Waiting"]);
    assert_eq!(drain(&mut ledger), [("old", "wall")]);
}

#[test]
fn repeats_and_other_ids_do_not_restart_work() {
    let (mut ledger, cancel) = counting();
    let repeat = ledger.set_policy("robot", policy("old"), true);
    assert_eq!(repeat, Change::None);
    assert_eq!(ledger.set_source("rules", source("wall")), Change::None);
    ledger.set_policy("rules", Err("bad".into()), false);
    ledger.set_source("robot", Err("bad".into()));
    assert!(!cancel.is_cancelled());
    ledger.finish(Ok(3));
    assert_eq!(rows(&ledger), ["old wall Finished(3)"]);
    assert!(ledger.next_job().is_none());
}

#[test]
fn a_bad_replacement_removes_the_old_results_until_it_is_mended() {
    let (mut ledger, cancel) = counting();
    ledger.set_policy("robot", Err("truncated".into()), false);
    assert!(cancel.is_cancelled());
    ledger.finish(Ok(3));
    assert!(rows(&ledger).is_empty());
    assert_eq!(ledger.bad_policies().count(), 1);

    ledger.set_policy("robot", policy("old"), false);
    assert_eq!(rows(&ledger), ["old wall Waiting"]);
    assert_eq!(ledger.bad_policies().count(), 0);

    ledger.set_source("rules", Err("misspelt".into()));
    assert!(rows(&ledger).is_empty() && ledger.next_job().is_none());
    assert_eq!(ledger.bad_sources().count(), 1);
}

#[test]
fn withdrawing_a_source_leaves_its_namesake_in_another() {
    let (mut ledger, cancel) = counting();
    ledger.set_source("site", source("wall"));
    assert_eq!(rows(&ledger).len(), 2);
    assert_eq!(ledger.withdraw_source("rules"), Change::Replaced);
    assert_eq!(ledger.withdraw_source("rules"), Change::None);
    assert!(cancel.is_cancelled());
    assert_eq!(rows(&ledger), ["old wall Waiting"]);
}

#[test]
fn a_failed_pair_stays_listed_and_the_next_one_runs() {
    let (mut ledger, _) = counting();
    ledger.set_source("site", source("door"));
    ledger.finish(Err("no fit".into()));
    assert_eq!(drain(&mut ledger), [("old", "door")]);
    assert_eq!(rows(&ledger)[0], r#"old wall Failed("no fit")"#);
}

#[test]
fn a_deployed_policy_goes_first() {
    let mut ledger = Names::new();
    ledger.set_source("rules", source("x"));
    for name in ["a", "b", "c"] {
        ledger.set_policy(name, policy(name), false);
    }
    ledger.set_policy("c", policy("c"), true);
    assert_eq!(drain(&mut ledger), [("c", "x"), ("a", "x"), ("b", "x")]);
}

/// The seconds until the running job is to give way, under a time limit of an hour.
fn turn_left(ledger: &Names) -> Option<u64> {
    let end = ledger.turn_ends(Duration::from_secs(3600))?;
    let left = end.saturating_duration_since(Instant::now());
    Some(left.as_secs_f64().ceil() as u64)
}

/// Makes the running job give way, and returns the weights that are counted next.
fn next_turn(ledger: &mut Names) -> &'static str {
    ledger.give_way();
    assert!(ledger.finish(Ok(50)).is_none());
    ledger.next_job().unwrap().policy
}

#[test]
fn hard_pairs_take_turns_that_grow_and_keep_their_best_figures() {
    let (mut ledger, _) = counting();
    assert_eq!(turn_left(&ledger), None, "nothing waits");
    ledger.set_policy("second", policy("other"), false);
    assert!(turn_left(&ledger).unwrap() <= 2);
    assert_eq!(next_turn(&mut ledger), "other");
    assert_eq!(next_turn(&mut ledger), "old");
    assert!((3..=16).contains(&turn_left(&ledger).unwrap()));
    assert_eq!(ledger.turn_ends(Duration::from_secs(60)), None);
    ledger.narrow(0);
    assert_eq!(rows(&ledger)[0], "old wall Narrowing(1)");
}

#[test]
fn a_deployed_policy_keeps_the_threads_until_its_limit_is_decided() {
    let (mut ledger, _) = counting();
    ledger.set_policy("second", policy("live"), true);
    assert_eq!(turn_left(&ledger), Some(0));
    assert_eq!(next_turn(&mut ledger), "live");
    ledger.narrow(7);
    assert_eq!(turn_left(&ledger), None);
    ledger.set_policy("third", policy("fresh"), false);
    ledger.narrow(8);
    assert_eq!(next_turn(&mut ledger), "fresh");
}

#[test]
fn a_pair_that_is_withdrawn_while_it_gives_way_does_not_come_back() {
    let (mut ledger, _) = counting();
    ledger.give_way();
    assert_eq!(ledger.withdraw_policy("robot"), Change::Replaced);
    assert_eq!(ledger.withdraw_policy("robot"), Change::None);
    ledger.finish(Ok(3));
    assert!(rows(&ledger).is_empty() && ledger.next_job().is_none());
}

#[test]
fn a_stored_result_is_not_counted() {
    let mut ledger = Names::new();
    ledger.set_policy("robot", policy("old"), false);
    ledger.set_source("rules", source("wall door"));
    ledger.restore(|_, property| (*property == "wall").then_some(4));
    assert_eq!(drain(&mut ledger), [("old", "door")]);
    assert_eq!(rows(&ledger)[0], "old wall Finished(4)");
}

#[test]
fn a_result_of_too_low_a_confidence_stands_while_it_is_counted_again_last() {
    let (mut ledger, _) = counting();
    ledger.finish(Ok(90));
    ledger.require_confidence(0.9);
    assert!(ledger.next_job().is_none());
    ledger.require_confidence(0.95);
    ledger.require_confidence(0.95);
    ledger.set_source("site", source("door"));
    assert_eq!(ledger.next_job().unwrap().property, "door");
    ledger.finish(Ok(0));
    assert_eq!(ledger.next_job().unwrap().property, "wall");
    ledger.narrow(99);
    assert_eq!(rows(&ledger)[0], "old wall Finished(90)");
    ledger.finish(Ok(95));
    ledger.require_confidence(0.95);
    assert!(ledger.next_job().is_none());
}
