//! Drives are checked against a closed form, and against a plain simulation in float64.

use std::sync::Arc;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use safecount_core::number::rational::from_float;
use safecount_core::query::{Condition, Query};
use safecount_core::scene::{Command, Drive, Feed, Move, Shape, Signal};

use super::cases::{Case, is_best};
use super::rational::cases;
use super::scenes::{World, assert_encloses, by, measure, side};
use crate::count::{Method, Stop, Verdict, count};

const STEPS: usize = 6;
const STEP_S: f64 = 0.25;
const CLEARANCE: f64 = 0.25;
const VELOCITIES: [[f64; 2]; 3] = [[0.5, 0.0], [0.25, 1.0], [0.375, -0.5]];

/// Inputs 10 to 12 have these signals and ranges, which are their encoded ranges too.
const POLAR: [(Signal, [f64; 2]); 3] = [
    (Signal::GoalDistance, [0.0, 4.0]),
    (Signal::GoalBearing, [-180.0, 180.0]),
    (Signal::Speed, [0.0, 0.4375]),
];
const CARTESIAN: [(Signal, [f64; 2]); 3] = [
    (Signal::GoalX, [-4.0, 4.0]),
    (Signal::GoalY, [-30.0, 30.0]),
    (Signal::Turn, [-1.0, 1.0]),
];

pub(super) struct Trip {
    world: World,
    feeds: [(Signal, [f64; 2]); 3],
    is_discrete: bool,
}

impl Trip {
    pub(super) fn random(seed: u64, free: usize) -> Self {
        let random = &mut Pcg64::seed_from_u64(seed);
        let (is_discrete, is_polar) = ((seed / 4).is_multiple_of(2), !seed.is_multiple_of(3));
        let mut case = Case::dense(&[13, 12, 8, 3], seed);
        for (weights, _) in &mut case.layers[0] {
            weights.iter_mut().for_each(|weight| *weight /= 4.0);
            weights[11] /= if is_polar { 50.0 } else { 1.0 };
        }
        case.forbidden = Condition::TRUE;
        let (shape, ranges): (_, &[[f64; 2]]) = match seed % 4 {
            0 => (
                Shape::Wall {
                    distance: 13,
                    bearing: 14,
                },
                &[[0.3, 1.0], [-60.0, 60.0]],
            ),
            1 => (
                Shape::Post {
                    x: 13,
                    y: 14,
                    radius: 15,
                },
                &[[0.4, 1.2], [-0.4, 0.4], [0.1, 0.2]],
            ),
            2 => (
                Shape::Doorway {
                    distance: 13,
                    bearing: 14,
                    offset: 15,
                    width: 16,
                },
                &[[0.3, 0.5], [-20.0, 20.0], [-0.6, 0.6], [0.8, 1.2]],
            ),
            _ => (
                Shape::Corridor {
                    bearing: 13,
                    left: 14,
                    right: 15,
                    end: None,
                },
                &[[-60.0, 60.0], [0.3, 0.6], [0.3, 0.6]],
            ),
        };
        // The parameter that decides most stays free, and then the goal's direction or the next.
        let first = [0, 0, 2, 0][seed as usize % 4];
        let mut fixed = |[low, high]: [f64; 2]| [random.random_range(low..high); 2];
        let mut parameters: Vec<_> = ranges.iter().map(|&it| fixed(it)).collect();
        parameters[first] = ranges[first];
        let mut goal = [[2.0; 2], fixed([-20.0, 20.0]), [0.25; 2]];
        match free {
            1 => {}
            _ if is_polar => goal[1] = [-25.0, 25.0],
            _ => parameters[1] = ranges[1],
        }
        case.sides.splice(10.., goal.map(side));
        let angles = (0..10).map(|beam| f64::from(beam) * 37.0 - 165.0).collect();
        Self {
            world: World {
                case,
                angles,
                shapes: vec![shape],
                parameters,
                noise: 0.0,
            },
            feeds: if is_polar { POLAR } else { CARTESIAN },
            is_discrete,
        }
    }

