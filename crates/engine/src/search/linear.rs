//! A linear program over a subproblem's faces, each relaxed to a half-space of the cube. It decides the
//! subproblem if the network is linear there. It only suggests multipliers or a point, and is not trusted.

use std::time::Duration;

use microlp::{ComparisonOp, OptimizationDirection, Problem};
use safecount_core::number::{Interval, TINY};

use super::dual::Dual;
use super::net::LANES;
use super::root::Root;

/// How often the solver pauses to hear a stop.
const PAUSE_INTERVAL: Duration = Duration::from_millis(50);

/// A subproblem's comparisons, and the ranges of its split neurons.
type Constraints<'a> = (&'a [usize], &'a [(usize, Interval)]);

/// One end of a range: `sign * (z - end) >= 0` for the neuron in this column.
struct Face {
    column: usize,
    sign: f64,
}

/// `Ok` if the subproblem, which `dual` holds in every lane, is safe. Otherwise, any point that is as
/// far inside all its faces as can be.
pub(super) fn decide(
    dual: &mut Dual,
    root: &Root,
    constraints: Constraints,
    abort: &dyn Fn() -> bool,
) -> Result<(), Option<Vec<f64>>> {
    let (faces, dimension) = (faces(root, constraints), root.net.dimension);
    let mut problem = Problem::new(OptimizationDirection::Maximize);
    let inputs: Vec<_> = (0..dimension)
        .map(|_| problem.add_var(0.0, (-1.0, 1.0)))
        .collect();
    let depth = problem.add_var(1.0, (f64::NEG_INFINITY, 2.0));
    let mut sizes = Vec::new();
    for batch in faces.chunks(LANES) {
        if abort() {
            return Err(None);
        }
        clear(dual, &faces);
        for (lane, face) in batch.iter().enumerate() {
            dual.set(lane..lane + 1, face.column, face.sign);
        }
        for (lane, bound) in dual
            .optimise(0, 0.0)
            .into_iter()
            .enumerate()
            .take(batch.len())
        {
            let factors = (0..dimension).map(|axis| dual.factor(lane, axis));
            let swing: f64 = factors.clone().map(f64::abs).sum();
            let size = swing + (bound - swing).abs() + TINY;
            if !size.is_finite() {
                return Err(None);
            }
            let terms = inputs
                .iter()
                .copied()
                .zip(factors.map(|factor| factor / size));
            let terms: Vec<_> = terms
                .filter(|term| term.1 != 0.0)
                .chain([(depth, -1.0)])
                .collect();
            problem.add_constraint(terms, ComparisonOp::Ge, (swing - bound) / size);
            sizes.push(size);
        }
    }
    problem.set_time_limit(PAUSE_INTERVAL);
    let mut outcome = problem.solve().map_err(|_| None)?;
    while !outcome.is_optimal() && !abort() {
        outcome = outcome.resume().map_err(|_| None)?;
    }
    let solution = outcome.into_solution().map_err(|_| None)?;

    let prices = solution.duals().unwrap_or_default().iter().zip(sizes);
    let weights: Vec<f64> = prices.map(|(price, size)| price.abs() / size).collect();
    // No comparison's multiplier may be above 1.
    let largest = weights.iter().copied().fold(TINY, f64::max);
    let mut multipliers = vec![0.0; root.net.columns];
    for (face, weight) in faces.iter().zip(weights) {
        multipliers[face.column] += face.sign * weight / largest;
    }
    for face in &faces {
        dual.set(0..LANES, face.column, multipliers[face.column]);
    }
    match dual.optimise(0, 0.0)[0] < 0.0 {
        true => Ok(()),
        false => Err(Some(
            inputs.iter().map(|&x| solution.var_value(x)).collect(),
        )),
    }
}

fn faces(root: &Root, (comparisons, splits): Constraints) -> Vec<Face> {
    let comparison = |index| Face {
        column: root.net.first_comparison + index,
        sign: 1.0,
    };
    let mut faces: Vec<Face> = comparisons.iter().map(comparison).collect();
    for &(neuron, range) in splits {
        let column = root.open[neuron].column;
        let whole = root.facts[column].range;
        for (is_cut, sign) in [
            (range.low > whole.low, 1.0),
            (range.high < whole.high, -1.0),
        ] {
            faces.extend(is_cut.then_some(Face { column, sign }));
        }
    }
    faces
}

fn clear(dual: &mut Dual, faces: &[Face]) {
    for face in faces {
        dual.set(0..LANES, face.column, 0.0);
    }
}
