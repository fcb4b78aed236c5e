//! A cell that is being searched as two parts.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::cell::CellBounds;
use super::totals::Outcome;
use crate::bounds::Residual;
use crate::geometry::{HalfSpace, Polytope};

pub(super) struct Split<'a> {
    pub parent: Option<&'a Split<'a>>,
    pub polytope: &'a Polytope,
    pub residual: &'a Residual,
    pub bounds: &'a CellBounds,
    pub along: Along,
    /// The half-space of the first part.
    pub first: &'a HalfSpace,
    /// Of each part's normal, at the polytope's points.
    pub heights: &'a [Vec<f64>; 2],
    /// Here the threads in one part can see that the other is finished, and report it.
    pub outcomes: [Mutex<Option<Outcome>>; 2],
}

/// What a cell is cut along.
#[derive(Clone, Copy)]
pub(super) enum Along {
    /// It is on in the first part, and off in the second.
    Row(usize),
    /// The second part is decided already.
    BoundCut { violates: bool },
}

impl<'a> Split<'a> {
    pub(super) fn half_space(&self, side: usize) -> HalfSpace {
        if side == 0 {
            *self.first
        } else {
            self.first.opposite()
        }
    }

    pub(super) fn outcome(&self, side: usize) -> MutexGuard<'_, Option<Outcome>> {
        self.outcomes[side]
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// A split and those that led to it, the latest first.
    pub(super) fn path(last: Option<&'a Self>) -> impl Iterator<Item = &'a Self> {
        std::iter::successors(last, |split| split.parent)
    }
}
