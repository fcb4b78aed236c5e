//! `beams: any`, against closed forms and against counting the cells of a grid.

use std::ops::RangeInclusive;
use std::time::Duration;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use safecount::{Method, Options, Policy, Verdict};

use crate::{assert_rate, assert_refused, count, resolve, rule, summary, tiny};

/// Beams at 0, 1, 2, ... degrees that read up to 4 m. The only action is the last beam's reading.
fn robot(beams: usize, encoded: &str) -> Policy {
    let last = (0..beams).map(|beam| f32::from(beam == beams - 1));
    let description = format!(
        "observation:
  - lidar: {{beams: {beams}, angles_deg: [0, {}], range_m: [0, 4], encoded: {encoded}}}
actions: {{continuous: [{{name: last, range: [0, 4], encoded: {encoded}}}]}}",
        beams - 1
    );
    let network = tiny::network(&[vec![last.collect()]], None);
    Policy::from_bytes("robot", &network, Some(&description)).unwrap()
}

fn lidar(entries: &str, never: &str) -> String {
    rule(&format!(
        "when: {{lidar: [{entries}]}}, never: {{last: {never}}}"
    ))
}

#[test]
fn overlaps_count_once() {
    // The last beam is in range in a share p of the box, and some beam in 1 - (1 - p)^n of it.
    for (beams, range, share) in [
        (3, "[0, 1]", 0.25_f64),
        (3, "[1, 2]", 0.25),
        (7, "[1, 2]", 0.25),
        (7, "[0.5, 3.5]", 0.75),
        (7, "[1, 1.000004]", 1e-6),
    ] {
        let never = format!("{{between: {range}}}");
        let text = lidar(&format!("{{range_m: {range}, beams: any}}"), &never);
        let rate = share / -((-share).ln_1p() * beams as f64).exp_m1();
        let report = count(&robot(beams, "[0, 1]"), &text);
        let (low, high) = (report.certified.lower, report.certified.upper);
        assert!(low - 1e-12 <= rate && rate <= high + 1e-12, "{report:?}");
        assert!(report.exact, "{report:?}");
    }
}

#[test]
fn wide_sectors_take_few_boxes_unless_they_are_sparse() {
    let policy = robot(100, "[1, 0]");
    for (range, share, boxes) in [
        ("[0, 0.1]", 0.025_f64, 1),
        ("[1, 1.02]", 0.005, 1),
        ("[0, 0.000004]", 1e-6, 100),
        ("[1, 1.000004]", 1e-6, 100),
    ] {
        let never = format!("{{between: {range}}}");
        let text = lidar(&format!("{{range_m: {range}, beams: any}}"), &never);
        let problem = resolve(&policy, &text).unwrap();
        assert_eq!(summary(&problem)["boxes"].as_array().unwrap().len(), boxes);
        let mut options = Options::default();
        (options.method, options.tolerance) = (Method::Sample, Some(0.01));
        options.time_limit = Duration::from_secs(600);
        let report = safecount::count(&problem, &options).unwrap();
        let (bounds, rate) = (
            report.statistical.unwrap(),
            share / (1.0 - (1.0 - share).powi(100)),
        );
        assert!(bounds.lower <= rate && rate <= bounds.upper, "{report:?}");
        assert!(bounds.upper - bounds.lower <= 0.01);
    }
}

#[test]
fn a_single_value_gives_one_face_for_each_beam() {
    let text = lidar("{range_m: 1, beams: any}", "{at_most: 1}");
    assert_rate(&robot(4, "[0, 1]"), &text, 0.25 + 0.75 * 0.25);
}

#[test]
fn a_face_of_the_box_has_no_share_but_may_violate() {
    let entries = "{range_m: [0, 1], beams: any}, {sector_deg: 1, range_m: [1, 2]}";
    let report = assert_rate(&robot(2, "[0, 1]"), &lidar(entries, "{at_most: 1}"), 0.0);
    assert_eq!(report.verdict, Verdict::Unsafe);
}

struct Entry {
    is_any: bool,
    beams: RangeInclusive<usize>,
    /// The metres that it covers, as one bit for each.
    cells: u32,
}

/// The share of the region's metre cells in which the last of four beams reads under 2 m.
fn by_cells(entries: &[Entry]) -> Option<f64> {
    let mut allowed = [0b1111_u32; 4];
    for entry in entries {
        for beam in entry.beams.clone() {
            let both = allowed[beam] | entry.cells;
            let hull = (2 << both.ilog2()) - (1 << both.trailing_zeros());
            allowed[beam] = if entry.is_any { hull } else { entry.cells };
        }
    }
    let cell = |point: u32, beam: usize| 1 << ((point >> (2 * beam)) & 3);
    let is_inside = |point: &u32| {
        let is_met = |it: &Entry| {
            it.beams
                .clone()
                .any(|beam| cell(*point, beam) & it.cells != 0)
        };
        (0..4).all(|beam| cell(*point, beam) & allowed[beam] != 0)
            && entries.iter().filter(|it| it.is_any).all(is_met)
    };
    let inside: Vec<u32> = (0..256).filter(is_inside).collect();
    let near = inside.iter().filter(|point| cell(**point, 3) <= 2).count();
    (!inside.is_empty()).then(|| near as f64 / inside.len() as f64)
}

#[test]
fn random_entries_agree_with_counting_cells() {
    let (mut random, mut compared) = (Pcg64::seed_from_u64(4), 0);
    let policies = [robot(4, "[0, 1]"), robot(4, "[1, -1]")];
    for round in 0..150 {
        let (mut entries, mut written) = (Vec::new(), Vec::new());
        for _ in 0..random.random_range(1..=4) {
            let (first, low) = (random.random_range(0..4), random.random_range(0..4));
            let (last, high) = (
                random.random_range(first..4),
                random.random_range(low + 1..=4),
            );
            let is_any = random.random();
            let quantifier = if is_any { "any" } else { "every" };
            written.push(format!(
                "{{sector_deg: [{first}, {last}], range_m: [{low}, {high}], beams: {quantifier}}}"
            ));
            entries.push(Entry {
                is_any,
                beams: first..=last,
                cells: (1 << high) - (1 << low),
            });
        }
        let (policy, text) = (
            &policies[round % 2],
            lidar(&written.join(", "), "{below: 2}"),
        );
        match (resolve(policy, &text), by_cells(&entries)) {
            (Ok(_), Some(rate)) => {
                assert_rate(policy, &text, rate);
                compared += 1;
            }
            (refused @ Err(_), Some(_)) => assert_refused(refused, "do not overlap"),
            // The region is empty, or a face.
            (_, None) => {}
        }
    }
    assert!(compared > 80, "{compared}");
}

#[test]
fn entries_that_cannot_be_met_together_are_refused() {
    let any = "{range_m: [0, 1], beams: any}";
    for (later, words) in [
        (
            "{range_m: [2, 3]}",
            "when.lidar[0]: later entries leave none",
        ),
        (any, "when.lidar[1]: this and when.lidar[0] both ask"),
    ] {
        let text = lidar(&format!("{any}, {later}"), "{above: 1}");
        assert_refused(resolve(&robot(3, "[0, 1]"), &text), words);
    }
}

#[test]
fn dependent_constraints_are_not_taken_for_independent_ones() {
    let text = "(declare-const X_0 Real)(declare-const X_1 Real)(declare-const Y_0 Real)
        (assert (and (<= 0 X_0 1) (<= 0 X_1 1) (<= X_0 X_1) (<= (+ X_0 X_1) 1) (<= Y_0 0.5)))";
    assert_rate(&robot(2, "[0, 1]"), text, 0.5);
}
