//! Scenes are checked against closed forms, and against plain ray casting in float64.

use std::sync::Arc;
use std::time::Duration;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use safecount_core::network::Activation;
use safecount_core::number::rational::{from_float, nearest};
use safecount_core::number::{Curve, Rational};
use safecount_core::query::{Comparison, Formula, Query, Side};
use safecount_core::scene::{Lidar, Scene, Shape};

use super::cases::{Case, reaches};
use super::rational::cases;
use crate::count::{
    Arithmetic, Cancel, Method, Options, Report, Stop, Verdict, count, many_counterexamples, maps,
};

pub(super) const REACH: f64 = 2.0;

/// Shapes around a network whose first inputs are beams in metres.
#[derive(Clone, Debug)]
pub(super) struct World {
    pub case: Case,
    pub angles: Vec<f64>,
    pub shapes: Vec<Shape>,
    pub parameters: Vec<[f64; 2]>,
    pub noise: f64,
}

pub(super) fn side([low, high]: [f64; 2]) -> Side {
    Side::closed(from_float(low), from_float(high))
}

/// How far a ray from `origin` goes before it meets a shape.
pub(super) fn distance(shape: Shape, values: &[f64], origin: [f64; 2], degrees: f64) -> f64 {
    let line = |distance: usize, bearing: f64| {
        let ((sine, cosine), off) = (
            bearing.to_radians().sin_cos(),
            (degrees - bearing).to_radians(),
        );
        let range = (values[distance] - origin[0] * cosine - origin[1] * sine) / off.cos();
        let aside = origin[1] * cosine - origin[0] * sine + range * off.sin();
        (if range > 0.0 { range } else { f64::INFINITY }, aside)
    };
    match shape {
        Shape::Wall { distance, bearing } => line(distance, values[bearing]).0,
        Shape::Corridor {
            bearing,
            left,
            right,
            end,
        } => {
            let walls = [(Some(left), 90.0), (Some(right), -90.0), (end, 0.0)].into_iter();
            let ranges =
                walls.filter_map(|(wall, turn)| Some(line(wall?, values[bearing] + turn).0));
            ranges.fold(f64::INFINITY, f64::min)
        }
        Shape::Doorway {
            distance,
            bearing,
            offset,
            width,
        } => match line(distance, values[bearing]) {
            (_, aside) if (aside - values[offset]).abs() < values[width] / 2.0 => f64::INFINITY,
            (range, _) => range,
        },
        Shape::Post { x, y, radius } => {
            let (x, y) = (values[x] - origin[0], values[y] - origin[1]);
            let ahead = x * degrees.to_radians().cos() + y * degrees.to_radians().sin();
            let range = ahead - (ahead * ahead + values[radius].powi(2) - x * x - y * y).sqrt();
            if range > 0.0 { range } else { f64::INFINITY }
        }
    }
}

impl World {
    /// One beam straight ahead, whose reading must stay above `limit`.
    pub(super) fn ahead(shape: Shape, parameters: &[[f64; 2]], limit: f64) -> Self {
        let layers = vec![vec![(vec![1.0], 0.0)], vec![(vec![-1.0], 0.0)]];
        Self {
            case: Case::new(layers, Formula::Atom(reaches(0, from_float(-limit)))),
            angles: vec![0.0],
            shapes: vec![shape],
            parameters: parameters.into(),
            noise: 0.0,
        }
    }

