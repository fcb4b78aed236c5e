//! "At least one of these inputs is in its range", as pieces that count each point once.
//!
//! A point belongs to the first input that is in range. That gives one piece for each input, in
//! which the earlier ones miss. Plain boxes are best for proofs, but double with each miss that can
//! lie on either side. So there are three forms, and none is ever a tiny share of its boxes.

use safecount_core::error::Result;
use safecount_core::limits::{self, Excess};
use safecount_core::number::Rational;
use safecount_core::query::{Comparison, Condition, Piece, Side};

use super::when::Region;
use crate::property::{SPLIT, volume};

/// Each piece compiles the network anew. So the pieces of choice are at most this many, and hold at
/// most this many weights together.
const FEW_PIECES: (usize, usize) = (4, 64);
const FEW_WEIGHTS: usize = 4_000_000;

/// One whole box serves if the union fills at least one part in this many. Boxes that overlap serve
/// while they cover the whole box at most this many times.
const SPARSEST: usize = 16;
const MOST_COVER: usize = 4;

/// Inputs of which at least one is within its side. No two disjunctions share an input.
pub(super) type Disjunction = Vec<(usize, Side)>;

/// One input's range, which lies within its side of the whole box.
struct Hit<'a> {
    input: usize,
    range: &'a Side,
    whole: &'a Side,
}

/// One case of a disjunction.
#[derive(Clone, Default)]
struct Case {
    sides: Vec<(usize, Side)>,
    within: Vec<Condition>,
}

/// The region in pieces, for a network with this many weights.
pub(super) fn pieces(region: &Region, forbidden: &Condition, weights: usize) -> Result<Vec<Piece>> {
    let whole = &region.sides;
    let few = (FEW_WEIGHTS / weights.max(1)).clamp(FEW_PIECES.0, FEW_PIECES.1);
    let mut all = vec![Case::default()];
    for (variable, parts) in &region.wraps {
        let each = |case| {
            parts
                .iter()
                .map(move |part| Case::with(case, *variable, part))
        };
        limits::BOXES.check(all.len() * parts.len())?;
        limits::RANGES.check(all.len() * parts.len() * whole.len())?;
        all = all.iter().flat_map(each).collect();
    }
    for disjunction in &region.disjunctions {
        let hits = disjunction.iter().map(|(input, range)| Hit {
            input: *input,
            range,
            whole: &whole[*input],
        });
        let room = |ways: usize| {
            let boxes = all.len().saturating_mul(ways);
            limits::BOXES.check(boxes)?;
            limits::RANGES.check(boxes.saturating_mul(whole.len()))
        };
        let ways = ways(&hits.collect::<Vec<_>>(), (few / all.len()).max(1), room)?;
        let joined = all
            .iter()
            .flat_map(|one| ways.iter().map(|way| one.and(way)));
        all = joined.collect();
    }
    let terms = forbidden.total(&|it| it.inputs.len() + it.outputs.len() + 1);
    let checked = limits::TERMS.check(terms.saturating_mul(all.len()));
    checked.map_err(|excess| excess.advise(SPLIT))?;
    let mut pieces: Vec<_> = (all.into_iter())
        .map(|way| way.piece(whole, forbidden))
        .collect();
    volume::weigh(&mut pieces);
    Ok(pieces)
}

/// Where a point of the box `whole` is within `sides` and meets all `disjunctions`.
pub(super) fn condition(sides: &[Side], disjunctions: &[Disjunction], whole: &[Side]) -> Condition {
    let inside = |input: usize, range: &Side| {
        let whole = &whole[input];
        Hit {
            input,
            range,
            whole,
        }
        .inside()
    };
    let met = |disjunction: &Disjunction| {
        Condition::any(disjunction.iter().map(|it| inside(it.0, &it.1)))
    };
    let sides = sides.iter().enumerate().map(|it| inside(it.0, it.1));
    Condition::all(sides.chain(disjunctions.iter().map(met)))
}

