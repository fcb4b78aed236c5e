//! Enclosures are checked against ray casting with 160 binary digits.

use dashu_base::{Abs, SquareRoot, UnsignedAbs};
use dashu_int::IBig;
use fearless_simd::{Level, Simd};
use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_pcg::Pcg64;

use super::{Caster, Edges, Lidar, Noise, Scene, Shape};
use crate::number::rational::from_float;
use crate::number::{Affine, Plane, Rational, angle, with_simd};
use crate::query::Side;

const DIGITS: usize = 160;
const ANGLES: [f64; 9] = [0.0, 7.5, 45.0, 89.999, 90.0, -90.0, 180.0, -30.0, 360.0];
const REACH: f64 = 3.5;

fn unit() -> Rational {
    Rational::from(IBig::ONE << DIGITS)
}

fn rounded(value: Rational) -> Rational {
    Rational::from((value * unit()).floor()) / unit()
}

fn root(value: Rational) -> Rational {
    Rational::from((value * unit() * unit()).floor().unsigned_abs().sqrt()) / unit()
}

fn sin_cos(degrees: &Rational) -> (Rational, Rational) {
    let pi: IBig = "314159265358979323846264338327950288419716939937510"
        .parse()
        .unwrap();
    let turn = Rational::from(360);
    let within = degrees - Rational::from((degrees / &turn).round()) * &turn;
    let x = (within * Rational::from(pi) / Rational::from(IBig::from(10).pow(50) * 180) * unit())
        .floor();
    let (mut sums, mut term) = ([IBig::ZERO, IBig::ZERO], IBig::ONE << DIGITS);
    for k in 0..64usize {
        sums[k % 2] += if k % 4 < 2 { term.clone() } else { -&term };
        term = ((term * &x) >> DIGITS) / (k + 1);
    }
    let [cosine, sine] = sums.map(|sum| Rational::from(sum) / unit());
    (sine, cosine)
}

fn distance(shape: Shape, values: &[Rational], beam: &Rational) -> Option<Rational> {
    let line = |distance: usize, bearing: usize, turn: i32| {
        let (sine, cosine) = sin_cos(&(beam - &values[bearing] - Rational::from(turn)));
        let range = (cosine > Rational::ZERO).then(|| rounded(&values[distance] / cosine))?;
        Some((range.clone(), range * sine))
    };
    match shape {
        Shape::Wall { distance, bearing } => Some(line(distance, bearing, 0)?.0),
        Shape::Corridor {
            bearing,
            left,
            right,
            end,
        } => {
            let walls = [(Some(left), 90), (Some(right), -90), (end, 0)].into_iter();
            walls
                .filter_map(|(wall, turn)| Some(line(wall?, bearing, turn)?.0))
                .min()
        }
        Shape::Doorway {
            distance,
            bearing,
            offset,
            width,
        } => {
            let (range, aside) = line(distance, bearing, 0)?;
            ((aside - &values[offset]).abs() * Rational::from(2) >= values[width]).then_some(range)
        }
        Shape::Post { x, y, radius } => {
            let ((sine, cosine), [x, y, radius]) =
                (sin_cos(beam), [x, y, radius].map(|it| &values[it]));
            let ahead = x * cosine + y * sine;
            let square = &ahead * &ahead + radius * radius - x * x - y * y;
            (square >= Rational::ZERO && ahead > Rational::ZERO).then(|| ahead - root(square))
        }
    }
}

/// Shapes whose parameters are centred where beams graze them or touch their edges.
fn random_scene(random: &mut Pcg64) -> (Scene, Vec<Side>) {
    let mut sides = vec![Side::closed(Rational::NEG_ONE, Rational::ONE); ANGLES.len()];
    let scale = 0.5f64.powi(*[0, 0, 2, 5, 12, 24, 40].choose(random).unwrap());
    let kinds: Vec<u8> = (0..random.random_range(1..=2))
        .map(|_| random.random_range(0..4))
        .collect();
    let mut parameter = |centres: &[f64], most: f64| {
        let (centre, reach) = (
            *centres.choose(random).unwrap(),
            most * scale * random.random::<f64>(),
        );
        let reach = from_float(if random.random_bool(0.2) { 0.0 } else { reach });
        sides.push(Side::closed(
            from_float(centre) - &reach,
            from_float(centre) + reach,
        ));
        sides.len() - 1
    };
    let (lengths, bearings) = (
        [0.011, 0.25, 0.5, 1.75, 3.5],
        [0.0, 0.18, 30.0, -45.0, -60.0, 97.5, 1080.0],
    );
    let shape = |kind| match kind {
        0 => Shape::Wall {
            distance: parameter(&lengths, 0.01),
            bearing: parameter(&bearings, 200.0),
        },
        1 => Shape::Post {
            x: parameter(&[0.5, 3.55, -1.0], 0.2),
            y: parameter(&[0.0, 0.125, -0.125, 0.5], 0.3),
            radius: parameter(&[0.125], 0.1),
        },
        2 => Shape::Corridor {
            bearing: parameter(&bearings, 45.0),
            left: parameter(&lengths[1..], 0.2),
            right: parameter(&lengths, 0.01),
            end: Some(parameter(&lengths[1..], 0.2)),
        },
        _ => Shape::Doorway {
            distance: parameter(&lengths[1..], 0.2),
            bearing: parameter(&[0.0, 0.0, 7.5, 45.0], 20.0),
            offset: parameter(&[0.0, 0.25, -0.25], 0.3),
            width: parameter(&[0.5], 0.4),
        },
    };
    let shapes = kinds.into_iter().map(shape).collect();
    let lidar = Lidar {
        first: 0,
        angles_deg: ANGLES.map(from_float).into(),
        range_m: [0.125, REACH].map(from_float),
        is_inverted: random.random(),
        is_reciprocal: random.random_bool(0.3),
    };
    let noise_m = from_float(if random.random_bool(0.2) { 0.01 } else { 0.0 });
    (
        Scene {
            shapes,
            lidars: vec![lidar],
            noise_m,
            drive: None,
        },
        sides,
    )
}

