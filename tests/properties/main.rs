//! Descriptions and properties, through the library's public interface.

mod actions;
mod any_beam;
mod api;
mod checkpoints;
mod conditions;
mod descriptions;
mod files;
mod fuzz;
mod keras;
mod layouts;
mod prove;
#[path = "../published/mod.rs"]
mod published;
mod recorded;
mod relations;
mod saved;
mod scenes;
#[path = "../tiny/mod.rs"]
mod tiny;
mod vnnlib;
mod yaml;

use safecount::{Error, Options, Policy, Problem, Properties, Report};
use serde_json::Value;

/// A policy whose outputs are its inputs.
fn identity(width: usize, description: Option<&str>) -> Result<Policy, Error> {
    Policy::from_bytes("robot", &tiny::identity(width), description)
}

fn resolve(policy: &Policy, text: &str) -> Result<Problem, Error> {
    let properties = Properties::parse("rules", text)?;
    let first = properties.iter().next().unwrap();
    first.resolve(policy)
}

fn summary(problem: &Problem) -> Value {
    serde_json::to_value(problem.summary()).unwrap()
}

fn rule(keys: &str) -> String {
    format!("properties:\n- {{name: p, {keys}}}")
}

/// The first box of a property, in the network's units.
fn bounds(policy: &Policy, keys: &str) -> Vec<[f64; 2]> {
    let summary = summary(&resolve(policy, &rule(keys)).unwrap());
    let inputs = summary["boxes"][0]["inputs"].as_array().unwrap().iter();
    let ends =
        inputs.map(|input| ["low", "high"].map(|end| input["bounds"][end].as_f64().unwrap()));
    ends.collect()
}

/// In real arithmetic, which shows what a property means right at its limits.
fn count(policy: &Policy, text: &str) -> Report {
    let mut options = Options::default();
    options.arithmetic = safecount::Arithmetic::Real;
    safecount::count(&resolve(policy, text).unwrap(), &options).unwrap()
}

#[track_caller]
fn assert_rate(policy: &Policy, text: &str, rate: f64) -> Report {
    let report = count(policy, text);
    assert!(
        report.exact && (report.estimate - rate).abs() < 1e-9,
        "{text}: {report:?}"
    );
    report
}

#[track_caller]
fn assert_refused<T>(result: Result<T, Error>, words: &str) {
    match result {
        Ok(_) => panic!("accepted, instead of: {words}"),
        Err(error) => assert!(error.to_string().contains(words), "{error}\nlacks: {words}"),
    }
}
