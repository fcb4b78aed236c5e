//! Counts are checked against rational arithmetic and closed forms.

mod anytime;
mod auto;
mod backends;
mod boxes;
mod cases;
mod closed_forms;
mod counting;
mod coverage;
mod float32;
mod heads;
mod live;
mod many;
mod oracle;
mod rational;
mod regions;
mod sampling;
mod tails;
mod verify;

use super::{Arithmetic, Method, Options, Report, count};
use crate::number::{Rational, rational::from_float};
use crate::policy::Policy;
use crate::property::{Piece, Problem};

impl Problem {
    fn of(policy: Policy, pieces: Vec<Piece>) -> Self {
        Self::new("test", policy, pieces)
    }
}

fn exactly() -> Options {
    Options {
        method: Method::Exact,
        arithmetic: Arithmetic::Real,
        ..Options::default()
    }
}

fn counted(problem: &Problem) -> Report {
    count(problem, &exactly()).unwrap()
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
