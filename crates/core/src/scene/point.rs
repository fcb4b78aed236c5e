//! One scene at a time, as a cell that is all but a point.

use fearless_simd::Simd;

use super::{Caster, Edges, Lidar, Noise, Scene, Shield, State};
use crate::number::{Affine, Interval, Plane, with_simd};
use crate::query::Side;

/// A beam that is known no better than this, in coordinates, has no value.
const SHARP: f64 = 1e-6;

impl Caster {
    /// For each coordinate, its middle and its radius.
    pub fn point(&self, cell: &[[f64; 2]], state: Option<&State<0>>) -> Vec<[f64; 2]> {
        with_simd!(self.level, simd => self.coordinates(simd, cell, state, Noise::Any, Edges::default()))
    }

    /// The variables in float32. A beam that touches a silhouette takes one side of it, and one that is
    /// still in doubt is no number.
    pub fn floats(&self, cell: &[[f64; 2]], state: Option<&State<0>>, noise: &[f64]) -> Vec<f32> {
        let (noise, mut edges) = (Noise::Chosen(noise), Edges::default());
        edges.start(32, usize::MAX);
        let coordinates =
            with_simd!(self.level, simd => self.coordinates(simd, cell, state, noise, edges));
        let offset = |(coordinate, reach): (usize, f64)| match coordinates[coordinate] {
            [middle, radius] if radius < SHARP => reach * middle,
            _ => f64::NAN,
        };
        let values = self
            .enclosing
            .iter()
            .map(|it| it.centre + it.free.map_or(0.0, offset));
        values.map(|value| value as f32).collect()
    }

    /// The point at which the variables have these values.
    pub fn cell(&self, values: &[f32]) -> Vec<[f64; 2]> {
        let along = |&variable: &usize| {
            let own = self.variables[variable];
            let reach = own.free.map_or(1.0, |it| it.1.max(f64::MIN_POSITIVE));
            [
                ((f64::from(values[variable]) - own.centre) / reach).clamp(-1.0, 1.0),
                0.0,
            ]
        };
        self.axes.iter().map(along).collect()
    }

    /// The state after one of a drive's moves, and its least clearance.
    pub fn step(
        &self,
        cell: &[[f64; 2]],
        state: Option<&State<0>>,
        chosen: usize,
        outputs: &[f32],
    ) -> Option<(State<0>, Interval)> {
        let driver = self.driver.as_ref()?;
        let outputs = outputs.iter().take(driver.drive.clips.len());
        let outputs: Vec<_> = outputs.map(|&it| Plane::constant(it.into())).collect();
        let mut command = with_simd!(self.level, simd => driver.command(simd, chosen, &outputs));
        if let Some((shield, lidar)) = driver.drive.shield.as_ref().zip(self.all_round.as_ref()) {
            let (inputs, rays) = (
                self.floats(cell, state, &[]),
                lidar.floats(cell, state, &[]),
            );
            let sent = shield.filter.as_ref()?(
                &rays[inputs.len()..],
                &inputs,
                command.map(|it| it.centre),
            );
            command = sent?.map(Plane::constant);
        }
        let next = with_simd!(self.level, simd => driver.advance(simd, state, &command));
        let mut least = Interval::point(f64::INFINITY);
        for clearance in with_simd!(self.level, simd => self.clearances(simd, cell, &next)) {
            let (low, high) = Some(clearance.range()).filter(|it| (it.1 - it.0).is_finite())?;
            least = Interval::new(least.low.min(low), least.high.min(high));
        }
        Some((next, least))
    }

    /// The caster of a shield's rays, which follow the scene's variables. It has the same axes.
    pub(super) fn for_shield(scene: &Scene, sides: &[Side]) -> Self {
        let (lidar, rays) = Lidar::all_round(sides.len(), Shield::RAYS, Shield::REACH_M);
        let mut sides = [sides, &rays].concat();
        for unused in scene.lidars.iter().flat_map(Lidar::inputs) {
            sides[unused].high = sides[unused].low.clone();
        }
        let scene = Scene {
            lidars: vec![lidar],
            drive: None,
            ..scene.clone()
        };
        Self::new(&scene, &sides)
    }

    fn coordinates<S: Simd>(
        &self,
        simd: S,
        cell: &[[f64; 2]],
        state: Option<&State<0>>,
        noise: Noise,
        mut edges: Edges<0>,
    ) -> Vec<[f64; 2]> {
        let mut groups = vec![Affine::<S, 0>::splat(simd, 0.0); self.groups()];
        self.enclose(simd, cell, state, noise, &mut edges, &mut groups);
        let own = |&slot: &usize| {
            let group = &groups[slot / 8];
            [group.centre[slot % 8], group.remainder[slot % 8]]
        };
        self.slots.iter().map(own).collect()
    }
}