    /// Ten beams and one other input, with `free` of the variables free.
    pub(super) fn random(seed: u64, free: usize) -> Self {
        let random = &mut Pcg64::seed_from_u64(seed);
        let mut case = Case::dense(&[11, 40, 24, 2 + seed as usize % 2], seed);
        if seed % 5 == 4 {
            case.activation = Activation::Curved(Curve::EXAMPLES[seed as usize / 5 % 10]);
        }
        let (shapes, ranges): (_, &[[f64; 2]]) = match seed % 4 {
            0 => (
                vec![Shape::Wall {
                    distance: 11,
                    bearing: 12,
                }],
                &[[0.2, 1.0], [-60.0, 60.0]],
            ),
            1 => (
                vec![Shape::Post {
                    x: 11,
                    y: 12,
                    radius: 13,
                }],
                &[[0.4, 1.0], [-0.5, 0.5], [0.1, 0.3]],
            ),
            2 => (
                vec![Shape::Doorway {
                    distance: 11,
                    bearing: 12,
                    offset: 13,
                    width: 14,
                }],
                &[[0.3, 1.0], [-30.0, 30.0], [-0.5, 0.5], [0.3, 0.9]],
            ),
            _ => (
                vec![
                    Shape::Corridor {
                        bearing: 11,
                        left: 12,
                        right: 13,
                        end: Some(14),
                    },
                    Shape::Post {
                        x: 15,
                        y: 16,
                        radius: 17,
                    },
                ],
                &[
                    [-40.0, 40.0],
                    [0.3, 1.0],
                    [0.3, 1.0],
                    [0.5, 2.5],
                    [0.5, 1.0],
                    [-0.4, 0.4],
                    [0.1, 0.2],
                ],
            ),
        };
        let mut ranges: Vec<_> = [[-1.0, 1.0]].iter().chain(ranges).copied().collect();
        while ranges.iter().filter(|it| it[0] < it[1]).count() > free {
            let index = random.random_range(0..ranges.len());
            ranges[index] = [random.random_range(ranges[index][0]..=ranges[index][1]); 2];
        }
        case.sides[10] = side(ranges.remove(0));
        let angles = (0..10).map(|beam| f64::from(beam) * 17.0 - 80.0).collect();
        let mut world = Self {
            case,
            angles,
            shapes,
            parameters: ranges,
            noise: 0.0,
        };
        // The first action is the best in about half of the scenes.
        let lead = |_| {
            let outputs = world.outputs(&world.variables(&mut || random.random()));
            outputs[0] - outputs[1..].iter().fold(f64::MIN, |a, &b| a.max(b))
        };
        let mut leads: Vec<f64> = (0..16).map(lead).collect();
        leads.sort_by(f64::total_cmp);
        world.case.layers[2][0].1 -= leads[7].midpoint(leads[8]) + 1e-3;
        world
    }

    pub(super) fn query(&self) -> Query {
        let (mut query, beams) = (self.case.query(), self.angles.len());
        let sides = &mut query.pieces[0].sides;
        sides[..beams].fill(side([0.0, REACH]));
        sides.extend(self.parameters.iter().map(|&it| side(it)));
        let lidar = Lidar {
            first: 0,
            angles_deg: self.angles.iter().map(|&it| from_float(it)).collect(),
            range_m: [0.0, REACH].map(from_float),
            is_inverted: false,
            is_reciprocal: false,
        };
        query.scene = Some(Arc::new(Scene {
            shapes: self.shapes.clone(),
            lidars: vec![lidar],
            noise_m: from_float(self.noise),
            drive: None,
        }));
        query
    }

    /// `place` gives a number from 0 to 1 for each free variable in turn.
    pub(super) fn variables(&self, place: &mut dyn FnMut() -> f64) -> Vec<f64> {
        let others = self.case.sides[self.angles.len()..].iter();
        let ranges = others
            .map(|it| [nearest(&it.low), nearest(&it.high)])
            .chain(self.parameters.clone());
        let value = |[low, high]: [f64; 2]| {
            if low < high {
                low + (high - low) * place()
            } else {
                low
            }
        };
        self.cast(
            self.angles
                .iter()
                .map(|_| 0.0)
                .chain(ranges.map(value))
                .collect(),
            [0.0; 3],
        )
    }

    /// With the beams that are read at a pose, whose heading is in degrees.
    pub(super) fn cast(&self, mut variables: Vec<f64>, [x, y, heading]: [f64; 3]) -> Vec<f64> {
        for (beam, angle) in self.angles.iter().enumerate() {
            let ranges = self
                .shapes
                .iter()
                .map(|&it| distance(it, &variables, [x, y], angle + heading));
            variables[beam] = ranges.fold(REACH, f64::min);
        }
        variables
    }

    pub(super) fn outputs(&self, variables: &[f64]) -> Vec<f64> {
        let mut values = variables.to_vec();
        for (index, layer) in self.case.layers.iter().enumerate() {
            let neuron = |(weights, bias): &(Vec<f64>, f64)| {
                let sum = bias + weights.iter().zip(&values).map(|(a, b)| a * b).sum::<f64>();
                match self.case.activation {
                    _ if index + 1 == self.case.layers.len() => sum,
                    Activation::Relu => sum.max(0.0),
                    Activation::Curved(curve) => curve.reference(sum),
                }
            };
            values = layer.iter().map(neuron).collect();
        }
        values
    }

    pub(super) fn violates(&self, variables: &[f64]) -> bool {
        let outputs = self.outputs(variables);
        outputs.iter().all(|&other| outputs[0] >= other)
    }
}

pub(super) fn by(method: Method, tolerance: f64) -> Options {
    Options {
        method,
        tolerance: Some(tolerance),
        time_limit: Duration::from_secs(20),
        ..Options::default()
    }
}

#[track_caller]
pub(super) fn assert_encloses(report: &Report, rate: f64, error: f64) {
    let bounds = report.certified;
    assert!(
        bounds.lower <= rate + error && rate - error <= bounds.upper,
        "{rate}: {report:#?}"
    );
}

