//! The volumes of a region's pieces, where a formula gives them.

use std::collections::{BTreeMap, BTreeSet};

use dashu_int::{IBig, UBig};

use super::{Comparison, Condition, Formula, Piece, Side};
use crate::number::Rational;

/// Shares the weight 1 by volume among the pieces with the most free inputs.
pub fn weigh(pieces: &mut [Piece]) {
    let most = pieces.iter().map(Piece::free_inputs).max();
    let mut full: Vec<_> = pieces
        .iter_mut()
        .filter(|piece| Some(piece.free_inputs()) == most)
        .collect();
    let Some(first) = full.first() else { return };
    // A side that all of them share cancels. Leaving it out keeps the numbers short.
    let differing: Vec<_> = (0..first.sides.len())
        .filter(|&input| {
            full.iter()
                .any(|piece| piece.sides[input] != first.sides[input])
        })
        .collect();
    let mut total = Rational::ZERO;
    for piece in &mut full {
        piece.weight = volume(differing.iter().map(|&input| &piece.sides[input]));
        total += &piece.weight;
    }
    for piece in full {
        piece.weight /= &total;
    }
}

fn volume<'a>(sides: impl Iterator<Item = &'a Side>) -> Rational {
    let (mut numerator, mut denominator) = (IBig::ONE, UBig::ONE);
    for side in sides.filter(|side| side.is_free()) {
        let (above, below) = (&side.high - &side.low).into_parts();
        numerator *= above;
        denominator *= below;
    }
    Rational::from_parts(numerator, denominator)
}

/// The weighted share of the boxes that is within the region. `None` unless every `within` is made
/// of bounds on single inputs, joined so that its parts are independent.
pub fn region_share(pieces: &[Piece]) -> Option<Rational> {
    pieces.iter().try_fold(Rational::ZERO, |sum, piece| {
        Some(sum + &piece.weight * share(&piece.within, &piece.sides)?)
    })
}

fn share(condition: &Condition, sides: &[Side]) -> Option<Rational> {
    if let [input] = inputs(condition)[..] {
        return Some(share_of_side(condition, &sides[input]));
    }
    let (parts, is_all) = match condition {
        Formula::Atom(_) => return None,
        Formula::All(parts) => (parts, true),
        Formula::Any(parts) => (parts, false),
    };
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for part in parts {
        groups.entry(inputs(part)).or_default().push(part.clone());
    }
    // An `any` fails where all its parts do.
    let flip = |share| if is_all { share } else { Rational::ONE - share };
    let (mut seen, mut product) = (BTreeSet::new(), Rational::ONE);
    for (inputs, group) in groups {
        let is_separate = inputs.iter().all(|&input| seen.insert(input));
        if !is_separate || (inputs.len() != 1 && group.len() > 1) {
            return None;
        }
        let join = if is_all {
            Condition::all
        } else {
            Condition::any
        };
        product *= flip(share(&join(group), sides)?);
    }
    Some(flip(product))
}

/// Each input that the condition reads, once.
fn inputs(condition: &Condition) -> Vec<usize> {
    let terms = condition.atoms().into_iter().flat_map(|it| &it.inputs);
    let inputs: BTreeSet<_> = terms.map(|term| term.0).collect();
    inputs.into_iter().collect()
}

/// For a condition on one input, whose truth changes only where a comparison is 0.
fn share_of_side(condition: &Condition, side: &Side) -> Rational {
    let holds = |value: &Rational| {
        let mut atom = |it: &Comparison| {
            let terms = it.inputs.iter().map(|term| &term.1 * value);
            let height = terms.fold(it.constant.clone(), |sum, term| sum + term);
            Some(height > Rational::ZERO || (height.is_zero() && !it.strict))
        };
        condition.truth(&mut atom) == Some(true)
    };
    if !side.is_free() {
        return Rational::from(u8::from(holds(&side.low)));
    }
    let root = |it: &Comparison| Some(-&it.constant / &it.inputs.first()?.1);
    let roots = condition.atoms().into_iter().filter_map(root);
    let mut cuts: Vec<_> = roots
        .filter(|it| side.low < *it && *it < side.high)
        .collect();
    cuts.extend([side.low.clone(), side.high.clone()]);
    cuts.sort();
    let held = (cuts.windows(2)).filter(|it| holds(&((&it[0] + &it[1]) / Rational::from(2))));
    held.fold(Rational::ZERO, |sum, it| sum + &it[1] - &it[0]) / (&side.high - &side.low)
}
