//! Public networks with known answers, read from the folder that `SAFECOUNT_DATA` names.

mod counting;
#[path = "../published/mod.rs"]
mod published;
mod twins;

use std::path::{Path, PathBuf};
use std::time::Duration;

use safecount::{Arithmetic, Method, Options, Policy, Properties, Report, Verdict, count};

use self::published::data;

/// The expected rates are printed to 11 decimals, and come without error bounds.
const REFERENCE_ERROR: f64 = 1e-9;

/// The policy, the property and the answer in each row of a table.
fn rows(folder: &Path, table: &str) -> Vec<(PathBuf, PathBuf, String)> {
    let text = std::fs::read_to_string(folder.join(table)).unwrap();
    let row = |line: &str| {
        let fields: Vec<&str> = line.split(',').collect();
        (
            folder.join(fields[0]),
            folder.join(fields[1]),
            fields[2].to_string(),
        )
    };
    text.lines().skip(1).map(row).collect()
}

fn unhurried(method: Method) -> Options {
    let mut options = Options::default();
    options.method = method;
    options.time_limit = Duration::MAX;
    options
}

fn counted_files(policy: &Path, property: &Path) -> Report {
    counted_files_with(policy, property, &unhurried(Method::Exact))
}

fn counted_files_with(policy: &Path, property: &Path, options: &Options) -> Report {
    let (policy, properties) = (
        Policy::load(policy).unwrap(),
        Properties::load(property).unwrap(),
    );
    let problem = properties.iter().next().unwrap().resolve(&policy).unwrap();
    count(&problem, options).unwrap()
}

fn assert_rate(report: &Report, rate: &str, policy: &Path) {
    let rate: f64 = rate.parse().unwrap();
    let context = format!("{}: expected {rate}, got {report:?}", policy.display());
    assert!(report.exact, "{context}");
    for bound in [report.certified.lower, report.certified.upper] {
        assert!((bound - rate).abs() <= REFERENCE_ERROR, "{context}");
    }
    assert_ne!(report.verdict, Verdict::Unknown, "{context}");
    if rate > 0.0 {
        assert!(
            report.verdict == Verdict::Unsafe && !report.counterexamples.is_empty(),
            "{context}"
        );
    }
}

/// As VNN-COMP asks it.
fn really() -> Options {
    let mut options = unhurried(Method::Exact);
    options.arithmetic = Arithmetic::Real;
    options
}

fn check_rates(folder: &str, table: &str, options: &Options, expected_rows: usize) {
    let folder = data(folder);
    let rows = rows(&folder, table);
    assert_eq!(rows.len(), expected_rows);
    for (policy, property, rate) in rows {
        assert_rate(
            &counted_files_with(&policy, &property, options),
            &rate,
            &policy,
        );
    }
}

#[test]
#[ignore = "needs SAFECOUNT_DATA"]
fn table_1() {
    check_rates("table1", "expected.csv", &unhurried(Method::Exact), 7);
}

#[test]
#[ignore = "needs SAFECOUNT_DATA"]
fn acas_xu_rates() {
    check_rates("acasxu", "expected_rates.csv", &really(), 45);
}

#[test]
#[ignore = "needs SAFECOUNT_DATA"]
fn fleet() {
    check_rates("fleet", "expected.csv", &unhurried(Method::Exact), 72);
}

/// Property 2 is covered by its rates. Properties 7 and 8 span most of the input space.
#[test]
#[ignore = "needs SAFECOUNT_DATA"]
fn acas_xu_verdicts() {
    let folder = data("acasxu");
    let mut rows = rows(&folder, "expected_verdicts.csv");
    rows.retain(|row| {
        !["prop_2.vnnlib", "prop_7.vnnlib", "prop_8.vnnlib"]
            .iter()
            .any(|name| row.1.ends_with(name))
    });
    assert_eq!(rows.len(), 139);
    for (policy, property, verdict) in rows {
        let report = counted_files(&policy, &property);
        let expected = if verdict == "safe" {
            Verdict::Safe
        } else {
            Verdict::Unsafe
        };
        assert!(
            report.exact && report.verdict == expected,
            "{policy:?} {property:?}: {report:?}"
        );
    }
}

#[test]
#[ignore = "needs SAFECOUNT_DATA"]
fn auto_is_exact_on_table_1_and_finds_the_rarest_violation() {
    let folder = data("table1");
    let mut all = rows(&folder, "expected.csv");
    let acas_xu = rows(&folder.join("../acasxu"), "expected_rates.csv");
    all.extend(
        acas_xu
            .into_iter()
            .filter(|row| row.0.ends_with("ACASXU_run2a_1_5_batch_2000.onnx")),
    );
    assert_eq!(all.len(), 8);
    for (policy, property, rate) in all {
        let report = counted_files_with(&policy, &property, &unhurried(Method::Auto));
        assert_rate(&report, &rate, &policy);
    }
}