/// The share of 0 to 1 where something holds that changes no more often than every 1/4000.
pub(super) fn measure(holds: impl Fn(f64) -> bool) -> f64 {
    let part = |step: i32| {
        let [start, end] = [step, step + 1].map(|it| f64::from(it) / 4000.0);
        let (first, last, mut low, mut high) = (holds(start), holds(end), start, end);
        for _ in 0..if first == last { 0 } else { 30 } {
            let middle = low.midpoint(high);
            *if holds(middle) == first {
                &mut low
            } else {
                &mut high
            } = middle;
        }
        f64::from(first) * (low - start) + f64::from(last) * (end - low)
    };
    (0..4000).map(part).sum()
}

pub(super) const WALL: Shape = Shape::Wall {
    distance: 1,
    bearing: 2,
};

#[test]
fn a_wall_and_a_post_ahead_have_their_closed_forms() {
    let mean_cosine = 60f64.to_radians().sin() / 60f64.to_radians();
    let wall = World::ahead(WALL, &[[0.25, 1.25], [-60.0, 60.0]], 1.0);
    let post = Shape::Post {
        x: 1,
        y: 2,
        radius: 3,
    };
    let post = World::ahead(post, &[[0.5, 1.5], [-0.5, 0.5], [0.25, 0.25]], 1.0);
    let half_disc = std::f64::consts::FRAC_PI_2 * 0.25 * 0.25;
    for (world, rate) in [(wall, mean_cosine - 0.25), (post, 0.25 + half_disc)] {
        let report = count(&world.query(), &by(Method::Prove, 1e-6)).unwrap();
        assert_encloses(&report, rate, 1e-15);
        assert_eq!(
            (report.stopped, report.verdict),
            (Some(Stop::Tolerance), Verdict::Unsafe)
        );
        let sampled = count(&world.query(), &by(Method::Sample, 0.03))
            .unwrap()
            .closest();
        assert!(
            sampled.lower <= rate && rate <= sampled.upper && sampled.upper - sampled.lower <= 0.03
        );
    }
}

#[test]
fn a_limit_may_name_a_parameter() {
    let mut world = World::ahead(WALL, &[[0.25, 0.5], [-75.0, 75.0]], 0.0);
    // The beam reads at most twice the wall's distance within 60 degrees.
    world.case.forbidden = Formula::Atom(Comparison {
        inputs: vec![(1, Rational::from(2))],
        ..reaches(0, Rational::ZERO)
    });
    let report = count(&world.query(), &by(Method::Prove, 1e-4)).unwrap();
    assert_encloses(&report, 0.8, 1e-15);
    assert_eq!(report.stopped, Some(Stop::Tolerance));
}

#[test]
fn a_scene_violates_if_any_noise_makes_it() {
    let mut world = World::ahead(WALL, &[[0.5, 1.5], [0.0, 0.0]], 1.0);
    world.noise = 0.125;
    for method in [Method::Prove, Method::Sample] {
        let report = count(&world.query(), &by(method, 0.05)).unwrap();
        let bounds = report.closest();
        assert!(
            bounds.lower <= 0.625 && 0.625 <= bounds.upper && bounds.upper - bounds.lower <= 0.05
        );
    }
    world.parameters[0] = [1.12, 1.5];
    let report = count(&world.query(), &by(Method::Verify, 0.0)).unwrap();
    let example = &report.counterexamples[0];
    assert!(example.input[0] <= 1.0 && (example.input[0] - example.parameters[0]).abs() <= 0.125);
}

#[test]
fn safe_needs_a_margin_for_float32() {
    let verdict = |nearest: f64, arithmetic| {
        let world = World::ahead(WALL, &[[nearest, 1.5], [-45.0, 45.0]], 1.0);
        let options = Options {
            method: Method::Verify,
            arithmetic,
            ..Options::default()
        };
        count(&world.query(), &options).unwrap().verdict
    };
    assert_eq!(verdict(1.001, Arithmetic::Float32), Verdict::Safe);
    assert_eq!(verdict(1.0 + 1e-9, Arithmetic::Real), Verdict::Safe);
    assert_ne!(verdict(1.0 + 1e-9, Arithmetic::Float32), Verdict::Safe);
    assert_eq!(verdict(0.9999, Arithmetic::Float32), Verdict::Unsafe);
}

