//! CountingProVe against its published lower bounds, read from the folder that `SAFECOUNT_DATA` names.

use std::io::Write;
use std::path::Path;

use safecount::{Backend, Method, Options, Policy, Properties, Stop, Verdict, count};

/// The expected rates are printed to 11 decimals, and come without error bounds.
const REFERENCE_ERROR: f64 = 1e-9;

/// Counts each row of Table 1 whose policy's name holds `family`.
fn check(family: &str, expected_rows: usize, set: impl Fn(&mut Options)) {
    let Some(root) = std::env::var_os("SAFECOUNT_DATA").filter(|root| !root.is_empty()) else {
        // Written directly, because the test harness hides `eprintln!` when a test passes.
        _ = writeln!(
            std::io::stderr(),
            "SKIPPED counting on table1: SAFECOUNT_DATA is not set"
        );
        return;
    };
    let folder = Path::new(&root).join("table1");
    let table = std::fs::read_to_string(folder.join("expected.csv")).unwrap();
    let rows = table
        .lines()
        .skip(1)
        .map(|line| line.split(',').collect::<Vec<_>>());
    let rows: Vec<_> = rows.filter(|row| row[0].contains(family)).collect();
    assert_eq!(rows.len(), expected_rows);

    let mut options = Options::default();
    (options.method, options.backend) = (Method::Counting, Some(Backend::Cpu));
    set(&mut options);
    for row in rows {
        let policy = Policy::load(folder.join(row[0])).unwrap();
        let properties = Properties::load(folder.join(row[1])).unwrap();
        let problem = properties.iter().next().unwrap().resolve(&policy).unwrap();
        let report = count(&problem, &options).unwrap();
        let [rate, published] = [2, 5].map(|column| row[column].parse::<f64>().unwrap());
        let bounds = report.statistical.unwrap();
        assert!(
            (published..=rate + REFERENCE_ERROR).contains(&bounds.lower)
                && bounds.upper >= rate - REFERENCE_ERROR
                && bounds.confidence == 0.99
                && report.stopped != Some(Stop::TooLarge)
                && report.verdict == Verdict::Unsafe
                && !report.counterexamples.is_empty(),
            "{}: rate {rate}, published {published}, got {report:?}",
            row[0]
        );
    }
}

#[test]
fn acas_xu() {
    check("ACASXU", 3, |_| {});
}

#[test]
fn navigation() {
    check("model_", 4, |_| {});
}

/// Left to itself, it cuts these so rarely that the trials visit every leaf.
#[test]
fn navigation_with_far_more_leaves_than_trials() {
    check("model_9", 3, |options| {
        (options.counting.cuts, options.counting.beta) = (Some(16), Some(0.02));
    });
}
