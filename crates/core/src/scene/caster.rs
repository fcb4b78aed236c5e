//! Casts a scene's beams over a cell of its parameters.

use std::collections::HashMap;

use fearless_simd::{Level, Simd, f64x8, mask64x8, prelude::*};
use fearless_simd_macros::simd;

use super::obstacle::{Obstacle, Rays};
use super::part::Part;
use super::{Driver, Edges, Lidar, Outline, Scene, State, Variable};
use crate::number::rational::{ceil, floor, nearest};
use crate::number::{Affine, Plane, Rational, TINY, angle};
use crate::query::Side;

/// Maps one piece's parameters to its coordinates.
///
/// An axis runs from -1 to 1 along a free side of the piece that is no beam's, and a coordinate along
/// any free side of [`Scene::enclosing`]. Coordinates are written in groups of eight, each to its slot.
#[derive(Debug)]
pub struct Caster {
    /// For each axis, its variable.
    pub axes: Vec<usize>,
    /// For each axis, whether it moves a shape or the robot.
    pub shapes_axes: Vec<bool>,
    /// For each coordinate.
    pub slots: Vec<usize>,
    pub outlines: Vec<Outline>,
    pub driver: Option<Driver>,
    /// Each variable by its axis, and by its coordinate.
    pub(super) variables: Vec<Variable>,
    pub(super) enclosing: Vec<Variable>,
    /// For the rays of a drive's shield.
    pub(super) all_round: Option<Box<Self>>,
    groups: usize,
    pub(super) fans: Vec<Fan>,
    /// The floats around the scene's noise.
    noise: [f64; 2],
    pub(super) level: Level,
}

/// What is added to the readings.
#[derive(Clone, Copy)]
pub enum Noise<'a> {
    /// Anything that the scene allows.
    Any,
    /// For each slot, a share of that from -1 to 1. Those left out are 0.
    Chosen(&'a [f64]),
}

/// Eight beams of one lidar.
#[derive(Debug)]
pub(super) struct Fan {
    pub rays: Rays,
    pub range: [f64; 2],
    pub is_reciprocal: bool,
    /// A coordinate is this factor times the reading or its reciprocal, plus this term.
    pub encoding: (f64, f64),
}

impl Caster {
    pub fn new(scene: &Scene, sides: &[Side]) -> Self {
        let (mut fans, mut names) = (Vec::new(), HashMap::new());
        let mut slots = vec![None; sides.len()];
        for lidar in &scene.lidars {
            for (input, slot) in lidar.inputs().zip(8 * fans.len()..) {
                slots[input] = Some(slot);
            }
            let eights = lidar.angles_deg.chunks(8);
            fans.extend(eights.map(|angles| Fan::new(lidar, angles, &mut names)));
        }
        let is_axis = |&variable: &usize| slots[variable].is_none() && sides[variable].is_free();
        let axes: Vec<usize> = (0..sides.len()).filter(is_axis).collect();
        let mut variables: Vec<_> = sides.iter().map(|side| Variable::new(side, None)).collect();
        for (axis, &variable) in axes.iter().enumerate() {
            slots[variable] = Some(8 * fans.len() + axis);
            variables[variable] = Variable::new(&sides[variable], Some(axis));
        }
        let driver = scene.drive.as_ref().map(Driver::new);
        let fed: Vec<_> = driver
            .iter()
            .flat_map(|it| &it.feeds)
            .map(|it| it.input)
            .collect();
        for (&input, slot) in fed.iter().zip(8 * fans.len() + axes.len()..) {
            slots[input] = Some(slot);
        }
        let moves = |variable| {
            fed.contains(variable)
                || (scene.shapes.iter()).any(|it| it.parts().1.contains(variable))
        };
        let mut coordinates = 0..;
        let enclosing =
            |side: &Side| Variable::new(side, side.is_free().then(|| coordinates.next()).flatten());
        Self {
            shapes_axes: axes.iter().map(moves).collect(),
            groups: fans.len() + (axes.len() + fed.len()).div_ceil(8),
            axes,
            slots: slots.into_iter().flatten().collect(),
            all_round: (scene.drive.as_ref().and_then(|it| it.shield.as_ref()))
                .map(|_| Self::for_shield(scene, sides).into()),
            driver,
            outlines: (scene
                .shapes
                .iter()
                .flat_map(|&it| Outline::of(it, sides, &variables)))
            .collect(),
            variables,
            enclosing: scene.enclosing(sides).iter().map(enclosing).collect(),
            fans,
            noise: [floor(&scene.noise_m), ceil(&scene.noise_m)],
            level: Level::new(),
        }
    }

    pub fn is_shielded(&self) -> bool {
        self.all_round.is_some()
    }

    pub fn is_noisy(&self) -> bool {
        self.noise[1] > 0.0
    }

    /// The groups of beams, which come first.
    pub fn fans(&self) -> usize {
        self.fans.len()
    }

    pub fn groups(&self) -> usize {
        self.groups
    }

    /// How the coordinates of a group of beams change as their readings rise: 1 or -1.
    pub fn direction(&self, fan: usize) -> f64 {
        let fan = &self.fans[fan];
        fan.encoding.0.signum() * if fan.is_reciprocal { -1.0 } else { 1.0 }
    }

