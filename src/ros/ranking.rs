//! The ledger's policies, safest first.

use r2r::safecount::msg::{PolicyRanking, RankedPolicy};
use safecount::unstable::fleet::{self, Place, Term};
use safecount::{LimitOutcome, Report};

use crate::convert::{self, Row, text};
use crate::coordinator::Results;
use crate::settings::Settings;
use crate::stored;

/// The ranking, without its header.
pub fn ranking(ledger: &Results, settings: &Settings) -> PolicyRanking {
    let needed = stored::for_table(&settings.options, ledger.pairs()).confidence;
    let policies: Vec<_> = ledger.good_policies().collect();
    let terms = |id: &str| (ledger.rows_of(id).map(|(_, row)| term(row, needed))).collect();
    let terms: Vec<Vec<Term>> = policies.iter().map(|(id, ..)| terms(id)).collect();
    let ranked = |place: Place| {
        let (id, policy, deployed) = policies[place.index];
        let outcomes = ledger
            .rows_of(id)
            .map(|(_, row)| match row.state.figures() {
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
            limit_outcome: convert::limit_outcome(outcomes.max_by_key(severity).flatten()),
        }
    };
    let places = fleet::rank(&terms, settings.order);
    let policies: Vec<_> = places.into_iter().map(ranked).collect();
    let mut rates = terms.iter().flatten().filter_map(|term| term.rate);
    let is_certain = rates.all(|rate| rate.bounds == rate.certified);
    PolicyRanking {
        header: Default::default(),
        policy_ids: policies.iter().map(|it| it.policy_id.clone()).collect(),
        order: convert::word(settings.order),
        confidence: if is_certain {
            1.0
        } else {
            settings.options.confidence
        },
        finished: ledger.is_settled(),
        complete: policies.iter().all(|it| it.complete) && ledger.bad_sources().next().is_none(),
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

fn severity(outcome: &Option<LimitOutcome>) -> u8 {
    match outcome {
        None => 0,
        Some(LimitOutcome::Met) => 1,
        Some(LimitOutcome::Undecided) => 2,
        Some(LimitOutcome::Exceeded) => 3,
    }
}
