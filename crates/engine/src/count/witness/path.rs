//! Drives from some starts as a robot would: the network in float32, and the motion in float64.

use safecount_core::network::Network;
use safecount_core::scene::{Caster, Driver, State};

use super::trial::Rough;
use crate::count::{Arithmetic, Waypoint};

/// The steps from each start up to the first that comes too near, and none where no step does.
/// Of several moves that hold, the first is taken.
pub(super) fn crashes(
    network: &Network,
    caster: &Caster,
    driver: &Driver,
    starts: &[Vec<f32>],
) -> Vec<Vec<Waypoint>> {
    let moves: Vec<_> = (driver.drive.moves.iter())
        .map(|it| Rough::new(&it.condition, Arithmetic::Real))
        .collect();
    let cells: Vec<_> = starts.iter().map(|start| caster.cell(start)).collect();
    let mut crashes = vec![Vec::new(); starts.len()];
    let mut inputs = starts.to_vec();
    let mut robots: Vec<(usize, Option<State<0>>, Vec<Waypoint>)> =
        (0..starts.len()).map(|it| (it, None, Vec::new())).collect();
    for step in 1..=driver.drive.steps {
        let outputs = network.forward_each(&inputs);
        let seen = std::mem::take(&mut inputs).into_iter().zip(outputs);
        for ((start, state, mut path), (input, output)) in
            std::mem::take(&mut robots).into_iter().zip(seen)
        {
            let output = output.after_head;
            let is_finite = input.iter().chain(&output).all(|it| it.is_finite());
            let chosen = moves
                .iter()
                .position(|it| is_finite && it.margin(&input, &output) >= 0.0);
            let next =
                chosen.and_then(|it| caster.step(&cells[start], state.as_ref(), it, &output));
            let Some((state, clearance)) = next else {
                continue;
            };
            let [x_m, y_m, heading_deg, speed, turn] = state.map(|plane| plane.centre);
            path.push(Waypoint {
                time_s: step as f64 * driver.step_s,
                x_m,
                y_m,
                heading_deg,
                speed,
                turn,
                clearance_m: clearance.low.midpoint(clearance.high),
            });
            if clearance.high < driver.clearance_m {
                crashes[start] = path;
            } else {
                inputs.push(caster.floats(&cells[start], Some(&state), &[]));
                robots.push((start, Some(state), path));
            }
        }
    }
    crashes
}
