//! Polytopes inside the cube `[-1, 1]^d`, and bounds on their volumes.
//!
//! A *cell* is the part of the cube inside some half-spaces. A [`Polytope`] stands for one, with
//! rounded vertices. `docs/soundness.md` proves what is claimed about them here.

mod facets;
mod families;
mod half_space;
mod lawrence;
mod pairing;
mod points;
mod polytope;
mod section;
mod volume;

pub(crate) use half_space::HalfSpace;
pub(crate) use lawrence::Lawrence;
pub(crate) use points::Points;
pub(crate) use polytope::Polytope;
pub(crate) use section::Section;

/// A cube has 2^d vertices and its cells many more, so higher dimensions are out of reach.
pub(crate) const MAX_DIMENSION: usize = 16;

/// A point or direction. Coordinates past the dimension are zero.
pub(crate) type Point = [f64; MAX_DIMENSION];

/// A number in `[0, 1)` that looks random but depends on `seed` alone, so that results repeat.
fn scatter(seed: u64) -> f64 {
    use rand::{RngExt, SeedableRng};
    rand_pcg::Pcg64Mcg::seed_from_u64(seed).random()
}