fn coordinate(scene: &Scene, values: &[Rational], beam: usize, noise: f64) -> Rational {
    let lidar = &scene.lidars[0];
    let ([near, far], angle) = (lidar.range_m.clone(), &lidar.angles_deg[beam]);
    let hits = scene
        .shapes
        .iter()
        .filter_map(|&it| distance(it, values, angle));
    let reading = hits.fold(far.clone(), Rational::min).max(near.clone());
    let reading = (reading + &scene.noise_m * from_float(noise)).clamp(near.clone(), far.clone());
    let [reading, near, far] = [reading, near, far].map(|it| {
        if lidar.is_reciprocal {
            Rational::ONE / it
        } else {
            it
        }
    });
    let coordinate = (reading - &near) / (far - near) * Rational::from(2) - Rational::ONE;
    if lidar.is_inverted {
        -coordinate
    } else {
        coordinate
    }
}

fn height(plane: &Plane<4>, place: &[f64]) -> Rational {
    let terms = plane.slopes.iter().zip(place);
    terms.fold(from_float(plane.centre), |sum, (&a, &b)| {
        sum + from_float(a) * from_float(b)
    })
}

/// The edges, and each case's beams.
fn cases<S: Simd>(simd: S, caster: &Caster) -> (Vec<Plane<4>>, Vec<Vec<Plane<4>>>) {
    let (mut edges, mut groups) = (
        Edges::default(),
        vec![Affine::splat(simd, 0.0); caster.groups()],
    );
    let cell = vec![[0.0, 1.0]; caster.axes.len()];
    let case = |case| {
        edges.start(2, case);
        caster.enclose(simd, &cell, None, Noise::Any, &mut edges, &mut groups);
        (0..ANGLES.len())
            .map(|beam| groups[beam / 8].lane(beam % 8))
            .collect()
    };
    let cases = (0..4).map(case).collect();
    (edges.planes, cases)
}

#[test]
fn beams_stay_within_their_planes_at_grazing_angles_and_silhouettes() {
    let (mut divided, mut sharp) = (0, 0);
    for seed in 0..400 {
        let random = &mut Pcg64::seed_from_u64(seed);
        let (scene, sides) = random_scene(random);
        let caster = Caster::new(&scene, &sides);
        let (edges, cases) = with_simd!(Level::new(), simd => cases(simd, &caster));
        divided += usize::from(!edges.is_empty());
        sharp += usize::from(cases[0].iter().all(|beam| beam.remainder < 1e-9));
        for round in 0..4 {
            let mut draw = || match random.random_range(-1.0..1.0f64) {
                t if round < 2 => t.signum(),
                t => t,
            };
            let (place, noise): (Vec<_>, _) =
                (caster.axes.iter().map(|_| draw()).collect(), draw());
            let mut values: Vec<_> = sides.iter().map(|side| side.low.clone()).collect();
            for (&variable, &t) in caster.axes.iter().zip(&place) {
                let width = &sides[variable].high - &sides[variable].low;
                values[variable] += width * (from_float(t) + Rational::ONE) / Rational::from(2);
            }
            let truths: Vec<_> = (0..ANGLES.len())
                .map(|beam| coordinate(&scene, &values, beam, noise))
                .collect();
            let holds = |case: usize| {
                let is_on_side = |(index, edge): (usize, &Plane<4>)| {
                    let sign = Rational::from(if case >> index & 1 == 1 { 1 } else { -1 });
                    sign * height(edge, &place) >= from_float(-edge.remainder)
                };
                let is_within = |(beam, truth): (&Plane<4>, &Rational)| {
                    (height(beam, &place) - truth).abs() <= from_float(beam.remainder)
                };
                edges.iter().enumerate().all(is_on_side)
                    && cases[case].iter().zip(&truths).all(is_within)
            };
            assert!((0..4).any(holds), "seed {seed} at {place:?}: {scene:?}");
        }
    }
    assert!(
        divided > 40 && sharp > 40,
        "{divided} divided, {sharp} sharp"
    );
}

#[test]
fn sines_and_cosines_are_as_close_as_stated() {
    let random = &mut Pcg64::seed_from_u64(0);
    for round in 0..500 {
        let degrees = match round % 3 {
            0 => f64::from(round / 3 - 80) * 7.5,
            1 => random.random_range(-360.0..360.0),
            _ => random.random_range(-1e9..1e9),
        };
        let (own, exact) = (angle::sin_cos(degrees), sin_cos(&from_float(degrees)));
        for error in [from_float(own.0) - exact.0, from_float(own.1) - exact.1] {
            assert!(error.abs() <= from_float(4.0 * f64::EPSILON), "{degrees}");
        }
    }
}