    /// Writes the first [`Caster::groups`] of `groups`, for a cell that has a centre and half a width
    /// along each axis. Axes past the first `N` go into the remainders. Without a state, the robot is at
    /// its start.
    #[simd]
    pub fn enclose<S: Simd, const N: usize>(
        &self,
        simd: S,
        cell: &[[f64; 2]],
        state: Option<&State<N>>,
        noise: Noise,
        edges: &mut Edges<N>,
        groups: &mut [Affine<S, N>],
    ) {
        let (beams, axes) = groups[..self.groups()].split_at_mut(self.fans.len());
        for (fan, group) in self.fans.iter().zip(&mut *beams) {
            *group = Affine::splat(simd, fan.range[1]);
        }
        for (index, outline) in self.outlines.iter().enumerate() {
            let part = Part::new(simd, cell, outline);
            let obstacle = Obstacle::new(match state {
                Some(state) => part.seen_from(simd, state),
                None => part,
            });
            for (fan, group) in self.fans.iter().zip(&mut *beams) {
                *group = obstacle.before(*group, (&fan.rays, fan.range[1]), (edges, index));
            }
        }
        for (index, (fan, group)) in self.fans.iter().zip(beams).enumerate() {
            let mut readings = group.greatest(Affine::splat(simd, fan.range[0]));
            if self.is_noisy() {
                let noisy = readings + self.noise(simd, noise, index);
                let [least, most] = [0, 1].map(|end| f64x8::splat(simd, fan.range[end]));
                readings = noisy
                    .least(Affine::constant(most))
                    .greatest(Affine::constant(least));
            }
            *group = fan.encoded(readings);
        }
        axes.fill(Affine::splat(simd, 0.0));
        for (axis, &[centre, reach]) in cell.iter().enumerate() {
            let group = &mut axes[axis / 8];
            group.centre[axis % 8] = centre;
            group.slopes.get_mut(axis).unwrap_or(&mut group.remainder)[axis % 8] = reach;
        }
        if let Some(driver) = &self.driver {
            let mut signals = Vec::with_capacity(driver.feeds.len());
            for fed in &driver.feeds {
                signals.push(
                    self.variables[fed.input]
                        .over(simd, cell)
                        .scaled(fed.decoding.0, fed.decoding.1),
                );
            }
            driver.feed(simd, state, &mut signals);
            for (signal, slot) in signals.iter().zip(cell.len()..) {
                let group = &mut axes[slot / 8];
                *group = signal.where_set(mask64x8::from_bitmask(simd, 1 << (slot % 8)), *group);
            }
        }
    }

    /// How far the robot is from each line and disc.
    #[simd]
    pub fn clearances<S: Simd, const N: usize>(
        &self,
        simd: S,
        cell: &[[f64; 2]],
        state: &State<N>,
    ) -> Vec<Plane<N>> {
        let clearance = |outline| {
            Part::new(simd, cell, outline)
                .clearance(simd, state)
                .lane(0)
        };
        self.outlines.iter().map(clearance).collect()
    }

    #[inline(always)]
    fn noise<S: Simd, const N: usize>(&self, simd: S, noise: Noise, fan: usize) -> Affine<S, N> {
        let most = f64x8::splat(simd, self.noise[1]);
        let Noise::Chosen(shares) = noise else {
            return Affine::between(-most, most);
        };
        let shares = std::array::from_fn(|lane| *shares.get(8 * fan + lane).unwrap_or(&0.0));
        Affine::constant(f64x8::load_array(simd, shares) * self.noise[0])
    }
}

impl Fan {
    /// Fewer than eight beams are filled up with the last.
    fn new(lidar: &Lidar, angles: &[Rational], names: &mut HashMap<Rational, u32>) -> Self {
        let turn = Rational::from(360);
        let angles: [Rational; 8] = std::array::from_fn(|lane| {
            let angle = &angles[lane.min(angles.len() - 1)];
            angle - Rational::from((angle / &turn).floor()) * &turn
        });
        let directions = angles.each_ref().map(|it| angle::sin_cos(nearest(it)));
        let name = |angle: Rational| {
            let next = names.len() as u32;
            *names.entry(angle).or_insert(next)
        };
        let [near, far] = lidar
            .range_m
            .each_ref()
            .map(|end| match lidar.is_reciprocal {
                true => Rational::ONE / end,
                false => end.clone(),
            });
        let sign = Rational::from(if lidar.is_inverted { -1 } else { 1 });
        let factor = &sign * Rational::from(2) / (far - &near);
        Self {
            rays: Rays {
                sines: directions.map(|it| it.0),
                cosines: directions.map(|it| it.1),
                names: angles.map(name),
            },
            range: lidar.range_m.each_ref().map(nearest),
            is_reciprocal: lidar.is_reciprocal,
            encoding: (nearest(&factor), nearest(&(-sign - factor * near))),
        }
    }

    #[inline(always)]
    fn encoded<S: Simd, const N: usize>(&self, mut readings: Affine<S, N>) -> Affine<S, N> {
        let simd = readings.centre.simd;
        if self.is_reciprocal {
            readings = readings.reciprocal_above(f64x8::splat(simd, self.range[0]));
        }
        let mut coordinates = readings.scaled(self.encoding.0, self.encoding.1);
        coordinates.remainder += TINY;
        let one = f64x8::splat(simd, 1.0);
        // This also replaces what has overflowed.
        coordinates.where_set(
            coordinates.remainder.simd_lt(1.0),
            Affine::between(-one, one),
        )
    }
}
