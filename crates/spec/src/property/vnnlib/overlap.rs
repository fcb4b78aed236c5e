//! Cuts boxes with whole-number corners into cells that share no volume.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use safecount_core::error::Result;

use super::{TermBudget, limit_boxes};

/// The low and the high end on each axis.
pub(super) type Corners = Vec<[usize; 2]>;

pub(super) struct Cell {
    pub corners: Corners,
    /// The boxes that contain the cell and are flat along the same axes.
    pub owners: Vec<usize>,
}

/// Each closed box is the union of the closed cells that it owns.
pub(super) fn split(boxes: &[Corners], budget: &mut TermBudget) -> Result<Vec<Cell>> {
    // Boxes share volume only if they are flat along the same axes, at the same places.
    let mut groups: BTreeMap<Vec<Option<usize>>, Vec<Cell>> = BTreeMap::new();
    let (axes, mut total) = (telling_axes(boxes), 0);
    for (owner, corners) in boxes.iter().enumerate() {
        let flat = corners
            .iter()
            .map(|&[low, high]| (low == high).then_some(low));
        let cells = groups.entry(flat.collect()).or_default();
        total -= cells.len();
        insert(cells, corners, owner, &axes, budget)?;
        total += cells.len();
        limit_boxes(total)?;
    }
    let mut cells: Vec<_> = groups.into_values().flatten().collect();
    cells.sort_by_key(|cell| cell.owners[0]);
    Ok(cells)
}

/// The axes along which the boxes differ, those with the most ends first: they part boxes soonest.
fn telling_axes(boxes: &[Corners]) -> Vec<usize> {
    let differs = |&axis: &usize| boxes.iter().any(|it| it[axis] != boxes[0][axis]);
    let mut axes: Vec<_> = (0..boxes.first().map_or(0, Vec::len))
        .filter(differs)
        .collect();
    axes.sort_by_cached_key(|&axis| Reverse(boxes.iter().map(|it| it[axis][1]).max()));
    axes
}

fn insert(
    cells: &mut Vec<Cell>,
    new: &Corners,
    owner: usize,
    axes: &[usize],
    budget: &mut TermBudget,
) -> Result<()> {
    let mut uncovered = vec![new.clone()];
    for index in 0..cells.len() {
        let cell = &mut cells[index];
        if !share_volume(&cell.corners, new, axes) {
            continue;
        }
        budget.spend(1 + uncovered.len() / 32)?;
        let mut rest = Vec::new();
        for mut part in uncovered {
            match share_volume(&part, &cell.corners, axes) {
                true => rest.extend(trim(&mut part, &cell.corners, budget)?),
                false => rest.push(part),
            }
        }
        uncovered = rest;
        let outside = trim(&mut cell.corners, new, budget)?;
        budget.spend(outside.len() * cell.owners.len())?;
        let outside = outside.into_iter().map(|corners| Cell {
            corners,
            owners: cell.owners.clone(),
        });
        let outside: Vec<_> = outside.collect();
        cell.owners.push(owner);
        cells.extend(outside);
        limit_boxes(cells.len())?;
    }
    cells.extend(uncovered.into_iter().map(|corners| Cell {
        corners,
        owners: vec![owner],
    }));
    Ok(())
}

/// For two boxes of one group.
fn share_volume(one: &Corners, other: &Corners, axes: &[usize]) -> bool {
    let mut sides = axes.iter().map(|&axis| (one[axis], other[axis]));
    sides.all(|([low, high], [start, end])| low == high || (low < end && start < high))
}

/// Shrinks `corners` to its part inside `keep`, and returns the slabs cut off.
fn trim(corners: &mut Corners, keep: &Corners, budget: &mut TermBudget) -> Result<Vec<Corners>> {
    let mut slabs = Vec::new();
    for (axis, &[start, end]) in keep.iter().enumerate() {
        let [low, high] = corners[axis];
        for outside in [[low, start], [end, high]] {
            if outside[0] < outside[1] {
                budget.spend(1 + corners.len() / 4)?;
                corners[axis] = outside;
                slabs.push(corners.clone());
            }
        }
        corners[axis] = [low.max(start), high.min(end)];
    }
    Ok(slabs)
}
