//! Drives a batch of samples side by side, with the network in float32.
//!
//! A loop can amplify any rounding, so a sample is a run as a robot would make it. Only near ties go on
//! to float64, and those that remain are left open, since either action may be taken.

use fearless_simd::Simd;
use fearless_simd_macros::simd;
use safecount_core::query::Formula;
use safecount_core::scene::{Caster, Driver, State};

use super::enclosed::Enclosed;
use super::screened::{Rows, Screened, middles, truth};
use crate::backend::Program;

/// A near tie is within this share of the screen's bound, which is hundreds of times the usual error.
const NEAR_TIE: f64 = 1.0 / 32.0;

/// A coordinate with a larger radius is at a jump.
const SHARP: f64 = 1e-8;

struct Robot {
    sample: usize,
    cell: Vec<[f64; 2]>,
    state: Option<State<0>>,
}

/// Says for each start whether it comes too near, unless a step is in doubt.
#[simd]
pub(super) fn classify<S: Simd>(
    simd: S,
    (program, single): (&Program, &Screened<f32>),
    (caster, driver): (&Caster, &Driver),
    starts: Vec<Vec<[f64; 2]>>,
    rows: &mut Rows<f32>,
    calls: &mut [Option<bool>],
) {
    let robot = |(sample, cell)| Robot {
        sample,
        cell,
        state: None,
    };
    let mut robots: Vec<_> = starts.into_iter().enumerate().map(robot).collect();
    let (mut values, mut double) = (vec![0.0; program.strict.len()], None);
    for left in (0..driver.drive.steps).rev() {
        let scan = |at: usize, point: &mut [f64]| {
            let radius = middles(
                &caster.point(&robots[at].cell, robots[at].state.as_ref()),
                point,
            );
            if radius < SHARP {
                radius
            } else {
                f64::INFINITY
            }
        };
        single.run(simd, program.dimension, robots.len(), scan, rows);
        let out_of_reach = driver.clearance_m + (left as f64 * driver.longest_step_m).max(0.0);
        for (at, mut robot) in std::mem::take(&mut robots).into_iter().enumerate() {
            let error = NEAR_TIE * single.compare(simd, rows, at, &mut values);
            let chosen = only(program, |formula| truth(formula, &values, error)).or_else(|| {
                let double = double.get_or_insert_with(|| [Enclosed::new(program)]);
                double[0].start_at(&caster.point(&robot.cell, robot.state.as_ref()));
                Enclosed::run(simd, program, double);
                only(program, |formula| double[0].truth(program, formula))
            });
            let Some(chosen) = chosen.filter(|_| error.is_finite() || program.outputs == 0) else {
                continue;
            };
            let outputs: Vec<f32> = values[values.len() - program.outputs..]
                .iter()
                .map(|&it| it as f32)
                .collect();
            let Some((state, clearance)) =
                caster.step(&robot.cell, robot.state.as_ref(), chosen, &outputs)
            else {
                continue;
            };
            robot.state = Some(state);
            if clearance.high < driver.clearance_m || clearance.low > out_of_reach {
                calls[robot.sample] = Some(clearance.high < driver.clearance_m);
            } else if clearance.low > driver.clearance_m {
                robots.push(robot);
            }
        }
    }
}

/// The one move that is not ruled out.
fn only(program: &Program, truth: impl Fn(&Formula<usize>) -> Option<bool>) -> Option<usize> {
    let mut possible =
        (0..program.moves.len()).filter(|&it| truth(&program.moves[it]) != Some(false));
    possible.next().filter(|_| possible.next().is_none())
}
