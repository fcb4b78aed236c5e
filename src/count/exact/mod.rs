//! Exact counting: cut the region along the network's own hyperplanes, and measure what violates.

mod cell;
mod model;
mod search;
mod tally;

use fearless_simd::Level;

use self::model::Model;
use self::search::{Observer, Search};
use self::tally::Outcome;
use super::Stop;
use super::run::{Ending, Run};
use crate::circuit::Circuit;
use crate::error::{Error, Result};
use crate::geometry::{MAX_DIMENSION, Points};
use crate::network::Head;
use crate::number::{Interval, Rational, rational, with_simd};
use crate::property::{Comparison, Condition, Piece, Problem};

/// Bounds on a sum of shares, each weighted by its piece. Pieces not yet added count as 0 to 1.
#[derive(Clone)]
struct WeightedSum {
    low: Rational,
    high: Rational,
}

/// Passes what the search of one piece finds on to the run.
struct PieceObserver<'a> {
    run: &'a Run<'a>,
    index: usize,
    piece: &'a Piece,
    violating: &'a WeightedSum,
    region: &'a WeightedSum,
}

/// For searches that measure the region itself.
struct Unobserved;

pub(super) fn count(run: &Run) -> Result<Ending> {
    count_with(Level::new(), run)
}

pub(super) fn count_with(level: Level, run: &Run) -> Result<Ending> {
    let problem = run.problem;
    check_head(problem)?;
    let free_inputs = problem.pieces.iter().map(free_inputs).max().unwrap_or(0);
    if free_inputs > MAX_DIMENSION {
        let note = format!(
            "{free_inputs} inputs are free, and exact counting handles at most {MAX_DIMENSION}: \
             fix some of them to single values"
        );
        return Ok(Ending::too_large(note));
    }
    let network = problem.policy.network();
    let Some(_circuit) = run.budget.lease(Circuit::bytes(network)) else {
        let limit = run.options.memory_limit >> 20;
        let note = format!(
            "{} weights need more than the memory limit of {limit} MiB",
            network.weights()
        );
        return Ok(Ending::too_large(note));
    };
    if run.budget.is_spent() {
        return Ok(Ending {
            stop: run.budget.reason(),
            is_safe: false,
            note: None,
        });
    }
    let circuit = Circuit::of(network);
    let search = |piece: &Piece, condition: &Condition, observer: &dyn Observer| {
        if run.budget.is_spent() {
            return (Outcome::LEFT_OUT, Interval::UNIT);
        }
        let model = Model::new(&circuit, &piece.sides, condition);
        with_simd!(level, simd => Search::new(simd, &model, &run.budget, observer).run())
    };

    let (mut is_complete, mut is_safe) = (true, true);
    let mut region = WeightedSum::UNKNOWN;
    for piece in problem
        .pieces
        .iter()
        .filter(|piece| !piece.weight.is_zero())
    {
        let mut share = Interval::new(1.0, 1.0);
        if piece.within != Condition::TRUE {
            let outcome;
            (outcome, share) = search(piece, &piece.within, &Unobserved);
            is_complete &= outcome.is_complete;
        }
        region = region.with(piece, share);
    }
    if region.high.is_zero() {
        return Err(
            Error::invalid("the constraints on the inputs leave no region").at(problem.name()),
        );
    }
    let mut violating = WeightedSum::UNKNOWN;
    for (index, piece) in problem.pieces.iter().enumerate() {
        let observer = PieceObserver {
            run,
            index,
            piece,
            violating: &violating,
            region: &region,
        };
        let (outcome, share) = search(piece, &piece.forbidden, &observer);
        is_complete &= outcome.is_complete;
        is_safe &= outcome.is_safe;
        violating = violating.with(piece, share);
        run.narrow(violating.share_of(&region));
    }
    let stop = if is_complete {
        Stop::Finished
    } else {
        run.budget.reason()
    };
    let note = match stop {
        Stop::TooLarge => Some(left_out(run, free_inputs)),
        Stop::Finished if region.low.is_zero() && !is_safe => Some(
            "the constraints on the inputs leave a region without volume, so it has no rate".into(),
        ),
        _ => None,
    };
    Ok(Ending {
        stop,
        is_safe,
        note,
    })
}

fn free_inputs(piece: &Piece) -> usize {
    piece.sides.iter().filter(|side| side.is_free()).count()
}

fn left_out(run: &Run, free_inputs: usize) -> String {
    if run.budget.was_short_of_memory() {
        let limit = run.options.memory_limit >> 20;
        format!(
            "with {free_inputs} free inputs, parts of the region need more than the memory limit \
             of {limit} MiB: raise it, or fix some inputs to single values"
        )
    } else {
        "parts of the region were left out: their values overflow, or they have too many facets"
            .into()
    }
}

/// A softmax keeps the order of the outputs, but any other condition on it is not piecewise linear.
fn check_head(problem: &Problem) -> Result<()> {
    let mut check = |comparison: &Comparison| match &comparison.outputs[..] {
        [] => Ok(()),
        [(_, a), (_, b)]
            if *a == -b && comparison.inputs.is_empty() && comparison.constant.is_zero() =>
        {
            Ok(())
        }
        [(output, _), ..] => Err(Error::unsupported(format!(
            "{} ends in a softmax, so exact counting can only compare one output with another, \
             which a condition on output {output} does not do",
            problem.policy.name()
        ))
        .at(problem.name())),
    };
    if problem.policy.network().head() != Head::None {
        problem
            .pieces
            .iter()
            .try_for_each(|piece| piece.forbidden.try_map(&mut check).map(drop))?;
    }
    Ok(())
}

impl WeightedSum {
    const UNKNOWN: Self = Self {
        low: Rational::ZERO,
        high: Rational::ONE,
    };

    fn with(&self, piece: &Piece, share: Interval) -> Self {
        Self {
            low: &self.low + &piece.weight * rational::from_float(share.low),
            high: &self.high - &piece.weight * (Rational::ONE - rational::from_float(share.high)),
        }
    }

    fn share_of(&self, region: &Self) -> Interval {
        let high = match (!self.high.is_zero(), !region.low.is_zero()) {
            (false, _) => 0.0,
            (true, false) => 1.0,
            (true, true) => rational::ceil(&(&self.high / &region.low)),
        };
        Interval::new(rational::floor(&(&self.low / &region.high)), high).intersect(Interval::UNIT)
    }
}

impl Observer for PieceObserver<'_> {
    fn narrowed(&self, share: Interval) {
        self.run
            .narrow(self.violating.with(self.piece, share).share_of(self.region));
    }

    fn violating_cell(&self, points: &Points, share: f64) {
        self.run.candidates.offer(self.index, points, share);
    }
}

impl Observer for Unobserved {
    fn narrowed(&self, _: Interval) {}
    fn violating_cell(&self, _: &Points, _: f64) {}
}
