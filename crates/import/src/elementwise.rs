//! Activations whose parameters differ from one element to the next.

use safecount_core::error::Result;
use safecount_core::network::{Activation, Builder, Step, Vector};

/// Appends one of `activations` for each element of `input`.
pub(super) fn activate(
    builder: &mut Builder,
    input: Vector,
    activations: &[Activation],
) -> Result<Vector> {
    let mut results = Vec::new();
    for run in activations.chunk_by(PartialEq::eq) {
        if run.len() == builder.width(input) {
            return builder.activate(input, run[0]);
        }
        let sources = (results.len()..).take(run.len()).map(|at| (input, at));
        let part = builder.push(Step::Gather(sources.collect()))?;
        let part = builder.activate(part, run[0])?;
        results.extend((0..run.len()).map(|at| (part, at)));
    }
    builder.push(Step::Gather(results))
}
