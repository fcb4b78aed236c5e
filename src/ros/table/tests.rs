use std::time::{Duration, Instant};

use super::*;

type Names = Table<&'static str, &'static str, u32>;

/// A higher result is a better one. 5 is an estimate, 7 awaits its limit, and 90 to 99 hold with that percentage.
impl Figures for u32 {
    fn is_as_good_as(&self, other: &Self) -> bool {
        self >= other
    }

    fn is_estimate(&self) -> bool {
        *self == 5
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

fn itself(_: &&str, property: &&'static str) -> Option<&'static str> {
    Some(property)
}

/// A table that is counting the weights `old` of `robot` against `wall` from `rules`.
fn counting() -> (Names, Cancel) {
    let mut table = Names::new();
    table.set_policy("robot", policy("old"), false);
    table.set_source("rules", source("wall"), itself);
    let job = table.next_job().unwrap();
    table.narrow(1);
    (table, job.cancel)
}

fn rows(table: &Names) -> Vec<String> {
    let rows = table.rows().map(|(_, row)| row);
    rows.map(|row| format!("{} {} {:?}", row.policy, row.property, row.state))
        .collect()
}

/// Runs every waiting job, and returns them in the order that they came.
fn drain(table: &mut Names) -> Vec<(&'static str, &'static str)> {
    let next = || {
        let job = table.next_job()?;
        table.finish(Ok(0));
        Some((job.policy, job.property))
    };
    std::iter::from_fn(next).collect()
}

#[test]
fn every_pair_is_counted_once_whichever_came_first() {
    let mut table = Names::new();
    table.set_policy("b", policy("early"), false);
    table.set_source("rules", source("x y"), itself);
    table.set_policy("a", policy("late"), false);
    let jobs = [("early", "x"), ("early", "y"), ("late", "x"), ("late", "y")];
    assert_eq!(drain(&mut table), jobs);
}

#[test]
fn an_old_result_never_appears_under_new_weights() {
    let (mut table, cancel) = counting();
    assert_eq!(rows(&table), ["old wall Narrowing(1)"]);
    table.set_policy("robot", policy("new"), false);
    assert!(cancel.is_cancelled());
    assert!(table.next_job().is_none(), "the old job is still out");
    table.narrow(2);
    assert!(table.finish(Ok(3)).is_none());
    assert_eq!(rows(&table), ["new wall Waiting"]);
    assert_eq!(drain(&mut table), [("new", "wall")]);
}

#[test]
fn an_old_result_never_appears_under_a_new_property() {
    let (mut table, cancel) = counting();
    table.set_source("rules", source("door"), itself);
    assert!(cancel.is_cancelled());
    table.finish(Ok(3));
    assert_eq!(rows(&table), ["old door Waiting"]);
}

#[test]
fn a_cancelled_count_is_not_final_when_its_weights_come_back() {
    let (mut table, _) = counting();
    table.set_policy("robot", policy("new"), false);
    table.set_policy("robot", policy("old"), false);
    table.finish(Ok(3));
    assert_eq!(rows(&table), ["old wall Waiting"]);
    assert_eq!(drain(&mut table), [("old", "wall")]);
}

#[test]
fn repeats_and_other_ids_do_not_restart_work() {
    let (mut table, cancel) = counting();
    let repeat = table.set_policy("robot", policy("old"), true);
    assert_eq!(repeat, Change::None);
    assert_eq!(
        table.set_source("rules", source("wall"), itself),
        Change::None
    );
    table.set_policy("rules", Err("bad".into()), false);
    table.set_source("robot", Err("bad".into()), itself);
    assert!(!cancel.is_cancelled());
    table.finish(Ok(3));
    assert_eq!(rows(&table), ["old wall Finished(3)"]);
    assert!(table.next_job().is_none());
}

#[test]
fn a_bad_replacement_removes_the_old_results_until_it_is_mended() {
    let (mut table, cancel) = counting();
    table.set_policy("robot", Err("truncated".into()), false);
    assert!(cancel.is_cancelled());
    table.finish(Ok(3));
    assert!(rows(&table).is_empty());
    assert_eq!(table.bad_policies().count(), 1);

    table.set_policy("robot", policy("old"), false);
    assert_eq!(rows(&table), ["old wall Waiting"]);
    assert_eq!(table.bad_policies().count(), 0);

    table.set_source("rules", Err("misspelt".into()), itself);
    assert!(rows(&table).is_empty() && table.next_job().is_none());
    assert_eq!(table.bad_sources().count(), 1);
}

#[test]
fn withdrawing_a_source_leaves_its_namesake_in_another() {
    let (mut table, cancel) = counting();
    table.set_source("site", source("wall"), itself);
    assert_eq!(rows(&table).len(), 2);
    assert_eq!(table.withdraw_source("rules"), Change::Replaced);
    assert_eq!(table.withdraw_source("rules"), Change::None);
    assert!(cancel.is_cancelled());
    assert_eq!(rows(&table), ["old wall Waiting"]);
}

#[test]
fn a_failed_pair_stays_listed_and_the_next_one_runs() {
    let (mut table, _) = counting();
    table.set_source("site", source("door"), itself);
    table.finish(Err("no fit".into()));
    assert_eq!(drain(&mut table), [("old", "door")]);
    assert_eq!(rows(&table)[0], r#"old wall Failed("no fit")"#);
}

#[test]
fn a_deployed_policy_goes_first() {
    let mut table = Names::new();
    table.set_source("rules", source("x"), itself);
    for name in ["a", "b", "c"] {
        table.set_policy(name, policy(name), false);
    }
    table.set_policy("c", policy("c"), true);
    assert_eq!(drain(&mut table), [("c", "x"), ("a", "x"), ("b", "x")]);
}

/// The seconds until the running job is to give way, under a time limit of an hour.
fn turn_left(table: &Names) -> Option<u64> {
    let end = table.turn_ends(Duration::from_secs(3600))?;
    let left = end.saturating_duration_since(Instant::now());
    Some(left.as_secs_f64().ceil() as u64)
}

/// Makes the running job give way, and returns the weights that are counted next.
fn next_turn(table: &mut Names) -> &'static str {
    table.give_way();
    assert!(table.finish(Ok(50)).is_none());
    table.next_job().unwrap().policy
}

#[test]
fn hard_pairs_take_turns_that_grow_and_keep_their_best_figures() {
    let (mut table, _) = counting();
    assert_eq!(turn_left(&table), None, "nothing waits");
    table.set_policy("second", policy("other"), false);
    assert!(turn_left(&table).unwrap() <= 2);
    assert_eq!(next_turn(&mut table), "other");
    assert_eq!(next_turn(&mut table), "old");
    assert!((3..=16).contains(&turn_left(&table).unwrap()));
    assert_eq!(table.turn_ends(Duration::from_secs(60)), None);
    table.narrow(0);
    assert_eq!(rows(&table)[0], "old wall Narrowing(1)");
}

#[test]
fn a_deployed_policy_keeps_the_threads_until_its_limit_is_decided() {
    let (mut table, _) = counting();
    table.set_policy("second", policy("live"), true);
    assert_eq!(turn_left(&table), Some(0));
    assert_eq!(next_turn(&mut table), "live");
    table.narrow(7);
    assert_eq!(turn_left(&table), None);
    table.set_policy("third", policy("fresh"), false);
    table.narrow(8);
    assert_eq!(next_turn(&mut table), "fresh");
}

#[test]
fn a_pair_that_is_withdrawn_while_it_gives_way_does_not_come_back() {
    let (mut table, _) = counting();
    table.give_way();
    assert_eq!(table.withdraw_policy("robot"), Change::Replaced);
    assert_eq!(table.withdraw_policy("robot"), Change::None);
    table.finish(Ok(3));
    assert!(rows(&table).is_empty() && table.next_job().is_none());
}

#[test]
fn a_stored_result_is_not_counted() {
    let mut table = Names::new();
    table.set_policy("robot", policy("old"), false);
    table.set_source("rules", source("wall door"), itself);
    table.restore(|_, property| (*property == "wall").then_some(4));
    assert_eq!(drain(&mut table), [("old", "door")]);
    assert_eq!(rows(&table)[0], "old wall Finished(4)");
}

#[test]
fn a_result_of_too_low_a_confidence_stands_while_it_is_counted_again_last() {
    let (mut table, _) = counting();
    table.finish(Ok(90));
    table.require_confidence(0.9);
    assert!(table.next_job().is_none());
    table.require_confidence(0.95);
    table.require_confidence(0.95);
    table.set_source("site", source("door"), itself);
    assert_eq!(table.next_job().unwrap().property, "door");
    table.finish(Ok(0));
    assert_eq!(table.next_job().unwrap().property, "wall");
    table.narrow(99);
    assert_eq!(rows(&table)[0], "old wall Finished(90)");
    table.finish(Ok(95));
    table.require_confidence(0.95);
    assert!(table.next_job().is_none());
}

#[test]
fn every_pair_gets_an_estimate_before_any_gets_a_turn() {
    let mut table = Names::new();
    table.set_source("rules", source("wall"), itself);
    for name in ["a", "b"] {
        table.set_policy(name, policy(name), false);
    }
    table.next_job().unwrap();
    assert_eq!(turn_left(&table), Some(2), "it has no estimate yet");
    table.narrow(5);
    assert!(turn_left(&table).unwrap() <= 1);
    assert_eq!(next_turn(&mut table), "b");
    table.narrow(5);
    assert_eq!(turn_left(&table), Some(2), "all have an estimate");
    table.set_policy("c", policy("c"), false);
    assert_eq!(next_turn(&mut table), "c");
    assert_eq!(next_turn(&mut table), "a");
    table.narrow(5);
    assert_eq!(turn_left(&table), Some(2));
}

#[test]
fn editing_one_property_keeps_the_results_the_count_and_the_turns_of_its_siblings() {
    let mut table = Names::new();
    table.set_policy("robot", policy("old"), false);
    table.set_source("rules", source("done running edited waiting"), itself);
    table.next_job().unwrap();
    table.finish(Ok(3));
    let job = table.next_job().unwrap();
    table.narrow(1);
    table.set_source("rules", source("waiting changed done running"), itself);
    assert!(!job.cancel.is_cancelled());
    table.narrow(2);
    let expected = [
        "waiting Waiting",
        "changed Waiting",
        "done Finished(3)",
        "running Narrowing(2)",
    ];
    assert_eq!(rows(&table), expected.map(|it| format!("old {it}")));
    assert_eq!(table.finish(Ok(4)).unwrap().1.property, "running");
    assert_eq!(drain(&mut table), [("old", "waiting"), ("old", "changed")]);
}
