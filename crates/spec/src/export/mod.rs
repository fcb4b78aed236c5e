//! Problems in SMT-LIB, so that other solvers can check them.

mod chc;
mod vnnlib;

use safecount_core::query::Formula;

use crate::property::Problem;
pub use chc::chc;
pub use vnnlib::vnnlib;

/// Comment lines that name the problem. No name can end its line.
fn header(problem: &Problem) -> String {
    let (policy, property) = (problem.policy.name(), problem.name());
    let sha256 = problem.policy.sha256();
    let (policy, property) = (policy.escape_default(), property.escape_default());
    format!("; Policy \"{policy}\", sha256 {sha256}\n; Property \"{property}\"\n")
}

/// `(operator part ...)`, or the only part, or `empty`.
fn join(operator: &str, empty: &str, parts: impl IntoIterator<Item = String>) -> String {
    match &parts.into_iter().collect::<Vec<_>>()[..] {
        [] => empty.into(),
        [only] => only.clone(),
        parts => format!("({operator} {})", parts.join(" ")),
    }
}

fn formula<A>(own: &Formula<A>, truths: [&str; 2], atom: &impl Fn(&A) -> String) -> String {
    let of = |part| formula(part, truths, atom);
    match own {
        Formula::Atom(own) => atom(own),
        Formula::All(parts) => join("and", truths[1], parts.iter().map(of)),
        Formula::Any(parts) => join("or", truths[0], parts.iter().map(of)),
    }
}
