//! The searches for a proof that holds in float32, on circuits that carry its rounding error.

use super::ending::Ending;
use super::run::Run;
use super::verify::{self, ANY, BOX_INPUTS, POLYTOPE_INPUTS, Turn};
use super::{Method, Options, Report, Search, SearchOptions, Stop};
use crate::backend::Propagation;

/// The settings of the proof that follows a count with `options`.
pub(super) fn options(options: &Options) -> Options {
    let is_verify = options.method == Method::Verify;
    Options {
        method: Method::Verify,
        tolerance: None,
        propagation: Propagation::default(),
        whole_boxes: false,
        search: if is_verify {
            options.search
        } else {
            SearchOptions::default()
        },
        ..options.clone()
    }
}

/// For a problem that `real` has shown to be safe in real arithmetic.
pub(super) fn prove(run: &Run, real: &Report) -> Ending {
    let by_polytopes = real.method == Method::Exact || real.search == Some(Search::Polytopes);
    verify::search(run, plan(run, by_polytopes))
}

/// For a problem of which nothing is known.
pub(super) fn verify(run: &Run) -> Ending {
    verify::first_attack(run);
    verify::search(run, plan(run, false))
}

/// For a problem that comes too close to a violation for any proof.
pub(super) fn attack(run: &Run) -> Ending {
    verify::first_attack(run);
    Stop::Finished.into()
}

/// Polytopes give up at the first cell that they cannot prove, and boxes and attacks at the first
/// point that is too close to a violation.
fn plan(run: &Run, by_polytopes: bool) -> Vec<Turn> {
    use Search::{Abonn, Attack, Inputs, Polytopes};
    let mut plan = Vec::from_iter(by_polytopes.then_some((Polytopes, 0.5, ANY)));
    plan.extend(match run.query.free_inputs() {
        inputs if inputs <= POLYTOPE_INPUTS => vec![(Inputs, 0.8, ANY)],
        inputs if inputs <= BOX_INPUTS => vec![(Abonn, 0.1, 1), (Inputs, 0.5, ANY)],
        _ => vec![(Abonn, 0.1, 1), (Attack, 0.0, 0), (Inputs, 0.02, 1)],
    });
    plan.push((Abonn, 1.0, ANY));
    plan
}