#[test]
fn bounds_along_one_parameter_hold_the_measured_rate_wherever_they_stop() {
    for seed in 0..cases() / 7 {
        let world = World::random(seed, 1);
        let rate = measure(|place| world.violates(&world.variables(&mut || place)));
        for tolerance in [0.3, 1e-7] {
            let options = Options {
                arithmetic: Arithmetic::Real,
                ..by(Method::Prove, tolerance)
            };
            let report = count(&world.query(), &options).unwrap();
            assert_encloses(&report, rate, 1e-11);
            assert!(
                report.certified.upper - report.certified.lower <= tolerance,
                "seed {seed}: {report:?}"
            );
        }
    }
}

#[test]
fn bounds_along_several_agree_with_samples_and_counterexamples_are_real_scenes() {
    for seed in 20..32 {
        let world = World::random(seed, 2 + seed as usize % 2);
        let (query, random) = (world.query(), &mut Pcg64::seed_from_u64(seed));
        let report = count(&query, &by(Method::Prove, 0.02)).unwrap();
        let hits =
            (0..10_000).filter(|_| world.violates(&world.variables(&mut || random.random())));
        assert_encloses(&report, hits.count() as f64 / 1e4, 0.02);
        let many =
            many_counterexamples(&query, &report, 20, &Options::default(), &Cancel::default())
                .unwrap();
        assert_eq!(
            (report.counterexamples.len(), many.len()),
            (5, 20),
            "seed {seed}"
        );
        for example in report.counterexamples.iter().chain(&many) {
            let again = world.cast([&example.input[..], &example.parameters].concat(), [0.0; 3]);
            let is_same = again
                .iter()
                .zip(&example.input)
                .all(|(a, b)| (a - b).abs() < 1e-4);
            assert!(
                is_same && world.violates(&again),
                "seed {seed}: {example:?}"
            );
        }
    }
}

#[test]
fn many_parameters_are_sampled() {
    let world = World::random(3, 8);
    let random = &mut Pcg64::seed_from_u64(0);
    let hits = (0..20_000).filter(|_| world.violates(&world.variables(&mut || random.random())));
    let (rate, report) = (
        hits.count() as f64 / 2e4,
        count(&world.query(), &by(Method::Auto, 0.02)).unwrap(),
    );
    assert!((report.estimate - rate).abs() < 0.02, "{rate}: {report:#?}");
    assert_eq!(report.stopped, Some(Stop::Tolerance));
}

#[test]
fn a_result_does_not_depend_on_the_threads() {
    let query = World::random(21, 2).query();
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        let report = pool.install(|| count(&query, &by(Method::Prove, 1e-4)).unwrap());
        (report.certified, report.work, report.counterexamples)
    };
    assert_eq!(on(1), on(3));
}

/// The share of a map's pixels that are decided. Each is checked at a random scene, with `noises` choices of noise.
fn check_map(world: &World, seed: u64, time_limit: Duration, noises: usize) -> f64 {
    let arithmetic = [Arithmetic::Float32, Arithmetic::Real][seed as usize / 4 % 2];
    let maps = maps(&world.query(), arithmetic, time_limit, &Cancel::default()).unwrap();
    let (random, mut decided) = (&mut Pcg64::seed_from_u64(seed), 0);
    let Some(map) = maps.first() else {
        return 0.0;
    };
    for (index, pixel) in map.pixels.iter().enumerate() {
        let mut corner = [index % map.side, index / map.side].into_iter();
        let mut place =
            || (corner.next().unwrap() as f64 + random.random::<f64>()) / map.side as f64;
        let variables = world.variables(&mut place);
        let mut violates = || {
            let mut noisy = variables.clone();
            for beam in &mut noisy[..world.angles.len()] {
                *beam = (*beam + world.noise.copysign(random.random_range(-1.0..1.0))).min(REACH);
            }
            world.violates(&noisy)
        };
        if pixel.upper == 0.0 {
            assert!(!(0..noises).any(|_| violates()), "seed {seed}");
        } else if pixel.lower == 1.0 && world.noise == 0.0 {
            assert!(violates(), "seed {seed}");
        }
        decided += usize::from(pixel.upper == 0.0 || pixel.lower == 1.0);
    }
    decided as f64 / map.pixels.len() as f64
}

#[test]
fn no_scene_contradicts_its_pixel() {
    for seed in 0..cases() / 15 {
        let decided = check_map(&World::random(seed, 2), seed, Duration::from_secs(20), 1);
        assert!(decided > 0.8, "seed {seed}: {decided}");
    }
}

#[test]
fn no_noise_contradicts_a_safe_pixel() {
    let check = |seed| {
        let world = World {
            noise: 0.005,
            ..World::random(seed, 2)
        };
        check_map(&world, seed, Duration::from_millis(200), 8)
    };
    assert!((0..cases() / 30).map(check).sum::<f64>() > 0.0);
}
