//! ProVe: halve the boxes with the most undecided volume, a batch at a time.

use safecount_core::number::Interval;

use super::ending::Ending;
use super::portfolio::Portfolio;
use super::run::{PATIENCE, Run};
use super::{Stop, Verdict, attack};

pub(super) fn count(run: &Run) -> Ending {
    let pieces = run.query.pieces.len();
    let mut is_complete = true;
    let lacks_counterexample =
        || run.findings(|it| it.counterexamples.is_empty() && it.verdict() != Verdict::Safe);
    for piece in 0..pieces {
        if run.budget.is_spent() {
            return run.budget.reason().into();
        }
        let Some(program) = run.compiled.program(piece) else {
            return run.compiled.why_not();
        };
        let mut portfolio = Portfolio::new(run, piece, program.clone(), run.budget.free_bytes());
        let slice = run
            .budget
            .slice(run.budget.remaining() / (pieces - piece) as u32);
        let mut has_attacked = false;
        portfolio.go(&slice, |_| {
            if run.budget.elapsed() > PATIENCE && !std::mem::replace(&mut has_attacked, true) {
                run.first_estimate();
                if lacks_counterexample() {
                    attack::pgd_attack(run, piece, &program, None);
                }
            }
            run.is_answered()
        });
        if portfolio.is_over() && !portfolio.has_room() && portfolio.share() == Interval::UNIT {
            return run.compiled.why_not();
        }
        is_complete &= portfolio.is_over() || run.is_answered();
        if lacks_counterexample() && !portfolio.is_over() {
            attack::pgd_attack(
                run,
                piece,
                &program,
                portfolio.into_frontier().strata().as_ref(),
            );
        }
    }
    match (is_complete, run.budget.is_spent()) {
        (true, _) => Stop::Finished.into(),
        (false, true) => run.budget.reason().into(),
        (false, false) => Stop::TimeLimit.into(),
    }
}