    pub(super) fn query(&self) -> Query {
        let command = |terms: &[(usize, f64)], constant| Command {
            terms: terms.iter().map(|it| (it.0, from_float(it.1))).collect(),
            constant: from_float(constant),
        };
        let discrete = |(action, velocity): (usize, [f64; 2])| Move {
            condition: is_best(action, 3),
            command: velocity.map(|it| command(&[], it)),
        };
        let continuous = Move {
            condition: Condition::TRUE,
            command: [
                command(&[(0, 0.125)], 0.375),
                command(&[(1, 1.0), (2, 0.5)], 0.0),
            ],
        };
        let feed = |((signal, range), input): ((Signal, [f64; 2]), usize)| Feed {
            input,
            signal,
            encoded: side(range),
            physical: range.map(from_float),
        };
        let mut query = self.world.query();
        Arc::make_mut(query.scene.as_mut().unwrap()).drive = Some(Drive {
            steps: STEPS,
            shield: None,
            step_s: from_float(STEP_S),
            clearance_m: from_float(CLEARANCE),
            feeds: self.feeds.into_iter().zip(10..).map(feed).collect(),
            moves: match self.is_discrete {
                true => VELOCITIES.into_iter().enumerate().map(discrete).collect(),
                false => vec![continuous],
            },
            clips: vec![
                [-1.0, 1.0].map(|it| Some(from_float(it)));
                if self.is_discrete { 0 } else { 3 }
            ],
        });
        query
    }

    /// Where the first step that comes too near ends, if one does.
    fn crash(&self, mut variables: Vec<f64>) -> Option<[f64; 2]> {
        let (sine, cosine) = variables[11].to_radians().sin_cos();
        let goal = match self.feeds[0].0 {
            Signal::GoalDistance => [variables[10] * cosine, variables[10] * sine],
            _ => [variables[10], variables[11]],
        };
        let [mut x, mut y, mut heading] = [0.0f64; 3];
        for _ in 0..STEPS {
            variables = self.world.cast(variables, [x, y, heading.to_degrees()]);
            let outputs = self.world.outputs(&variables);
            let clipped = |output: usize| outputs[output].clamp(-1.0, 1.0);
            let [speed, turn] = match self.is_discrete {
                true => {
                    VELOCITIES[(0..3)
                        .max_by(|&a, &b| outputs[a].total_cmp(&outputs[b]))
                        .unwrap()]
                }
                false => [0.375 + clipped(0) / 8.0, clipped(1) + clipped(2) / 2.0],
            };
            x += speed * STEP_S * (heading + turn * STEP_S / 2.0).cos();
            y += speed * STEP_S * (heading + turn * STEP_S / 2.0).sin();
            heading += turn * STEP_S;
            if clearance(self.world.shapes[0], &variables, [x, y]) < CLEARANCE {
                return Some([x, y]);
            }
            let ((sine, cosine), dx, dy) = (heading.sin_cos(), goal[0] - x, goal[1] - y);
            let (ahead, left) = (dx * cosine + dy * sine, dy * cosine - dx * sine);
            for (input, (signal, [low, high])) in variables[10..].iter_mut().zip(self.feeds) {
                let value = match signal {
                    Signal::GoalDistance => ahead.hypot(left),
                    Signal::GoalBearing => left.atan2(ahead).to_degrees(),
                    Signal::GoalX => ahead,
                    Signal::GoalY => left,
                    Signal::Speed => speed,
                    Signal::Turn => turn,
                };
                *input = value.clamp(low, high);
            }
        }
        None
    }
}

fn clearance(shape: Shape, values: &[f64], [x, y]: [f64; 2]) -> f64 {
    let along = |degrees: f64| x * degrees.to_radians().cos() + y * degrees.to_radians().sin();
    match shape {
        Shape::Wall { distance, bearing } => values[distance] - along(values[bearing]),
        Shape::Post { x: a, y: b, radius } => (values[a] - x).hypot(values[b] - y) - values[radius],
        Shape::Corridor {
            bearing,
            left,
            right,
            ..
        } => {
            let aside = along(values[bearing] + 90.0);
            (values[left] - aside).min(values[right] + aside)
        }
        Shape::Doorway {
            distance,
            bearing,
            offset,
            width,
        } => {
            let off = (along(values[bearing] + 90.0) - values[offset]).abs();
            (values[distance] - along(values[bearing])).hypot((values[width] / 2.0 - off).max(0.0))
        }
    }
}

