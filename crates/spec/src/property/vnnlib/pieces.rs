//! Turns alternatives, which may overlap, into weighted pieces, which do not.

use std::collections::HashSet;

use safecount_core::error::Result;
use safecount_core::number::Rational;
use safecount_core::query::{Condition, Piece, Side};

use super::TermBudget;
use super::alternatives::{Alternative, cost, size};
use super::overlap::{self, Cell, Corners};
use crate::property::volume::weigh;

pub(super) fn of(alternatives: &[Alternative<'_>], budget: &mut TermBudget) -> Result<Vec<Piece>> {
    let grid = Grid::new(alternatives);
    let boxes: Vec<_> = alternatives.iter().map(|one| grid.corners(one)).collect();
    let mut pieces = Vec::new();
    for cell in overlap::split(&boxes, budget)? {
        pieces.push(piece(&cell, &grid, alternatives, budget)?);
    }
    weigh(&mut pieces);
    Ok(pieces)
}

/// For each input, the values at which a box ends, in rising order.
struct Grid<'a>(Vec<Vec<&'a Rational>>);

impl<'a> Grid<'a> {
    fn new(alternatives: &[Alternative<'a>]) -> Self {
        let inputs = alternatives.first().map_or(0, |first| first.ends.len());
        let axis = |input: usize| {
            let bounds = alternatives.iter().flat_map(|one| one.ends[input]);
            let mut values: Vec<_> = bounds.map(|bound| &bound.value).collect();
            values.sort();
            values.dedup();
            values
        };
        Self((0..inputs).map(axis).collect())
    }

    fn corners(&self, alternative: &Alternative<'_>) -> Corners {
        let axes = alternative.ends.iter().zip(&self.0);
        axes.map(|(ends, axis)| ends.map(|end| axis.partition_point(|value| **value < end.value)))
            .collect()
    }
}

fn piece(
    cell: &Cell,
    grid: &Grid<'_>,
    alternatives: &[Alternative<'_>],
    budget: &mut TermBudget,
) -> Result<Piece> {
    let owners: Vec<_> = cell
        .owners
        .iter()
        .map(|&owner| &alternatives[owner])
        .collect();
    let mut sides = Vec::with_capacity(cell.corners.len());
    // An end is open if every owner leaves it out. If only some do, their conditions say so.
    let mut strict = vec![Vec::new(); owners.len()];
    for (input, ranks) in cell.corners.iter().enumerate() {
        let values = ranks.map(|rank| grid.0[input][rank]);
        budget.spend(cost(values[0]) + cost(values[1]) + owners.len() / 16)?;
        let [low_open, high_open] = [0, 1].map(|end| {
            let bounds = owners.iter().map(|owner| owner.ends[input][end]);
            let open =
                bounds.map(|bound| (bound.strict && bound.value == *values[end]).then_some(bound));
            let all_open = open.clone().all(|bound| bound.is_some());
            if !all_open {
                open.zip(&mut strict)
                    .for_each(|(bound, strict)| strict.extend(bound));
            }
            all_open
        });
        sides.push(Side {
            low: values[0].clone(),
            high: values[1].clone(),
            low_open,
            high_open,
        });
    }
    let mut forbidden = Vec::new();
    for (owner, strict) in owners.iter().zip(strict) {
        let strict = strict
            .iter()
            .map(|bound| Condition::Atom(bound.comparison()));
        let condition = Condition::all(strict.chain([owner.forbidden.clone()]));
        budget.spend(1 + size(&condition) + size(&owner.within))?;
        forbidden.push(condition);
    }
    Ok(Piece {
        sides,
        weight: Rational::ZERO,
        within: any_distinct(owners.iter().map(|owner| &owner.within)),
        forbidden: any_distinct(forbidden.iter()),
    })
}

fn any_distinct<'a>(conditions: impl Iterator<Item = &'a Condition>) -> Condition {
    let mut seen = HashSet::new();
    Condition::any(
        conditions
            .filter(|condition| seen.insert(*condition))
            .cloned(),
    )
}