#[test]
#[ignore = "needs SAFECOUNT_DATA"]
fn prove_bounds_wide_policies_around_their_sampled_rates() {
    let folder = data("policies");
    let manifest = std::fs::read(folder.join("manifest.json")).unwrap();
    let manifest: Vec<serde_json::Value> = serde_json::from_slice(&manifest).unwrap();
    for (file, tolerance) in [("f1tenth_sac.zip", 0.25), ("yelaco_dqn.keras", 0.75)] {
        let rule = &manifest.iter().find(|it| it["file"] == file).unwrap()["properties"][0];
        let rate = rule["hits"].as_f64().unwrap() / rule["samples"].as_f64().unwrap();
        let mut options = unhurried(Method::Prove);
        (options.tolerance, options.time_limit) = (Some(tolerance), Duration::from_secs(300));
        let property = folder.join(rule["file"].as_str().unwrap());
        let bounds = counted_files_with(&folder.join(file), &property, &options).certified;
        let context = format!("{file}: {bounds:?} against {rate}");
        assert!(bounds.lower <= rate && rate <= bounds.upper, "{context}");
        assert!(bounds.upper - bounds.lower <= tolerance, "{context}");
    }
}

#[test]
#[ignore = "needs SAFECOUNT_DATA"]
fn prove_encloses_table_1() {
    let folder = data("table1");
    let mut options = unhurried(Method::Prove);
    options.tolerance = Some(0.004);
    for (policy, property, rate) in rows(&folder, "expected.csv") {
        let report = counted_files_with(&policy, &property, &options);
        let (bounds, rate) = (report.certified, rate.parse::<f64>().unwrap());
        assert!(
            bounds.lower <= rate && rate <= bounds.upper && bounds.upper - bounds.lower <= 0.004,
            "{report:?}"
        );
        assert_eq!(report.verdict, Verdict::Unsafe);
    }
}

/// Counts a network of `faults` with the property file of the same name.
fn counted_fault(folder: &Path, name: &str, options: &Options) -> Report {
    let mut properties = ["yaml", "vnnlib"]
        .map(|it| folder.join(name).with_extension(it))
        .into_iter();
    let property = properties.find(|path| path.exists()).unwrap();
    counted_files_with(
        &folder.join(name).with_extension("onnx"),
        &property,
        options,
    )
}

#[test]
#[ignore = "needs SAFECOUNT_DATA"]
fn what_saturates_in_float32_is_unsafe() {
    let folder = data("faults/float32");
    let mut options = unhurried(Method::Auto);
    options.tolerance = Some(0.1);
    let small = [
        ("tanh_argmax", 0.54),
        ("sigmoid_full", 0.57),
        ("softmax_low", 0.73),
        ("clip_dec", 0.89),
        ("digits", 0.85),
    ];
    let mut reports =
        Vec::from(small.map(|(name, rate)| (counted_fault(&folder, name, &options), rate)));
    let (policy, property) = (
        folder.join("combra.policy.yaml"),
        folder.join("combra.vnnlib"),
    );
    options.time_limit = Duration::from_secs(60);
    reports.push((counted_files_with(&policy, &property, &options), 0.47));
    for (report, rate) in reports {
        assert_eq!(report.verdict, Verdict::Unsafe, "{report:?}");
        let upper = report
            .statistical
            .map_or(report.certified.upper, |it| it.upper);
        assert!(
            (report.estimate - rate).abs() < 0.03 && upper > rate - 1e-6,
            "{report:?}"
        );
    }
}

#[test]
#[ignore = "needs SAFECOUNT_DATA"]
fn smooth_and_degenerate_networks_get_their_answers() {
    let folder = data("faults");
    for arithmetic in [Arithmetic::Float32, Arithmetic::Real] {
        let mut options = unhurried(Method::Verify);
        options.arithmetic = arithmetic;
        let unity = folder.join("../policies/unity_tb3_coverage.onnx");
        let clipped = counted_files_with(&unity, &folder.join("smooth/unity.vnnlib"), &options);
        for report in [clipped, counted_fault(&folder, "smooth/tie40", &options)] {
            assert!(!report.counterexamples.is_empty(), "{report:?}");
        }
    }
    let mut options = unhurried(Method::Counting);
    options.time_limit = Duration::from_secs(5);
    assert!(
        counted_fault(&folder, "smooth/tanh2", &options)
            .certified
            .lower
            > 0.9
    );
    let network = folder.join("exact-wide/net.onnx");
    assert_rate(
        &counted_files(&network, &folder.join("exact-wide/p.vnnlib")),
        "0.53125",
        &network,
    );
}