/// It always drives straight on at 0.5 m/s, for 0.75 m.
fn straight_at_a_wall(distances: [f64; 2]) -> Trip {
    let mut trip = Trip::random(0, 1);
    trip.world.case.layers[2][0].1 = 1e3;
    trip.world.parameters = vec![distances, [-60.0, 60.0]];
    trip
}

#[test]
fn driving_straight_at_a_wall_has_its_closed_form() {
    let mean_cosine = 60f64.to_radians().sin() / 60f64.to_radians();
    let report = count(
        &straight_at_a_wall([0.5, 1.5]).query(),
        &by(Method::Prove, 1e-4),
    )
    .unwrap();
    assert_encloses(&report, 0.75 * mean_cosine + CLEARANCE - 0.5, 1e-15);
    assert_eq!(report.stopped, Some(Stop::Tolerance));
    for (nearest, verdict) in [(1.001, Verdict::Safe), (0.999, Verdict::Unsafe)] {
        let report = count(
            &straight_at_a_wall([nearest, 1.5]).query(),
            &by(Method::Verify, 0.0),
        );
        assert_eq!(report.unwrap().verdict, verdict);
    }
}

#[test]
fn either_of_two_tied_actions_may_be_taken() {
    let mut trip = straight_at_a_wall([0.9, 0.95]);
    trip.world.parameters[1] = [0.0; 2];
    // Turning left is safe, and driving straight on is not.
    trip.world.case.layers[2][1] = trip.world.case.layers[2][0].clone();
    let report = count(&trip.query(), &by(Method::Verify, 0.0)).unwrap();
    assert_eq!(
        (report.verdict, report.certified.upper),
        (Verdict::Unsafe, 1.0)
    );
}

#[test]
fn bounds_along_one_parameter_hold_the_simulated_rate() {
    let mut mixed = 0;
    for seed in 0..cases() / 6 {
        let trip = Trip::random(seed, 1);
        let rate = measure(|place| trip.crash(trip.world.variables(&mut || place)).is_some());
        mixed += usize::from(0.0 < rate && rate < 0.999);
        for tolerance in [0.3, 1e-4] {
            let report = count(&trip.query(), &by(Method::Prove, tolerance)).unwrap();
            assert_encloses(&report, rate, 1e-11);
            assert!(
                report.certified.upper - report.certified.lower <= tolerance,
                "seed {seed}"
            );
        }
    }
    assert!(mixed >= 12, "{mixed}");
}

#[test]
fn bounds_and_samples_along_two_agree_with_the_simulation_and_paths_are_real() {
    for seed in 24..32 {
        let (trip, random) = (Trip::random(seed, 2), &mut Pcg64::seed_from_u64(seed));
        let crashes =
            (0..4000).filter_map(|_| trip.crash(trip.world.variables(&mut || random.random())));
        let rate = crashes.count() as f64 / 4000.0;
        let report = count(&trip.query(), &by(Method::Prove, 0.05)).unwrap();
        assert_encloses(&report, rate, 0.03);
        let sampled = count(&trip.query(), &by(Method::Sample, 0.04)).unwrap();
        assert!(
            (sampled.estimate - rate).abs() < 0.04,
            "seed {seed}: {rate}, {sampled:#?}"
        );
        assert_eq!(
            report.counterexamples.is_empty(),
            rate == 0.0,
            "seed {seed}"
        );
        for example in &report.counterexamples {
            let [x, y] = trip
                .crash([&example.input[..], &example.parameters].concat())
                .unwrap();
            let last = example.path.last().unwrap();
            assert!((last.x_m - x).hypot(last.y_m - y) < 1e-4 && last.clearance_m < CLEARANCE);
        }
    }
}
