//! A plain ray caster that shares nothing with the library's. It reads a counterexample's JSON.

use safecount::Counterexample;
use serde_json::Value;

/// How far a ray goes to a line whose normal is `bearing`, and how far left of the foot it lands.
fn line(distance: f64, bearing: f64, angle: f64) -> (f64, f64) {
    let (sine, cosine) = (angle - bearing).to_radians().sin_cos();
    let range = if cosine > 0.0 {
        distance / cosine
    } else {
        f64::INFINITY
    };
    (range, range * sine)
}

fn range(shape: &Value, angle: f64) -> f64 {
    let (kind, keys) = shape.as_object().unwrap().iter().next().unwrap();
    let get = |key: &str| keys[key].as_f64().unwrap();
    let wall = |key: &str, turn: f64| line(get(key), get("bearing_deg") + turn, angle);
    match kind.as_str() {
        "wall" => wall("distance_m", 0.0).0,
        "corridor" => {
            let end = keys
                .get("end_m")
                .map_or(f64::INFINITY, |_| wall("end_m", 0.0).0);
            end.min(wall("left_m", 90.0).0)
                .min(wall("right_m", -90.0).0)
        }
        "doorway" => match wall("distance_m", 0.0) {
            (_, aside) if (aside - get("offset_m")).abs() < get("width_m") / 2.0 => f64::INFINITY,
            (range, _) => range,
        },
        _ => {
            let (sine, cosine) = angle.to_radians().sin_cos();
            let (x, y, radius) = (get("x_m"), get("y_m"), get("radius_m"));
            let along = x * cosine + y * sine;
            match along * along - (x * x + y * y - radius * radius) {
                square if square >= 0.0 && along > 0.0 => along - square.sqrt(),
                _ => f64::INFINITY,
            }
        }
    }
}

/// The readings of the counterexample's scene, which must be within `noise` of its scans.
#[track_caller]
pub fn again(example: &Counterexample, noise: f64) -> Vec<Vec<f64>> {
    let json = serde_json::to_value(example).unwrap();
    let shapes = json["scene"].as_array().unwrap();
    let mut scans = Vec::new();
    for scan in &example.situation.scans {
        let mut readings = Vec::new();
        for (&angle, &given) in scan.angles_deg.iter().zip(&scan.ranges_m) {
            let nearest = shapes
                .iter()
                .map(|it| range(it, angle))
                .fold(f64::INFINITY, f64::min);
            let own = nearest.clamp(scan.range_min_m, scan.range_max_m);
            let is_close = (own - given).abs() <= noise + 1e-5 * scan.range_max_m;
            assert!(
                is_close,
                "at {angle} deg: {given} m, not {own} m, in {shapes:?}"
            );
            readings.push(own);
        }
        scans.push(readings);
    }
    scans
}
