//! CountingProVe against its published lower bounds.

use safecount::{Backend, Method, Options, Policy, Properties, Stop, Verdict, count};

use crate::{REFERENCE_ERROR, data};

/// Counts each row of Table 1 whose policy's name holds `family`.
fn check(family: &str, expected_rows: usize, set: impl Fn(&mut Options)) {
    let folder = data("table1");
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
#[ignore = "needs SAFECOUNT_DATA"]
fn acas_xu() {
    check("ACASXU", 3, |_| {});
}

#[test]
#[ignore = "needs SAFECOUNT_DATA"]
fn navigation() {
    check("model_", 4, |_| {});
}

/// Left to itself, it cuts these so rarely that the trials visit every leaf.
#[test]
#[ignore = "needs SAFECOUNT_DATA"]
fn navigation_with_far_more_leaves_than_trials() {
    check("model_9", 3, |options| {
        (options.counting.cuts, options.counting.beta) = (Some(16), Some(0.02));
    });
}
