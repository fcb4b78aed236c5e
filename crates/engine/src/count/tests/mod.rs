//! Counts are checked against rational arithmetic and closed forms.

mod anytime;
mod auto;
mod backends;
mod boxes;
mod cases;
mod closed_forms;
mod counting;
mod coverage;
mod drives;
mod float32;
mod heads;
mod live;
mod many;
mod oracle;
mod rational;
mod regions;
mod sampling;
mod scenes;
mod tails;
mod verify;

use safecount_core::network::Network;
use safecount_core::number::{Rational, rational::from_float};
use safecount_core::query::{Piece, Query};

use super::{Arithmetic, Method, Options, Report, count};

fn query_of(network: impl Into<std::sync::Arc<Network>>, pieces: Vec<Piece>) -> Query {
    Query {
        name: "test".into(),
        network: network.into(),
        pieces,
        scene: None,
        max_rate: None,
    }
}

fn exactly() -> Options {
    Options {
        method: Method::Exact,
        arithmetic: Arithmetic::Real,
        // Enough for an emulated processor.
        time_limit: std::time::Duration::from_secs(1800),
        ..Options::default()
    }
}

fn counted(query: &Query) -> Report {
    count(query, &exactly()).unwrap()
}

fn encloses(report: &Report, rate: &Rational) -> bool {
    from_float(report.certified.lower) <= *rate && *rate <= from_float(report.certified.upper)
}

#[track_caller]
fn assert_exact(report: &Report, rate: &Rational) {
    assert!(
        report.exact && encloses(report, rate),
        "expected {rate}, got {report:#?}"
    );
}