fn ways(
    hits: &[Hit],
    few: usize,
    room: impl Fn(usize) -> std::result::Result<(), Excess>,
) -> Result<Vec<Case>> {
    if hits.iter().any(|hit| hit.range == hit.whole) {
        return Ok(vec![Case::default()]);
    }
    let shares = || hits.iter().map(Hit::share);
    let missed = shares().fold(Rational::ONE, |all, share| all * (Rational::ONE - share));
    let cover = shares().fold(Rational::ZERO, |sum, share| sum + share);
    let is_dense = (Rational::ONE - missed) * Rational::from(SPARSEST) >= Rational::ONE;
    let are_boxes_few = count_boxes(hits) <= few;
    if !are_boxes_few && is_dense && (hits.len() > few || cover > Rational::from(MOST_COVER)) {
        return Ok(vec![Case {
            sides: Vec::new(),
            within: vec![Condition::any(hits.iter().map(Hit::inside))],
        }]);
    }
    if hits.len() > 1 {
        room(hits.len()).map_err(|excess| {
            excess.advise(
                "`beams: any` with so narrow a range makes too many boxes; \
                 widen the range, or split the property into several sectors",
            )
        })?;
    }
    Ok(by_first_hit(hits, are_boxes_few))
}

fn count_boxes(hits: &[Hit]) -> usize {
    let step = |(total, open): (usize, usize), hit: &Hit| {
        let misses = hit.misses().len();
        (total.saturating_add(open), open.saturating_mul(misses))
    };
    hits.iter().fold((0, 1), step).0
}

/// A miss on either side of a range doubles the ways if `as_boxes`, and is otherwise a condition.
fn by_first_hit(hits: &[Hit], as_boxes: bool) -> Vec<Case> {
    let (mut ways, mut missing) = (Vec::new(), vec![Case::default()]);
    for hit in hits {
        ways.extend(missing.iter().map(|way| way.with(hit.input, hit.range)));
        let misses = hit.misses();
        if as_boxes || misses.len() == 1 {
            let each = |side| missing.iter().map(move |way| way.with(hit.input, side));
            missing = misses.iter().flat_map(each).collect();
        } else {
            (missing.iter_mut()).for_each(|way| way.within.push(hit.outside()));
        }
    }
    ways
}

impl Hit<'_> {
    fn share(&self) -> Rational {
        (&self.range.high - &self.range.low) / (&self.whole.high - &self.whole.low)
    }

    /// The rest of the side. A single value takes nothing away from it.
    fn misses(&self) -> Vec<Side> {
        if !self.range.is_free() {
            return vec![self.whole.clone()];
        }
        let below = Side::closed(self.whole.low.clone(), self.range.low.clone());
        let above = Side::closed(self.range.high.clone(), self.whole.high.clone());
        [below, above].into_iter().filter(Side::is_free).collect()
    }

    fn inside(&self) -> Condition {
        Condition::all(self.ends().map(Condition::Atom))
    }

    fn outside(&self) -> Condition {
        Condition::any(self.ends().map(|end| Condition::Atom(end.negated())))
    }

    /// The bounds that the whole box does not imply.
    fn ends(&self) -> impl Iterator<Item = Comparison> {
        let bound = |sign: Rational, level: &Rational| Comparison {
            constant: -level * &sign,
            inputs: vec![(self.input, sign)],
            outputs: Vec::new(),
            strict: false,
        };
        let (range, whole) = (self.range, self.whole);
        let low = (range.low > whole.low).then(|| bound(Rational::ONE, &range.low));
        let high = (range.high < whole.high).then(|| bound(Rational::NEG_ONE, &range.high));
        low.into_iter().chain(high)
    }
}

impl Case {
    fn with(&self, input: usize, side: &Side) -> Self {
        let mut way = self.clone();
        way.sides.push((input, side.clone()));
        way
    }

    fn and(&self, other: &Self) -> Self {
        Self {
            sides: [&self.sides[..], &other.sides].concat(),
            within: [&self.within[..], &other.within].concat(),
        }
    }

    fn piece(self, whole: &[Side], forbidden: &Condition) -> Piece {
        let mut sides = whole.to_vec();
        for (input, side) in self.sides {
            sides[input] = side;
        }
        let within = Condition::all(self.within);
        Piece {
            sides,
            weight: Rational::ZERO,
            forbidden: Condition::all([within.clone(), forbidden.clone()]),
            within,
        }
    }
}
