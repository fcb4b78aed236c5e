//! Cells and samples of scenes, and samples of drives.

use std::sync::Arc;

use safecount_core::number::{Interval, Rational};
use safecount_core::query::Query;

use super::super::drives::Trip;
use super::super::scenes::{World, by, measure};
use super::samples::sampled;
use super::{Backends, MEMORY, Target};
use crate::backend::{Devices, Program, SceneSearch, Strata};
use crate::count::budget::Budget;
use crate::count::compiled::Compiled;
use crate::count::{Cancel, Method, Options, Stop, count, count_on};

pub(super) fn scene_program(query: &Query) -> Arc<Program> {
    let (options, cancel, devices) = (Options::default(), Cancel::default(), Target::Cpu.open(0));
    let budget = Budget::new(&options, &cancel);
    Compiled::new(query, &options, &budget, &devices)
        .program(0)
        .unwrap()
}

/// After each batch, the bounds that one backend has reached by itself.
pub(super) fn searched(devices: &Devices, query: &Query, batches: usize) -> Vec<Interval> {
    let mut search = SceneSearch::new(devices, scene_program(query), 1 << 26).unwrap();
    (0..batches).map(|_| search.refine_alone().share).collect()
}

#[test]
fn cells_along_one_parameter_close_in_on_the_measured_rate() {
    let mut wide = 0;
    Backends::check(MEMORY, |backends| {
        for seed in 0..40 {
            let mut world = World::random(seed, 1);
            world.angles[9] = world.angles[4];
            let rate = measure(|place| world.violates(&world.variables(&mut || place)));
            for (target, devices) in backends.each() {
                let batches = if target == Target::Cpu { 4 } else { 20 };
                let shares = searched(devices, &world.query(), batches);
                let context = format!("{target:?} {seed}: {rate} {shares:?}");
                assert!(
                    shares
                        .iter()
                        .all(|it| it.low <= rate + 1e-11 && rate - 1e-11 <= it.high),
                    "{context}"
                );
                assert!(shares[batches - 1].width() < 0.05, "{context}");
                wide += usize::from(shares[batches - 1].width() > 0.003);
            }
        }
    });
    assert!(wide <= 16, "{wide}");
}

/// Reversed reciprocal beams, which are up to 10.
fn with_reciprocals(world: &World) -> Query {
    let mut query = world.query();
    let lidar = &mut Arc::make_mut(query.scene.as_mut().unwrap()).lidars[0];
    (lidar.is_reciprocal, lidar.is_inverted) = (true, true);
    lidar.range_m[0] = Rational::ONE / Rational::from(10);
    query
}

#[test]
fn cells_along_several_agree_with_close_bounds() {
    Backends::check(MEMORY, |backends| {
        for seed in 20..28 {
            let world = World::random(seed, if seed < 26 { 2 } else { 5 });
            let query = if seed == 24 {
                with_reciprocals(&world)
            } else {
                world.query()
            };
            let close = count(
                &query,
                &by(Method::Prove, if seed < 26 { 1e-4 } else { 0.3 }),
            )
            .unwrap()
            .certified;
            for (target, devices) in backends.each().skip(1) {
                let shares = searched(devices, &query, 16);
                let context = format!("{target:?} {seed}: {close:?} {shares:?}");
                assert!(
                    shares
                        .iter()
                        .all(|it| it.low <= close.upper && close.lower <= it.high),
                    "{context}"
                );
                assert!(seed >= 26 || shares[15].width() < 0.3, "{context}");
            }
        }
    });
}

#[test]
fn a_count_takes_the_closer_of_both_backends_bounds() {
    let world = World::random(21, 1);
    let rate = measure(|place| world.violates(&world.variables(&mut || place)));
    Backends::check(MEMORY, |backends| {
        for (target, devices) in backends.each() {
            let options = by(Method::Prove, 1e-8);
            let report = count_on(
                devices,
                &world.query(),
                &options,
                &Cancel::default(),
                &|_| {},
            )
            .unwrap();
            assert!(
                (report.estimate - rate).abs() < 1e-6,
                "{target:?}: {rate} {report:?}"
            );
            assert_ne!(report.stopped, Some(Stop::TimeLimit));
        }
    });
}

#[test]
fn samples_of_scenes_and_drives_are_called_alike() {
    let scenes = (0..12).map(|seed| World::random(seed, 1 + seed as usize % 7).query());
    let drives = (24..36).map(|seed| Trip::random(seed, 2).query());
    let mut mixed = 0;
    Backends::check(MEMORY, |backends| {
        for (index, query) in scenes
            .chain([with_reciprocals(&World::random(1, 3))])
            .chain(drives)
            .enumerate()
        {
            let program = scene_program(&query);
            let cube = Arc::new(Strata::cube(program.axes()));
            let reference = sampled(backends.cpu(), &program, &cube, 5..400, usize::MAX);
            mixed += usize::from((20..375).contains(&reference.violating));
            for (target, devices) in backends.each().skip(1) {
                let before = devices.rechecked();
                assert_eq!(
                    sampled(devices, &program, &cube, 5..400, usize::MAX),
                    reference,
                    "{target:?} {index}"
                );
                assert!(devices.rechecked() - before < 40, "{target:?} {index}");
            }
        }
    });
    assert!(mixed >= 15, "{mixed}");
}
