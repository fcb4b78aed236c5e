//! Orders policies by their scores, and says where the bounds leave the order open.

use super::score::{Order, Score, Term, is_complete};
use crate::count::Verdict;

/// Where one policy stands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Place {
    /// The policy's position in the list that was ranked.
    pub index: usize,
    /// From 1. Neighbours that the bounds tell apart neither from each other, nor by any third policy, share it.
    pub rank: usize,
    /// Whether the bounds fail to separate it from some other policy.
    pub tied: bool,
    /// The best and the worst position that the bounds allow.
    pub possible: [usize; 2],
    /// The figure behind the order.
    pub score: Score,
    /// Whether every property has a rate.
    pub complete: bool,
    /// Whether, besides, no count was cut short or is still running.
    pub finished: bool,
}

/// Ranks policies, each given by its terms, safest first.
///
/// The order is that of the scores' upper bounds, so wide bounds never flatter a policy. Those with
/// a missing rate come last, and tie with none. Equal policies keep their order.
pub fn places(policies: &[impl AsRef<[Term]>], order: Order) -> Vec<Place> {
    let terms = |place: &Place| policies[place.index].as_ref();
    let unproved = |place: &Place| {
        let rates = terms(place).iter().filter_map(|term| term.rate);
        rates.filter(|rate| rate.verdict != Verdict::Safe).count()
    };
    let mut places: Vec<_> = (policies.iter().enumerate())
        .map(|(index, terms)| unplaced(index, terms.as_ref(), order))
        .collect();
    places.sort_by(|a, b| {
        (b.complete.cmp(&a.complete))
            .then(a.score.bounds.upper.total_cmp(&b.score.bounds.upper))
            .then(a.score.estimate.total_cmp(&b.score.estimate))
            .then_with(|| unproved(a).cmp(&unproved(b)))
    });
    for (position, place) in (1..).zip(&mut places) {
        (place.rank, place.possible) = (position, [position; 2]);
    }
    let complete = places.partition_point(|place| place.complete);
    mark_ties(&mut places[..complete]);
    places
}

fn unplaced(index: usize, terms: &[Term], order: Order) -> Place {
    let complete = is_complete(terms);
    let mut rates = terms.iter().filter_map(|term| term.rate);
    Place {
        index,
        rank: 0,
        tied: false,
        possible: [0; 2],
        score: Score::new(terms, order),
        complete,
        finished: complete && rates.all(|rate| rate.finished),
    }
}

/// `places` are sorted by their upper bounds.
fn mark_ties(places: &mut [Place]) {
    let uppers: Vec<_> = places.iter().map(|it| it.score.bounds.upper).collect();
    let mut lowers: Vec<_> = places.iter().map(|it| it.score.bounds.lower).collect();
    lowers.sort_by(f64::total_cmp);
    let mut previous: Option<Place> = None;
    for place in places {
        let bounds = place.score.bounds;
        let surely_safer = uppers.partition_point(|&upper| upper < bounds.lower);
        let maybe_safer = lowers.partition_point(|&lower| lower <= bounds.upper);
        place.possible = [surely_safer + 1, maybe_safer];
        place.tied = place.possible[0] < place.possible[1];
        // A count that was cut short must not lift its policy to the rank of a better known one.
        let is_equal = |other: &Place| {
            other.possible == place.possible
                && (place.finished || bounds.upper == other.score.bounds.upper)
        };
        place.rank = previous.filter(is_equal).map_or(place.rank, |it| it.rank);
        previous = Some(*place);
    }
}
