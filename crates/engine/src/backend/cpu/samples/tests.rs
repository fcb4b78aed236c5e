//! Hand-made programs of every shape, on every instruction set, against a plain float64 run.

use std::sync::Arc;

use fearless_simd::Level;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use safecount_core::number::with_simd;
use safecount_core::query::Formula;

use super::Samples;
use super::curves::Bend;
use super::screened::{Rows, Screened};
use crate::backend::program::{Layer, PADDING};
use crate::backend::{Hits, Program, Strata};

/// With `skips`, each layer also reads half of what the previous one read.
fn program(widths: &[usize], scale: f64, skips: bool) -> Program {
    let mut random = Pcg64::seed_from_u64(widths.iter().sum::<usize>() as u64);
    let (mut layers, mut reads) = (Vec::new(), 0..widths[0]);
    for (index, &width) in widths.iter().enumerate().skip(1) {
        let stride = width.next_multiple_of(PADDING);
        let reach = scale * (6.0 / reads.len() as f64).sqrt();
        let mut rows = |count: usize, reach: f64| -> Vec<f64> {
            let is_used = (0..count * stride).map(|at| at % stride < width);
            is_used
                .map(|it| f64::from(u8::from(it)) * reach * random.random_range(-1.0..1.0))
                .collect()
        };
        let is_hidden = index + 1 < widths.len();
        layers.push(Layer {
            narrow: Default::default(),
            sparse: Default::default(),
            curve: None,
            weights: rows(reads.len(), reach),
            bias: rows(1, 0.1 * scale.min(1.0).powi(index as i32)),
            error: vec![0.0; stride],
            coordinate_error: 0.0,
            noise: 0.0,
            rectified: (0..stride).map(|it| is_hidden && it % 7 != 6).collect(),
            writes: reads.end..reads.end + width,
            reads: reads.clone(),
            stride,
        });
        reads = reads.end - if skips { reads.len() / 2 } else { 0 }..reads.end + width;
    }
    let comparisons = widths[widths.len() - 1];
    Program {
        dimension: widths[0],
        layers,
        is_float32: false,
        caster: None,
        moves: Vec::new(),
        outputs: 0,
        strict: vec![false; comparisons],
        formula: Formula::any((0..comparisons).map(Formula::Atom)),
    }
}

fn programs() -> impl Iterator<Item = Program> {
    let shapes: [&[usize]; 5] = [
        &[3, 1],
        &[1, 5, 2],
        &[17, 33, 47, 1],
        &[44, 250, 130, 2],
        &[5, 50, 50, 50, 50, 50, 50, 3],
    ];
    let variants = [(1.0, false), (1.0, true), (1e-14, false), (1e14, false)];
    shapes
        .into_iter()
        .flat_map(move |widths| variants.map(|(scale, skips)| program(widths, scale, skips)))
}

fn levels() -> Vec<Level> {
    let best = Level::new();
    #[cfg(target_arch = "x86_64")]
    let lower = [
        best.as_avx2().map(Level::Avx2),
        best.as_sse2().map(Level::Sse2),
    ];
    #[cfg(not(target_arch = "x86_64"))]
    let lower = [None];
    lower.into_iter().flatten().chain([best]).collect()
}

fn comparisons(program: &Program, seed: u64, index: u64) -> Vec<f64> {
    let mut values = vec![0.0; program.dimension];
    Strata::cube(program.dimension).point(seed, index, &mut values);
    for layer in &program.layers {
        for output in 0..layer.writes.len() {
            let terms = layer.reads.clone();
            let terms = terms.map(|column| layer.row(column)[output] * values[column]);
            let sum = layer.bias[output] + terms.sum::<f64>();
            values.push(if layer.rectified[output] {
                sum.max(0.0)
            } else {
                sum
            });
        }
    }
    values.split_off(values.len() - program.strict.len())
}

/// The largest share of its bound that an error takes, and how often a run overflows.
fn check_screen<F: Bend>() -> (f64, usize) {
    let (mut closest, mut overflows) = (0f64, 0);
    for program in programs() {
        let strata = Strata::cube(program.dimension);
        for level in levels() {
            let (screened, mut rows) = (Screened::<F>::new(&program, level), Rows::default());
            let mut values = vec![0.0; program.strict.len()];
            for index in 0..50 {
                let write = |_, point: &mut [f64]| {
                    strata.point(1, index, point);
                    0.0
                };
                let bound = with_simd!(level, simd => {
                    screened.run(simd, strata.dimension, 1, write, &mut rows);
                    screened.compare(simd, &rows, 0, &mut values)
                });
                for (&value, real) in values.iter().zip(comparisons(&program, 1, index)) {
                    if value.is_finite() && bound.is_finite() {
                        assert!(
                            (value - real).abs() <= bound,
                            "{value} ± {bound} is not {real}"
                        );
                        closest = closest.max((value - real).abs() / bound);
                    } else {
                        overflows += 1;
                    }
                }
            }
        }
    }
    (closest, overflows)
}

#[test]
fn the_screen_covers_the_error_of_either_precision() {
    let (single, double) = (check_screen::<f32>(), check_screen::<f64>());
    assert!(
        single.0 > 0.02 && single.1 > 0 && double.0 > 0.01,
        "{single:?} {double:?}"
    );
}

#[test]
fn every_shape_gives_the_hits_of_a_plain_run() {
    for program in programs().map(Arc::new) {
        let violates = |&index: &u64| comparisons(&program, 2, index).iter().any(|&it| it >= 0.0);
        let indices: Vec<u64> = (1000..1300).filter(violates).collect();
        let expected = Hits {
            violating: indices.len() as u64,
            undecided: 0,
            indices,
        };
        for level in levels() {
            let sampler = Samples {
                level,
                ..Samples::new(program.clone())
            };
            let strata = Strata::cube(program.dimension);
            let hits = sampler.classify(&strata, 2, 1000..1300, 300, &|| false);
            assert_eq!(hits.as_ref(), Some(&expected));
        }
    }
}

#[test]
fn hits_do_not_depend_on_the_threads() {
    let sampler = Samples::new(Arc::new(program(&[17, 33, 47, 1], 1.0, false)));
    let hits = |threads: usize, keep: usize| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads);
        let sample = || sampler.classify(&Strata::cube(17), 3, 5..50_000, keep, &|| false);
        pool.build().unwrap().install(sample).unwrap()
    };
    let all = hits(1, usize::MAX);
    assert!(all.indices.is_sorted() && all.indices.len() as u64 == all.violating);
    assert_eq!(hits(3, usize::MAX), all);
    let half = all.indices.len() / 2;
    assert!(half > 100, "{half}");
    assert_eq!(hits(3, half).indices, all.indices[..half]);
}

#[test]
fn an_aborted_call_gives_nothing() {
    let sampler = Samples::new(Arc::new(program(&[3, 1], 1.0, false)));
    assert_eq!(
        sampler.classify(&Strata::cube(3), 0, 0..1 << 50, 1, &|| true),
        None
    );
}

#[test]
fn values_beyond_float64_are_undecided() {
    let sampler = Samples::new(Arc::new(program(&[4, 30, 30, 30, 1], 1e120, false)));
    let hits = sampler.classify(&Strata::cube(4), 0, 0..100, 1, &|| false);
    assert_eq!(hits.map(|it| it.undecided), Some(100));
}
