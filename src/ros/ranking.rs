//! The table's policies, safest first.

use r2r::safecount::msg::{PolicyRanking, RankedPolicy};
use safecount::fleet::{self, Place, Term};
use safecount::{LimitOutcome, Report};
use safecount_programs::output::word;

use crate::convert::Results;
use crate::convert::{self, Row, text};
use crate::settings::Settings;
use crate::stored;

/// The ranking, without its header.
pub fn ranking(table: &Results, settings: &Settings) -> PolicyRanking {
    let needed = stored::for_table(&settings.options, table.pairs()).confidence;
    let policies: Vec<_> = table.good_policies().collect();
    let terms = |id: &str| (table.rows_of(id).map(|(_, row)| term(row, needed))).collect();
    let terms: Vec<Vec<Term>> = policies.iter().map(|(id, ..)| terms(id)).collect();
    let ranked = |place: Place| {
        let (id, policy, deployed) = policies[place.index];
        let outcomes = table
            .rows_of(id)
            .filter_map(|(_, row)| match row.state.figures() {
                Some(report) => report.limit.map(|limit| limit.outcome),
                None => Some(LimitOutcome::Undecided),
            });
        RankedPolicy {
            policy_id: text(id),
            policy_sha256: policy.sha256().into(),
            deployed,
            rank: place.rank as u32,
            tied: place.tied,
            best_position: place.possible[0] as u32,
            worst_position: place.possible[1] as u32,
            complete: place.complete,
            estimate: place.score.estimate,
            lower: place.score.bounds.lower,
            upper: place.score.bounds.upper,
            certified_lower: place.score.certified.lower,
            certified_upper: place.score.certified.upper,
            limit_outcome: convert::limit_outcome(fleet::worst(outcomes)),
        }
    };
    let places = fleet::places(&terms, settings.order);
    let policies: Vec<_> = places.into_iter().map(ranked).collect();
    let mut rates = terms.iter().flatten().filter_map(|term| term.rate);
    let is_certain = rates.all(|rate| rate.bounds == rate.certified);
    PolicyRanking {
        header: Default::default(),
        policy_ids: policies.iter().map(|it| it.policy_id.clone()).collect(),
        order: word(settings.order),
        confidence: if is_certain {
            1.0
        } else {
            settings.options.confidence
        },
        finished: table.is_settled(),
        complete: policies.iter().all(|it| it.complete) && table.bad_sources().next().is_none(),
        policies,
    }
}

/// Statistical bounds that were counted for a smaller table do not count.
fn term(row: &Row, needed: f64) -> Term {
    let report = row.state.figures();
    let mut term = Term::new(row.property.weight(), report);
    let statistical = report.and_then(|report: &Report| report.statistical);
    if let Some(rate) = &mut term.rate
        && statistical.is_some_and(|bounds| bounds.confidence < needed)
    {
        (rate.bounds, rate.finished) = (rate.certified, false);
    }
    term
}
